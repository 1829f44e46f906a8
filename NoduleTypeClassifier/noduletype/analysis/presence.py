"""Weighs whether an outlined thing is a nodule or a mass at all."""

from __future__ import annotations

import numpy as np

from ..base.geometry import apply
from ..finding import Outline, Size
from ..model.feature_names import NETWORKS, PRESENCE, Features, presence_feature
from .lungs import Lungs

NEAR_MISS = "This may be a lesion, but the model cannot tell it from large vessels. Check it."
_CONFIDENT_LOGIT = 2.5
BULKY_MM3 = 50_000.0
_IN_LUNGS_SHARE = 0.75
_SAMPLE_STEP = 6  # voxels of the outline


def presence_logit(features: Features) -> float:
    """Return the mean of the networks' log-odds of a nodule."""
    return float(np.mean(_logits(features)))


def is_near_miss(features: Features) -> bool:
    """Tell whether the networks lean towards a nodule or one is confident, for a place that is answered as none."""
    return PRESENCE in features and (presence_logit(features) > 0 or max(_logits(features)) > _CONFIDENT_LOGIT)


def is_bulky_mass(features: Features, size: Size, outline: Outline, lungs: Lungs | None) -> bool:
    """Tell whether the outline network suspects a lesion that is larger than anything normal within the lungs."""
    if size.volume_mm3 < BULKY_MM3 or features[presence_feature("densenet")] <= 0:
        return False
    if lungs is None:
        return True
    sample_ijk = np.argwhere(outline.mask_kji[::_SAMPLE_STEP, ::_SAMPLE_STEP, ::_SAMPLE_STEP])[:, ::-1] * _SAMPLE_STEP
    return bool(np.mean(lungs.distance_mm(apply(outline.ijk_to_lps, sample_ijk)) == 0) >= _IN_LUNGS_SHARE)


def _logits(features: Features) -> list[float]:
    return [float(np.mean(features[presence_feature(name)])) for name in NETWORKS]
