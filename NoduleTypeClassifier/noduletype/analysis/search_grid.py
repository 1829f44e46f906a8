"""The part of a scan that the detector searches, on a regular grid along the patient's axes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..base.geometry import grid_to_lps
from ..errors import InputError
from ..imaging.scan import Scan
from .lungs import Lungs

MAX_LITRES = 400  # a whole body in a field of 500 mm, over 1.6 m
_MARGIN_MM = 30.0  # around the lungs, to show the whole of a mass that grows out of them
_SLAB_SLICES = 24


@dataclass(frozen=True, eq=False)
class SearchGrid:
    """Hounsfield units in isotropic voxels."""

    hu_kji: np.ndarray
    origin_lps: np.ndarray
    voxel_mm: float

    def to_lps(self, points_kji: np.ndarray) -> np.ndarray:
        return self.origin_lps + self.voxel_mm * np.asarray(points_kji)[..., ::-1]

    def to_kji(self, points_lps: np.ndarray) -> np.ndarray:
        return ((np.asarray(points_lps) - self.origin_lps) / self.voxel_mm)[..., ::-1]

    def block(self, low_kji: np.ndarray, shape_kji: np.ndarray | int) -> np.ndarray:
        """Copy out a block of voxels. Beyond the grid, the outermost voxels repeat."""
        size = np.array(self.hu_kji.shape)
        high_kji = low_kji + shape_kji
        start, stop = np.clip(low_kji, 0, size - 1), np.clip(high_kji, 1, size)
        inside = self.hu_kji[start[0] : stop[0], start[1] : stop[1], start[2] : stop[2]]
        missing = shape_kji - (stop - start)
        if not missing.any():
            return inside.copy()
        before = np.clip(start - low_kji, 0, missing)
        return np.pad(inside, np.stack([before, missing - before], 1), mode="edge")

    def coarser(self, factor: int) -> SearchGrid:
        """Average blocks of `factor` voxels a side."""
        shape = np.maximum(np.array(self.hu_kji.shape) // factor, 1)
        hu_kji = np.empty(shape, np.int16)
        for k in range(shape[0]):  # a slice at a time, to save memory
            summed = self.block(np.array([k * factor, 0, 0]), np.array([1, *shape[1:]]) * factor).sum(0, np.float32)
            summed = summed.reshape(shape[1], factor, -1).sum(1)
            hu_kji[k] = np.rint(sum(summed[:, i::factor] for i in range(factor)) / factor**3)
        return SearchGrid(hu_kji, self.origin_lps + self.voxel_mm * (factor - 1) / 2, self.voxel_mm * factor)


def search_grid(scan: Scan, lungs: Lungs | None, report: Callable[[float], None] = lambda share: None) -> SearchGrid:
    """Resample the surroundings of the lungs, or else the whole scan, to 1 mm. `report` gets the share that is done.

    The grid is that of `Scan.cube`, so it does not depend on how the file is stored.
    """
    anchor_lps, end_lps = scan.bounds_lps
    low_lps, high_lps = anchor_lps, end_lps
    if lungs is not None:
        low_lps = np.maximum(anchor_lps, lungs.bounds_lps[0] - _MARGIN_MM)
        high_lps = np.minimum(end_lps, lungs.bounds_lps[1] + _MARGIN_MM)
    origin_lps = anchor_lps + np.floor(low_lps - anchor_lps + 1e-3)
    extent_mm = np.floor(high_lps - origin_lps + 1e-3) + 1
    if extent_mm.prod() > MAX_LITRES * 1e6:
        raise InputError(
            "The scan spans {:.0f} × {:.0f} × {:.0f} mm, which is over the limit of {} litres for a search. "
            "Check its voxel size, or crop it to the chest.".format(*extent_mm, MAX_LITRES)
        )
    hu_kji = np.empty(extent_mm[::-1].astype(int), np.int16)
    for k in range(0, len(hu_kji), _SLAB_SLICES):
        report(k / len(hu_kji))
        slab = hu_kji[k : k + _SLAB_SLICES]
        slab[:] = np.rint(scan.resample(grid_to_lps(origin_lps + np.array([0, 0, k]), 1.0), slab.shape))
    return SearchGrid(hu_kji, origin_lps, 1.0)
