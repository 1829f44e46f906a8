"""Small measures that several parts of the report share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base.statistics import UNDEFINED, Estimate, Share, auc, estimate, ratio
from .predictions import Predictions
from .reference import Reference

Figures = dict[str, Any]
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


def interval_of(value: ArrayLike, resampled: ArrayLike) -> Estimate:
    """Give a value its interval, or none where all resamples agree: a few faultless answers prove no certainty."""
    result = estimate(value, resampled)
    return result if result.low < result.high else UNDEFINED._replace(value=result.value)


def auc_of(reference: Reference, answers: Predictions) -> Estimate:
    """Estimate how well the scores rank nodules that all have a score and the label `malignant`."""
    positive = reference["malignant"][answers.nodules] == 1
    return interval_of(auc(positive, answers.score), reference.bootstrap(answers.nodules).aucs(positive, answers.score))


def mean_of(reference: Reference, nodules: np.ndarray, values: np.ndarray) -> Estimate:
    """Estimate the mean of the values that are known. Each value belongs to a nodule."""
    known = np.isfinite(values)
    return reference.bootstrap(nodules[known]).mean(values[known]) if known.any() else UNDEFINED


def median_of(reference: Reference, nodules: np.ndarray, values: np.ndarray) -> Estimate:
    nodules, values = nodules[np.isfinite(values)], values[np.isfinite(values)]
    return reference.bootstrap(nodules).of_rows(lambda rows: np.median(values[rows])) if len(values) else UNDEFINED


def share(reference: Reference, nodules: np.ndarray, hits: np.ndarray) -> Share:
    return reference.bootstrap(nodules).share(hits)


def volume_errors(volume_mm3: np.ndarray, true_volume_mm3: np.ndarray) -> np.ndarray:
    """Return each error as a share of the true volume."""
    return np.abs(ratio(volume_mm3, true_volume_mm3) - 1)


def calibration_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Compute the expected gap between the top probability and how often it is right, over bins of equal width."""
    return float(np.abs(np.bincount(calibration_bins(confidence), confidence - right)).sum() / len(right))
