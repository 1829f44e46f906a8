"""A nodule's density and edge in its widest axial slices, where readers judge texture and spiculation."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage
from scipy.special import expit

# In-plane distances from the outline, in voxels, that part the rings.
_RING_EDGES = (-2.5, -1.5, 0.0, 1.5, 2.5, 4.0)
_RINGS = ("core", "inner", "rim", "skirt", "halo", "beyond")
_LEVELS_HU = (-700, -600, -500, -400, -300, -200, -100, 0)
_WIDE = 0.62  # of the largest slice's area
_RANGE_HU = (-1000, 100)


def edge_evidence(hu_kji: np.ndarray, inside_kji: np.ndarray, part_kji: np.ndarray, lung_hu: float) -> dict[str, float]:
    """`inside_kji` is each voxel's chance to belong to the nodule, and `part_kji` the nodule's mask."""
    area = part_kji.sum((1, 2))
    wide = area >= _WIDE * area.max()
    hu, part = hu_kji[wide].clip(*_RANGE_HU), part_kji[wide]
    inside = inside_kji[wide] * ndimage.maximum_filter(part, (1, 3, 3))
    ring = np.digitize(_signed_distance(part), _RING_EDGES, right=True)
    contrast_hu = max(_quantiles(hu[part], 0.9)[0] - lung_hu, 100)
    found = {**_density(hu, inside), **_profile(hu, ring, lung_hu, contrast_hu), **_edge(hu, inside, ring, contrast_hu)}
    return {f"axial.{name}": float(value) for name, value in found.items()}


def _signed_distance(part: np.ndarray) -> np.ndarray:
    apart = (100, 1, 1)  # so that no distance crosses slices
    return ndimage.distance_transform_edt(~part, apart) - ndimage.distance_transform_edt(part, apart)


def _density(hu: np.ndarray, inside: np.ndarray) -> dict[str, float]:
    values, weights = hu[inside > 0], inside[inside > 0] ** 2
    weights /= weights.sum()
    mean = values @ weights
    shares = expit((values - np.array(_LEVELS_HU)[:, None]) / 40) @ weights
    return {
        "mean_hu": mean / 100,
        "deviation_hu": math.sqrt((values - mean) ** 2 @ weights) / 100,
        **{f"above_{level}": share for level, share in zip(_LEVELS_HU, shares)},
    }


def _profile(hu: np.ndarray, ring: np.ndarray, lung_hu: float, contrast_hu: float) -> dict[str, float]:
    """From the core out. A ring that a small nodule lacks takes the values of its innermost."""
    found = {}
    for index, name in enumerate(_RINGS):
        values = hu[ring == index]
        low, median = _quantiles(values if values.size else hu[ring == ring.min()], 0.2, 0.5)
        found[f"{name}_hu"] = median / 100
        found[f"{name}_low_hu"] = low / 100
        found[f"{name}_share"] = min(max((median - lung_hu) / contrast_hu, -0.2), 1.2)
    return found


def _edge(hu: np.ndarray, inside: np.ndarray, ring: np.ndarray, contrast_hu: float) -> dict[str, float]:
    """A smooth nodule's HU change only across its edge. Spicules also change them along it."""
    slope_y, slope_x = np.gradient(hu / contrast_hu, axis=(1, 2))
    normal_y, normal_x = np.gradient(ndimage.gaussian_filter(inside, (0, 1.5, 1.5)), axis=(1, 2))
    length = np.hypot(normal_y, normal_x) + 1e-6
    along = 10 * np.abs(slope_y * normal_x - slope_x * normal_y) / length
    across = 10 * (slope_y * normal_y + slope_x * normal_x) / length
    at_edge = (ring == _RINGS.index("rim")) | (ring == _RINGS.index("skirt"))
    steepness = 10 * _quantiles(np.hypot(slope_y, slope_x)[at_edge], 0.25, 0.5, 0.8)
    found = dict(zip(("steepness_low", "steepness", "steepness_high"), steepness))
    for name in ("rim", "skirt", "halo"):
        chosen = ring == _RINGS.index(name)
        found[f"{name}_along"] = _quantiles(along[chosen], 0.5)[0]
        found[f"{name}_along_high"] = _quantiles(along[chosen], 0.8)[0]
        found[f"{name}_across"] = _quantiles(across[chosen], 0.5)[0]
    perimeters = np.hypot(*np.gradient(inside, axis=(1, 2))).sum((1, 2)) + 0.1
    found["tortuosity"] = math.log(perimeters.sum() / np.sqrt(inside.sum((1, 2))).sum())
    found["softness"] = math.log(((inside * (1 - inside)).sum() + 0.1) / perimeters.sum())
    return found


def _quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """As `np.quantile` in a fifth of its time, and 0 for no values."""
    ordered = np.sort(values) if values.size else np.zeros(1)
    return np.interp(np.array(shares) * (len(ordered) - 1), np.arange(len(ordered)), ordered)
