"""The selected nodule in the slice views: its outline as a segment, its axes as lines, and its centre.

Only one nodule is drawn at a time, so a scan with a hundred costs no more to draw than a scan with one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from noduletype.finding import Outline
from noduletype.geometry import Point, grid_to_lps, swap_ras_lps

from . import outlines
from .case import POINTS_ROLE
from .nodule import AXIS_NAMES, Axis, Nodule
from .place import isSamePlace
from .volumes import SWAP_RAS_LPS

OUTLINE_ROLE, CENTER_ROLE = "outline", "center"
_NODE_NAMES = {OUTLINE_ROLE: "outline", CENTER_ROLE: "centre", "long_mm": "long axis", "short_mm": "short axis"}
_OUTLINE_RGB, _AXIS_RGB = (0.1, 0.62, 1.0), (1.0, 0.82, 0.25)
_EDIT_MARGIN_MM = 25  # Segment Editor paints only within the geometry that a segmentation declares
_BLANK_VOXEL_MM = 0.5
# Painting fires the first. Undo replaces the labelmap instead, which fires the second.
_SEGMENT_EVENTS = (slicer.vtkSegmentation.SourceRepresentationModified, slicer.vtkSegmentation.SegmentModified)


def setMarksVisible(caseNode: Any, isVisible: bool) -> None:
    """A case's points, outline, axes and centre."""
    for node in filter(None, map(caseNode.GetNodeReference, (POINTS_ROLE, *_NODE_NAMES))):
        node.SetDisplayVisibility(isVisible)


class Overlay:
    """Its nodes hang on `owner` by reference, so they are found again in a reopened scene."""

    def __init__(self, owner: Any, onEdit: Callable[[], None]) -> None:
        self._owner, self._onEdit = owner, onEdit
        self._observers = slicer.util.VTKObservationMixin()
        self._drawn: Nodule | None = None
        self._drawing = False
        self._touched: set[str] = set()
        for role in (OUTLINE_ROLE, *AXIS_NAMES):
            if self.node(role):
                self._watch(role)
                self._touched.add(role)  # it may have been edited while the module was not loaded

    def node(self, role: str) -> Any:
        return self._owner.GetNodeReference(role)

    def draw(self, nodule: Nodule | None, *, anew: bool = False) -> None:
        """`anew` also brings back nodes that the user has deleted."""
        if nodule is None:
            self.remove()
        elif anew or nodule is not self._drawn:
            self._drawing = True
            try:
                self._drawOutline(nodule)
                for name, axis in nodule.axes.items():
                    self._drawMarkup(name, "vtkMRMLMarkupsLineNode", axis or ())
                center = (nodule.centerLps,) if nodule.review.finding and nodule.review.is_nodule else ()
                self._drawMarkup(CENTER_ROLE, "vtkMRMLMarkupsFiducialNode", center)
            finally:
                self._drawing = False
            self._drawn = nodule

    def remove(self) -> None:
        self.release()
        for role in _NODE_NAMES:
            if self.node(role):
                slicer.mrmlScene.RemoveNode(self.node(role))

    def release(self) -> None:
        """Stop watching the nodes, and leave them in the scene."""
        self._observers.removeObservers()
        self._touched.clear()
        self._drawn = None

    def prepareSegmentEditor(self, nodule: Nodule, volumeNode: Any) -> None:
        """Have Segment Editor open on the drawn nodule's segment."""
        scene = slicer.mrmlScene
        editor = scene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        if editor is None:
            editor = slicer.vtkMRMLSegmentEditorNode()
            editor.SetSingletonTag("SegmentEditor")
            editor = scene.AddNode(editor)
        editor.SetAndObserveSegmentationNode(self.node(OUTLINE_ROLE))
        editor.SetAndObserveSourceVolumeNode(volumeNode)
        editor.SetSelectedSegmentID(nodule.id)

    def editedOutline(self, nodule: Nodule) -> Outline | None:
        """The segment, if the reader has made it differ from the nodule's outline since the last call."""
        if not self._takeTouch(OUTLINE_ROLE) or not self.node(OUTLINE_ROLE).GetSegmentation().GetSegment(nodule.id):
            return None
        outline = _readSegment(self.node(OUTLINE_ROLE), nodule.id)
        return None if outlines.isSame(outline, nodule.outline) else outline

    def editedAxis(self, nodule: Nodule, name: str) -> Axis | None:
        """The line, if the reader has moved it from the nodule's axis since the last call."""
        if not self._takeTouch(name) or self.node(name).GetNumberOfDefinedControlPoints() != 2:
            return None
        start, end = (swap_ras_lps(self.node(name).GetNthControlPointPositionWorld(index)) for index in (0, 1))
        known = nodule.axes[name]
        return None if known and all(map(isSamePlace, (start, end), known)) else (start, end)

    def _takeTouch(self, role: str) -> bool:
        touched = role in self._touched
        self._touched.discard(role)
        return touched and self.node(role) is not None

    def _watch(self, role: str) -> None:
        def onEvent(*_: Any) -> None:
            if not self._drawing:
                self._touched.add(role)
                self._onEdit()

        for event in _SEGMENT_EVENTS if role == OUTLINE_ROLE else (slicer.vtkMRMLMarkupsNode.PointModifiedEvent,):
            self._observers.addObserver(self.node(role), event, onEvent)

    def _ensure(self, role: str, className: str) -> Any:
        if self.node(role) is None:
            node = getattr(slicer, className)()
            node.SetName(f"Selected nodule {_NODE_NAMES[role]}")
            node.SetHideFromEditors(role == CENTER_ROLE)  # or it would be offered as a point list
            slicer.mrmlScene.AddNode(node)
            node.CreateDefaultDisplayNodes()
            _style(role, node)
            self._owner.SetNodeReferenceID(role, node.GetID())
            if role != CENTER_ROLE:
                self._watch(role)
        return self.node(role)

    def _drawOutline(self, nodule: Nodule) -> None:
        node = self._ensure(OUTLINE_ROLE, "vtkMRMLSegmentationNode")
        segmentation, outline = node.GetSegmentation(), nodule.outline
        # The segment carries the nodule's ID, so that Undo in Segment Editor cannot hand it another's outline.
        if not segmentation.GetSegment(nodule.id) or not outlines.isSame(_readSegment(node, nodule.id), outline):
            blank = Outline(np.zeros((1, 1, 1), bool), grid_to_lps(nodule.centerLps, _BLANK_VOXEL_MM))
            image = _labelmap(outline if outline.mask_kji.size else blank)
            segmentation.RemoveAllSegments()
            _declareGeometry(segmentation, image)
            node.AddSegmentFromBinaryLabelmapRepresentation(image, nodule.review.name, _OUTLINE_RGB, nodule.id)
        segmentation.GetSegment(nodule.id).SetName(nodule.review.name)
        node.GetDisplayNode().SetSegmentVisibility(nodule.id, nodule.review.is_nodule)

    def _drawMarkup(self, role: str, className: str, pointsLps: tuple[Point, ...]) -> None:
        node = self._ensure(role, className)
        pointsRas = np.array([swap_ras_lps(point) for point in pointsLps]).reshape(-1, 3)
        if pointsLps:
            slicer.util.updateMarkupsControlPointsFromArray(node, pointsRas, world=True)
        else:
            node.RemoveAllControlPoints()


