"""Measures how well observers agree, pair by pair and as a group, on any labels."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..base import statistics
from ..base.statistics import Bootstrap, Estimate

UNREAD = -1
_SUMMARIES = (statistics.cohen_kappa, statistics.accuracy, statistics.macro_f1)


@dataclass(frozen=True, eq=False)
class LabelTable:
    """The labels that observers gave to cases. `codes[observer, case]` is an index into `labels`, or UNREAD."""

    observers: Sequence[str]
    labels: Sequence[str]
    patients: Sequence[str]  # of each case
    codes: np.ndarray
    unread_count: int = 0  # rows of a list that were left out for having no label

    def votes(self, observers: Iterable[str]) -> np.ndarray:
        """Count how many of these observers gave each label, with shape (case, label)."""
        codes = self.codes[[self.observers.index(name) for name in observers]]
        return np.stack([(codes == code).sum(0) for code in range(len(self.labels))], axis=1)


@dataclass(frozen=True, eq=False)
class Scores:
    kappa: Estimate
    accuracy: Estimate
    macro_f1: Estimate
    f1_scores: np.ndarray  # for each label


@dataclass(frozen=True, eq=False)
class Pair:
    """The agreement of two observers, on the cases that both have read."""

    a: str
    b: str
    confusion: np.ndarray  # rows are a's labels
    scores: Scores
    resampled: np.ndarray  # (κ, accuracy and macro F1; resample), for the intervals of averages

    @property
    def n(self) -> int:
        return int(self.confusion.sum())


class Agreement:
    """Compares observers. `pairs` has one entry for each two observers who share a case."""

    def __init__(self, ratings: LabelTable, seed: int = 0) -> None:
        self.ratings = ratings
        self._bootstrap = Bootstrap(ratings.patients, seed=abs(seed))
        couples = itertools.combinations(range(len(ratings.observers)), 2)
        self.pairs = [pair for pair in itertools.starmap(self._compare, couples) if pair]

    def fleiss_kappa(self, observers: Iterable[str]) -> tuple[Estimate, int]:
        """Return Fleiss' κ, and the number of cases behind it: those that two or more of the observers have read."""
        votes = self.ratings.votes(observers)
        return self._bootstrap.fleiss_kappa(votes), int((votes.sum(1) > 1).sum())

    def _compare(self, first: int, second: int) -> Pair | None:
        codes, label_count = self.ratings.codes, len(self.ratings.labels)
        shared = np.flatnonzero((codes[first] != UNREAD) & (codes[second] != UNREAD))
        if not shared.size:
            return None
        a, b = codes[first, shared], codes[second, shared]
        confusion = statistics.confusion_matrix(a, b, label_count)
        stack = self._bootstrap.confusions(a, b, label_count, shared)
        resampled = np.array([summary(stack) for summary in _SUMMARIES], np.float32)
        scores = _scores([summary(confusion) for summary in _SUMMARIES], resampled, statistics.f1_scores(confusion))
        return Pair(self.ratings.observers[first], self.ratings.observers[second], confusion, scores, resampled)


def average(pairs: Sequence[Pair]) -> Scores:
    """Average the scores of pairs, weighted by their cases, so that a reader who has barely begun barely counts."""
    weights = np.array([pair.n for pair in pairs])

    def mean(values: Iterable[object]) -> np.ndarray:
        stack = np.ma.masked_invalid(np.array(list(values), float))
        return np.ma.filled(np.ma.average(stack, axis=0, weights=weights), np.nan)

    return _scores(
        mean([pair.scores.kappa.value, pair.scores.accuracy.value, pair.scores.macro_f1.value] for pair in pairs),
        mean(pair.resampled for pair in pairs),
        mean(pair.scores.f1_scores for pair in pairs),
    )


def _scores(values: Iterable[np.ndarray], resampled: np.ndarray, f1_scores: np.ndarray) -> Scores:
    kappa, accuracy, macro_f1 = map(statistics.estimate, values, resampled)
    return Scores(kappa, accuracy, macro_f1, f1_scores)
