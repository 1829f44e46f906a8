"""The search's proposals in the open scan: drawing them, and the reader's decisions on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from noduletype.case import Decision, Nodule
from noduletype.case.proposals import new_proposals, search_of
from noduletype.finding import FoundNodule

from . import points
from .nodes import addDrawingNode, isInScene, removeNode
from .tracker import Tracker

_COLOR_RGB = (0.85, 0.45, 0.95)


class Proposals:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._stored = tracker, tracker.stored
        self.node: Any = None  # their points, which are only drawn
        self._drawn: list[Nodule] = []
        self._decided: list[tuple[str, str]] = []  # each nodule's ID, and the name that it had as a proposal

    @property
    def waiting(self) -> list[Nodule]:
        return self._stored.record.with_status(Decision.PROPOSED)

    @property
    def canUndo(self) -> bool:
        return any(noduleId in self._stored.record.nodules for noduleId, _ in self._decided)

    def add(self, found: Sequence[FoundNodule], detectorId: str) -> None:
        """Store the result of a search, as far as the limit of points in a scan allows."""
        record, scan = self._stored.record, self._tracker.scan
        proposals = new_proposals(record, scan, found)
        for nodule in proposals[: max(points.MAX_POINTS - len(record.nodules), 0)]:
            self._stored.put(replace(nodule, place=self._tracker.placeAt(nodule.place.click_lps)))
        record.search = search_of(scan, detectorId)
        self._stored.writeHeader()

    def decide(self, nodule: Nodule, status: Decision) -> Nodule | None:
        """Accept or reject a proposal. Returns the next one, or None after the last."""
        position = self.waiting.index(nodule)
        self._decided.append((nodule.id, nodule.name))
        self._tracker.setStatus(nodule, status)
        waiting = self.waiting
        return waiting[position % len(waiting)] if waiting else None

    def undo(self) -> Nodule | None:
        """Make the last accepted or rejected nodule a proposal again, and return it. The reader's edits stay."""
        while self._decided:
            noduleId, name = self._decided.pop()
            if nodule := self._stored.record.nodules.get(noduleId):
                self._tracker.setStatus(nodule.reviewed(name=name), Decision.PROPOSED)
                return self._stored.record.nodules[noduleId]
        return None

    def draw(self, isVisible: bool) -> None:
        waiting = self.waiting
        if not waiting:
            self.removeDrawing()
            return
        if not isInScene(self.node):
            self.node, self._drawn = addDrawingNode("vtkMRMLMarkupsFiducialNode", "Proposed nodules"), []
            self.node.SetLocked(True)
            points.stylePoints(self.node, _COLOR_RGB)
        if waiting != self._drawn:
            points.writePoints(self.node, waiting)
            self._drawn = waiting
        self.node.SetDisplayVisibility(isVisible)

    def removeDrawing(self) -> None:
        removeNode(self.node)
        self.node = None
