"""Agreement on measurements: the intraclass correlation, and Bland and Altman's limits."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .bootstrap import Bootstrap
from .estimates import UNDEFINED, Estimate, estimate, ratio

_LIMIT_IN_SDS = 1.96


class LimitsOfAgreement(NamedTuple):
    """The mean of some differences, and that mean ± 1.96 standard deviations."""

    n: int
    bias: Estimate
    lower: Estimate
    upper: Estimate


def limits_of_agreement(
    differences: ArrayLike, bootstrap: Bootstrap, rows: np.ndarray | None = None
) -> LimitsOfAgreement:
    """Compute the limits from the differences that are not NaN. They belong to the bootstrap's rows, or to `rows`.

    A row may have several, such as one for each reader, which are pooled.
    """
    by_row = np.atleast_2d(np.asarray(differences, float).T)
    terms = np.column_stack([(~np.isnan(by_row)).sum(0), np.nansum(by_row, 0), np.nansum(by_row**2, 0)])
    known = np.flatnonzero(terms[:, 0])
    resampled = bootstrap.sums(terms[known], known if rows is None else rows[known])
    return LimitsOfAgreement(int(terms[:, 0].sum()), *map(estimate, _limits(terms.sum(0)), _limits(resampled.T)))


def icc(values: ArrayLike, bootstrap: Bootstrap | None = None) -> Estimate:
    """Compute the intraclass correlation of values (case, rater): two-way random, absolute agreement, single rater.

    This is Shrout and Fleiss' ICC(2,1), on the complete cases. The interval is McGraw and Wong's, which takes cases
    as independent. So where the `bootstrap` has several cases of one patient, it is widened to take in the resamples'.
    """
    values = np.asarray(values, float)
    rows = np.flatnonzero(~np.isnan(values).any(1))
    case_count, rater_count = len(rows), values.shape[1]
    if min(case_count, rater_count) < 2 or np.ptp(values[rows]) == 0:
        return UNDEFINED
    centred = values[rows] - values[rows].mean()
    case_means = centred.mean(1, keepdims=True)
    within = centred - case_means
    terms = np.column_stack([np.ones(case_count), case_means, case_means**2, (within**2).sum(1), within])
    squares = _mean_squares(terms.sum(0))
    value = float(_icc(*squares))
    low, high = _icc_interval(value, *map(float, squares))
    if bootstrap and bootstrap.patient_count(rows) < case_count:
        resampled = estimate(value, _icc(*_mean_squares(bootstrap.sums(terms, rows).T)))
        low, high = float(np.minimum(low, resampled.low)), float(np.maximum(high, resampled.high))
    return Estimate(value, low, high)


def _limits(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, total, squares = sums
    mean = ratio(total, count)
    reach = _LIMIT_IN_SDS * np.sqrt(np.maximum(ratio(squares - total * mean, count - 1), 0))
    return mean, mean - reach, mean + reach


def _mean_squares(sums: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the mean squares of cases, raters and error, then the numbers of cases and raters."""
    n, means, squared_means, within, by_rater = *sums[:4], sums[4:]
    k = len(by_rater)
    cases, raters = k * (squared_means - ratio(means**2, n)), ratio((by_rater**2).sum(0), n)
    error = ratio(np.maximum(within - raters, 0), (n - 1) * (k - 1))
    return ratio(cases, n - 1), raters / (k - 1), error, n, np.asarray(k)


def _icc(cases: np.ndarray, raters: np.ndarray, error: np.ndarray, n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return ratio(cases - error, cases + (k - 1) * error + ratio(k * (raters - error), n))


def _icc_interval(value: float, cases: float, raters: float, error: float, n: float, k: float) -> tuple[float, float]:
    if value > 1 - 1e-12:
        return 1.0, 1.0
    of_raters, of_error = k * value * raters, (n * (1 - value) + k * value * (n - 1)) * error
    freedom = ratio((of_raters + of_error) ** 2, of_raters**2 / (k - 1) + of_error**2 / ((n - 1) * (k - 1)))
    scaled = cases / scipy.special.fdtri(n - 1, freedom, np.array([0.975, 0.025])).clip(1e-100, 1e100)
    low, high = ratio(n * (scaled - error), k * raters + (k * n - k - n) * error + n * scaled)
    return float(low), float(high)
