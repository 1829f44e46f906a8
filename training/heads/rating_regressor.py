"""Fits the rating regressor by kernel ridge regression. A fixed number of centres keeps the cost linear in the list."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from noduletype.model.heads import RatingRegressor

_CENTERS = 256
_PENALTY = 0.4
_GAMMA = 0.3
_MAX_Z_SCORE = 4.0
_MIN_SPREAD = 0.02


def fit_rating_regressor(
    inputs: Sequence[str], values: np.ndarray, ratings: Mapping[str, np.ndarray], sample_weights: np.ndarray
) -> RatingRegressor:
    """Fit a regressor from `values` (click, input) to each of the ratings. A rating is NaN where it is unknown."""
    mean = np.average(values, 0, sample_weights)
    spread = np.sqrt(np.average((values - mean) ** 2, 0, sample_weights)) + _MIN_SPREAD
    regressor = RatingRegressor(list(inputs), mean.tolist(), spread.tolist(), [], {}, _GAMMA, _MAX_Z_SCORE)
    clusters = KMeans(min(_CENTERS, max(1, len(values) // 4)), n_init=1, random_state=0)
    centers = clusters.fit(regressor.z_scores(values), sample_weight=sample_weights).cluster_centers_.round(3)
    regressor = replace(regressor, centers=centers.tolist())
    basis = regressor.basis(values)
    smoothness = np.pad(regressor.basis(centers * spread + mean)[:, :-1], (0, 1)) + 1e-6 * np.eye(len(centers) + 1)
    weights = {}
    for name, rating in ratings.items():
        weighted = basis.T * sample_weights * np.isfinite(rating)
        normal = weighted @ basis + _PENALTY * smoothness
        weights[name] = np.linalg.solve(normal, weighted @ np.nan_to_num(rating)).tolist()
    return replace(regressor, weights=weights)
