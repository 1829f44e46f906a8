"""Measures a nodule from its outline, whether the model drew it or a reader did."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from ..base.geometry import PLANE_NAMES, apply, as_point, corners, grid_to_lps
from ..finding import AXIAL, Axis, Outline, PlaneAxes, Size
from .axes import axes_along, axis_length
from .masks import eroded
from .reslice import resample_mask, reslice
from .scan import Scan
from .solid_part import solid_part

OUTLINE_VOXEL_MM = 0.5
_RIM_MM = 2.0  # of an outline, in which thin slices mix the nodule with lung
_PLANE_TOLERANCE_MM = 0.5  # by which a ball's mean diameter differs between planes without any blur
_BLUR_PER_SLICE = 0.6  # the most that blur adds to a ball's mean diameter, as a share of the slice thickness
_ANGLES_RAD = np.radians(np.arange(0, 180, 3))
_DIRECTIONS = np.stack([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)])
# For each plane, the order of the array's axes that makes its slices the first index.
_SLICES_FIRST = dict(zip(PLANE_NAMES, ((0, 1, 2), (1, 0, 2), (2, 0, 1))))


def measure(scan: Scan, outline: Outline) -> Size | None:
    """Measure the axes, volume and density inside an outline. Returns None if it is empty.

    The axes run between the outer edges of the outline's voxels.
    """
    if not outline.mask_kji.any():
        return None
    fine = _on_fine_grid(outline.mask_kji, outline.ijk_to_lps)
    extent = fine if outline.extent_kji is None else _on_fine_grid(outline.extent_kji, outline.ijk_to_lps)
    axial, *others = (_plane_axes(extent, plane) for plane in PLANE_NAMES)
    mask = fine.mask_kji
    hu = scan.resample(fine.ijk_to_lps, mask.shape)
    solid = solid_part(mask, hu, _vessels(outline, fine))
    solid_axes = _plane_axes(Outline(solid, fine.ijk_to_lps), AXIAL) if solid.any() else None
    return Size(
        long_mm=axial.long_mm,
        short_mm=axial.short_mm,
        volume_mm3=np.count_nonzero(mask) * OUTLINE_VOXEL_MM**3,
        mean_hu=float(hu[mask].mean()),
        solid_mm=min(axial.long_mm, solid_axes.long_mm) if solid_axes else 0.0,
        long_axis_lps=axial.long_axis_lps,
        short_axis_lps=axial.short_axis_lps,
        core_hu=float(np.median(hu[_core(mask, scan.slice_mm)])),
        solid_axis_lps=solid_axes.long_axis_lps if solid_axes else None,
        larger_plane=larger_plane(axial, others, scan.slice_mm),
    )


def solid_outline(scan: Scan, outline: Outline) -> Outline | None:
    """Outline the solid part that `measure` measures. Returns None if there is none."""
    if not outline.mask_kji.any():
        return None
    fine = _on_fine_grid(outline.mask_kji, outline.ijk_to_lps)
    solid = solid_part(fine.mask_kji, scan.resample(fine.ijk_to_lps, fine.mask_kji.shape), _vessels(outline, fine))
    return Outline(solid, fine.ijk_to_lps) if solid.any() else None


def axes_by_plane(outline: Outline) -> dict[str, PlaneAxes]:
    """Measure the mask of an outline that is not empty in each of the three planes."""
    fine = _on_fine_grid(outline.mask_kji, outline.ijk_to_lps)
    return {plane: _plane_axes(fine, plane) for plane in PLANE_NAMES}


def larger_plane(axial: PlaneAxes, others: Iterable[PlaneAxes], slice_mm: float) -> PlaneAxes | None:
    """Choose the plane with the largest mean diameter, or None if none beats the axial one by more than blur explains.

    Slices lengthen a nodule along the body by up to about their thickness, and its mean diameter by half of that.
    A plane with a shorter long axis is never chosen, because some rules go by the long axis alone.
    """
    least_mean_mm = axial.mean_mm + _PLANE_TOLERANCE_MM + _BLUR_PER_SLICE * slice_mm
    least_long_mm = axial.long_mm - OUTLINE_VOXEL_MM
    larger = [axes for axes in others if axes.mean_mm > least_mean_mm and axes.long_mm >= least_long_mm]
    return max(larger, key=lambda axes: axes.mean_mm, default=None)


def _vessels(outline: Outline, fine: Outline) -> np.ndarray | None:
    """Bring an outline's vessels onto the grid of `fine`."""
    if outline.vessels_kji is None:
        return None
    return resample_mask(outline.vessels_kji, outline.ijk_to_lps, fine.ijk_to_lps, fine.mask_kji.shape) > 0.5


