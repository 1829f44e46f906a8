"""The Segment Editor module: which segmentation it opens on, its undo history, and a round brush."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from harness.standins.modules import qSlicerAbstractModuleWidget, qSlicerLoadableModule


class SegmentEditorModule(qSlicerLoadableModule):
    def _createWidget(self):
        return SegmentEditorWidget()


class SegmentEditorWidget(qSlicerAbstractModuleWidget):
    def __init__(self):
        super().__init__()
        self._history = slicer.vtkSegmentationHistory()  # it starts afresh only for another segmentation
        self._history.SetMaximumNumberOfStates(10)

    def enter(self):
        """Without a segmentation it takes the scene's first, whoever made that, or else adds one."""
        super().enter()
        scene, editor = slicer.mrmlScene, self._editorNode()
        if editor.GetSegmentationNode() is None:
            node = scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")
            if node is None:
                node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
                node.SetReferenceImageGeometryParameterFromVolumeNode(scene.GetFirstNodeByClass("vtkMRMLVolumeNode"))
            if not node.GetHideFromEditors():  # its selector cannot choose a hidden node
                editor.SetAndObserveSegmentationNode(node)

    def _editorNode(self):
        editor = slicer.vtkMRMLSegmentEditorNode()
        editor.SetSingletonTag("SegmentEditor")
        return slicer.mrmlScene.GetSingletonNode(editor) or slicer.mrmlScene.AddNode(editor)

    def _segmentation(self):
        segmentation = self._editorNode().GetSegmentationNode().GetSegmentation()
        self._history.SetSegmentation(segmentation)
        return segmentation

    def _addSegment(self):
        segmentation = self._segmentation()
        self._history.SaveState()
        self._editorNode().SetSelectedSegmentID(segmentation.AddEmptySegment())

    def _undo(self):
        self._segmentation()
        if self._history.IsRestorePreviousStateAvailable():
            self._history.RestorePreviousState()

    def _paint(self, ras, diameter_mm, erase):
        """It paints on the grid that the segmentation declares, and over other segments unless told otherwise."""
        editor, segmentation = self._editorNode(), self._segmentation()
        self._history.SaveState()
        brush = _ball(segmentation, ras, diameter_mm)
        logic, node = slicer.vtkSlicerSegmentationsModuleLogic, editor.GetSegmentationNode()
        chosen = editor.GetSelectedSegmentID()
        overwritten = [] if editor.GetOverwriteMode() == editor.OverwriteNone else segmentation.GetSegmentIDs()
        for other in [chosen] if erase else set(overwritten) - {chosen}:
            logic.SetBinaryLabelmapToSegment(_inverted(brush), node, other, logic.MODE_MERGE_MIN)
        if not erase:
            segmentation.SeparateSegmentLabelmap(chosen)
            logic.SetBinaryLabelmapToSegment(brush, node, chosen, logic.MODE_MERGE_MAX)


def _ball(segmentation, ras, diameter_mm):
    converter, image, matrix = slicer.vtkSegmentationConverter, slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    geometry = segmentation.GetConversionParameter(converter.GetReferenceImageGeometryParameterName())
    converter.DeserializeImageGeometry(geometry, image, False)
    image.GetImageToWorldMatrix(matrix)
    center_ijk = np.linalg.solve(slicer.util.arrayFromVTKMatrix(matrix), [*ras, 1])[:3]
    extent = image.GetExtent()
    i, j, k = (
        (np.arange(extent[2 * n], extent[2 * n + 1] + 1) - center_ijk[n]) * image.GetSpacing()[n] for n in range(3)
    )
    inside = k[:, None, None] ** 2 + j[:, None] ** 2 + i**2 <= (diameter_mm / 2) ** 2
    image.GetPointData().SetScalars(numpy_to_vtk(inside.astype(np.uint8).ravel(), deep=True))
    return image


def _inverted(brush):
    image = slicer.vtkOrientedImageData()
    image.DeepCopy(brush)
    inside = np.frombuffer(brush.GetPointData().GetScalars(), np.uint8)
    image.GetPointData().SetScalars(numpy_to_vtk(np.where(inside, 0, 255).astype(np.uint8), deep=True))
    return image
