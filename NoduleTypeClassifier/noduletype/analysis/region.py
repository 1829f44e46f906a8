"""A mask placed in the patient, which can say how far points are from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..base.geometry import Point
from ..imaging.masks import eroded


@dataclass(frozen=True, eq=False)
class Region:
    """A boolean mask on an isotropic grid along the patient's axes."""

    mask_kji: np.ndarray
    origin_lps: np.ndarray
    voxel_mm: float

    @cached_property
    def volume_ml(self) -> float:
        return float(np.count_nonzero(self.mask_kji) * self.voxel_mm**3 / 1000)

    @cached_property
    def center_and_spread_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """The centroid in LPS, and the standard deviation along each axis."""
        offsets_mm = np.argwhere(self.mask_kji)[:, ::-1] * self.voxel_mm
        return self.origin_lps + offsets_mm.mean(0), np.maximum(offsets_mm.std(0), self.voxel_mm)

    def contains(self, points_lps: np.ndarray | Point) -> np.ndarray:
        """Return whether each point of shape (..., 3) is in the mask."""
        inside = ndimage.map_coordinates(self.mask_kji, self._to_kji(points_lps).T, order=0, mode="grid-constant")
        return inside.reshape(np.shape(points_lps)[:-1])

    def distance_mm(self, points_lps: np.ndarray | Point) -> np.ndarray:
        """Return how far each point of shape (..., 3) is from the mask: 0 inside it, and infinity if it is empty."""
        outside = ~self.contains(points_lps)
        distance_mm = np.zeros(outside.shape)
        if outside.any():
            to_nearest_center, _ = self._surface.query(self._to_kji(np.asarray(points_lps)[outside]))
            distance_mm[outside] = (to_nearest_center - 0.5) * self.voxel_mm
        return distance_mm

    def _to_kji(self, points_lps: np.ndarray | Point) -> np.ndarray:
        return ((np.asarray(points_lps, float) - self.origin_lps) / self.voxel_mm).reshape(-1, 3)[:, ::-1]

    @cached_property
    def _surface(self) -> KDTree:
        padded = np.pad(self.mask_kji, 1)
        return KDTree(np.argwhere(padded & ~eroded(padded)) - 1, balanced_tree=False)
