"""Holds the phantom's voxel grid, and paints shapes, blur and noise onto it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from ..base.geometry import AIR_HU

SHAPE_KJI = (208, 280, 384)
SPACING_MM = np.array([0.9, 0.9, 1.25])
_ORIGIN_LPS = -(np.array(SHAPE_KJI[::-1]) - 1) / 2 * SPACING_MM
# The voxels' x, y and z.
AXES_LPS = [(_ORIGIN_LPS[n] + SPACING_MM[n] * np.arange(SHAPE_KJI[2 - n])).astype(np.float32) for n in range(3)]
_NOISE_HU = 34.0  # before the reconstruction kernel, which leaves about 20
_KERNEL_SIDE = 0.13  # weight of each neighbour in the three-tap kernel
_THIN_TUBE_MM = 0.75


def coverage(distance_mm: np.ndarray, edge_mm: float = 1.0) -> np.ndarray:
    """Convert a voxel's distance from a surface to the share of the voxel that lies inside it."""
    return np.clip(0.5 - distance_mm / edge_mm, 0, 1)


def blend(hu: np.ndarray, part: np.ndarray | np.float32, value_hu: np.ndarray | float) -> None:
    hu += part * (value_hu - hu)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], voxels: float) -> np.ndarray:
    """Make random blotches about `voxels` wide, with a standard deviation of 1."""
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), voxels, mode="wrap")
    return noise / noise.std()


class Canvas:
    """True densities on a grid centred on the LPS origin."""

    def __init__(self) -> None:
        self.hu_kji = np.full(SHAPE_KJI, -1000, np.float32)
        self.ijk_to_lps = np.diag([*SPACING_MM, 1.0])
        self.ijk_to_lps[:3, 3] = _ORIGIN_LPS

    def box(
        self, center_lps: Iterable[float], half_mm: Iterable[float]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return a writable view of the voxels in a box, and their x, y and z measured from its centre."""
        offsets = [axis - np.float32(center) for axis, center in zip(AXES_LPS, center_lps)]
        i, j, k = (slice(*np.searchsorted(axis, (-half, half))) for axis, half in zip(offsets, half_mm))
        return self.hu_kji[k, j, i], offsets[0][i], offsets[1][j, None], offsets[2][k, None, None]

    def tubes(self, points_lps: np.ndarray, radii_mm: np.ndarray, step_mm: float, value_hu: float) -> None:
        """Paint tubes, given as points on their axes at most `step_mm` apart."""
        ijk = (points_lps - _ORIGIN_LPS) / SPACING_MM
        thin = radii_mm < _THIN_TUBE_MM
        part = np.zeros(self.hu_kji.size, np.float32)
        _spread(part, ijk[thin], np.pi * radii_mm[thin] ** 2 * step_mm / SPACING_MM.prod())
        sizes = np.ceil(radii_mm)
        for size_mm in np.unique(sizes[~thin]):
            # Wide balls overlap so much that most can be left out.
            chosen = np.flatnonzero(~thin & (sizes == size_mm))[:: int(size_mm + 1) // 2]
            _stamp(part, ijk[chosen], radii_mm[chosen], size_mm)
        touched = np.flatnonzero(part > 0)
        voxels = self.hu_kji.reshape(-1)
        voxels[touched] += np.minimum(part[touched], 1) * (value_hu - voxels[touched])

    def move_levels(self, drawn_z: np.ndarray) -> None:
        """Fill each slice with what was drawn at another height, as breathing does."""
        drawn = self.hu_kji
        self.hu_kji = np.empty_like(drawn)
        for hu, k in zip(self.hu_kji, np.interp(drawn_z, AXES_LPS[2], np.arange(len(drawn)))):
            below = min(int(k), len(drawn) - 2)
            hu[:] = drawn[below]
            blend(hu, np.float32(k - below), drawn[below + 1])

    def acquire(self, rng: np.random.Generator) -> np.ndarray:
        """Simulate what a scanner stores: slices that overlap a little, photon noise, a soft kernel, whole numbers."""
        stored = np.empty(SHAPE_KJI, np.int16)
        last = len(stored) - 1
        for k, hu in enumerate(self.hu_kji):
            image = 0.8 * hu + 0.1 * (self.hu_kji[max(k - 1, 0)] + self.hu_kji[min(k + 1, last)])
            # Uniform noise is several times cheaper than normal, and the kernel makes it nearly normal.
            image += (rng.random(hu.shape, np.float32) - 0.5) * (_NOISE_HU * 12**0.5)
            for rows in (image, image.T):
                rows[1:-1] = (1 - 2 * _KERNEL_SIDE) * rows[1:-1] + _KERNEL_SIDE * (rows[:-2] + rows[2:])
            stored[k] = np.rint(np.maximum(image, AIR_HU))
        return stored


def _flat(ijk: np.ndarray) -> np.ndarray:
    return np.ravel_multi_index((ijk[..., 2], ijk[..., 1], ijk[..., 0]), SHAPE_KJI, mode="clip")


def _spread(part: np.ndarray, ijk: np.ndarray, volumes: np.ndarray) -> None:
    """Share volumes smaller than a voxel among their eight neighbours."""
    low = np.floor(ijk).astype(int)
    weights = np.stack([1 - (ijk - low).T, (ijk - low).T])
    for i, j, k in itertools.product((0, 1), repeat=3):
        share = volumes * weights[i, 0] * weights[j, 1] * weights[k, 2]
        np.add.at(part, _flat(np.add(low, (i, j, k))), share.astype(np.float32))


def _stamp(part: np.ndarray, ijk: np.ndarray, radii_mm: np.ndarray, largest_mm: float) -> None:
    """Cover a ball at each point."""
    reach = np.ceil(largest_mm / SPACING_MM).astype(int)
    steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    steps = steps[np.linalg.norm(steps * SPACING_MM, axis=1) < largest_mm + 1]
    nearest = np.rint(ijk).astype(int)
    steps_mm, shifts_mm = steps * SPACING_MM, (nearest - ijk) * SPACING_MM
    squared = (steps_mm**2).sum(1) + np.einsum("pi,si->ps", 2 * shifts_mm, steps_mm) + (shifts_mm**2).sum(1)[:, None]
    covered = coverage(np.sqrt(np.abs(squared, dtype=np.float32)) - radii_mm[:, None].astype(np.float32))
    point, step = np.nonzero(covered)
    np.maximum.at(part, _flat(nearest[point] + steps[step]), covered[point, step])
