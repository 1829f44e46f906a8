"""A whole CT on a coarse grid along the patient's axes, made without reading most of its voxels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..base.geometry import AIR_HU, MAX_HU, grid_to_lps
from ..imaging.scan import Scan

_SLAB_SLICES = 32


def coarse_hu(scan: Scan, bounds_lps: np.ndarray, voxel_mm: float) -> np.ndarray:
    """Resample the box between two corners, starting at the lower one. Beyond the scan, and for NaN, there is air."""
    thinned = _thinned(scan, voxel_mm)
    shape_kji = ((bounds_lps[1] - bounds_lps[0]) / voxel_mm + 1.001).astype(int)[::-1]
    hu_kji = np.empty(shape_kji, np.int16)
    for first in range(0, len(hu_kji), _SLAB_SLICES):  # in slabs, because resampling works on float copies
        slab = hu_kji[first : first + _SLAB_SLICES]
        slab_to_lps = grid_to_lps(bounds_lps[0] + (0, 0, first * voxel_mm), voxel_mm)
        # The small offset keeps the halves that interpolation often gives from being rounded either way.
        slab[:] = np.rint(thinned.resample(slab_to_lps, slab.shape) + 0.0137)
    return hu_kji


def _thinned(scan: Scan, voxel_mm: float) -> Scan:
    """Keep about one voxel in every `voxel_mm`, inside a layer of air.

    Voxels are counted from the lowest LPS corner, so the order in which they are stored does not matter.
    """
    axes = scan.ijk_to_lps[:3, :3]
    steps = np.maximum(voxel_mm / np.linalg.norm(axes, axis=0) + 0.01, 1).astype(int)
    is_reversed = axes[np.abs(axes).argmax(0), range(3)] < 0
    first = np.where(is_reversed, (np.array(scan.hu_kji.shape[::-1]) - 1) % steps, 0)
    kept = scan.hu_kji[first[2] :: steps[2], first[1] :: steps[1], first[0] :: steps[0]]
    hu_kji = np.full(np.add(kept.shape, 2), AIR_HU, np.int16)
    for target, source in zip(hu_kji[1:-1, 1:-1, 1:-1], kept):
        target[:] = np.fmin(np.fmax(source.astype(np.float32), AIR_HU), MAX_HU)  # fmax drops NaN
    thinned_to_ijk = np.diag([*steps, 1.0])
    thinned_to_ijk[:3, 3] = first - steps
    return replace(scan, hu_kji=hu_kji, ijk_to_lps=scan.ijk_to_lps @ thinned_to_ijk)
