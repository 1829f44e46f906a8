"""Multi-reader multi-case inference: Obuchowski and Rockette's method, with Hillis' degrees of freedom.

With two conditions their analysis of variance is a t test on each reader's paired difference, whose variance gains the
covariance between readers that comes from reading the same patients. That form is used here.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .estimates import Estimate

_ROUNDING_ERROR = 1e-10


class Inference(NamedTuple):
    """An estimate with the two-sided t test of its being zero. Where nothing varies, there is only the value."""

    estimate: Estimate
    p: float = math.nan
    standard_error: float = math.nan
    degrees_of_freedom: float = math.nan


def over_readers(figures: np.ndarray, patient_count: int) -> Inference:
    """Infer the mean of readers' jackknifed figures, one a row, with both readers and patients as random."""
    count = len(figures)
    if count < 2:
        return _value_only(figures[0, 0] if count else math.nan)
    covariances = _covariances(figures)
    between_readers = (covariances.sum() - covariances.trace()) / (count * (count - 1))
    return obuchowski_rockette(figures[:, 0], between_readers, patient_count)


def over_reader_pairs(figures: np.ndarray, patient_count: int) -> Inference:
    """Infer a mean over pairs of readers, from each reader's jackknifed mean over the pairs that they are in.

    Those means share pairs, so they vary less than independent readers would. Their pseudo-values, from leaving out one
    reader at a time, do not. That takes three readers.
    """
    count = len(figures)
    if count < 3:
        return _value_only(figures[:, 0].mean() if count else math.nan)
    mean = figures.mean(0)
    return over_readers(mean + 2 * (count - 1) / (count - 2) * (figures - mean), patient_count)


def over_patients(figure: np.ndarray, patient_count: int) -> Inference:
    """Infer one observer's jackknifed figure, with only the patients as random."""
    return _t_test(figure[0], _covariances(figure[None]).item(), patient_count - 1)


def obuchowski_rockette(values: ArrayLike, covariance: float, patient_count: int) -> Inference:
    """Infer the mean of readers' values, given the mean covariance of two readers' values over samples of patients.

    For differences between two conditions, that is 2 (Cov2 - Cov3) in the authors' terms.
    """
    values = np.asarray(values, float)
    of_readers = values.var(ddof=1) / len(values)
    variance = of_readers + np.maximum(covariance, 0)
    freedom = (len(values) - 1) * (variance / max(of_readers, _ROUNDING_ERROR**2)) ** 2
    # Hillis takes the covariance as known, which it is not when there are few patients.
    return _t_test(values.mean(), variance, min(freedom, patient_count - 1))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjust p-values for being several, by Holm's method. Those that are NaN stay so, and do not count."""
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: (~np.isnan(adjusted)).sum()]
    adjusted[order] = np.minimum(np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _covariances(figures: np.ndarray) -> np.ndarray:
    left_out = figures[:, 1:]
    deviations = left_out - left_out.mean(1, keepdims=True)
    return (1 - 1 / left_out.shape[1]) * deviations @ deviations.T


def _t_test(value: float, variance: float, freedom: float) -> Inference:
    if not (variance > _ROUNDING_ERROR**2 and freedom > 0):
        return _value_only(value)
    value, error = float(value), math.sqrt(variance)
    reach = error * float(scipy.special.stdtrit(freedom, 0.975))
    p = 2 * float(scipy.special.stdtr(freedom, -abs(value) / error))
    return Inference(Estimate(value, value - reach, value + reach), p, error, float(freedom))


def _value_only(value: float) -> Inference:
    return Inference(Estimate(float(value), math.nan, math.nan))
