"""Measures a nodule's density and edge in its widest axial slices, where readers judge texture and spiculation."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..features.axial_slices import slopes_along_and_across
from .feature_names import EDGE_RINGS, LEVELS_HU, RINGS
from .specification import EdgeSpec


def edge_features(
    hu_kji: np.ndarray, inside_kji: np.ndarray, mask_kji: np.ndarray, lung_hu: float, spec: EdgeSpec
) -> dict[str, float]:
    """Compute the `axial` features. `inside_kji` is each voxel's probability of belonging to the nodule."""
    area = mask_kji.sum((1, 2))
    wide = area >= spec.wide_share * area.max()
    hu, mask = hu_kji[wide].clip(*spec.range_hu), mask_kji[wide]
    inside = inside_kji[wide] * ndimage.maximum_filter(mask, (1, 3, 3))
    ring = np.digitize(_signed_distance(mask), spec.ring_edges_voxels, right=True)
    contrast_hu = max(_quantiles(hu[mask], 0.9)[0] - lung_hu, spec.min_contrast_hu)
    features = {
        **_density(hu, inside, spec),
        **_ring_profile(hu, ring, lung_hu, contrast_hu, spec),
        **_gradients(hu / contrast_hu, inside, ring, spec),
        **_perimeter(inside),
    }
    return {f"axial.{name}": float(value) for name, value in features.items()}


def _signed_distance(mask: np.ndarray) -> np.ndarray:
    """Return each voxel's distance from the outline in its own slice, in voxels. Inside is negative."""
    spacing = (100, 1, 1)  # so that no distance crosses slices
    return ndimage.distance_transform_edt(~mask, spacing) - ndimage.distance_transform_edt(mask, spacing)


def _density(hu: np.ndarray, inside: np.ndarray, spec: EdgeSpec) -> dict[str, float]:
    values, weights = hu[inside > 0], inside[inside > 0] ** 2
    weights /= weights.sum()
    mean = values @ weights
    shares = expit((values - np.array(LEVELS_HU)[:, None]) / spec.level_width_hu) @ weights
    return {
        "mean_hu": mean / 100,
        "deviation_hu": math.sqrt((values - mean) ** 2 @ weights) / 100,
        **{f"above_{level}": share for level, share in zip(LEVELS_HU, shares)},
    }


def _ring_profile(
    hu: np.ndarray, ring: np.ndarray, lung_hu: float, contrast_hu: float, spec: EdgeSpec
) -> dict[str, float]:
    """Measure each ring's density. A ring that a small nodule lacks takes the values of the innermost that it has."""
    lowest_share, highest_share = spec.share_range
    features = {}
    for index, name in enumerate(RINGS):
        values = hu[ring == index]
        low, median = _quantiles(values if values.size else hu[ring == ring.min()], 0.2, 0.5)
        features[f"{name}_hu"] = median / 100
        features[f"{name}_low_hu"] = low / 100
        features[f"{name}_share"] = min(max((median - lung_hu) / contrast_hu, lowest_share), highest_share)
    return features


def _gradients(density: np.ndarray, inside: np.ndarray, ring: np.ndarray, spec: EdgeSpec) -> dict[str, float]:
    """Measure how the density, in units of the nodule's contrast, changes along the outline and across it."""
    # The factor 10 brings these features to about the same range as the others.
    along, across = (10 * each for each in slopes_along_and_across(density, inside, spec.normal_sigma_voxels))
    at_outline = (ring == RINGS.index("rim")) | (ring == RINGS.index("skirt"))
    steepness = 10 * _quantiles(np.hypot(*np.gradient(density, axis=(1, 2)))[at_outline], 0.25, 0.5, 0.8)
    features = dict(zip(("steepness_low", "steepness", "steepness_high"), steepness))
    for name in EDGE_RINGS:
        in_ring = ring == RINGS.index(name)
        features[f"{name}_along"], features[f"{name}_along_high"] = _quantiles(along[in_ring], 0.5, 0.8)
        features[f"{name}_across"] = _quantiles(across[in_ring], 0.5)[0]
    return features


def _perimeter(inside: np.ndarray) -> dict[str, float]:
    perimeters = np.hypot(*np.gradient(inside, axis=(1, 2))).sum((1, 2)) + 0.1
    return {
        "tortuosity": math.log(perimeters.sum() / np.sqrt(inside.sum((1, 2))).sum()),
        "softness": math.log(((inside * (1 - inside)).sum() + 0.1) / perimeters.sum()),
    }


def _quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """Do what `np.quantile` does, faster on small arrays. Returns zeros if there are no values."""
    ordered = np.sort(values) if values.size else np.zeros(1)
    return np.interp(np.array(shares) * (len(ordered) - 1), np.arange(len(ordered)), ordered)
