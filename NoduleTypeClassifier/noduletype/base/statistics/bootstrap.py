"""Intervals that resample patients, each with all of their nodules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .estimates import Estimate, estimate, ratio
from .labels import fleiss_kappa, fleiss_of_sums, fleiss_terms, matrix_cells
from .roc import auc, auc_of_counts

RESAMPLES = 1000
_BLOCK_ROWS = 4096
_BLOCK_RESAMPLES = 100


class Share(NamedTuple):
    """A proportion: its count, its total, and its value with a 95% interval."""

    hits: int
    total: int
    estimate: Estimate


class Bootstrap:
    """Draws seeded resamples of patients, each with all of their rows. `patients` names the patient of each row.

    The draws do not depend on the order of the rows. Statistics from one instance share them, so their resampled values
    can be averaged or subtracted. Where a method takes `rows`, its values belong to those row numbers only.
    """

    def __init__(self, patients: Sequence[Any] | np.ndarray, resamples: int = RESAMPLES, seed: int = 0) -> None:
        numbers = {name: number for number, name in enumerate(sorted(set(patients)))}
        self._patient_of_row = np.array([numbers[name] for name in patients], int)
        random, count = np.random.default_rng(seed), len(numbers)
        self._draws = np.empty((count, resamples), np.uint8)  # how often a resample holds a patient: about once
        for resample in self._draws.T:
            resample[:] = np.bincount(random.integers(count, size=count), minlength=count)

    def patient_count(self, rows: np.ndarray | None = None) -> int:
        return len(np.unique(self._patient_of_row[self._or_all(rows)]))

    def of_rows(self, statistic: Callable[[np.ndarray], ArrayLike]) -> Estimate:
        """Estimate any statistic that is given as a function of an array of row numbers, in which rows may repeat."""
        return estimate(statistic(self._or_all(None)), self.resampled(statistic))

    def resampled(self, statistic: Callable[[np.ndarray], ArrayLike]) -> np.ndarray:
        """Compute such a statistic for each resample. One patient gives none."""
        if self.patient_count() <= 1:
            return np.array([])
        rows = self._or_all(None)
        return np.array([statistic(np.repeat(rows, draws[self._patient_of_row])) for draws in self._draws.T])

    def mean(self, values: ArrayLike, rows: np.ndarray | None = None) -> Estimate:
        """Estimate the mean of the values that are not NaN."""
        values = np.asarray(values, float)
        known = ~np.isnan(values)
        terms = np.column_stack([values[known], np.ones(known.sum())])
        return estimate(ratio(*terms.sum(0)), ratio(*self.sums(terms, self._or_all(rows)[known]).T))

    def share(self, hits: ArrayLike, rows: np.ndarray | None = None) -> Share:
        """Estimate a proportion, such as a sensitivity."""
        hits = np.asarray(hits, bool)
        share = self.mean(hits, rows)
        if share.value in (0, 1):
            # Resampling would claim certainty here. This is the exact binomial bound, counting each patient once.
            bound = 0.025 ** (1 / self.patient_count(rows))
            share = Estimate(1.0, bound, 1.0) if share.value else Estimate(0.0, 0.0, 1 - bound)
        return Share(int(hits.sum()), len(hits), share)

    def auc(self, positive: ArrayLike, scores: ArrayLike, rows: np.ndarray | None = None) -> Estimate:
        return estimate(auc(positive, scores), self.aucs(positive, scores, rows))

    def aucs(self, positive: ArrayLike, scores: ArrayLike, rows: np.ndarray | None = None) -> np.ndarray:
        """Compute the area under the ROC curve of each resample."""
        positive, patients = np.asarray(positive, bool), self._patient_of_row[self._or_all(rows)]
        if self.patient_count(rows) < 2:
            return np.full(self._draws.shape[1], np.nan)
        levels, level = np.unique(scores, return_inverse=True)
        shape = (len(levels), len(self._draws))
        tallies = [scipy.sparse.csr_array((side * 1.0, (level, patients)), shape) for side in (~positive, positive)]
        blocks = np.array_split(self._draws, -(-self._draws.shape[1] // _BLOCK_RESAMPLES), axis=1)
        return np.concatenate([auc_of_counts(*(tally @ block for tally in tallies)) for block in blocks])

    def confusions(
        self, reference: ArrayLike, predicted: ArrayLike, label_count: int, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Compute one confusion matrix for each resample."""
        used, cell_of_row = np.unique(matrix_cells(reference, predicted, label_count), return_inverse=True)
        stack = np.zeros((self._draws.shape[1], label_count**2))
        stack[:, used] = self.sums(cell_of_row[:, None] == np.arange(len(used)), rows)
        return stack.reshape(-1, label_count, label_count)

    def fleiss_kappa(self, votes: np.ndarray) -> Estimate:
        rows = np.flatnonzero(votes.sum(1) > 1)
        return estimate(fleiss_kappa(votes), fleiss_of_sums(self.sums(fleiss_terms(votes)[rows], rows)))

    def sums(self, terms: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Sum the columns of `terms` over each resample. With one patient the sums are zero, so ratios are NaN."""
        rows = self._or_all(rows)
        sums = np.zeros((self._draws.shape[1], terms.shape[1]))
        exact = np.float32 if terms.dtype == bool else np.float64
        if self.patient_count(rows) > 1:
            for start in range(0, len(rows), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                sums += self._draws[self._patient_of_row[rows[block]]].astype(exact).T @ terms[block].astype(exact)
        return sums

    def _or_all(self, rows: np.ndarray | None) -> np.ndarray:
        return np.arange(len(self._patient_of_row)) if rows is None else rows
