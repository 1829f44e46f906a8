"""The heads: small models that turn features into the type, "no nodule" and the score.

They are fitted after the networks are trained, and stored in the same file.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from ..nodule_type import NoduleType
from .feature_names import REGRESSOR, RULE, Features, known, rating_feature, type_feature
from .type_rule import TYPE_RULE


@dataclass(frozen=True)
class Linear:
    """A linear model with one or more outputs. `weights` maps a feature's name to its weight in each output."""

    weights: Mapping[str, list[float]]
    bias: list[float]

    def __post_init__(self) -> None:
        known(self.weights)

    def __call__(self, features: Features) -> np.ndarray:
        """Compute the logits, with shape (rotation, output)."""
        inputs = [features[name] for name in self.weights]
        values = np.empty((len(inputs), max(getattr(value, "size", 1) for value in inputs)))
        for index, value in enumerate(inputs):  # `np.broadcast_arrays` is slow on this many small arrays
            values[index] = value
        return self.logits(values.T)

    def logits(self, values: np.ndarray) -> np.ndarray:
        """Compute a row of logits for each row of feature values, which are in the order of `weights`."""
        return values @ self._matrix + self.bias

    @cached_property
    def _matrix(self) -> np.ndarray:
        return np.array(list(self.weights.values()))


@dataclass(frozen=True)
class RatingRegressor:
    """Estimates the readers' mean ratings from measurements, by Gaussian radial basis functions of their z-scores."""

    inputs: list[str]
    mean: list[float]
    spread: list[float]  # the standard deviations
    centers: list[list[float]]
    weights: Mapping[str, list[float]]  # for each rating: a weight for each centre, then the bias
    gamma: float  # a basis function is exp(-gamma × the mean squared difference from its centre)
    max_z_score: float  # a cap, so that one extreme measurement cannot push every basis function to zero

    def __post_init__(self) -> None:
        known([*self.inputs, *(rating_feature(REGRESSOR, rating) for rating in self.weights)])

    def __call__(self, features: Features) -> dict[str, float]:
        """Estimate the ratings, as features such as `measured.rated_texture`."""
        ratings = self._weight_matrix @ self.basis(np.array([[features[name] for name in self.inputs]]))[0]
        return {rating_feature(REGRESSOR, name): rating for name, rating in zip(self.weights, ratings.tolist())}

    def z_scores(self, values: np.ndarray) -> np.ndarray:
        """Standardise and cap measurements of shape (click, input)."""
        return ((values - self.mean) / self.spread).clip(-self.max_z_score, self.max_z_score)

    def basis(self, values: np.ndarray) -> np.ndarray:
        """Evaluate the basis functions for measurements (click, input). A last column of ones carries the bias."""
        squared_distances = cdist(self.z_scores(values), self._center_matrix, "sqeuclidean")
        return np.column_stack([np.exp(-self.gamma * squared_distances / len(self.inputs)), np.ones(len(values))])

    @cached_property
    def _center_matrix(self) -> np.ndarray:
        return np.array(self.centers)

    @cached_property
    def _weight_matrix(self) -> np.ndarray:
        return np.array(list(self.weights.values()))


@dataclass(frozen=True)
class SoftRule:
    """Applies the type rule to estimated ratings. Near a cut-off, the probability is shared between both types."""

    log_odds: Linear  # for each step of `TYPE_RULE`: that it fits, given that no earlier step does
    min_probability: float  # added to every type, because readers can always disagree with an estimate

    def __call__(self, features: Features) -> dict[str, np.ndarray]:
        """Compute each type's log-probability, as features such as `rule.solid`."""
        probabilities, remaining = {}, 1.0
        for step, fits in zip(TYPE_RULE, expit(self.log_odds(features)).T):
            probabilities[step.type] = remaining * fits
            remaining = remaining * (1 - fits)
        probabilities[NoduleType.SOLID] = probabilities[NoduleType.PERIFISSURAL] = remaining
        return {type_feature(RULE, kind): np.log(p + self.min_probability) for kind, p in probabilities.items()}


@dataclass(frozen=True)
class Heads:
    """All the heads of one set of weights. Weights that only give a type have just the first."""

    type_from_triplets: Linear  # used where there is no outline
    type: Linear | None = None
    presence: Linear | None = None  # there is a nodule where this is above 0
    suspicion: Linear | None = None
    suspicion_name: str = ""
    rating_regressor: RatingRegressor | None = None
    rule: SoftRule | None = None

    def with_derived(self, features: Features) -> Features:
        """Return an outlined nodule's features, plus the regressor's ratings and the rule's probabilities."""
        if self.rating_regressor:
            features = {**features, **self.rating_regressor(features)}
        if self.rule:
            features = {**features, **self.rule(features)}
        return features

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Heads:
        """Read what `dataclasses.asdict` wrote. Raises UnknownFeatureError if a head uses an unknown feature."""
        parts = {name: part for name, part in stored.items() if part is not None}
        for name in parts.keys() & {"type_from_triplets", "type", "presence", "suspicion"}:
            parts[name] = Linear(**parts[name])
        if regressor := parts.get("rating_regressor"):
            parts["rating_regressor"] = RatingRegressor(**regressor)
        if rule := parts.get("rule"):
            parts["rule"] = SoftRule(Linear(**rule["log_odds"]), rule["min_probability"])
        return cls(**parts)
