"""Keeps a scan's record in step with its point list and its voxels.

Observers only note that something changed. `sync` then looks at the scene as it is by then, so no stale work queues up.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import slicer

from noduletype.base.geometry import Point, apply, as_point
from noduletype.case import Decision, Nodule, Place, Review
from noduletype.case.place import is_same_point
from noduletype.errors import InputError
from noduletype.imaging.scan import Scan

from . import points
from .stored_scan import POINTS_ROLE, StoredScan
from .volumes import brightestInSlab, gapsInWorld, isShownOver, scanFromVolume, worldToVolume


class Tracker:
    def __init__(self, stored: StoredScan, onChange: Callable[[], None]) -> None:
        """Draw the record's points, in place of whatever its list holds. `onChange` asks for a call of `sync`."""
        self.stored, self._onChange = stored, onChange
        self.onGrab: Callable[[str], None] = lambda noduleId: None  # when the mouse takes hold of a nodule's point
        self.isDragging = False
        self.lastClickedId = ""  # of the newest nodule that was marked with the mouse
        self.hasNewPoints = False  # whether the list may have changed since the last `sync`
        self._hasVolumeChanged = True  # since the results were stored, perhaps
        self._hasListMoved = False  # by a transform of its own
        self._scan: Scan | None = None
        self._noduleIds: dict[str, str] = {}  # by the ID of their control point
        self._observers = slicer.util.VTKObservationMixin()
        if volume := stored.volumeNode:
            for event in (volume.ImageDataModifiedEvent, volume.TransformModifiedEvent, "ModifiedEvent"):
                self._observers.addObserver(volume, event, self._onVolumeEvent)
            if stored.pointsNode or stored.record.accepted:
                self._bindPoints()

    @property
    def scan(self) -> Scan:
        """The volume as the core sees it. Raises InputError if it is gone or no longer a CT."""
        volume, record = self.stored.volumeNode, self.stored.record
        if volume is None:
            raise InputError("The volume was deleted.")
        thicknessMm = record.facts.get("slice_mm")
        # The same object for as long as it is true, because the analyzer keeps the lungs that it found with it.
        if self._scan is None or self._scan.thickness_mm != thicknessMm:
            gaps = gapsInWorld(volume, record.gaps)
            self._scan = replace(scanFromVolume(volume), thickness_mm=thicknessMm, source=record.source, gaps=gaps)
        return self._scan

    @property
    def isVolumeSettled(self) -> bool:
        """Whether all that the next `sync` changes is the reader's doing, and not that of a transform or a filter."""
        return not (self._hasVolumeChanged or self._hasListMoved)

    def release(self) -> None:
        self._observers.removeObservers()

    def forgetScan(self) -> None:
        """Look at the volume afresh at the next `sync`."""
        self._scan, self._hasVolumeChanged = None, True

    def ensurePointList(self) -> Any:
        if self.stored.pointsNode is None:
            self.sync()  # the nodules of a deleted list go with it
            self._bindPoints()
        return self.stored.pointsNode

    def noduleOfPoint(self, pointId: str) -> Nodule:
        return self.stored.record.nodules[self._noduleIds[pointId]]

    def remove(self, nodule: Nodule) -> None:
        self._removePointOf(nodule)
        self.stored.remove([nodule.id])

    def put(self, nodule: Nodule) -> None:
        """Store a nodule, with a point if it is accepted. One without a name gets Slicer's next."""
        known = self.stored.record.nodules.get(nodule.id)
        if not (known and (known.status, known.place, known.name) == (nodule.status, nodule.place, nodule.name)):
            self._removePointOf(nodule)
            if nodule.status is Decision.ACCEPTED:
                pointsNode = self.ensurePointList()
                pointId = points.addPoint(pointsNode, nodule.place.click_lps, nodule.name)
                self._noduleIds[pointId] = nodule.id
                nodule = nodule.reviewed(name=points.readPoints(pointsNode)[pointId].name)
        self.stored.put(nodule)

    def takeClicksOn(self, volumeNodes: Collection[Any]) -> list[points.ControlPoint]:
        """Remove the points that were just placed on these volumes, before they become nodules, and return them."""
        node = self.stored.pointsNode
        new = points.readPoints(node).items() if self.hasNewPoints and not self.isDragging else ()
        clicks = {key: point for key, point in new if key not in self._noduleIds and point.placedOn in volumeNodes}
        for pointId, point in clicks.items():
            node.RemoveNthControlPoint(node.GetNthControlPointIndexByID(pointId))
            points.freeNumber(node, point.name)
        return list(clicks.values())

    def checkPlaces(self) -> None:
        """Hold every nodule against the volume as it is now."""
        self._hasVolumeChanged = True
        self.sync()

    def _removePointOf(self, nodule: Nodule) -> None:
        for pointId in [pointId for pointId, noduleId in self._noduleIds.items() if noduleId == nodule.id]:
            del self._noduleIds[pointId]
            if node := self.stored.pointsNode:
                node.RemoveNthControlPoint(node.GetNthControlPointIndexByID(pointId))

    def placeAt(self, pointLps: Point) -> Place:
        return Place.in_scan(self.scan, pointLps, worldToVolume(self.stored.volumeNode, pointLps))

    def sync(self) -> list[Nodule]:
        """Take in the changes to the points and the voxels. Returns the nodules whose point is new or has moved.

        Raises InputError if the volume is gone or no longer a CT.
        """
        scan = self.scan
        if self.isDragging:
            return []
        if self._hasVolumeChanged or self._hasListMoved:
            self._keepPointsOnAnatomy(scan)
        stored, present = self.stored, points.readPoints(self.stored.pointsNode)
        if gone := self._noduleIds.keys() - present.keys():
            stored.remove([self._noduleIds.pop(pointId) for pointId in gone])
        placed = []
        for pointId, point in present.items():
            known = self.noduleOfPoint(pointId) if pointId in self._noduleIds else None
            if known is None and point.placedOn is stored.volumeNode:
                point = point._replace(pointLps=brightestInSlab(scan, point.pointLps))
                points.movePoint(stored.pointsNode, pointId, point.pointLps)
            isPlaced = known is None or not is_same_point(known.place.click_lps, point.pointLps)
            if known is None:
                nodule = Nodule(self.placeAt(point.pointLps), Review())
            elif isPlaced or self._hasVolumeChanged:
                nodule = known.at(self.placeAt(point.pointLps), scan)
            else:
                nodule = known
            if nodule is not known and nodule.is_pending:
                nodule = nodule.with_finding(None, self._problemAt(point))
            if nodule.name != point.name:
                nodule = nodule.reviewed(name=point.name)
            if nodule is not known:
                self._noduleIds[pointId] = nodule.id
                stored.put(nodule, known.id if known else None)
            if isPlaced:
                placed.append(nodule)
            if known is None and point.placedOn:
                self.lastClickedId = nodule.id
        if self._hasVolumeChanged:
            self._carrySearch(scan)
        self._hasVolumeChanged = self._hasListMoved = self.hasNewPoints = False
        return placed

    def forgetFindings(self) -> None:
        """Have the model look at every point again. The reader's work stays."""
        for pointId, point in points.readPoints(self.stored.pointsNode).items():
            self.stored.put(self.noduleOfPoint(pointId).with_finding(None, self._problemAt(point)))
        for nodule in self.stored.record.with_status(Decision.PROPOSED):
            self.stored.put(nodule.with_finding(None))

    def _whereIsNow(self, place: Place, scan: Scan) -> Point | None:
        """Return where a place's anatomy lies under the volume's present transform, or None if the volume lacks it."""
        now = self.placeAt(place.click_lps)
        if now.has_voxels_of(place):
            return place.click_lps
        return as_point(apply(place.move_to(now), place.click_lps)) if place.is_still_in(scan, now) else None

    def _keepPointsOnAnatomy(self, scan: Scan) -> None:
        """Have the points follow a transform of the volume, such as a registration, and none of their own."""
        for pointId, point in points.readPoints(self.stored.pointsNode).items():
            if pointId in self._noduleIds:
                place = self.noduleOfPoint(pointId).place
                if self._hasListMoved or is_same_point(point.pointLps, place.click_lps):  # unless the reader moved it
                    points.movePoint(self.stored.pointsNode, pointId, self._whereIsNow(place, scan) or place.click_lps)

    def _carrySearch(self, scan: Scan) -> None:
        """Have a search and its proposals follow the volume's transform, and forget them if its voxels are replaced."""
        stored, search = self.stored, self.stored.record.search
        if search is None:
            return
        unaccepted = [nodule for nodule in stored.record.nodules.values() if nodule.status is not Decision.ACCEPTED]
        samples = (search.sample, *(nodule.place for nodule in unaccepted))
        places = [self.placeAt(point) for sample in samples if (point := self._whereIsNow(sample, scan))]
        if len(places) < len(samples):
            stored.record.search = None
            stored.remove([nodule.id for nodule in unaccepted])
        else:
            stored.record.search = replace(search, sample=places[0])
            for nodule, place in zip(unaccepted, places[1:]):
                if (carried := nodule.at(place, scan)) is not nodule:
                    stored.put(replace(carried, status=nodule.status), nodule.id)
        stored.writeHeader()

    def _problemAt(self, point: points.ControlPoint) -> str:
        """Return the reason why the model cannot help at a point, or an empty string."""
        volume = self.stored.volumeNode
        if point.placedOn not in (None, volume) and not isShownOver(volume, point.placedOn):
            return (
                f"This point was placed on '{point.placedOn.GetName()}', not on the chosen CT. "
                "Delete it, choose that volume and mark it again."
            )
        try:
            self.scan.require_inside(point.pointLps)
        except InputError as error:
            return str(error)
        return ""

    def _bindPoints(self) -> None:
        stored = self.stored
        if stored.pointsNode is None:
            stored.node.SetNodeReferenceID(POINTS_ROLE, points.newPointList(stored.volumeNode).GetID())
        node = stored.pointsNode
        self._noduleIds = points.writePoints(node, stored.record.accepted)
        self._observers.addObserver(node, node.PointModifiedEvent, self._onPointsMoved)
        self._observers.addObserver(node, node.TransformModifiedEvent, self._onListTransformed)
        for event in (node.PointEndInteractionEvent, node.PointPositionDefinedEvent, node.PointRemovedEvent):
            self._observers.addObserver(node, event, self._onPointsSettled)
        self._observers.addObserver(node, node.PointStartInteractionEvent, self._onDragStart)

    def _onVolumeEvent(self, *_: Any) -> None:
        self.forgetScan()
        self._onChange()

    def _onPointsMoved(self, *_: Any) -> None:
        self.hasNewPoints = True
        if not self.isDragging:
            self._onChange()

    def _onListTransformed(self, *_: Any) -> None:
        self._hasListMoved = True
        self._onPointsMoved()

    def _onDragStart(self, node: Any, _: Any) -> None:
        self.isDragging = True
        index = node.GetDisplayNode().GetActiveControlPoint()
        if index >= 0 and node.GetNthControlPointID(index) in self._noduleIds:
            self.onGrab(self._noduleIds[node.GetNthControlPointID(index)])

    def _onPointsSettled(self, *_: Any) -> None:
        self.isDragging, self.hasNewPoints = False, True
        self._onChange()
