"""The search's proposals in the open scan: storing and drawing them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from noduletype.case import Decision, Nodule
from noduletype.case.proposals import new_proposals
from noduletype.case.scan_record import Search
from noduletype.finding import FoundNodule

from . import points
from .nodes import addDrawingNode, isInScene, removeNode
from .tracker import Tracker


class Proposals:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._stored = tracker, tracker.stored
        self.node: Any = None  # their points, which are only drawn
        self._drawn: list[Nodule] = []

    @property
    def waiting(self) -> list[Nodule]:
        return self._stored.record.with_status(Decision.PROPOSED)

    def add(self, found: Sequence[FoundNodule], search: Search) -> None:
        """Store the result of a search, as far as the limit of points in a scan allows."""
        record, scan = self._stored.record, self._tracker.scan
        proposals = new_proposals(record, scan, found)
        for nodule in proposals[: max(points.MAX_POINTS - len(record.nodules), 0)]:
            self._stored.put(replace(nodule, place=self._tracker.placeAt(nodule.place.click_lps)))
        record.search = search
        self._stored.writeHeader()

    def after(self, nodule: Nodule) -> Nodule | None:
        """Return the proposal to review after this one, or None if it is the only one."""
        waiting = self.waiting
        return waiting[(waiting.index(nodule) + 1) % len(waiting)] if len(waiting) > 1 else None

    def draw(self, isVisible: bool) -> None:
        waiting = self.waiting
        if not waiting:
            self.removeDrawing()
            return
        if not isInScene(self.node):
            self.node, self._drawn = addDrawingNode("vtkMRMLMarkupsFiducialNode", "Proposed nodules"), []
            self.node.SetLocked(True)
            points.stylePoints(self.node, points.PROPOSED_RGB)
        if waiting != self._drawn:
            points.writePoints(self.node, waiting)
            self._drawn = waiting
        self.node.SetDisplayVisibility(isVisible)

    def removeDrawing(self) -> None:
        removeNode(self.node)
        self.node = None
