"""Small synthetic scans with known contents."""

import numpy as np
from scipy import ndimage

from noduletype.base.geometry import apply, grid_to_lps
from noduletype.imaging.scan import Scan


def grid_lps(ijk_to_lps, shape_kji):
    return apply(ijk_to_lps, np.moveaxis(np.indices(shape_kji)[::-1], 0, -1))


def balls_scan(*balls, half_mm=30, seed=0, noise_hu=15):
    """Lung on a 1 mm grid around the origin, with balls given as (centre, diameter in mm, HU)."""
    ijk_to_lps = grid_to_lps((-half_mm,) * 3, 1.0)
    points = grid_lps(ijk_to_lps, (2 * half_mm + 1,) * 3)
    hu = np.full(points.shape[:3], -860.0)
    for center, diameter_mm, ball_hu in balls:
        share = np.clip((diameter_mm / 2 - np.linalg.norm(points - center, axis=-1)) / 1.5 + 0.5, 0, 1)
        hu += share * (ball_hu - hu)
    return Scan((hu + np.random.default_rng(seed).normal(0, noise_hu, hu.shape)).astype(np.int16), ijk_to_lps)


def spotted_lung(seed):
    """A nodule at the origin in mottled lung, with a pattern that no other seed gives."""
    scan = balls_scan(((0, 0, 0), 8, -100), seed=seed)
    mottle = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(scan.hu_kji.shape), 1.5)
    return Scan((scan.hu_kji + 100 * np.maximum(mottle / mottle.std(), -1)).astype(np.int16), scan.ijk_to_lps)


def stored_otherwise(scan, order, flips):
    """The same anatomy with its ijk axes in another order and direction."""
    hu_ijk, matrix = scan.hu_kji.T, scan.ijk_to_lps.copy()
    for axis in np.flatnonzero(flips):
        matrix[:3, 3] += matrix[:3, axis] * (hu_ijk.shape[axis] - 1)
        matrix[:3, axis] *= -1
        hu_ijk = np.flip(hu_ijk, axis)
    return Scan(hu_ijk.transpose(order).T, matrix[:, [*order, 3]])
