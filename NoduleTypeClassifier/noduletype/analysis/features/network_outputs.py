"""Names the outputs of the networks as features."""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax

from ...model.feature_names import RATINGS, rating_feature, type_feature
from ...nodule_type import TYPES


def network_features(network: str, outputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return log-probabilities such as `triplets.solid`, and ratings such as `triplets.rated_margin`."""
    columns = np.concatenate([log_softmax(outputs["type_logits"], -1), outputs["ratings"]], -1)
    names = [type_feature(network, kind) for kind in TYPES] + [rating_feature(network, name) for name in RATINGS]
    return dict(zip(names, columns.T))
