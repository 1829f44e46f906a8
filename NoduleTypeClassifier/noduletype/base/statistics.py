"""Computes agreement between labellers, with intervals that resample patients. It needs only numpy.

Labels are integers from 0. A confusion matrix has one row for each reference label. Every function of a matrix also
takes a stack of them (..., row, column), which is how a bootstrap is computed at once. What is undefined is NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000
_BLOCK_ROWS = 4096


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def confusion_matrix(reference: ArrayLike, predicted: ArrayLike, label_count: int) -> np.ndarray:
    cells = _cells(reference, predicted, label_count)
    return np.bincount(cells, minlength=label_count**2).reshape(label_count, label_count)


def accuracy(confusion: np.ndarray) -> np.ndarray:
    return _ratio(_hits(confusion).sum(-1), confusion.sum((-2, -1)))


def precision(confusion: np.ndarray) -> np.ndarray:
    """Compute the precision of each label. It is NaN for one that was never predicted."""
    return _ratio(_hits(confusion), confusion.sum(-2))


def recall(confusion: np.ndarray) -> np.ndarray:
    """Compute the recall of each label. It is NaN for one that the reference never has."""
    return _ratio(_hits(confusion), confusion.sum(-1))


def f1_scores(confusion: np.ndarray) -> np.ndarray:
    """Compute each label's F1, which is the same whichever side is the reference. It is NaN if neither used it."""
    return _ratio(2 * _hits(confusion), confusion.sum(-1) + confusion.sum(-2))


def macro_f1(confusion: np.ndarray) -> np.ndarray:
    """Compute the mean of the F1 scores of the labels that either side used."""
    return defined_mean(f1_scores(confusion), axis=-1)


def cohen_kappa(confusion: np.ndarray) -> np.ndarray:
    """Compute the agreement of two sides beyond chance. It is NaN if both only ever gave one and the same label."""
    chance = _ratio((confusion.sum(-1) * confusion.sum(-2)).sum(-1), confusion.sum((-2, -1)) ** 2)
    return _beyond_chance(accuracy(confusion), chance)


def fleiss_kappa(votes: np.ndarray) -> float:
    """Compute the agreement of several labellers beyond chance, from the number of votes (case, label).

    Cases may have different numbers of votes. Each case with two or more counts once, and the others not at all.
    """
    return float(_fleiss_of_sums(_fleiss_terms(votes).sum(0)))


def defined_mean(values: ArrayLike, axis: int = 0) -> np.ndarray:
    """Compute the mean of the values that are not NaN."""
    values = np.asarray(values, float)
    return _ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def estimate(value: ArrayLike, resampled: ArrayLike) -> Estimate:
    """Give a value the percentile interval of its resampled versions. Those that are NaN are left out."""
    defined = np.asarray(resampled)[~np.isnan(resampled)]
    low, high = np.percentile(defined, [2.5, 97.5]) if defined.size else (np.nan, np.nan)
    return Estimate(float(np.asarray(value)), float(low), float(high))


