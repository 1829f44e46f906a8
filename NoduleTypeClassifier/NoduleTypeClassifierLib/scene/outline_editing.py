"""A nodule's outline lent to Segment Editor, for as long as the reader edits it.

Segment Editor opens on the scene's first segmentation, lets the user add segments to it, and keeps its undo history
for as long as that node lives. So each edit gets a segmentation of its own, which exists only during the edit.
Segments that the user adds to it move to a new segmentation when the edit ends.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import slicer

from noduletype.base.geometry import grid_to_lps
from noduletype.case import Nodule, outlines
from noduletype.finding import Outline

from .labelmaps import declareGeometry, labelmapOf, readSegment
from .nodes import isInScene, removeNode

OUTLINE_RGB = (0.1, 0.62, 1.0)
SEGMENT_ID = "NoduleTypeClassifier.Outline"
_EDIT_MARGIN_MM = 25  # Segment Editor paints only within the geometry that a segmentation declares
_BLANK_VOXEL_MM = 0.5
# Painting fires the first. Undo replaces the labelmap instead, which fires the second.
_EDIT_EVENTS = (slicer.vtkSegmentation.SourceRepresentationModified, slicer.vtkSegmentation.SegmentModified)
_ATTRIBUTE = "NoduleTypeClassifier.Outline"


class OutlineEdit:
    def __init__(self, nodule: Nodule, volumeNode: Any, onEdit: Callable[[], None]) -> None:
        """Add the segmentation, and have Segment Editor open on it."""
        self.noduleId, self._volumeNode, self._onEdit = nodule.id, volumeNode, onEdit
        editor = _editorNode()
        self._usersChoice = editor.GetSegmentationNode(), editor.GetSourceVolumeNode(), editor.GetSelectedSegmentID()
        self.node = _newSegmentation(nodule)
        self._hasNewStrokes = False
        self._observers = slicer.util.VTKObservationMixin()
        for event in _EDIT_EVENTS:
            self._observers.addObserver(self.node, event, self._onStroke)
        editor.SetAndObserveSegmentationNode(self.node)
        editor.SetAndObserveSourceVolumeNode(volumeNode)
        editor.SetSelectedSegmentID(SEGMENT_ID)
        # Or painting a segment of the user's own over the nodule would erase the outline, and change its size.
        self._usersOverwriteMode = editor.GetOverwriteMode()
        editor.SetOverwriteMode(editor.OverwriteNone)

    def takeStrokes(self, nodule: Nodule) -> Outline | None:
        """Return the segment if the reader has made it differ from the nodule's outline since the last call."""
        hasNewStrokes, self._hasNewStrokes = self._hasNewStrokes, False
        outline = self._outline() if hasNewStrokes and nodule.id == self.noduleId else None
        return None if outline is None or outlines.is_same(outline, nodule.outline) else outline

    def shows(self, nodule: Nodule) -> bool:
        """Tell whether the segment is this nodule's outline as it is now."""
        outline = self._outline() if nodule.id == self.noduleId else None
        return outline is not None and outlines.is_same(outline, nodule.outline)

    def end(self) -> None:
        """Remove the segmentation, and give Segment Editor back what the user had chosen in it."""
        self.release()
        editor = _editorNode()
        editor.SetOverwriteMode(self._usersOverwriteMode)
        if editor.GetSegmentationNode() is self.node:
            segmentationNode, volumeNode, segmentId = self._usersChoice
            hasOwn = isInScene(segmentationNode)
            editor.SetAndObserveSourceVolumeNode(volumeNode if hasOwn and isInScene(volumeNode) else None)
            if hasOwn:
                editor.SetAndObserveSegmentationNode(segmentationNode)
                editor.SetSelectedSegmentID(segmentId)
        if isInScene(self.node):
            removeOutlineNode(self.node, [SEGMENT_ID], self._volumeNode)

    def release(self) -> None:
        """Stop watching the segmentation without touching the scene, as when that is closing."""
        self._observers.removeObservers()

    def _outline(self) -> Outline | None:
        hasSegment = isInScene(self.node) and self.node.GetSegmentation().GetSegment(SEGMENT_ID)
        return readSegment(self.node, SEGMENT_ID) if hasSegment else None

    def _onStroke(self, *_: Any) -> None:
        self._hasNewStrokes = True
        self._onEdit()


def removeSavedOutlines(edit: OutlineEdit | None) -> None:
    """End the edits in the middle of which a loaded scene was saved. Their strokes are in the record already."""
    for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
        if node.GetAttribute(_ATTRIBUTE) and not (edit and node is edit.node):
            removeOutlineNode(node, [SEGMENT_ID], None)


def removeOutlineNode(node: Any, ownSegmentIds: Iterable[str], volumeNode: Any) -> None:
    """Remove an outline's segmentation. Segments that the user added to it move to a new one."""
    segmentation = node.GetSegmentation()
    ownSegmentIds = [each for each in ownSegmentIds if segmentation.GetSegment(each)]
    if segmentation.GetNumberOfSegments() > len(ownSegmentIds):
        for segmentId in ownSegmentIds:
            segmentation.RemoveSegment(segmentId)
        usersNode = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        usersNode.CreateDefaultDisplayNodes()
        usersNode.GetSegmentation().DeepCopy(segmentation)
        if isInScene(volumeNode):  # so that they can go on painting anywhere in the scan
            usersNode.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
    removeNode(node)


def _newSegmentation(nodule: Nodule) -> Any:
    """Add a segmentation with the outline. It is saved like any other, because the user may add segments to it."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Nodule outline being edited")
    node.SetAttribute(_ATTRIBUTE, "1")
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSliceIntersectionThickness(2)
    display.SetOpacity2DFill(0.1)  # more would hide the texture that the reader is judging
    blank = Outline(np.zeros((1, 1, 1), bool), grid_to_lps(nodule.center_lps, _BLANK_VOXEL_MM))
    image = labelmapOf(nodule.outline if nodule.outline.mask_kji.size else blank)
    declareGeometry(node.GetSegmentation(), image, _EDIT_MARGIN_MM)
    node.AddSegmentFromBinaryLabelmapRepresentation(image, nodule.name, OUTLINE_RGB, SEGMENT_ID)
    return node


def _editorNode() -> Any:
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    if editor is None:
        editor = slicer.vtkMRMLSegmentEditorNode()
        editor.SetSingletonTag("SegmentEditor")
        editor = slicer.mrmlScene.AddNode(editor)
    return editor
