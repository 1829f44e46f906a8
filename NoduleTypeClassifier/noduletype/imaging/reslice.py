"""Resamples numpy arrays onto other grids, with vtkImageReslice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage
from vtkmodules.vtkCommonCore import vtkFloatArray
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform
from vtkmodules.vtkImagingCore import vtkImageReslice

_REPEAT_EDGE_VOXELS = 1e4


def reslice(
    values_kji: np.ndarray,
    output_to_input: Sequence[np.ndarray] | np.ndarray,
    shape_kji: tuple[int, ...],
    *,
    cubic: bool = False,
    then: tuple[Any, np.ndarray] | None = None,
) -> np.ndarray:
    """Resample a volume onto one float32 grid of `shape_kji` for each matrix. Beyond the volume, its edge repeats.

    Each 4×4 matrix maps the output's ijk to the input's. If `then` is given, it holds a VTK transform and one more
    matrix, which are applied after that one.
    """
    values = np.require(values_kji, np.float32, ["C", "W"])
    image = vtkImageData()
    image.SetDimensions(*values.shape[::-1])
    # The buffer protocol is used both ways, because numpy_support's conversions cost as much as a small plane.
    scalars = vtkFloatArray()
    scalars.SetVoidArray(values.ravel(), values.size, 1)
    image.GetPointData().SetScalars(scalars)

    axes = vtkMatrix4x4()
    cutter = vtkImageReslice()
    cutter.SetInputData(image)
    cutter.SetResliceAxes(axes)
    cutter.SetOutputOrigin(0, 0, 0)
    cutter.SetOutputSpacing(1, 1, 1)
    cutter.SetOutputExtent(0, shape_kji[2] - 1, 0, shape_kji[1] - 1, 0, shape_kji[0] - 1)
    cutter.SetBorderThickness(_REPEAT_EDGE_VOXELS)
    # On grids this small, starting threads costs more than the work.
    cutter.SetEnableSMP(False)
    cutter.SetNumberOfThreads(1)
    if cubic:
        cutter.SetInterpolationModeToCubic()
    else:
        cutter.SetInterpolationModeToLinear()
    if then:
        chain = vtkGeneralTransform()
        chain.PostMultiply()
        chain.Concatenate(then[0])
        chain.Concatenate(then[1].ravel().tolist())
        cutter.SetResliceTransform(chain)

    grids = np.empty((len(output_to_input), int(np.prod(shape_kji))), np.float32)
    for grid, matrix in zip(grids, output_to_input):
        axes.DeepCopy(matrix.ravel().tolist())
        cutter.Update()
        grid[:] = np.frombuffer(cutter.GetOutput().GetPointData().GetScalars(), np.float32)
    return grids.reshape(-1, *shape_kji)


def resample_mask(
    mask_kji: np.ndarray, mask_to_lps: np.ndarray, grid_to_lps: np.ndarray, shape_kji: tuple[int, ...]
) -> np.ndarray:
    """Resample a mask, or a map of shares, linearly onto another grid. Beyond the mask's own grid, the result is 0."""
    boxes = ndimage.find_objects((mask_kji != 0).view(np.uint8))
    if not boxes:
        return np.zeros(shape_kji, np.float32)
    # Only the occupied box is resampled, since the mask may be as large as the scan. It gets a border of zeros.
    grid_to_padded = np.linalg.inv(mask_to_lps) @ grid_to_lps
    grid_to_padded[:3, 3] -= [side.start - 1 for side in boxes[0][::-1]]
    return reslice(np.pad(mask_kji[boxes[0]], 1), [grid_to_padded], shape_kji)[0]
