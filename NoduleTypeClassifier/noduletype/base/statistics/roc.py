"""The empirical ROC curve and its area. A higher score means "more likely positive"."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .estimates import ratio


class RocCurve(NamedTuple):
    """The points from (0, 0) to (1, 1). At each, the scores at or above the threshold are called positive."""

    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    thresholds: np.ndarray


def roc_curve(positive: ArrayLike, scores: ArrayLike) -> RocCurve:
    levels, *counts = _counts_by_score(positive, scores)
    false_rate, true_rate = (ratio(np.r_[0, np.cumsum(each[::-1])], each.sum()) for each in counts)
    return RocCurve(false_rate, true_rate, np.r_[np.inf, levels[::-1]])


def mean_roc_curve(curves: Sequence[RocCurve]) -> RocCurve:
    """Average curves at right angles to the chance line, which averages their areas. It has no thresholds."""
    alongs = [curve.true_positive_rate + curve.false_positive_rate for curve in curves]
    along = np.unique(np.concatenate(alongs))
    true_rate = np.mean([np.interp(along, own, curve.true_positive_rate) for own, curve in zip(alongs, curves)], 0)
    return RocCurve(along - true_rate, true_rate, np.full(len(along), np.nan))


def auc(positive: ArrayLike, scores: ArrayLike) -> float:
    """Compute the trapezoidal area under the ROC curve, or NaN without both classes."""
    return float(auc_of_counts(*_counts_by_score(positive, scores)[1:]))


def auc_of_counts(negatives: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """Compute the area from how many of each class have each score. The scores rise along the first axis."""
    return ratio((positives * outranked(negatives)).sum(0), positives.sum(0) * negatives.sum(0))


def outranked(counts: np.ndarray) -> np.ndarray:
    """Count, for each of the rising scores, the cases below it. A tie counts as half."""
    return np.cumsum(counts, 0) - counts / 2


def _counts_by_score(positive: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    positive = np.asarray(positive, bool)
    levels, level = np.unique(scores, return_inverse=True)
    negatives, positives = (np.bincount(level[side], minlength=len(levels)) for side in (~positive, positive))
    return levels, negatives, positives
