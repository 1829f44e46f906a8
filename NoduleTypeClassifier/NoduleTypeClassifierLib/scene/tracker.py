"""Keeps a case in step with its points and its voxels.

Observers only note that something changed. `sync` then looks at the scene as it is by then, so no stale work queues up.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import slicer

from noduletype.errors import InputError
from noduletype.report import Review
from noduletype.scan import Scan

from .case import Case
from .nodule import Nodule
from .place import Place, isSamePlace
from .points import Mark, readMarks
from .volumes import isShownOver, jumpTo, scanFromVolume

if TYPE_CHECKING:
    from noduletype.analyzer import Analyzer


class Tracker:
    def __init__(self, case: Case, onChange: Callable[[], None], onGrab: Callable[[str], None]) -> None:
        """`onChange` asks for a call of `sync`. `onGrab` gets the ID of a nodule that the mouse takes hold of."""
        self._case, self._onChange, self._onGrab = case, onChange, onGrab
        self._scan: Scan | None = None
        self._isDragging = False
        self._hasVolumeChanged = True  # since the results were stored, perhaps
        self._observers = slicer.util.VTKObservationMixin()
        volume = case.volumeNode
        for event in (volume.ImageDataModifiedEvent, volume.TransformModifiedEvent, "ModifiedEvent"):
            self._observers.addObserver(volume, event, self._onVolumeEvent)

    @property
    def scan(self) -> Scan:
        """InputError if the volume is gone or no longer a CT. Do not keep it: it points into the volume's memory."""
        if self._case.volumeNode is None:
            raise InputError("The volume was deleted.")
        self._scan = self._scan or scanFromVolume(self._case.volumeNode)
        return replace(self._scan, thickness_mm=self._case.patient.get("slice_mm"))

    def watchPoints(self) -> None:
        node = self._case.pointsNode
        for handler, *events in (
            (self._onPointsMoved, node.PointModifiedEvent, node.TransformModifiedEvent),
            (self._onDragStart, node.PointStartInteractionEvent),
            (
                self._onPointsSettled,
                node.PointEndInteractionEvent,
                node.PointPositionDefinedEvent,
                node.PointRemovedEvent,
            ),
        ):
            for event in events:
                self._observers.addObserver(node, event, handler)

    def release(self) -> None:
        self._observers.removeObservers()

    def sync(self) -> None:
        """InputError if the volume is gone or no longer a CT."""
        scan = self.scan
        if not self._isDragging:
            self._takePoints(scan)
            self._hasVolumeChanged = False

    def nextPending(self, *, onlySelected: bool) -> Nodule | None:
        """A nodule that waits for the model: the selected one first."""
        candidates = [self._case.selected, *(() if onlySelected else self._case.nodules.values())]
        return None if self._isDragging else next((each for each in candidates if each and each.isPending), None)

    def analyze(self, nodule: Nodule, analyzer: Analyzer) -> None:
        try:
            self._case.put(nodule.withFinding(analyzer.analyze(self.scan, nodule.place.clickLps)))
        except InputError as error:
            self._case.put(nodule.withFinding(None, str(error)))
        except Exception as error:  # noted, or the same point would be tried for ever
            self._case.put(nodule.withFinding(None, f"The analysis failed. {type(error).__name__}: {error}"))
            raise

    def forgetFindings(self) -> None:
        """Have the model look at every point again. The reader's work stays."""
        for noduleId, mark in self._marks().items():
            self._case.put(self._pending(self._case.nodules[noduleId], mark))

    def _marks(self) -> dict[str, Mark]:
        return readMarks(self._case.pointsNode, self._case.volumeNode)

    def _takePoints(self, scan: Scan) -> None:
        case, marks = self._case, self._marks()
        for noduleId in case.nodules.keys() - marks.keys():
            case.remove(noduleId)
        placed = []
        for noduleId, mark in marks.items():
            known = case.nodules.get(noduleId)
            isPlaced = known is None or not isSamePlace(known.place.clickLps, mark.pointLps)
            nodule = known if known and not (isPlaced or self._hasVolumeChanged) else self._at(noduleId, mark, scan)
            if isPlaced:
                placed.append(noduleId)
            if nodule.review.name != mark.name:
                nodule = nodule.reviewed(name=mark.name)
            if nodule is not known:
                case.put(nodule)
        if len(placed) == 1 or (placed and case.selected is None):
            case.select(placed[0])
            jumpTo(marks[placed[0]].pointLps)

    def _at(self, noduleId: str, mark: Mark, scan: Scan) -> Nodule:
        """The nodule for a new or moved point, or for one under which the volume may have changed."""
        known, place = self._case.nodules.get(noduleId), Place.of(mark.pointLps, self._case.volumeNode, scan)
        if known is None:
            return self._pending(Nodule(noduleId, place, Review(name=mark.name)), mark)
        if isSamePlace(known.place.clickLps, place.clickLps):
            if place.showsSameAs(known.place):
                return known if place.hasFrameOf(known.place) else replace(known, place=place)
            if place.isHardenedFrom(known.place):
                return self._pending(replace(known, place=place), mark)
        return self._pending(known.movedTo(place), mark)

    def _pending(self, nodule: Nodule, mark: Mark) -> Nodule:
        """Without a finding: waiting for the model, or with the reason why it cannot help here."""
        volume = self._case.volumeNode
        try:
            if mark.placedOn not in (None, volume) and not isShownOver(volume, mark.placedOn):
                raise InputError(
                    f"This point was placed on '{mark.placedOn.GetName()}', not on the chosen CT. "
                    "Delete it, choose that volume and mark it again."
                )
            self.scan.require_inside(nodule.place.clickLps)
        except InputError as error:
            return nodule.withFinding(None, str(error))
        return nodule.withFinding(None)

    def _onVolumeEvent(self, *_: Any) -> None:
        self._scan, self._hasVolumeChanged = None, True
        self._onChange()

    def _onPointsMoved(self, *_: Any) -> None:
        if not self._isDragging:
            self._onChange()

    def _onDragStart(self, node: Any, _: Any) -> None:
        self._isDragging = True
        index = node.GetDisplayNode().GetActiveControlPoint()
        if index >= 0 and node.GetNthControlPointID(index) in self._case.nodules:
            self._onGrab(node.GetNthControlPointID(index))

    def _onPointsSettled(self, *_: Any) -> None:
        self._isDragging = False
        self._onChange()
