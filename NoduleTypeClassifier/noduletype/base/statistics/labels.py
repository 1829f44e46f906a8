"""Agreement on labels.

Labels are integers from 0. A confusion matrix has one row for each reference label. Every function of a matrix also
takes a stack of them (..., row, column), which is how a bootstrap is computed at once.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .estimates import defined_mean, ratio


def confusion_matrix(reference: ArrayLike, predicted: ArrayLike, label_count: int) -> np.ndarray:
    cells = matrix_cells(reference, predicted, label_count)
    return np.bincount(cells, minlength=label_count**2).reshape(label_count, label_count)


def accuracy(confusion: np.ndarray) -> np.ndarray:
    return ratio(_hits(confusion).sum(-1), confusion.sum((-2, -1)))


def precision(confusion: np.ndarray) -> np.ndarray:
    """Compute the precision of each label. It is NaN for one that was never predicted."""
    return ratio(_hits(confusion), confusion.sum(-2))


def recall(confusion: np.ndarray) -> np.ndarray:
    """Compute the recall of each label. It is NaN for one that the reference never has."""
    return ratio(_hits(confusion), confusion.sum(-1))


def f1_scores(confusion: np.ndarray) -> np.ndarray:
    """Compute each label's F1, which is the same whichever side is the reference. It is NaN if neither used it."""
    return ratio(2 * _hits(confusion), confusion.sum(-1) + confusion.sum(-2))


def macro_f1(confusion: np.ndarray) -> np.ndarray:
    """Compute the mean of the F1 scores of the labels that either side used."""
    return defined_mean(f1_scores(confusion), axis=-1)


def cohen_kappa(confusion: np.ndarray) -> np.ndarray:
    """Compute the agreement of two sides beyond chance. It is NaN if both only ever gave one and the same label."""
    chance = ratio((confusion.sum(-1) * confusion.sum(-2)).sum(-1), confusion.sum((-2, -1)) ** 2)
    return _beyond_chance(accuracy(confusion), chance)


def weighted_kappa(confusion: np.ndarray, positions: ArrayLike | None = None) -> np.ndarray:
    """Compute Cohen's κ with quadratic weights. `positions` place the labels on the scale, by default a step apart."""
    places = np.arange(confusion.shape[-1]) if positions is None else np.asarray(positions, float)
    costs = np.subtract.outer(places, places) ** 2
    by_chance = ((confusion.sum(-1) @ costs) * confusion.sum(-2)).sum(-1)
    return 1 - ratio((confusion * costs).sum((-2, -1)) * confusion.sum((-2, -1)), by_chance)


def fleiss_kappa(votes: np.ndarray) -> float:
    """Compute the agreement of several labellers beyond chance, from the number of votes (case, label).

    Cases may have different numbers of votes. Each case with two or more counts once, and the others not at all.
    """
    return float(fleiss_of_sums(fleiss_terms(votes).sum(0)))


def fleiss_terms(votes: np.ndarray) -> np.ndarray:
    """Compute, for each case, the share of its pairs of votes that agree, then each label's share of its votes."""
    votes = np.asarray(votes, float)
    total = np.where(votes.sum(1) > 1, votes.sum(1), np.inf)[:, None]
    return np.hstack([(votes * (votes - 1)).sum(1, keepdims=True) / (total * (total - 1)), votes / total])


def fleiss_of_sums(sums: np.ndarray) -> np.ndarray:
    means = ratio(sums, sums[..., 1:].sum(-1, keepdims=True))
    return _beyond_chance(means[..., 0], (means[..., 1:] ** 2).sum(-1))


def matrix_cells(reference: ArrayLike, predicted: ArrayLike, label_count: int) -> np.ndarray:
    """Find where each pair of labels counts in a flattened confusion matrix."""
    return np.ravel_multi_index((np.asarray(reference, int), np.asarray(predicted, int)), (label_count, label_count))


def _hits(confusion: np.ndarray) -> np.ndarray:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _beyond_chance(observed: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return ratio(observed - chance, 1 - chance)
