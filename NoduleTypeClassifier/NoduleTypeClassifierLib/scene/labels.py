"""The nodules' names in the slice views, each clear of its nodule.

Slicer writes a point's name right beside the point, and so over the nodule. These are points without a glyph, moved up
and to the right by the nodule's size. Each view has a list of its own, with the nodules that its slice passes through.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import slicer

from noduletype.base.geometry import Point, apply, as_point, swap_ras_lps
from noduletype.case import Decision, Nodule

from .nodes import addDrawingNode, isInScene, removeNode
from .points import ACCEPTED_RGB, PROPOSED_RGB
from .volumes import viewsShowing

_GAP_MM = 2.0
_UP_AND_RIGHT = np.array([1.0, 1.0, 0.0]) / np.sqrt(2)


class _Label(NamedTuple):
    text: str
    pointRas: Point
    isAccepted: bool


def shownPoint(nodule: Nodule) -> Point:
    """Return the point through which the views show a nodule: the middle of its long axis, or else its own point."""
    axis = nodule.axes["long_mm"]
    return as_point(np.mean(axis, 0)) if axis else nodule.place.click_lps


class Labels:
    def __init__(self, volumeNode: Any) -> None:
        self.nodes: dict[Any, Any] = {}  # by the slice node of their view
        self._volumeNode = volumeNode
        self._drawn: dict[Any, list[_Label]] = {}
        self._balls: dict[Nodule, tuple[float, ...]] = {}
        self._observers = slicer.util.VTKObservationMixin()

    def draw(self, nodules: Sequence[Nodule], isVisible: bool) -> None:
        self._balls = {nodule: self._balls.get(nodule) or _ballRound(nodule) for nodule in nodules}
        views = viewsShowing(self._volumeNode) if nodules else []
        for view in [view for view in self.nodes if view not in views]:
            self._observers.removeObserver(view, "ModifiedEvent", self._drawIn)
            removeNode(self.nodes.pop(view))
        for view in views:
            if view not in self.nodes:
                self._observers.addObserver(view, "ModifiedEvent", self._drawIn)
            if not isInScene(self.nodes.get(view)):
                self.nodes[view], self._drawn[view] = _newList(view), []
            self._drawIn(view)
            self.nodes[view].SetDisplayVisibility(isVisible)

    def remove(self) -> None:
        self.draw([], False)

    def release(self) -> None:
        """Forget the nodes without touching the scene, as when that is closing."""
        self._observers.removeObservers()
        self.nodes = {}

    def _drawIn(self, view: Any, _event: Any = None) -> None:
        """Name the nodules on a view's slice. This runs at each step of scrolling."""
        if not (self._balls and isInScene(self.nodes.get(view))):
            return
        sliceToRas = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
        balls, nodules = np.array(list(self._balls.values())), list(self._balls)
        centers, radiiMm = apply(np.linalg.inv(sliceToRas), balls[:, :3]), balls[:, 3]
        slabMm = view.GetSlabReconstructionThickness() if view.GetSlabReconstructionEnabled() else 0
        labels = []
        for index in np.flatnonzero(abs(centers[:, 2]) <= radiiMm + slabMm / 2):
            onSlice = centers[index] * (1, 1, 0) + _UP_AND_RIGHT * radiiMm[index]
            nodule = nodules[index]
            labels.append(_Label(nodule.name, as_point(apply(sliceToRas, onSlice)), nodule.status is Decision.ACCEPTED))
        if labels != self._drawn[view]:
            _write(self.nodes[view], labels)
            self._drawn[view] = labels


def _ballRound(nodule: Nodule) -> tuple[float, ...]:
    """Return the RAS centre and the radius of a ball that holds a nodule, with a gap."""
    return (*swap_ras_lps(shownPoint(nodule)), nodule.review.values.get("long_mm", 0) / 2 + _GAP_MM)


def _newList(sliceNode: Any) -> Any:
    node = addDrawingNode("vtkMRMLMarkupsFiducialNode", f"Nodule names in {sliceNode.GetLayoutName()}")
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.AddViewNodeID(sliceNode.GetID())
    display.SetGlyphType(display.Sphere3D)
    display.SetUseGlyphScale(False)
    display.SetGlyphSize(0.0)
    display.SetTextScale(2.8)
    display.SetSelectedColor(ACCEPTED_RGB)
    display.SetColor(PROPOSED_RGB)
    return node


def _write(node: Any, labels: list[_Label]) -> None:
    with slicer.util.NodeModify(node):
        for index in reversed(range(len(labels), node.GetNumberOfControlPoints())):
            node.RemoveNthControlPoint(index)
        for index, label in enumerate(labels):
            if index >= node.GetNumberOfControlPoints():
                node.AddControlPoint(label.pointRas)
            node.SetNthControlPointPosition(index, label.pointRas)
            node.SetNthControlPointLabel(index, label.text)
            node.SetNthControlPointSelected(index, label.isAccepted)
