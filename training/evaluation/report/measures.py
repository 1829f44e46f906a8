"""Small measures that several parts of the report share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from noduletype.base.statistics import Estimate, Share

from .reference import Reference

Figures = dict[str, Any]
UNDEFINED = Estimate(math.nan, math.nan, math.nan)
CALIBRATION_BINS = 10


class Bands(NamedTuple):
    """Ranges of a number. Each includes its upper limit."""

    limits: Sequence[float]
    unit: str

    @property
    def names(self) -> list[str]:
        inner = (f"over {low:g} to {high:g}" for low, high in zip(self.limits, self.limits[1:]))
        return [f"{name} {self.unit}" for name in (f"up to {self.limits[0]:g}", *inner, f"over {self.limits[-1]:g}")]

    def masks(self, values: np.ndarray) -> dict[str, np.ndarray]:
        band = np.where(np.isnan(values), -1, np.searchsorted(self.limits, values))
        return {name: band == index for index, name in enumerate(self.names)}


def masks_of(labels: np.ndarray) -> dict[str, np.ndarray]:
    """Return a mask of the places of each label, leaving out None."""
    return {str(label): labels == label for label in sorted(set(labels) - {None})}


def summary(
    reference: Reference, nodules: np.ndarray, values: np.ndarray, statistic: Callable[[np.ndarray], Any] = np.mean
) -> Estimate:
    """Compute a statistic and its interval over the values that are known. Each value belongs to a nodule."""
    known = np.isfinite(values)
    if not known.any():
        return UNDEFINED
    values = values[known]
    return reference.bootstrap(nodules[known]).of_rows(lambda rows: statistic(values[rows]))


def share(reference: Reference, nodules: np.ndarray, hits: np.ndarray) -> Share:
    estimate = summary(reference, nodules, hits)
    if estimate.value in (0, 1):
        # Resampling would claim certainty here. This is the exact binomial bound, counting each patient once.
        bound = 0.025 ** (1 / len(set(reference.patients[nodules])))
        estimate = Estimate(1.0, bound, 1.0) if estimate.value else Estimate(0.0, 0.0, 1 - bound)
    return Share(int(hits.sum()), len(hits), estimate)


def auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """Compute the area under the ROC curve, or NaN without both classes. scikit-learn's is slow in a bootstrap."""
    count = int(positive.sum())
    pairs = count * (len(positive) - count)
    return float(rankdata(scores)[positive].sum() - count * (count + 1) / 2) / pairs if pairs else math.nan


def calibration_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Compute the expected gap between the top probability and how often it is right, over bins of equal width."""
    return float(np.abs(np.bincount(calibration_bins(confidence), confidence - right)).sum() / len(right))
