"""Measures the shape of an outlined nodule, and the density in and around it."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ...finding import Size
from ...model.feature_names import LOG_LONG
from .edge import edge_features
from .locate import EarlierCrop
from .specification import DensitySpec, EdgeSpec, SoftThreshold


def outline_features(crop: EarlierCrop, size: Size, spec: DensitySpec, edge_spec: EdgeSpec) -> dict[str, float]:
    """Compute the features of shape, density, surroundings and edge, from a crop in which a nodule was found."""
    mask, hu = crop.nodule_mask, crop.hu_kji
    assert mask is not None
    certainty = crop.inside[mask]
    interior_hu = hu[mask][certainty >= np.median(certainty)]  # away from the blurred edge

    # The shell leaves out the voxels next to the outline, which are part nodule.
    with_one_voxel = ndimage.maximum_filter(mask, 3)
    with_three_voxels = ndimage.maximum_filter(with_one_voxel, 5)
    shell_hu = hu[with_three_voxels & ~with_one_voxel]
    if not shell_hu.size:  # the nodule fills the crop
        shell_hu = interior_hu
    aerated = shell_hu < spec.aerated_hu
    lung_hu = float(np.median(shell_hu[aerated])) if aerated.any() else spec.aerated_hu

    log_shortest, log_middle, log_longest = np.log(np.linalg.eigvalsh(crop.covariance_mm2)) / 2
    return {
        LOG_LONG: math.log(size.long_mm),
        "log_short": math.log(size.short_mm),
        "log_volume": math.log(size.volume_mm3),
        "elongation": float(log_longest - log_middle),
        "flatness": float(log_middle - log_shortest),
        "outline_peak": float(certainty.max()),
        "outline_certainty": float(certainty.mean()),
        "fringe": float(crop.inside[with_three_voxels & ~mask].sum() / certainty.sum()),
        "aerated_share": float(aerated.mean()),
        "buried": 1 - _share_above(aerated.mean(), spec.buried_share),
        "lung_hu": lung_hu / 100,
        "halo_hu": (float(shell_hu[aerated].mean()) - lung_hu) / 100 if aerated.any() else 0.0,
        **_density_features(interior_hu, spec),
        **edge_features(hu, crop.inside, mask, lung_hu, edge_spec),
    }


def _density_features(interior_hu: np.ndarray, spec: DensitySpec) -> dict[str, float]:
    *percentiles_hu, peak_hu = np.percentile(interior_hu, [10, 50, 90, 100]).tolist()
    low_hu, median_hu, high_hu = (min(value, spec.soft_tissue_hu) for value in percentiles_hu)
    return {
        "low_hu": low_hu / 100,
        "median_hu": median_hu / 100,
        "high_hu": high_hu / 100,
        "spread_hu": (high_hu - low_hu) / 100,
        "calcium_peak": math.log(max(peak_hu / spec.soft_tissue_hu, 1)),
        "calcium_share": _share_above(interior_hu, spec.calcium_hu),
        "solid_share": _share_above(interior_hu, spec.solid_hu),
        "ground_glass_share": 1 - _share_above(interior_hu, spec.ground_glass_hu),
    }


def _share_above(values: np.ndarray, threshold: SoftThreshold) -> float:
    return float(np.mean(expit((values - threshold.at) / threshold.width)))