class Bootstrap:
    """Draws seeded resamples of patients, each with all of their rows. `patients` names the patient of each row.

    The draws do not depend on the order of the rows. Statistics from one instance share them, so their resampled values
    can be averaged or subtracted.
    """

    def __init__(self, patients: Sequence[Any] | np.ndarray, resamples: int = RESAMPLES, seed: int = 0) -> None:
        numbers = {name: number for number, name in enumerate(sorted(set(patients)))}
        self._patient_of_row = np.array([numbers[name] for name in patients], int)
        random, count = np.random.default_rng(seed), len(numbers)
        self._draws = np.empty((count, resamples), np.uint8)  # how often a resample holds a patient: about once
        for resample in self._draws.T:
            resample[:] = np.bincount(random.integers(count, size=count), minlength=count)

    def of_rows(self, statistic: Callable[[np.ndarray], ArrayLike]) -> Estimate:
        """Estimate any statistic that is given as a function of an array of row numbers, in which rows may repeat."""
        rows = np.arange(len(self._patient_of_row))
        resampled = [statistic(np.repeat(rows, draws[self._patient_of_row])) for draws in self._draws.T]
        return estimate(statistic(rows), np.array(resampled) if self._has_several_patients(rows) else [])

    def confusions(
        self, reference: ArrayLike, predicted: ArrayLike, label_count: int, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Compute one confusion matrix for each resample. With `rows`, the labels belong to those row numbers only."""
        cells = _cells(reference, predicted, label_count)
        used, cell_of_row = np.unique(cells, return_inverse=True)
        stack = np.zeros((self._draws.shape[1], label_count**2))
        rows = np.arange(len(self._patient_of_row)) if rows is None else rows
        stack[:, used] = self._sums(cell_of_row[:, None] == np.arange(len(used)), rows)
        return stack.reshape(-1, label_count, label_count)

    def fleiss_kappa(self, votes: np.ndarray) -> Estimate:
        rows = np.flatnonzero(votes.sum(1) > 1)
        return estimate(fleiss_kappa(votes), _fleiss_of_sums(self._sums(_fleiss_terms(votes)[rows], rows)))

    def _sums(self, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Sum the columns of `terms` over each resample. With one patient the sums are zero, so ratios are NaN."""
        sums = np.zeros((self._draws.shape[1], terms.shape[1]))
        exact = np.float32 if terms.dtype == bool else np.float64
        if self._has_several_patients(rows):
            for start in range(0, len(rows), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                sums += self._draws[self._patient_of_row[rows[block]]].astype(exact).T @ terms[block].astype(exact)
        return sums

    def _has_several_patients(self, rows: np.ndarray) -> bool:
        return len(np.unique(self._patient_of_row[rows])) > 1


def _cells(reference: ArrayLike, predicted: ArrayLike, label_count: int) -> np.ndarray:
    return np.ravel_multi_index((np.asarray(reference, int), np.asarray(predicted, int)), (label_count, label_count))


def _hits(confusion: np.ndarray) -> np.ndarray:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _ratio(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    return np.asarray(part) / np.where(np.asarray(whole) > 0, whole, np.nan)


def _beyond_chance(observed: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return _ratio(observed - chance, 1 - chance)


def _fleiss_terms(votes: np.ndarray) -> np.ndarray:
    """Compute, for each case, the share of its pairs of votes that agree, then each label's share of its votes."""
    votes = np.asarray(votes, float)
    total = np.where(votes.sum(1) > 1, votes.sum(1), np.inf)[:, None]
    return np.hstack([(votes * (votes - 1)).sum(1, keepdims=True) / (total * (total - 1)), votes / total])


def _fleiss_of_sums(sums: np.ndarray) -> np.ndarray:
    means = _ratio(sums, sums[..., 1:].sum(-1, keepdims=True))
    return _beyond_chance(means[..., 0], (means[..., 1:] ** 2).sum(-1))


def format_number(value: float, form: str = ".2f") -> str:
    """Format a number, or return a dash where it is undefined."""
    return "–" if np.isnan(value) else format(value, form)


def format_interval(estimate: Estimate, form: str = ".2f") -> str:
    """Format an estimate's interval, such as "(0.55 to 0.72)". The text is empty where there is none."""
    if np.isnan(estimate.value) or np.isnan(estimate.low):
        return ""
    return f"({estimate.low:{form}} to {estimate.high:{form}})"


def format_estimate(estimate: Estimate, form: str = ".2f") -> str:
    """Format an estimate with its interval, such as "0.64 (0.55 to 0.72)", or as a dash where it is undefined."""
    return f"{format_number(estimate.value, form)} {format_interval(estimate, form)}".rstrip()


def rounded(value: float) -> float | None:
    """Round a number for JSON and CSV. Neither has NaN, so that becomes None."""
    return None if np.isnan(value) else round(float(value), 6)
