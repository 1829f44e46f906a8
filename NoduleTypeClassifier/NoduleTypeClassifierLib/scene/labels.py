"""The nodules' names in the slice views, each clear of its nodule.

Slicer writes a point's name right beside the point, and so over the nodule. These are points without a glyph, moved up
and to the right by the nodule's size. That is another place in each view, so each view has a list of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import slicer

from noduletype.base.geometry import Point, as_point, swap_ras_lps
from noduletype.case import Decision, Nodule

from .nodes import addDrawingNode, isInScene, removeNode
from .points import ACCEPTED_RGB, PROPOSED_RGB
from .volumes import viewsShowing

_GAP_MM = 2.0


class _Label(NamedTuple):
    text: str
    pointRas: Point
    isAccepted: bool


def shownPoint(nodule: Nodule) -> Point:
    """Return the point through which the views show a nodule: the middle of its long axis, or else its own point."""
    axis = nodule.axes["long_mm"]
    return as_point(np.mean(axis, 0)) if axis else nodule.place.click_lps


class Labels:
    def __init__(self, volumeNode: Any, onChange: Callable[[], None]) -> None:
        """`onChange` asks for a call of `draw`, when a view has been turned."""
        self.nodes: dict[Any, Any] = {}  # by the slice node of their view
        self._volumeNode, self._onChange = volumeNode, onChange
        self._drawn: dict[Any, list[_Label]] = {}
        self._diagonals: dict[Any, np.ndarray] = {}
        self._anchors: dict[Nodule, tuple[np.ndarray, float]] = {}
        self._observers = slicer.util.VTKObservationMixin()

    def draw(self, nodules: Sequence[Nodule], isVisible: bool) -> None:
        self._anchors = {nodule: self._anchors.get(nodule) or _anchor(nodule) for nodule in nodules}
        views = viewsShowing(self._volumeNode) if nodules else []
        for view in [view for view in self.nodes if view not in views]:
            self._observers.removeObserver(view, "ModifiedEvent", self._onViewModified)
            removeNode(self.nodes.pop(view))
        for view in views:
            if view not in self.nodes:
                self._observers.addObserver(view, "ModifiedEvent", self._onViewModified)
            if not isInScene(self.nodes.get(view)):
                self.nodes[view], self._drawn[view] = _newList(view), []
            diagonal = self._diagonals[view] = _diagonal(view)
            labels = [
                _Label(nodule.name, as_point(ras + diagonal * distanceMm), nodule.status is Decision.ACCEPTED)
                for nodule, (ras, distanceMm) in self._anchors.items()
            ]
            if labels != self._drawn[view]:
                _write(self.nodes[view], labels, self._drawn[view])
                self._drawn[view] = labels
            self.nodes[view].SetDisplayVisibility(isVisible)

    def remove(self) -> None:
        self.draw([], False)

    def release(self) -> None:
        """Forget the nodes without touching the scene, as when that is closing."""
        self._observers.removeObservers()
        self.nodes = {}

    def _onViewModified(self, view: Any, _event: Any) -> None:
        if not np.array_equal(_diagonal(view), self._diagonals[view]):
            self._onChange()


def _anchor(nodule: Nodule) -> tuple[np.ndarray, float]:
    """Return the RAS point that a name belongs to, and how far from it the name starts."""
    return np.array(swap_ras_lps(shownPoint(nodule))), nodule.review.values.get("long_mm", 0) / 2 + _GAP_MM


def _diagonal(sliceNode: Any) -> np.ndarray:
    """Return the RAS direction that is up and to the right in a view."""
    return slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS())[:3, :2].sum(1) / np.sqrt(2)


def _newList(sliceNode: Any) -> Any:
    node = addDrawingNode("vtkMRMLMarkupsFiducialNode", f"Nodule names in {sliceNode.GetLayoutName()}")
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.AddViewNodeID(sliceNode.GetID())
    display.SetGlyphType(display.Vertex2D)
    display.SetUseGlyphScale(False)
    display.SetGlyphSize(0.0)
    display.SetTextScale(2.8)
    display.SetSelectedColor(ACCEPTED_RGB)
    display.SetColor(PROPOSED_RGB)
    return node


def _write(node: Any, labels: list[_Label], drawn: list[_Label]) -> None:
    with slicer.util.NodeModify(node):
        for index in reversed(range(len(labels), node.GetNumberOfControlPoints())):
            node.RemoveNthControlPoint(index)
        for index, label in enumerate(labels):
            if index >= node.GetNumberOfControlPoints():
                node.AddControlPoint(label.pointRas)
            elif index < len(drawn) and label == drawn[index]:
                continue
            node.SetNthControlPointPosition(index, label.pointRas)
            node.SetNthControlPointLabel(index, label.text)
            node.SetNthControlPointSelected(index, label.isAccepted)
