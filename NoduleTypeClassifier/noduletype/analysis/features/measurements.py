"""Measures the shape and the density of an outlined nodule."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import expit

from ...finding import Size
from ...imaging.masks import bounding_box, dilated
from ...model.feature_names import LOG_LONG, OVERSIZE
from ..crop_prediction import CropPrediction
from .axial_slices import axial_features

_SOFT_TISSUE_HU = 100.0
_AERATED_HU = -550.0
_SHELL_VOXELS = 3
_CALCIUM_HU, _CALCIUM_WIDTH_HU = 200.0, 40.0  # the threshold is soft, so that noise moves the share little
_FAINT_HU = -350.0
_WIDEST_RIM_MM = 8.0
_LYMPH_NODE_MM, _MOST_OVERSIZE_MM = 9.0, 7.0


def measurements(crop: CropPrediction, size: Size) -> dict[str, float]:
    """Compute the `MEASUREMENTS` and `OVERSIZE`, from a crop in which a nodule was found."""
    assert crop.nodule_mask is not None and size.core_hu is not None
    box = bounding_box(crop.nodule_mask, _SHELL_VOXELS)
    mask, hu = crop.nodule_mask[box], crop.hu_kji[box]
    # The shell leaves out the voxels next to the outline, which are part nodule.
    shell = dilated(mask, _SHELL_VOXELS) & ~dilated(mask)
    certainty = crop.inside[box][mask]
    interior_hu = hu[mask][certainty >= np.median(certainty)]
    lung_hu = hu[shell][hu[shell] < _AERATED_HU]
    log_shortest, log_middle, log_longest = np.log(np.linalg.eigvalsh(crop.covariance_mm2)).tolist()
    core_hu = min(size.core_hu, _SOFT_TISSUE_HU)
    return {
        LOG_LONG: math.log(size.long_mm),
        "elongation": (log_longest - log_middle) / 2,
        "flatness": (log_middle - log_shortest) / 2,
        "aerated_share": lung_hu.size / max(np.count_nonzero(shell), 1),
        "core_density": core_hu / 100,
        "small_and_faint": (_SOFT_TISSUE_HU - core_hu) / 100 / size.long_mm,
        "solid_ratio": size.solid_mm / size.long_mm,
        "calcium_peak": math.log(max(interior_hu.max() / _SOFT_TISSUE_HU, 1)),
        "calcified_share": float(expit((interior_hu - _CALCIUM_HU) / _CALCIUM_WIDTH_HU).mean()),
        "log_short": math.log(size.short_mm),
        "faint_core": max(_FAINT_HU - core_hu, 0) / 100,
        "ground_glass_rim": min(size.long_mm - size.solid_mm, _WIDEST_RIM_MM) / 4,
        OVERSIZE: float(np.clip((size.long_mm + size.short_mm) / 2 - _LYMPH_NODE_MM, 0, _MOST_OVERSIZE_MM)),
        **axial_features(hu, crop.inside[box], mask, float(np.median(lung_hu)) if lung_hu.size else _AERATED_HU),
    }
