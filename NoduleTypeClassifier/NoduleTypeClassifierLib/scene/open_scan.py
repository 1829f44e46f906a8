"""The scan that is being worked on, and all that the reader can do with it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noduletype.geometry import Point, as_point, swap_ras_lps
from noduletype.guidelines import INPUTS, Group
from noduletype.io.output import write_text
from noduletype.nodule_type import NoduleType
from noduletype.report import Review, report_html, report_text
from noduletype.scan import Scan

from . import outlines, points
from .case import POINTS_ROLE, caseNodes, casesOf, openCase
from .nodule import AXIS_NAMES, Nodule
from .overlay import Overlay, setMarksVisible
from .source import sourceFacts
from .tracker import Tracker
from .volumes import jumpTo, scanFromVolume

_CLOSE_UP_MM = 40  # shown round a nodule


class OpenScan:
    def __init__(self, volumeNode: Any, pointsNode: Any, onChange: Callable[[], None]) -> None:
        """InputError for a volume that is not a CT. `onChange` asks for a call of `sync`."""
        facts = {} if casesOf(volumeNode) else sourceFacts(volumeNode)
        scan = replace(scanFromVolume(volumeNode), thickness_mm=facts.get("slice_mm"))
        points.requireShort(pointsNode)
        self.case = openCase(volumeNode, pointsNode, {**facts, "slice_mm": scan.slice_mm})
        for node in caseNodes():  # an imported scene can bring another scan's marks along
            setMarksVisible(node, False)
        self._onChange = onChange
        self.overlay = Overlay(self.case.node, onChange)
        self.tracker = Tracker(self.case, onChange, lambda noduleId: self.select(noduleId, jump=False))
        if self.case.pointsNode:
            self.tracker.watchPoints()
            setMarksVisible(self.case.node, True)

    @property
    def scan(self) -> Scan:
        return self.tracker.scan

    @property
    def showsMarks(self) -> bool:
        return self.case.pointsNode is None or bool(self.case.pointsNode.GetDisplayVisibility())

    def close(self) -> None:
        """Take this scan's marks out of the views."""
        self.release()
        self.overlay.remove()
        points.stopPlacing(self.case.pointsNode)
        setMarksVisible(self.case.node, False)

    def release(self) -> None:
        self.tracker.release()
        self.overlay.release()

    def sync(self) -> None:
        """Take in what has changed in the scene. InputError if the volume is gone or no longer a CT."""
        self._takeEdits()
        self.tracker.sync()

    def draw(self) -> None:
        self.overlay.draw(self.case.selected)
        if not self.showsMarks:
            setMarksVisible(self.case.node, False)

    def startPlacing(self) -> None:
        points.startPlacing(self._ensurePoints())
        self.showMarks(True)

    def showMarks(self, isVisible: bool) -> None:
        setMarksVisible(self.case.node, isVisible)
        self._onChange()

    def addPoint(self, pointLps: Point) -> str:
        """Returns the ID of the nodule to be."""
        node = self._ensurePoints()
        return node.GetNthControlPointID(node.AddControlPointWorld(swap_ras_lps(pointLps)))

    def select(self, noduleId: str, *, jump: bool = True) -> None:
        self._takeEdits()
        self.case.select(noduleId)
        self.draw()
        if jump:
            jumpTo(self.case.nodules[noduleId].place.clickLps)
        self._onChange()

    def deleteSelected(self) -> None:
        if self.case.selected:
            node = self.case.pointsNode
            node.RemoveNthControlPoint(node.GetNthControlPointIndexByID(self.case.selected.id))

    def chooseType(self, kind: NoduleType | None) -> None:
        """Confirm or overrule the selected nodule's type, or with None leave it to the model again."""
        self._change(lambda nodule: nodule.reviewed(chosen_type=kind))

    def confirm(self) -> None:
        """Agree with the selected nodule's type as it stands."""
        self._change(lambda nodule: nodule.reviewed(chosen_type=nodule.review.type))

    def insist(self) -> None:
        """Treat the selected point as a nodule although the model found none."""
        self._change(lambda nodule: nodule.reviewed(insisted=True))

    def showAxes(self) -> None:
        nodule = self.case.selected
        if nodule and (axis := next(filter(None, nodule.axes.values()), None)):
            self.overlay.draw(nodule, anew=True)
            self.showMarks(True)
            jumpTo(as_point(np.mean(axis, 0)), _CLOSE_UP_MM + math.dist(*axis))

    def prepareSegmentEditor(self) -> None:
        if nodule := self.case.selected:
            self.overlay.draw(nodule, anew=True)
            self.showMarks(True)
            self.overlay.prepareSegmentEditor(nodule, self.case.volumeNode)
            jumpTo(nodule.centerLps, _CLOSE_UP_MM + nodule.review.values.get("long_mm", 0))

    def resetSize(self) -> None:
        self._change(lambda nodule: nodule.withOutline(None, None))

    def setValue(self, name: str, given: object) -> None:
        """Set one of `INPUTS`, for the patient or the selected nodule, from text or a value. Empty is unknown."""
        value = INPUTS[name].parse(given)
        if INPUTS[name].group is Group.PATIENT:
            self.case.setPatient({**self.case.patient, name: value})
            self._onChange()
        else:
            self._change(lambda nodule: nodule.withValue(name, value))

    def reportText(self, guideline: str | None = None) -> str:
        return report_text(self._reviews(), self.case.patient, guideline)

    def saveReport(self, path: Path | str, guideline: str | None = None) -> None:
        page = report_html(self._reviews(), self.case.patient, guideline, self.scan)
        write_text(path, page, self.case.sourceFiles())

    def _reviews(self) -> list[Review]:
        return [nodule.review for nodule in self.case.nodules.values()]

    def _change(self, revise: Callable[[Nodule], Nodule]) -> None:
        self._takeEdits()
        if self.case.selected:
            self.case.put(revise(self.case.selected))
            self.draw()
            self._onChange()

    def _takeEdits(self) -> None:
        nodule = self.case.selected
        if nodule is None:
            return
        if outline := self.overlay.editedOutline(nodule):
            finding = nodule.review.finding
            size = outlines.measureEdit(self.scan, outline, nodule.modelOutline, finding.size if finding else None)
            self.case.put(nodule.withOutline(outline, size))
        for name in AXIS_NAMES:
            leastMm, mostMm = INPUTS[name].limits
            if (axis := self.overlay.editedAxis(nodule, name)) and leastMm <= math.dist(*axis) <= mostMm:
                self.case.put(self.case.nodules[nodule.id].withAxis(name, axis))

    def _ensurePoints(self) -> Any:
        if self.case.pointsNode is None:
            self.sync()  # the nodules of a deleted list must go before the new one reuses their IDs
            self.case.node.SetNodeReferenceID(POINTS_ROLE, points.newPointList(self.case.volumeNode).GetID())
            self.tracker.watchPoints()
        return self.case.pointsNode
