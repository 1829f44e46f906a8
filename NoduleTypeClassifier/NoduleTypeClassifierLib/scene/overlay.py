"""The selected nodule in the slice views: its outline and that of its solid part, its axes as lines, and its centre.

Only one nodule is drawn at a time, so a scan with a hundred costs no more to draw than a scan with one. The nodes are
never saved, and only a change that is made to them while they are drawn counts as the reader's edit.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from noduletype.base.geometry import Point, swap_ras_lps
from noduletype.case import Nodule, outlines
from noduletype.case.nodule import AXIS_NAMES
from noduletype.case.place import is_same_point
from noduletype.finding import Axis, Outline
from noduletype.imaging.measure import solid_outline
from noduletype.imaging.scan import Scan

from .labelmaps import surfaceOf
from .nodes import addDrawingNode, isInScene, removeNode
from .outline_editing import OUTLINE_RGB

CENTER = "center"
_NODE_NAMES = {CENTER: "centre", "long_mm": "long axis", "short_mm": "short axis", "solid_mm": "solid part"}
_AXIS_RGB, _SOLID_RGB = (1.0, 0.82, 0.25), (1.0, 0.3, 0.6)
_COLORS_RGB = {CENTER: OUTLINE_RGB, "long_mm": _AXIS_RGB, "short_mm": _AXIS_RGB, "solid_mm": _SOLID_RGB}


class Overlay:
    def __init__(self, onEdit: Callable[[], None]) -> None:
        self.outlineNode: Any = None  # a model: Segment Editor would take a segmentation for the user's own
        self.solidPartNode: Any = None
        self.dragCount = 0  # of the lines' ends that have been taken hold of; it tells one drag from the next
        self.markups: dict[str, Any] = {}  # by CENTER or the name of an axis
        self._onEdit = onEdit
        self._observers = slicer.util.VTKObservationMixin()
        self._drawn: tuple[Nodule, bool] | None = None
        self._isDrawing = False
        self._movedAxes: set[str] = set()

    @property
    def nodes(self) -> list[Any]:
        return [self.outlineNode, self.solidPartNode, *self.markups.values()]

    def draw(self, nodule: Nodule | None, scan: Scan, *, withOutline: bool, anew: bool = False) -> None:
        """Draw a nodule, or nothing. `anew` also brings back nodes that the user has deleted."""
        if nodule is None:
            self.remove()
            return
        if self._drawn == (nodule, withOutline) and not anew:
            return
        outline = nodule.outline if withOutline and nodule.review.is_nodule else outlines.EMPTY
        solidPart = None
        if outline.mask_kji.size and nodule.review.values.get("solid_mm"):
            solidPart = solid_outline(scan, outlines.with_vessels_of(outline, nodule.model_outline))
        self.outlineNode = drawOutline(self.outlineNode, "outline", OUTLINE_RGB, outline)
        self.solidPartNode = drawOutline(self.solidPartNode, "solid outline", _SOLID_RGB, solidPart or outlines.EMPTY)
        for name, axis in nodule.axes.items():
            self._drawMarkup(name, axis or ())
        self._drawMarkup(CENTER, (nodule.center_lps,) if nodule.review.finding and nodule.review.is_nodule else ())
        self._drawn = (nodule, withOutline)

    def setVisible(self, isVisible: bool) -> None:
        for node in filter(isInScene, self.nodes):
            node.SetDisplayVisibility(isVisible)

    def takeMovedAxis(self, nodule: Nodule, name: str) -> Axis | None:
        """Return an axis if the reader has moved its line since the last call."""
        wasMoved, node = name in self._movedAxes, self.markups.get(name)
        self._movedAxes.discard(name)
        if not (wasMoved and self._drawn and self._drawn[0].id == nodule.id):
            return None
        if node is None or not isInScene(node) or node.GetNumberOfDefinedControlPoints() != 2:
            return None
        start, end = (swap_ras_lps(node.GetNthControlPointPositionWorld(index)) for index in (0, 1))
        known = nodule.axes[name]
        return None if known and all(map(is_same_point, (start, end), known)) else (start, end)

    def remove(self) -> None:
        nodes = self.nodes
        self.release()
        for node in nodes:
            removeNode(node)

    def release(self) -> None:
        """Forget the nodes without touching the scene, as when that is closing."""
        self._observers.removeObservers()
        self.outlineNode = self.solidPartNode = self._drawn = None
        self.markups, self._movedAxes = {}, set()

    def _drawMarkup(self, name: str, pointsLps: tuple[Point, ...]) -> None:
        if not isInScene(self.markups.get(name)):
            self.markups[name] = self._newMarkup(name)
        self._isDrawing = True
        try:
            if pointsLps:
                pointsRas = np.array([swap_ras_lps(point) for point in pointsLps])
                slicer.util.updateMarkupsControlPointsFromArray(self.markups[name], pointsRas, world=True)
            else:
                self.markups[name].RemoveAllControlPoints()
        finally:
            self._isDrawing = False

    def _newMarkup(self, name: str) -> Any:
        isAxis = name in AXIS_NAMES
        className = "vtkMRMLMarkupsLineNode" if isAxis else "vtkMRMLMarkupsFiducialNode"
        node = addDrawingNode(className, f"Selected nodule {_NODE_NAMES[name]}")
        node.SetLocked(not isAxis)
        display = node.GetDisplayNode()
        display.SetSelectedColor(_COLORS_RGB[name])
        display.SetPointLabelsVisibility(False)
        display.SetPropertiesLabelVisibility(False)
        display.SetGlyphType(display.Sphere3D if isAxis else display.Cross2D)
        display.SetUseGlyphScale(False)  # in millimetres, so that a nodule is not buried when the view is zoomed out
        display.SetGlyphSize(0.7 if isAxis else 1.5)
        display.SetLineThickness(0.25)

        def onPointModified(*_: Any) -> None:
            if not self._isDrawing:
                self._movedAxes.add(name)
                self._onEdit()

        if isAxis:
            self._observers.addObserver(node, node.PointModifiedEvent, onPointModified)
            self._observers.addObserver(node, node.PointStartInteractionEvent, self._onDragStart)
        return node

    def _onDragStart(self, *_: Any) -> None:
        self.dragCount += 1


def drawOutline(node: Any, name: str, colorRgb: tuple[float, float, float], outline: Outline) -> Any:
    """Show an outline in a model node, or in a new one if that is not in the scene. Returns the node."""
    if not isInScene(node):
        node = addDrawingNode("vtkMRMLModelNode", f"Selected nodule {name}")
        node.SetSelectable(False)  # or points would snap to it
        display = node.GetDisplayNode()
        display.SetColor(colorRgb)
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(2)
        display.SetSliceIntersectionOpacity(0.7)
    node.SetAndObservePolyData(surfaceOf(outline))
    return node
