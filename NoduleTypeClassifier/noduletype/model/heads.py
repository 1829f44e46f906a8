"""The heads: small models that turn features into the type, "no nodule" and the score.

They are fitted after the networks are trained, and stored in the same file.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .feature_names import Features, known


@dataclass(frozen=True)
class Linear:
    """A linear model with one or more outputs. `weights` maps a feature's name to its weight in each output."""

    weights: Mapping[str, list[float]]
    bias: list[float]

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
class Heads:
    """All the heads of one set of weights. Weights that only give a type have just the first."""

    type_from_triplets: Linear  # used where there is no outline
    type: Linear | None = None
    presence: Linear | None = None  # there is a nodule where this is above 0
    suspicion: Linear | None = None
    suspicion_name: str = ""
    estimates_ratings: bool = False  # the view network was taught radiologists' ratings, so its own can be shown

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Heads:
        """Read what `dataclasses.asdict` wrote. Raises UnknownFeatureError if a head uses an unknown feature."""
        parts = linear_parts(stored)
        known(name for part in parts.values() if isinstance(part, Linear) for name in part.weights)
        return cls(**parts)


def linear_parts(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the stored heads that are not None, with those that are linear models read."""
    linear = ("type_from_triplets", "type", "presence", "suspicion")
    return {name: Linear(**part) if name in linear else part for name, part in stored.items() if part is not None}
