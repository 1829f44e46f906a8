"""Fitting the rater: kernel ridge regression through a fixed number of centres, so its cost is linear in the list."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from noduletype.model.heads import Rater

_CENTERS = 256
_PENALTY = 0.4
_LEAST_SPREAD = 0.02


def fit_rater(inputs: Sequence[str], values: np.ndarray, ratings: Mapping[str, np.ndarray], trust: np.ndarray) -> Rater:
    """`values` is (click, input). A rating is NaN where unknown, and `trust` is each click's weight."""
    mean = np.average(values, 0, trust)
    spread = np.sqrt(np.average((values - mean) ** 2, 0, trust)) + _LEAST_SPREAD
    rater = Rater(list(inputs), mean.tolist(), spread.tolist(), [], {})
    clusters = KMeans(min(_CENTERS, max(1, len(values) // 4)), n_init=1, random_state=0)
    centers = clusters.fit(rater.scores(values), sample_weight=trust).cluster_centers_.round(3)
    rater = replace(rater, centers=centers.tolist())
    basis = rater.basis(values)
    smoothness = np.pad(rater.basis(centers * spread + mean)[:, :-1], (0, 1)) + 1e-6 * np.eye(len(centers) + 1)
    weights = {}
    for name, rating in ratings.items():
        weighted = basis.T * trust * np.isfinite(rating)
        normal = weighted @ basis + _PENALTY * smoothness
        weights[name] = np.linalg.solve(normal, weighted @ np.nan_to_num(rating)).tolist()
    return replace(rater, weights=weights)
