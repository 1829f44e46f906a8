"""The line with which a reader measures a diameter in the slice views."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from noduletype.base.geometry import swap_ras_lps
from noduletype.finding import Axis

from ..scene.nodes import addDrawingNode, isInScene, removeNode
from ..scene.points import isPlacing, startPlacing, stopPlacing

_COLOR_RGB = (0.3, 0.9, 1.0)
_IN_SLICE_MM = 0.25


class Caliper:
    """Calls `onChange` from inside Slicer's handling of the mouse, when the reader places, moves or deletes an end."""

    def __init__(self) -> None:
        self.node: Any = None
        self.onChange: Callable[[], None] = lambda: None
        self._observers = slicer.util.VTKObservationMixin()
        self._isDrawing = False

    @property
    def axisLps(self) -> Axis | None:
        """Return the ends, once both are placed."""
        if not isInScene(self.node) or self.node.GetNumberOfDefinedControlPoints() != 2:
            return None
        start, end = (swap_ras_lps(self.node.GetNthControlPointPositionWorld(index)) for index in (0, 1))
        return start, end

    @property
    def isWaitingForClicks(self) -> bool:
        return isInScene(self.node) and isPlacing(self.node)

    @property
    def liesInShownSlice(self) -> bool:
        """Tell whether both ends are in the slice under the mouse. They are not if the reader scrolled in between."""
        view = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode").GetCursorPositionXYZ([0.0] * 3)
        if view is None:  # the mouse was dragged out of the view
            return True
        endsRas = np.array([swap_ras_lps(end) for end in self.axisLps or ()])
        sliceToRas = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
        return bool(abs((endsRas - sliceToRas[:3, 3]) @ sliceToRas[:3, 2]).max() < _IN_SLICE_MM)

    def waitForClicks(self) -> None:
        """Have the next two clicks in a view place the ends."""
        if not self.isWaitingForClicks:
            self._draw(None)
            startPlacing(self.node, staysOn=False)

    def show(self, axisLps: Axis | None) -> None:
        """Draw a caliper whose ends can be dragged, or none."""
        if isInScene(self.node):
            stopPlacing(self.node)
        if axisLps != self.axisLps or (axisLps is None and isInScene(self.node)):
            self._draw(axisLps)

    def remove(self) -> None:
        self.show(None)
        self._observers.removeObservers()
        removeNode(self.node)
        self.node = None

    def _draw(self, axisLps: Axis | None) -> None:
        if not isInScene(self.node):
            self.node = self._newLine()
        self._isDrawing = True
        try:
            self.node.RemoveAllControlPoints()
            for endLps in axisLps or ():
                self.node.AddControlPointWorld(swap_ras_lps(endLps))
        finally:
            self._isDrawing = False

    def _newLine(self) -> Any:
        node = addDrawingNode("vtkMRMLMarkupsLineNode", "Study caliper")
        display = node.GetDisplayNode()
        display.SetSelectedColor(_COLOR_RGB)
        display.SetPointLabelsVisibility(False)
        display.SetPropertiesLabelVisibility(False)  # it would cover the nodule
        display.SetGlyphType(display.Cross2D)
        display.SetGlyphScale(3)
        display.SetLineThickness(0.15)
        display.SetVisibility3D(False)
        self._observers.removeObservers()
        for event in (node.PointPositionDefinedEvent, node.PointModifiedEvent, node.PointRemovedEvent):
            self._observers.addObserver(node, event, self._onEvent)
        return node

    def _onEvent(self, *_event: Any) -> None:
        if not self._isDrawing:
            self.onChange()
