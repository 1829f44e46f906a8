"""Weighs whether an outlined thing is a nodule or a mass at all.

The search ends on whatever looks most like a lesion, and the vessels of a hilum can look like a large one. So a large
outline needs more evidence near the hilum or outside the lungs.
"""

from __future__ import annotations

import numpy as np

from ..base.geometry import Point, apply
from ..finding import Outline, Size
from ..model.feature_names import NETWORKS, PRESENCE, Features, presence_feature
from .lungs import Lungs

NEAR_MISS = "This may be a lesion, but the model cannot tell it from large vessels. Check it."
_CONFIDENT_LOGIT = 2.5
_LARGE_MM = (9.0, 18.0)  # the handicap grows from nothing to its full value between these long axes
_CENTRAL_HANDICAP_LOGIT = 1.65
_CENTRAL_X_MM, _CENTRAL_SHARES = 75.0, (0.2, 0.8)  # from the midline; and of the lungs' depth and height
BULKY_MM3 = 50_000.0
_IN_LUNGS_SHARE = 0.75
_SAMPLE_STEP = 6  # voxels of the outline


def presence_logit(features: Features) -> float:
    """Return the mean of the networks' log-odds of a nodule."""
    return float(np.mean(_logits(features)))


def central_handicap(center_lps: Point, size: Size, lungs: Lungs | None) -> float:
    """Return the further log-odds that an outline needs where large vessels and organs lie, in a whole scan."""
    largeness = float(np.interp(size.long_mm, _LARGE_MM, (0, 1)))
    if lungs is None or not largeness:
        return 0.0
    shares = ((center_lps - lungs.bounds_lps[0]) / np.ptp(lungs.bounds_lps, axis=0))[1:]
    is_central = ((shares > _CENTRAL_SHARES[0]) & (shares < _CENTRAL_SHARES[1])).all()
    is_central &= abs(center_lps[0] - lungs.midline_x_mm) < _CENTRAL_X_MM
    return _CENTRAL_HANDICAP_LOGIT * largeness if is_central or lungs.distance_mm(center_lps) > 0 else 0.0


def is_near_miss(features: Features) -> bool:
    """Tell whether the networks lean towards a nodule or one is confident, for a place that is answered as none."""
    return PRESENCE in features and bool(features[PRESENCE] > 0 or max(_logits(features)) > _CONFIDENT_LOGIT)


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
