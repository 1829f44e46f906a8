"""The scan that is being worked on, and all that the reader can do with it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer

from noduletype.analysis.location import location_in_lobe_map
from noduletype.base.geometry import Point, as_point
from noduletype.case import Decision, Nodule, Review, ScanRecord, outlines
from noduletype.case.nodule import AXIS_NAMES
from noduletype.case.place import is_same_point
from noduletype.case.scan_record import Search
from noduletype.finding import FoundNodule
from noduletype.guidelines import INPUTS, Group, labels
from noduletype.imaging.gaps import crosses_outline, withhold_size_across_gaps
from noduletype.imaging.scan import LobeMap, Scan
from noduletype.nodule_type import NoduleType
from noduletype.report import save_report, scan_text
from noduletype.report.case_rows import write_nodule_rows

from . import points
from .comparing import Comparing
from .earlier_views import EarlierViews
from .history import History
from .labels import Labels, shownPoint
from .lobes import LobeSegmentation
from .matching import Matching
from .outline_editing import OutlineEdit
from .overlay import Overlay
from .proposals import Proposals
from .tracker import Tracker
from .volumes import isZoomedIn, jumpTo, showLungWindow, turnViewTo, viewsHolding, zoomOut

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer

_CLOSE_UP_MM = 50  # shown round a nodule


class OpenScan:
    def __init__(
        self,
        tracker: Tracker,
        onChange: Callable[[], None],
        trackers: Callable[[], Sequence[Tracker]],
        analyzer: Callable[[], Analyzer],
    ) -> None:
        """Show a scan's marks. `onChange` asks for a call of `sync`, and `trackers` lists the scene's scans."""
        self.tracker, self.stored, self._onChange = tracker, tracker.stored, onChange
        self.overlay, self.labels = Overlay(onChange), Labels(self.stored.volumeNode)
        self.outlineEdit: OutlineEdit | None = None
        self.proposals, self.history = Proposals(tracker), History(tracker)
        self.comparing = Comparing(tracker, self.history, trackers)
        self.matching = Matching(tracker, self.comparing, analyzer)
        self.earlierViews = EarlierViews(self.stored, self.comparing)
        self.lobeMap: LobeMap | None = None  # from a segmentation in the scene
        self._lobes = LobeSegmentation(self.stored.volumeNode)
        self._showsMarks = True
        tracker.onGrab = lambda noduleId: self.select(noduleId, jump=False)
        self._withholdStoredSizes()
        self.showMarks(True)
        points.offerToToolbar(self.stored.pointsNode)
        if self.stored.pointsNode:  # in scenes of earlier releases it draws the names itself
            self.stored.pointsNode.GetDisplayNode().SetPointLabelsVisibility(False)

    @property
    def record(self) -> ScanRecord:
        return self.stored.record

    @property
    def selected(self) -> Nodule | None:
        return self.stored.selected

    @property
    def scan(self) -> Scan:
        return self.tracker.scan

    @property
    def showsMarks(self) -> bool:
        pointsNode = self.stored.pointsNode  # whose eye in Slicer's own modules also counts
        return bool(pointsNode.GetDisplayVisibility()) if pointsNode else self._showsMarks

    @property
    def isPlacing(self) -> bool:
        return points.isPlacing(self.stored.pointsNode)

    @property
    def unconfirmed(self) -> list[Nodule]:
        """The accepted nodules whose type or lobe is still only the model's."""
        return [nodule for nodule in self.record.accepted if _toConfirm(nodule.review)]

    def close(self) -> None:
        """Take this scan's marks out of the views."""
        self.removeDrawings()
        self.stopPlacing()
        self.showMarks(False)
        points.offerToToolbar(None)
        self.release()

    def removeDrawings(self) -> None:
        self._dropOutlineEdit()
        self.overlay.remove()
        self.labels.remove()
        self.proposals.removeDrawing()
        self.earlierViews.remove()

    def release(self) -> None:
        """Stop working with the scan without touching the scene, as when that is closing."""
        if self.outlineEdit:
            self.outlineEdit.release()
        self.overlay.release()
        self.labels.release()
        self.earlierViews.release()
        self.tracker.onGrab = lambda noduleId: None

    def sync(self) -> None:
        """Take in what has changed in the scene. Raises InputError if the volume is gone or no longer a CT."""
        self._takeEdits()
        before = self.selected
        clicked = self.matching.takeClicks()
        with self.history.step("the change to a point") if self.tracker.isVolumeSettled else nullcontext():
            placed = self.tracker.sync()
        if len(placed) == 1 or (placed and self.selected is None):
            self.stored.select(placed[0].id)
        elif clicked:
            self.stored.select(clicked.id)
        self.comparing.sync()
        after = self.selected
        if after and not (before and is_same_point(before.place.click_lps, after.place.click_lps)):
            self._jumpTo(after.place.click_lps)

    def draw(self, *, anew: bool = False) -> None:
        if self.outlineEdit and not (self.selected and self.outlineEdit.shows(self.selected)):
            self._dropOutlineEdit()
        self.overlay.draw(self.selected, self.scan, withOutline=self.outlineEdit is None, anew=anew)
        self.overlay.setVisible(self.showsMarks)
        self.proposals.draw(self.showsMarks)
        self.labels.draw([*self.record.accepted, *self.proposals.waiting], self.showsMarks)
        self.earlierViews.draw(self.showsMarks, [self.stored.pointsNode, self.proposals.node, *self.overlay.nodes])

    def followLobeSegmentation(self) -> None:
        """Locate the nodules anew when a segmentation of the lobes appears or changes."""
        lobeMap = self._lobes.current()
        isNew, self.lobeMap = lobeMap is not self.lobeMap, lobeMap
        if lobeMap is None or not isNew:
            return
        labels = lobeMap.labels_kji, lobeMap.ijk_to_lps, lobeMap.lobes
        for nodule in list(self.record.nodules.values()):
            finding, radiusMm = nodule.review.finding, nodule.review.values.get("long_mm", 0) / 2
            if finding and (location := location_in_lobe_map(*labels, finding.center_lps, radiusMm)):
                self.stored.put(nodule.reviewed(finding=replace(finding, location=location)))

    # Marking

    def startPlacing(self, *, staysOn: bool = False) -> None:
        self.matching.stopPicking()
        points.startPlacing(self.tracker.ensurePointList(), staysOn)
        self.showMarks(True)

    def stopPlacing(self) -> None:
        points.stopPlacing(self.stored.pointsNode)

    def showMarks(self, isVisible: bool) -> None:
        self._showsMarks = isVisible
        if self.stored.pointsNode:
            self.stored.pointsNode.SetDisplayVisibility(isVisible)
        self.overlay.setVisible(isVisible)
        self._onChange()

    def addPoint(self, pointLps: Point) -> str:
        """Add a point and return its ID. It becomes a nodule at the next `sync`."""
        return points.addPoint(self.tracker.ensurePointList(), pointLps)

    def addPointsFrom(self, usersList: Any) -> None:
        """Copy the points of a list that are not marked here yet. Raises InputError if they are too many.

        The list itself is hidden and otherwise left alone, so other scans can use it too.
        """
        if usersList is self.stored.pointsNode:
            return
        marked = [point.pointLps for point in points.readPoints(self.stored.pointsNode).values()]
        offered = points.readPoints(usersList).values()
        new = [point for point in offered if not any(is_same_point(point.pointLps, other) for other in marked)]
        points.requireWithinLimit(len(marked) + len(new))
        ownList = self.tracker.ensurePointList()
        with slicer.util.NodeModify(ownList):
            for point in new:
                points.addPoint(ownList, point.pointLps, point.name)
        usersList.SetDisplayVisibility(False)
        points.activate(ownList)
        self.showMarks(True)

    def select(self, noduleId: str, *, jump: bool = True) -> None:
        """Select a nodule and, with `jump`, zoom to it."""
        self._takeEdits()
        self.stored.select(noduleId)
        self.draw()
        if jump:
            self._zoomTo(self.record.nodules[noduleId])
        self._onChange()

    def deleteSelected(self) -> None:
        """Remove the selected nodule, or reject the selected proposal."""
        self._takeEdits()
        nodule = self.selected
        if nodule and nodule.status is Decision.PROPOSED:
            self.decide(Decision.REJECTED)
        elif nodule:
            with self.history.step(f"the deletion of {nodule.name}"):
                self.tracker.remove(nodule)
            self._goTo(self.selected, zoom=False)

    def mergeRepeatedClick(self) -> None:
        """Select the nodule that a click has hit again, in place of marking it twice. A proposal is accepted by it."""
        clicked = self.record.nodules.get(self.tracker.lastClickedId)
        self.tracker.lastClickedId = ""
        if clicked is None or clicked.problem:
            return
        pointLps = clicked.center_lps if clicked.review.is_nodule else clicked.place.click_lps
        if known := self.record.nodule_at(pointLps, (Decision.ACCEPTED, Decision.PROPOSED), other_than=clicked.id):
            self.tracker.remove(clicked)
            points.freeNumber(self.stored.pointsNode, clicked.name)
            if known.status is Decision.PROPOSED:
                self._putDecision(known, Decision.ACCEPTED)
            self.select(known.id, jump=False)

    # Proposals

    def prepareSearch(self) -> None:
        """Leave the selected nodule, so that no key meant for it acts on the proposal that the search will select."""
        self.endOutlineEdit()
        self.stored.select("")
        self.showMarks(True)
        showLungWindow(self.stored.volumeNode)  # in any other, a true nodule can be invisible and get rejected

    def addProposals(self, found: Sequence[FoundNodule], search: Search, *, mayGoToFirst: bool) -> None:
        """Store a search's marks, and go to the first unless the reader has turned to something else meanwhile."""
        self.proposals.add(found, search)
        isIdle = mayGoToFirst and self.selected is None and not self.isPlacing
        self._goTo(next(iter(self.proposals.waiting), None) if isIdle else None)

    def decide(self, status: Decision, chosenType: NoduleType | None = None) -> None:
        """Accept or reject the selected proposal, and go to the next."""
        self._takeEdits()
        nodule = self.selected
        if nodule is None or nodule.status is not Decision.PROPOSED:
            return
        following = self.proposals.after(nodule)
        self._putDecision(nodule, status, chosenType)
        if following:
            self._goTo(following)
            return
        zoomOut(self.earlierViews.views)  # the search can miss nodules, so the whole scan is read next
        if status is Decision.REJECTED:
            self.stored.select("")
        self._goTo(self.selected or next(iter(self.record.accepted), None), zoom=False)

    def undo(self) -> None:
        """Take back the reader's last change, and show the nodule that it was made to."""
        self.sync()
        before = self.selected
        restored = self.history.undo()
        if restored and not (before and (before.id, before.place) == (restored.id, restored.place)):
            self._goTo(restored, zoom=restored.status is Decision.PROPOSED)
        self.draw()
        self._onChange()

    def _putDecision(self, proposal: Nodule, status: Decision, chosenType: NoduleType | None = None) -> None:
        """Accept or reject a proposal. Accepting gives it the next nodule's name, and the type if there is one."""
        isAccepted = status is Decision.ACCEPTED
        decided = proposal.reviewed(
            name="" if isAccepted else proposal.name, chosen_type=chosenType or proposal.review.chosen_type
        )
        with self.history.step(f"{'accepting' if isAccepted else 'rejecting'} {proposal.name}"):
            self.tracker.put(replace(decided, status=status))

    # The views

    def switchZoom(self) -> None:
        """Show the whole scan or, if the views show it already, zoom to the selected nodule."""
        if isZoomedIn(self.stored.volumeNode) or self.selected is None:
            zoomOut(self.earlierViews.views)
        else:
            self._zoomTo(self.selected)

    def _goTo(self, nodule: Nodule | None, *, zoom: bool = True) -> None:
        if nodule:
            self.select(nodule.id, jump=zoom)
            if not zoom:
                self._jumpTo(shownPoint(nodule))
        self._onChange()

    def _jumpTo(self, pointLps: Point, fieldOfViewMm: float | None = None) -> None:
        """Move the views that can show a point of this scan. Those of an earlier scan follow by themselves."""
        following = self.earlierViews.views
        views = [view for view in viewsHolding(self.stored.volumeNode, pointLps) if view not in following]
        jumpTo(pointLps, fieldOfViewMm, views)

    def _zoomTo(self, nodule: Nodule) -> None:
        """Zoom to a nodule, on the slice that holds its axes."""
        axes = nodule.axes
        if axes["long_mm"]:
            turnViewTo([*axes["long_mm"], *(axes["short_mm"] or ())])
        self._jumpTo(shownPoint(nodule), _closeUpMm(nodule))

    # The selected nodule

    def chooseType(self, kind: NoduleType | None) -> None:
        """Confirm or overrule the type, or with None leave it to the model again. A type accepts a proposal."""
        if kind and self.selected and self.selected.status is Decision.PROPOSED:
            self.decide(Decision.ACCEPTED, kind)
        else:
            self._change("the type", lambda nodule: nodule.reviewed(chosen_type=kind))

    def confirm(self) -> None:
        """Agree with the type as it stands or, for a nodule that is no longer seen, that it has resolved."""
        nodule = self.selected
        if nodule and nodule.review.is_missing:
            self.matching.confirm()
            self._onChange()
        elif nodule and nodule.review.type and (nodule.status is Decision.PROPOSED or not nodule.review.confirmed):
            self.chooseType(nodule.review.type)

    def confirmAll(self) -> None:
        """Agree with the type and the lobe of every accepted nodule, as they stand."""
        self._takeEdits()
        with self.history.step("Confirm all"):
            for nodule in self.unconfirmed:
                self.stored.put(nodule.reviewed(**_toConfirm(nodule.review)))
        self._onChange()

    def insist(self) -> None:
        """Treat the point as a nodule although the model found none."""
        self._change("It is a nodule", lambda nodule: nodule.reviewed(insisted=True))

    def showAxes(self, name: str = "long_mm") -> None:
        """Show the marks, and zoom to the selected nodule's axes or, for "solid_mm", to its solid part's line."""
        if nodule := self.selected:
            self.showMarks(True)
            self.draw(anew=True)
            if name == "solid_mm" and (axis := nodule.axes[name]):
                turnViewTo(list(axis))
                self._jumpTo(as_point(np.mean(axis, 0)), _closeUpMm(nodule))
            else:
                self._zoomTo(nodule)

    def startOutlineEdit(self) -> None:
        """Have Segment Editor open on the outline. The edit lasts until it is ended or another nodule is selected."""
        self.endOutlineEdit()
        if nodule := self.selected:
            self.outlineEdit = OutlineEdit(nodule, self.stored.volumeNode, self._onChange)
            self.showMarks(True)
            self._jumpTo(nodule.center_lps, _closeUpMm(nodule))

    def endOutlineEdit(self) -> None:
        self._takeEdits()
        self._dropOutlineEdit()

    def resetSize(self) -> None:
        self._change("Reset", lambda nodule: nodule.with_outline(None, None))

    def setValue(self, name: str, given: object, noduleIds: Sequence[str] = ()) -> None:
        """Set one of `INPUTS` from text or a value; empty is unknown.

        It is set for the patient, or else for the given nodules, which are by default the selected one.
        """
        self._takeEdits()
        value = INPUTS[name].parse(given)
        with self.history.step(f"the {labels([name])}"):
            if INPUTS[name].group is Group.PATIENT:
                self.stored.setFact(name, value)
            else:
                for noduleId in noduleIds or ([self.selected.id] if self.selected else []):
                    self.stored.put(self.record.nodules[noduleId].with_value(name, value))
        self.draw()
        self._onChange()

    # Exports

    def reportText(self, guideline: str | None = None) -> str:
        return scan_text(self.record, guideline)

    def saveReport(self, path: Path | str, guideline: str | None = None) -> None:
        """Save the report as text or as a page, by the name's ending."""
        scans = {each.stored.record.id: each.scan for each in (*self.comparing.earlier.values(), self.tracker)}
        save_report(path, self.record, guideline, scans, self._sourceFiles())

    def exportCsv(self, path: Path | str) -> None:
        write_nodule_rows(path, self.record, self._sourceFiles())

    def saveCase(self, path: Path | str) -> None:
        self.comparing.case.save(path, inputs=self._sourceFiles())

    def _sourceFiles(self) -> list[str]:
        return [name for each in (*self.comparing.earlier.values(), self.tracker) for name in each.stored.sourceFiles()]

    def _change(self, title: str, revise: Callable[[Nodule], Nodule]) -> None:
        self._takeEdits()
        if self.selected:
            with self.history.step(title):
                self.stored.put(revise(self.selected))
            self.draw()
            self._onChange()

    def _takeEdits(self) -> None:
        """Store what the reader has done to the drawn outline and axes."""
        nodule = self.selected
        if nodule is None:
            return
        if outline := self.outlineEdit and self.outlineEdit.takeStrokes(nodule):
            modelSize = nodule.review.finding.size if nodule.review.finding else None
            edited = nodule.with_outline(
                outline, outlines.measure_edit(self.scan, outline, nodule.model_outline, modelSize)
            )
            edited = edited.reviewed(outline_crosses_gap=crosses_outline(self.scan.gaps, outline))
        else:
            edited = nodule
        for name in AXIS_NAMES:
            leastMm, mostMm = INPUTS[name].limits
            if (axis := self.overlay.takeMovedAxis(nodule, name)) and leastMm <= math.dist(*axis) <= mostMm:
                edited = edited.with_axis(name, axis)
        if edited is not nodule:
            drag = None if outline else (nodule.id, self.overlay.dragCount)
            with self.history.step("the edit of the outline" if outline else "the move of a line", drag):
                self.stored.put(edited)

    def _dropOutlineEdit(self) -> None:
        edit, self.outlineEdit = self.outlineEdit, None
        if edit:
            edit.end()

    def _withholdStoredSizes(self) -> None:
        """Withhold the sizes that an earlier release measured across missing slices."""
        gaps = self.scan.gaps
        for nodule in list(self.record.nodules.values()) if gaps else ():
            if (finding := nodule.review.finding) and not finding.size_withheld:
                checked = withhold_size_across_gaps(replace(finding, outline=nodule.outline), gaps)
                if checked.size_withheld:
                    self.stored.put(nodule.with_finding(checked))


def _closeUpMm(nodule: Nodule) -> float:
    return _CLOSE_UP_MM + nodule.review.values.get("long_mm", 0)


def _toConfirm(review: Review) -> dict[str, Any]:
    """Return the changes to a review that confirm its type and its lobe, as far as the model has named them."""
    changes: dict[str, Any] = {}
    if review.model_type and not review.confirmed:
        changes["chosen_type"] = review.model_type
    if review.model_type and review.location and review.location.lobe and "lobe" not in review.typed:
        changes["typed"] = {**review.typed, "lobe": review.location.lobe}
    return changes
