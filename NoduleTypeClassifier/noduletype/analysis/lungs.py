"""Finds the two lungs in a CT, on a coarse grid along the patient's axes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..geometry import AIR_HU, Point, apply, grid_to_lps
from ..scan import Scan
from .masks import AXIAL_AXES, between, bounding_box, closed, dilated, eroded, largest_piece

VOXEL_MM = 3.0
_VOXEL_ML = VOXEL_MM**3 / 1000
_MIN_EXTENT_MM = (150.0, 120.0, 80.0)
_AERATED_HU = -400.0
_GAS_HU = -960.0
_BONE_HU = 200.0


@dataclass(frozen=True, eq=False)
class Lungs:
    """The lungs as boolean masks on a grid of `VOXEL_MM` along the patient's axes. A missing lung's mask is empty."""

    left_kji: np.ndarray
    right_kji: np.ndarray
    origin_lps: np.ndarray

    @property
    def ijk_to_lps(self) -> np.ndarray:
        return grid_to_lps(self.origin_lps, VOXEL_MM)

    @cached_property
    def mask_kji(self) -> np.ndarray:
        """Both lungs."""
        return self.left_kji | self.right_kji

    @cached_property
    def bounds_lps(self) -> np.ndarray:
        """The lowest and the highest corner of the box around both lungs, with shape (2, 3)."""
        edges_ijk = np.array([(span.start, span.stop) for span in bounding_box(self.mask_kji)[::-1]]).T
        return apply(self.ijk_to_lps, edges_ijk - 0.5)

    def distance_mm(self, points_lps: np.ndarray | Point) -> np.ndarray:
        """Return how far each point of shape (..., 3) is from the lungs, and 0 inside them."""
        kji = ((np.asarray(points_lps, float) - self.origin_lps) / VOXEL_MM).reshape(-1, 3)[:, ::-1]
        outside = ~ndimage.map_coordinates(self.mask_kji, kji.T, order=0, mode="grid-constant")
        distance_mm = np.zeros(len(kji))
        distance_mm[outside] = (self._surface.query(kji[outside])[0] - 0.5) * VOXEL_MM
        return distance_mm.reshape(np.shape(points_lps)[:-1])

    @cached_property
    def _surface(self) -> KDTree:
        padded = np.pad(self.mask_kji, 1)
        return KDTree(np.argwhere(padded & ~eroded(padded)) - 1, balanced_tree=False)


def find_lungs(scan: Scan) -> Lungs | None:
    """Find the lungs, with the nodules and masses in them. Return None for a crop, or a scan without lungs."""
    low_lps, high_lps = scan._corners_lps.min(0), scan._corners_lps.max(0)
    if (high_lps - low_lps < _MIN_EXTENT_MM).any():
        return None
    shape_kji = tuple(((high_lps - low_lps) / VOXEL_MM + 1.001).astype(int)[::-1])
    hu = _thinned(scan).resample(grid_to_lps(low_lps, VOXEL_MM), shape_kji)
    tissue = hu > _AERATED_HU
    trunk = largest_piece(eroded(tissue, 1, AXIAL_AXES))
    air = ~tissue & (between(trunk, 1) | between(trunk, 2))
    core = eroded(air)
    labels, count = ndimage.label(core)
    parenchyma_ml = np.bincount(labels[core & (hu > _GAS_HU)], minlength=count + 1) * _VOXEL_ML
    if parenchyma_ml.max() < 100:
        return None
    core = (parenchyma_ml > 0.1 * parenchyma_ml.max())[labels]
    box = bounding_box(core, 4)
    core, air, hu = core[box], air[box], hu[box]
    spine_i = ndimage.uniform_filter1d((hu[:, hu.shape[1] // 2 :] > _BONE_HU).sum((0, 1)), 11).argmax()
    lung = dilated(core, 2) & air
    is_left = np.arange(hu.shape[2]) > spine_i
    left = closed(lung & is_left, 10)
    right = closed(lung & ~is_left, 10) & ~left
    return Lungs(left, right, low_lps + VOXEL_MM * np.array([span.start for span in box[::-1]]))


def _thinned(scan: Scan) -> Scan:
    """Keep about one voxel in `VOXEL_MM`, counted from the lowest LPS corner so that storage order does not matter."""
    axes = scan.ijk_to_lps[:3, :3]
    steps = np.maximum(VOXEL_MM / np.linalg.norm(axes, axis=0) + 0.01, 1).astype(int)
    is_reversed = axes[np.abs(axes).argmax(0), range(3)] < 0
    first = np.where(is_reversed, (np.array(scan.hu_kji.shape[::-1]) - 1) % steps, 0)
    thinned_to_ijk = np.diag([*steps, 1.0])
    thinned_to_ijk[:3, 3] = first
    hu = scan.hu_kji[first[2] :: steps[2], first[1] :: steps[1], first[0] :: steps[0]]
    return replace(scan, hu_kji=np.nan_to_num(hu, nan=AIR_HU), ijk_to_lps=scan.ijk_to_lps @ thinned_to_ijk)
