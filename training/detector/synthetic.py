"""Paints made-up lesions into real lung: LIDC-IDRI has few ground-glass nodules, and no masses over 32 mm."""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy import ndimage

_TISSUE_HU, _LUNG_HU = 35.0, -860.0
_NOISE_SIDE = 96


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], sigma_voxels: float) -> np.ndarray:
    """Return a random piece of a field with mean 0 and standard deviation 1."""
    low = rng.integers(0, _NOISE_SIDE + 1 - np.array(shape))
    return _noise_field(sigma_voxels)[tuple(slice(start, start + side) for start, side in zip(low, shape))]


def paint_ground_glass(hu: np.ndarray, center_kji: np.ndarray, rng: np.random.Generator) -> float:
    """Add a haze through which the vessels stay visible, now and then with a solid part. Return its diameter."""
    diameter = float(np.exp(rng.uniform(np.log(5.5), np.log(22))))
    depth = _depth_in_lump(hu.shape, center_kji, diameter, rng)
    # A small haze must be denser to be seen at all.
    added_hu = rng.uniform(100 + 500 / diameter, 420)
    edge = rng.uniform(1.0, 1.5 + diameter / 4)
    texture = 1 + rng.uniform(0.05, 0.3) * smooth_noise(rng, hu.shape, rng.choice([0.8, 1.5]))
    share = _coverage(depth, edge) * texture * (added_hu / (_TISSUE_HU - _LUNG_HU))
    if rng.random() < 0.15:
        share += 0.5 * _coverage(depth - 0.3 * diameter, 2.0)
    hu += share.clip(0, 1) * np.maximum(_TISSUE_HU - hu, 0)
    return diameter


def paint_mass(hu: np.ndarray, center_kji: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float] | None:
    """Fill part of the lung with a mass, which merges with the wall or the hilum where it meets them.

    Return the centre and diameter of the part that can be seen, in voxels, or None if that is too little.
    """
    diameter = float(np.exp(rng.uniform(np.log(9), np.log(34))))
    depth = _depth_in_lump(hu.shape, center_kji, diameter, rng)
    depth += rng.uniform(0, 0.8) * smooth_noise(rng, hu.shape, 0.8)
    share = _coverage(depth, rng.uniform(1.0, 2.0))
    seen = np.argwhere((depth > 0) & (hu < -400))
    seen_diameter = (6 * len(seen) / np.pi) ** (1 / 3)
    if seen_diameter < max(0.7 * diameter, 8):
        return None
    if rng.random() < 0.4:  # a hazy or streaky margin
        streaks = 1 + 0.6 * smooth_noise(rng, hu.shape, 0.8)
        share = np.maximum(share, rng.uniform(0.1, 0.4) * streaks * _coverage(depth + 1, rng.uniform(3, 7)))
    if rng.random() < 0.12:  # a cavity
        share *= 1 - _coverage(depth - rng.uniform(0.15, 0.4) * diameter, 1.5)
    tissue_hu = rng.uniform(5, 70) + rng.uniform(3, 15) * smooth_noise(rng, hu.shape, 0.8)
    hu += share.clip(0, 1) * np.maximum(tissue_hu - hu, 0)
    return seen.mean(0), seen_diameter


def _depth_in_lump(
    shape: tuple[int, ...], center_kji: np.ndarray, diameter: float, rng: np.random.Generator
) -> np.ndarray:
    """Return about how far each voxel lies within a lobulated ellipsoid; it is negative outside."""
    stretch = np.eye(3) + rng.normal(0, 0.14, (3, 3))
    stretch = (stretch / np.cbrt(abs(np.linalg.det(stretch)))).astype(np.float32)
    k, j, i = np.ix_(*(np.arange(side, dtype=np.float32) - float(middle) for side, middle in zip(shape, center_kji)))
    radius = np.sqrt(sum((row[0] * k + row[1] * j + row[2] * i) ** 2 for row in stretch))
    lobules = smooth_noise(rng, shape, 1.5 if diameter < 14 else 3.0)
    return diameter / 2 - radius + rng.uniform(0.02, 0.08) * diameter * lobules


def _coverage(depth: np.ndarray, edge: float) -> np.ndarray:
    return (0.5 + depth / edge).clip(0, 1)


@cache
def _noise_field(sigma_voxels: float) -> np.ndarray:
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE,) * 3, np.float32)
    field = ndimage.gaussian_filter(white, sigma_voxels, mode="wrap")
    return field / field.std()
