"""Measures a nodule from its outline, whether the model drew it or a reader did."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..base.geometry import Point, apply, as_point, corners, grid_to_lps
from ..finding import Outline, Size
from .axes import axes_along, axis_length
from .reslice import reslice
from .scan import Scan

OUTLINE_VOXEL_MM = 0.5
SOLID_PART_HU = -300.0
_ANGLES_RAD = np.radians(np.arange(0, 180, 3))
_DIRECTIONS = np.stack([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)])


def measure(scan: Scan, outline: Outline) -> Size | None:
    """Measure the axes, volume and density inside an outline. Returns None if it is empty.

    The axes run between the outer edges of the outline's voxels.
    """
    if not outline.mask_kji.any():
        return None
    fine = _on_fine_grid(outline.mask_kji, outline.ijk_to_lps)
    extent = fine if outline.extent_kji is None else _on_fine_grid(outline.extent_kji, outline.ijk_to_lps)
    mask = fine.mask_kji
    long_ijk, short_ijk = _axes_ijk(extent.mask_kji)
    hu = scan.resample(fine.ijk_to_lps, mask.shape)
    solid_part = _largest_piece(mask & (hu > SOLID_PART_HU))
    long_mm = _length_mm(long_ijk)
    return Size(
        long_mm=long_mm,
        short_mm=min(long_mm, _length_mm(short_ijk)),
        volume_mm3=int(mask.sum()) * OUTLINE_VOXEL_MM**3,
        mean_hu=float(hu[mask].mean()),
        solid_mm=min(long_mm, _length_mm(_axes_ijk(solid_part)[0])) if solid_part.any() else 0.0,
        long_axis_lps=_line(extent, long_ijk),
        short_axis_lps=_line(extent, short_ijk),
    )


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


def _largest_piece(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    return labels == 1 + np.bincount(labels[mask])[1:].argmax() if count > 1 else mask


def _length_mm(ends_ijk: np.ndarray) -> float:
    return axis_length(ends_ijk) * OUTLINE_VOXEL_MM


def _line(outline: Outline, ends_ijk: np.ndarray) -> tuple[Point, Point]:
    start, end = apply(outline.ijk_to_lps, ends_ijk)
    return as_point(start), as_point(end)