def _style(role: str, node: Any) -> None:
    display = node.GetDisplayNode()
    if role == OUTLINE_ROLE:
        display.SetSliceIntersectionThickness(2)
        display.SetOpacity2DOutline(0.7)
        display.SetVisibility2DFill(False)  # a fill would hide the texture that the reader is judging
        return
    display.SetSelectedColor(_OUTLINE_RGB if role == CENTER_ROLE else _AXIS_RGB)
    display.SetPointLabelsVisibility(False)
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphType(display.Cross2D if role == CENTER_ROLE else display.Sphere3D)
    display.SetUseGlyphScale(False)  # in millimetres, so that a nodule is not buried when the view is zoomed out
    display.SetGlyphSize(1.5 if role == CENTER_ROLE else 0.7)
    display.SetLineThickness(0.25)
    node.SetLocked(role == CENTER_ROLE)


def _labelmap(outline: Outline) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(*outline.mask_kji.shape[::-1])
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(SWAP_RAS_LPS @ outline.ijk_to_lps))
    image.GetPointData().SetScalars(numpy_to_vtk(outline.mask_kji.astype(np.uint8).ravel(), deep=True))
    return image


def _declareGeometry(segmentation: Any, image: Any) -> None:
    margin = round(_EDIT_MARGIN_MM / min(image.GetSpacing()))
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    extent = [bound + margin * side for bound, side in zip(image.GetExtent(), (-1, 1) * 3)]
    converter = slicer.vtkSegmentationConverter
    segmentation.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(), converter.SerializeImageGeometry(matrix, extent)
    )


def _readSegment(node: Any, segmentId: str) -> Outline:
    image = slicer.vtkOrientedImageData()
    slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation(node, segmentId, image, True)
    if image.IsEmpty() or image.GetPointData().GetScalars() is None:
        return outlines.EMPTY
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    ijkToLps = SWAP_RAS_LPS @ slicer.util.arrayFromVTKMatrix(matrix) @ grid_to_lps(image.GetExtent()[::2], 1.0)
    labels = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    # Segments that the user added share the labelmap.
    return outlines.cropped(Outline(labels == node.GetSegmentation().GetSegment(segmentId).GetLabelValue(), ijkToLps))
