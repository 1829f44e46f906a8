"""The heads that estimate ratings from measurements, and turn estimated ratings into a type."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from ...model.feature_names import Features, rating_feature, type_feature
from ...model.heads import Heads, Linear, linear_parts
from ...model.type_rule import TYPE_RULE
from ...nodule_type import NoduleType
from .feature_names import REGRESSOR, RULE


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
class EarlierHeads(Heads):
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
    def from_json(cls, stored: dict[str, Any]) -> EarlierHeads:
        parts = linear_parts(stored)
        if regressor := parts.get("rating_regressor"):
            parts["rating_regressor"] = RatingRegressor(**regressor)
        if rule := parts.get("rule"):
            parts["rule"] = SoftRule(Linear(**rule["log_odds"]), rule["min_probability"])
        return cls(**parts)
