"""Measures a nodule's texture and edge in its widest axial slices, where radiologists judge them."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from ...imaging.masks import AXIAL_AXES, dilated, eroded

_WIDE_SHARE = 0.6  # of the largest slice's area
_RANGE_HU = (-1000.0, 100.0)  # so that calcium and bone count as soft tissue
_LEAST_CONTRAST_HU = 150.0
_HALO_VOXELS = 3
_LEAST_SLOPE = 0.005  # keeps the ratio of two slopes finite on a flat background


def axial_features(
    hu_kji: np.ndarray, inside_kji: np.ndarray, mask_kji: np.ndarray, lung_hu: float
) -> dict[str, float]:
    """Compute `density_spread`, `ragged_edge` and `streaks`. `inside_kji` holds the outline's probabilities."""
    areas = mask_kji.sum((1, 2))
    is_wide = areas >= _WIDE_SHARE * areas.max()
    hu, mask = hu_kji[is_wide].clip(*_RANGE_HU), mask_kji[is_wide]
    with_skirt = dilated(mask, 1, AXIAL_AXES)
    inside = inside_kji[is_wide] * with_skirt
    weights = inside[mask] ** 2
    variance = np.average((hu[mask] - np.average(hu[mask], weights=weights)) ** 2, weights=weights)

    contrast_hu = max(float(np.quantile(hu[mask], 0.9)) - lung_hu, _LEAST_CONTRAST_HU)
    along, across = slopes_along_and_across(hu / contrast_hu, inside, 1.0)
    edge, halo = with_skirt & ~eroded(mask, 1, AXIAL_AXES), dilated(mask, _HALO_VOXELS, AXIAL_AXES) & ~with_skirt
    if not halo.any():  # the lesion fills the crop
        edge = halo = mask
    slope_along, slope = np.median(along[edge]), np.median(np.hypot(along[edge], across[edge]))
    return {
        "density_spread": math.sqrt(variance) / 100,
        "ragged_edge": math.log((slope_along + _LEAST_SLOPE) / (slope + _LEAST_SLOPE)),
        "streaks": 10 * float(np.quantile(along[halo], 0.8)),
    }


def slopes_along_and_across(
    density: np.ndarray, inside: np.ndarray, sigma_voxels: float
) -> tuple[np.ndarray, np.ndarray]:
    """Split the density's slope within each slice into its size along the outline, and its part inward across it.

    A smooth nodule's density changes only across its outline. Spicules also change it along the outline.
    """
    slope_y, slope_x = np.gradient(density, axis=AXIAL_AXES)
    smooth = ndimage.gaussian_filter(inside, (0, sigma_voxels, sigma_voxels))
    normal_y, normal_x = np.gradient(smooth, axis=AXIAL_AXES)
    length = np.hypot(normal_y, normal_x) + 1e-6
    return np.abs(slope_y * normal_x - slope_x * normal_y) / length, (slope_y * normal_y + slope_x * normal_x) / length
