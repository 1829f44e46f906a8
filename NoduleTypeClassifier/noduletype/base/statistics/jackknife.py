"""Figures that leave out one patient at a time, each with all of their nodules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .estimates import ratio
from .labels import matrix_cells
from .roc import outranked


class Jackknife:
    """Computes a figure on all patients, and again without each of them. `patients` names the patient of each row.

    Each method takes the values of the row numbers `rows`, and returns a *jackknifed figure*: an array that begins with
    the figure on all patients. Such arrays can be subtracted, averaged or transformed like the figures themselves.
    """

    def __init__(self, patients: Sequence[Any] | np.ndarray) -> None:
        names, patient_of_row = np.unique(patients, return_inverse=True)
        self._place_of_row, self._length = patient_of_row + 1, len(names) + 1

    def patient_count(self, rows: np.ndarray) -> int:
        return len(np.unique(self._place_of_row[rows]))

    def mean(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return ratio(self._sums(values, rows), self._sums(None, rows))

    def confusions(self, first: np.ndarray, second: np.ndarray, label_count: int, rows: np.ndarray) -> np.ndarray:
        """Compute a stack of confusion matrices, of which any summary is a jackknifed figure."""
        cells = self._place_of_row[rows] * label_count**2 + matrix_cells(first, second, label_count)
        own = np.bincount(cells, minlength=self._length * label_count**2).reshape(-1, label_count, label_count)
        return own.sum(0) - own

    def auc(self, positive: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Compute the area under the ROC curve: the share of positive-negative pairs that are in the right order."""
        positive = positive.astype(bool)
        level = np.unique(scores, return_inverse=True)[1]
        places = self._place_of_row[rows]
        wins = _outranked_by_each(level, ~positive) * positive
        losses = _outranked_by_each(-level, positive) * ~positive
        # Ranked by patient first, a case outranks all those of earlier patients, and some of its own patient's.
        negatives = np.bincount(places, ~positive, self._length)
        earlier = (np.cumsum(negatives) - negatives)[places]
        own_wins = (_outranked_by_each(places * len(rows) + level, ~positive) - earlier) * positive
        right_pairs = wins.sum() - np.bincount(places, wins + losses - own_wins, self._length)
        return ratio(right_pairs, self._sums(positive, rows) * self._sums(~positive, rows))

    def _sums(self, values: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
        own = np.bincount(self._place_of_row[rows], values, self._length)
        return own.sum() - own


def _outranked_by_each(scores: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Count, for each case, the `counted` cases with a lower score. A tie counts as half."""
    level = np.unique(scores, return_inverse=True)[1]
    return outranked(np.bincount(level, counted))[level]
