"""Fits the soft type rule: estimate the readers' mean ratings, then see which side of each cut-off they fall on.

Few nodules are part-solid or spiculated, but every nodule has a texture and a spiculation rating. So estimating the
ratings learns from all the nodules, where classifying the types directly would learn from a few.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noduletype.model.feature_names import MEASUREMENTS, RATINGS, REGRESSOR, Features, rating_feature
from noduletype.model.heads import Heads, Linear, SoftRule
from noduletype.model.type_rule import TYPE_RULE
from noduletype.nodule_type import TYPES

from .linear import combine, fit_logistic_weights, logits, matrix
from .observations import Observation
from .rating_regressor import fit_rating_regressor

_RULE_RATINGS = tuple(dict.fromkeys(step.rating for step in TYPE_RULE))
_ESTIMATED_RATINGS = (*_RULE_RATINGS, "malignancy")
_MIN_RATED_NODULES = 20
_MIN_PROBABILITY = 1e-4
# Each source's weight in the mean estimate of a rating. They are fixed: the networks were trained on the training
# folds, so a fit on those folds would give them too much weight.
_SOURCE_WEIGHTS = {"triplets": 1.0, "densenet": 1.0, "close_ups": 1.0, REGRESSOR: 2.0}


def with_rule(heads: Heads, nodules: Sequence[Observation], inputs: Sequence[str] = MEASUREMENTS) -> Heads:
    """Add a rating regressor on `inputs`, and the rule, to the heads. With too few rated nodules, add nothing."""
    is_real = np.array([not nodule.is_simulated for nodule in nodules])
    ratings = {}
    for name in _ESTIMATED_RATINGS:
        values = np.array([nodule.example.ratings[RATINGS.index(name)] for nodule in nodules])
        if np.isfinite(values[is_real]).sum() >= _MIN_RATED_NODULES:
            ratings[name] = values
    if not set(_RULE_RATINGS) <= set(ratings):
        return heads
    measurements = matrix([nodule.features for nodule in nodules], inputs)
    sample_weights = np.array([nodule.sample_weight for nodule in nodules])
    regressor = fit_rating_regressor(inputs, measurements, ratings, sample_weights)
    features = [{**nodule.features, **regressor(nodule.features)} for nodule in nodules]
    types = np.array([nodule.example.type_index for nodule in nodules])
    rule = SoftRule(_fit_steps(features, types, is_real), _MIN_PROBABILITY)
    return replace(heads, rating_regressor=regressor, rule=rule)


def _fit_steps(features: Sequence[Features], types: np.ndarray, is_real: np.ndarray) -> Linear:
    """Fit each step's cut-off and steepness, by logistic regression on the mean estimate of its rating."""
    undecided = is_real  # simulated scans would blur the cut-offs
    steps = []
    for step, output in zip(TYPE_RULE, np.eye(len(TYPE_RULE))):
        estimate, fits = _mean_estimate(step.rating, features[0]), types == TYPES.index(step.type)
        slope, bias = fit_logistic_weights(
            logits(estimate, features), fits.astype(float), penalty=0.1, sample_weights=undecided.astype(float)
        )
        steps.append((output, combine([(slope.item(), estimate)], bias.item())))
        undecided = undecided & ~fits  # the next step sees only the nodules that are left
    return combine(steps)


def _mean_estimate(rating: str, available: Features) -> Linear:
    """Return the weighted mean of the available sources' estimates of a rating, as a linear model."""
    weights = {rating_feature(source, rating): weight for source, weight in _SOURCE_WEIGHTS.items()}
    weights = {name: weight for name, weight in weights.items() if name in available}
    return Linear({name: [weight / sum(weights.values())] for name, weight in weights.items()}, [0.0])
