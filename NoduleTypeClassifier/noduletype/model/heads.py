"""The last step: small models over named evidence, fitted after the networks and stored with them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from ..nodule_type import NoduleType

# A value is one number, or one for each rotation of the triplets.
Evidence = Mapping[str, "float | np.ndarray"]
SIZE_EVIDENCE = "log_long"
# A nodule takes the first of these that fits, and is solid if none does.
RULE_ORDER = (NoduleType.CALCIFIED, NoduleType.NON_SOLID, NoduleType.PART_SOLID, NoduleType.SPICULATED)
_RULE_FLOOR = 1e-4  # readers surprise: no type is ever ruled out


@dataclass(frozen=True)
class Linear:
    """`weights` maps the name of a piece of evidence to its weight in each output."""

    weights: Mapping[str, list[float]]
    bias: list[float]

    def __call__(self, evidence: Evidence) -> np.ndarray:
        """Logits (rotation, output)."""
        found = [evidence[name] for name in self.weights]
        values = np.empty((len(found), max(getattr(value, "size", 1) for value in found)))
        for index, value in enumerate(found):  # `np.broadcast_arrays` is slow on this many small arrays
            values[index] = value
        return self.weigh(values.T)

    def weigh(self, values: np.ndarray) -> np.ndarray:
        """Rows of evidence, in the order of `weights`, to rows of logits."""
        return values @ self._matrix + self.bias

    @cached_property
    def _matrix(self) -> np.ndarray:
        return np.array(list(self.weights.values()))


@dataclass(frozen=True)
class Rater:
    """Readers' mean ratings from measurements, by radial basis functions on z-scores."""

    inputs: list[str]
    mean: list[float]
    spread: list[float]
    centers: list[list[float]]
    weights: Mapping[str, list[float]]  # for each rating: one a centre, then the bias

    def __call__(self, evidence: Evidence) -> dict[str, float]:
        ratings = self._arrays[-1] @ self.basis(np.array([[evidence[name] for name in self.inputs]]))[0]
        return {f"measured.rated_{name}": rating for name, rating in zip(self.weights, ratings.tolist())}

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Measurements (click, input) as z-scores, capped so that one odd value cannot silence the rest."""
        mean, spread, *_ = self._arrays
        return ((values - mean) / spread).clip(-4, 4)

    def basis(self, values: np.ndarray) -> np.ndarray:
        """Measurements (click, input) to their likeness to each centre, with a last column of ones."""
        likeness = np.exp(-0.3 * cdist(self.scores(values), self._arrays[2], "sqeuclidean") / len(self.inputs))
        return np.column_stack([likeness, np.ones(len(values))])

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return tuple(map(np.array, (self.mean, self.spread, self.centers, list(self.weights.values()))))


@dataclass(frozen=True)
class Heads:
    type_from_triplets: Linear  # for where there is no outline
    type: Linear | None = None
    presence: Linear | None = None  # a nodule where this is above 0
    suspicion: Linear | None = None
    suspicion_name: str = ""
    rater: Rater | None = None
    rule: Linear | None = None  # for each of `RULE_ORDER`, the log-odds that it fits if none before it does

    def extended(self, evidence: Evidence) -> Evidence:
        """An outlined nodule's evidence with the rater's ratings, and the rule's log-probabilities as `rule.solid`."""
        found = {**evidence, **(self.rater(evidence) if self.rater else {})}
        if self.rule:
            left = 1.0
            for kind, chance in zip(RULE_ORDER, expit(self.rule(found)).T):
                found[f"rule.{kind}"] = np.log(left * chance + _RULE_FLOOR)
                left = left * (1 - chance)
            found["rule.solid"] = found["rule.perifissural"] = np.log(left + _RULE_FLOOR)
        return found

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Heads:
        parts: dict[str, Any] = {
            name: (Rater if name == "rater" else Linear)(**part) if isinstance(part, dict) else part
            for name, part in stored.items()
        }
        return cls(**parts)
