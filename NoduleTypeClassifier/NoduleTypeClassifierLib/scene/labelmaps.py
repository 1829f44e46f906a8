"""The core's outlines as surfaces and as the labelmaps of segments, and back."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from noduletype.base.geometry import grid_to_lps
from noduletype.case import outlines
from noduletype.finding import Outline

from .volumes import SWAP_RAS_LPS


def labelmapOf(outline: Outline) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(*outline.mask_kji.shape[::-1])
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(SWAP_RAS_LPS @ outline.ijk_to_lps))
    image.GetPointData().SetScalars(numpy_to_vtk(outline.mask_kji.astype(np.uint8).ravel(), deep=True))
    return image


def declareGeometry(segmentation: Any, image: Any, marginMm: float) -> None:
    """Set the grid on which Segment Editor paints: the image's, with a margin on every side."""
    margin = round(marginMm / min(image.GetSpacing()))
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    extent = [bound + margin * side for bound, side in zip(image.GetExtent(), (-1, 1) * 3)]
    converter = slicer.vtkSegmentationConverter
    segmentation.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(), converter.SerializeImageGeometry(matrix, extent)
    )


def readSegment(node: Any, segmentId: str) -> Outline:
    """Return a segment's voxels, cropped, as they lie in the world."""
    image = slicer.vtkOrientedImageData()
    slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation(node, segmentId, image, True)
    if image.IsEmpty() or image.GetPointData().GetScalars() is None:
        return outlines.EMPTY
    labels, ijkToLps = arrayOf(image)
    # Several segments can share one labelmap.
    return outlines.cropped(Outline(labels == node.GetSegmentation().GetSegment(segmentId).GetLabelValue(), ijkToLps))


def arrayOf(image: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return a labelmap's voxels, indexed [k, j, i], and the matrix from their indices to LPS."""
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    ijkToLps = SWAP_RAS_LPS @ slicer.util.arrayFromVTKMatrix(matrix) @ grid_to_lps(image.GetExtent()[::2], 1.0)
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1]), ijkToLps


def surfaceOf(outline: Outline) -> Any:
    """Return the outline's surface in RAS, halfway between the voxels inside and outside it."""
    padded = np.pad(outline.mask_kji.astype(np.uint8), 1)  # so that the surface is closed
    image = vtk.vtkImageData()
    image.SetDimensions(*padded.shape[::-1])
    image.SetOrigin(-1, -1, -1)
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel(), deep=True))
    contour = vtk.vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5)
    contour.ComputeScalarsOff()
    ijkToRas = vtk.vtkTransform()
    ijkToRas.SetMatrix((SWAP_RAS_LPS @ outline.ijk_to_lps).ravel().tolist())
    placed = vtk.vtkTransformPolyDataFilter()
    placed.SetInputConnection(contour.GetOutputPort())
    placed.SetTransform(ijkToRas)
    placed.Update()
    return placed.GetOutput()