def _core(mask_kji: np.ndarray, slice_mm: float) -> np.ndarray:
    """Peel off an outline's partial-volume rim. Of a small nodule the innermost voxels remain."""
    for _ in range(round(max(_RIM_MM, slice_mm) / OUTLINE_VOXEL_MM)):
        inner = eroded(mask_kji)
        if not inner.any():
            break
        mask_kji = inner
    return mask_kji


def _plane_axes(fine: Outline, plane: str) -> PlaneAxes:
    order = _SLICES_FIRST[plane]
    ends = _axes_ijk(np.ascontiguousarray(fine.mask_kji.transpose(order)))
    long_ijk, short_ijk = (each[:, ::-1][:, np.argsort(order)][:, ::-1] for each in ends)
    long_mm = _length_mm(long_ijk)
    return PlaneAxes(plane, long_mm, min(long_mm, _length_mm(short_ijk)), _line(fine, long_ijk), _line(fine, short_ijk))


def _on_fine_grid(mask_kji: np.ndarray, ijk_to_lps: np.ndarray) -> Outline:
    """Resample a mask that is not empty to a grid of `OUTLINE_VOXEL_MM` along LPS, so that its slices are axial."""
    mask = mask_kji.astype(bool, copy=False)
    (box,) = ndimage.find_objects(mask.view(np.uint8))
    padded = np.pad(mask[box], 1)
    padded_to_lps = ijk_to_lps @ grid_to_lps([side.start - 1 for side in box[::-1]], 1.0)
    if np.allclose(padded_to_lps[:3, :3], np.eye(3) * OUTLINE_VOXEL_MM):
        return Outline(padded, padded_to_lps)
    corners_lps = corners(padded_to_lps, padded.shape)
    # The grid avoids the source's voxel centres, so that no sample is exactly half inside.
    fine_to_lps = grid_to_lps(corners_lps.min(0) + OUTLINE_VOXEL_MM / 2 - 1e-3, OUTLINE_VOXEL_MM)
    shape_kji = tuple(np.ceil(np.ptp(corners_lps, axis=0) / OUTLINE_VOXEL_MM).astype(int)[::-1].tolist())
    shares = reslice(padded, [np.linalg.inv(padded_to_lps) @ fine_to_lps], shape_kji)[0]
    # The threshold is the one that keeps the volume. At one half, small outlines would shrink.
    count = max(1, round(padded.sum() * abs(np.linalg.det(padded_to_lps)) / OUTLINE_VOXEL_MM**3))
    return Outline(shares >= np.partition(shares, -count, axis=None)[-count], fine_to_lps)


def _axes_ijk(mask_kji: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the ends of the longest chord in any slice, and of the width across it in that slice.

    The chord is sought in directions 3° apart, in all slices at once, which is much faster than trying every pair.
    """
    k, j = np.nonzero(mask_kji.any(2))
    rows = mask_kji[k, j]
    ends_i = np.stack([rows.argmax(1), rows.shape[1] - 1 - rows[:, ::-1].argmax(1)], 1)  # only a row's ends matter
    k, points = k.repeat(2), np.stack([ends_i.ravel(), j.repeat(2)], 1).astype(float)
    slices, starts = np.unique(k, return_index=True)
    reach = points @ _DIRECTIONS
    widths = np.maximum.reduceat(reach, starts) - np.minimum.reduceat(reach, starts)
    # Of equally long chords, take the one in the fullest slice.
    widths += 1e-6 * mask_kji[slices].sum((1, 2))[:, None]
    best, angle = np.unravel_index(widths.argmax(), widths.shape)
    points, reach = points[k == slices[best]], reach[k == slices[best], angle]
    long_ij, short_ij = axes_along(points[reach.argmin()], points[reach.argmax()], points, margin=0.5)
    return np.insert(long_ij, 2, slices[best], 1), np.insert(short_ij, 2, slices[best], 1)


def _length_mm(ends_ijk: np.ndarray) -> float:
    return axis_length(ends_ijk) * OUTLINE_VOXEL_MM


def _line(outline: Outline, ends_ijk: np.ndarray) -> Axis:
    start, end = apply(outline.ijk_to_lps, ends_ijk)
    return as_point(start), as_point(end)
