"""Measures the shape and the density of an outlined nodule."""

from __future__ import annotations

import math

import numpy as np

from ...finding import Size
from ...imaging.masks import bounding_box, dilated
from ...model.feature_names import LOG_LONG
from ..crop_prediction import CropPrediction

_SOFT_TISSUE_HU = 100.0
_AERATED_HU = -550.0
_SHELL_VOXELS = 3


def measurements(crop: CropPrediction, size: Size) -> dict[str, float]:
    """Compute the `MEASUREMENTS`, from a crop in which a nodule was found."""
    assert crop.nodule_mask is not None and size.core_hu is not None
    box = bounding_box(crop.nodule_mask, _SHELL_VOXELS)
    mask, hu = crop.nodule_mask[box], crop.hu_kji[box]
    # The shell leaves out the voxels next to the outline, which are part nodule.
    shell = dilated(mask, _SHELL_VOXELS) & ~dilated(mask)
    certainty = crop.inside[box][mask]
    peak_hu = float(hu[mask][certainty >= np.median(certainty)].max())
    log_shortest, log_middle, log_longest = np.log(np.linalg.eigvalsh(crop.covariance_mm2)).tolist()
    core_hu = min(size.core_hu, _SOFT_TISSUE_HU)
    return {
        LOG_LONG: math.log(size.long_mm),
        "elongation": (log_longest - log_middle) / 2,
        "flatness": (log_middle - log_shortest) / 2,
        "aerated_share": float(np.mean(hu[shell] < _AERATED_HU)) if shell.any() else 0.0,
        "core_density": core_hu / 100,
        "small_and_faint": (_SOFT_TISSUE_HU - core_hu) / 100 / size.long_mm,
        "solid_ratio": size.solid_mm / size.long_mm,
        "calcium_peak": math.log(max(peak_hu / _SOFT_TISSUE_HU, 1)),
    }
