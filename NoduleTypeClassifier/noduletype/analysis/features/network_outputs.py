"""Names the outputs of the networks as features."""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax

from ...model.feature_names import (
    MALIGNANCY,
    RATING_MIDDLE,
    RATING_STEP,
    RATINGS,
    Features,
    presence_feature,
    rating_feature,
    type_feature,
)
from ...nodule_type import TYPES
from ...ratings import SHOWN_RATINGS, EstimatedRatings


def network_features(network: str, outputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return log-probabilities such as `triplets.solid`, ratings such as `triplets.rated_margin`, and log-odds."""
    columns = np.concatenate([log_softmax(outputs["type_logits"], -1), outputs["ratings"]], -1)
    names = [type_feature(network, kind) for kind in TYPES] + [rating_feature(network, name) for name in RATINGS]
    log_odds = {"presence_logit": presence_feature(network), "malignancy_logit": MALIGNANCY}
    return {**dict(zip(names, columns.T)), **{name: outputs[key] for key, name in log_odds.items() if key in outputs}}


def estimated_ratings(features: Features) -> EstimatedRatings:
    """Put the view network's ratings back on the radiologists' scales."""
    texture, spiculation, calcified = (
        float(np.mean(features[rating_feature("triplets", name)])) for name in SHOWN_RATINGS
    )
    texture, spiculation = np.clip(RATING_MIDDLE + RATING_STEP * np.array([texture, spiculation]), 1, 5).tolist()
    return EstimatedRatings(texture, spiculation, min(max((calcified + 1) / 2, 0.0), 1.0))
