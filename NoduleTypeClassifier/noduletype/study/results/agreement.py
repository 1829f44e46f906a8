"""Measures how well observers agree on labels, pair by pair and as a group."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...base import statistics
from ...base.statistics import Bootstrap, Estimate
from ..terms import Role
from .observations import Observations, Scale


@dataclass(frozen=True, eq=False)
class Scores:
    kappa: Estimate
    accuracy: Estimate
    macro_f1: Estimate
    weighted_kappa: Estimate  # undefined unless the scale is ordinal
    f1_scores: np.ndarray  # for each label


@dataclass(frozen=True, eq=False)
class Pair:
    """The agreement of two observers, on the cases that both have read."""

    a: str
    b: str
    confusion: np.ndarray  # rows are a's labels
    scores: Scores
    resampled: np.ndarray  # (each estimate of the scores, resample), for the intervals of averages

    @property
    def n(self) -> int:
        return int(self.confusion.sum())


class Average(NamedTuple):
    """The mean scores of a group of pairs, such as all pairs of two readers."""

    name: str
    pair_count: int
    scores: Scores


class GroupKappa(NamedTuple):
    """Fleiss' κ of a group of observers, on the cases that two or more of them have read."""

    name: str
    case_count: int
    kappa: Estimate


class Agreement:
    """Compares observers. `pairs` has one entry for each two observers who share a case."""

    def __init__(self, observations: Observations, bootstrap: Bootstrap) -> None:
        self.observations, self._bootstrap = observations, bootstrap
        self.pairs = [self._compare(*couple) for couple in observations.couples()]

    @property
    def is_ordinal(self) -> bool:
        return self.observations.scale is Scale.ORDINAL

    @cached_property
    def averages(self) -> list[Average]:
        pairs = {(pair.a, pair.b): pair for pair in self.pairs}
        return [
            Average(name, len(couples), average([pairs[couple] for couple in couples]))
            for name, couples in self.observations.groups().items()
        ]

    @cached_property
    def pooled_averages(self) -> list[Average]:
        """Average as Ciompi et al. (2017) did, who count the reference as one more human. Empty without a reference."""
        models = set(self.observations.named(Role.MODEL))
        groups = {
            name: [pair for pair in self.pairs if len(models & {pair.a, pair.b}) == model_count]
            for model_count, name in enumerate(("human–human", "human–model"))
            if self.observations.named(Role.REFERENCE)
        }
        return [Average(name, len(pairs), average(pairs)) for name, pairs in groups.items() if pairs]

    def fleiss_kappa(self, name: str = "readers", roles: Sequence[Role] = (Role.READER,)) -> GroupKappa:
        votes = self.observations.votes(self.observations.named(*roles))
        return GroupKappa(name, int((votes.sum(1) > 1).sum()), self._bootstrap.fleiss_kappa(votes))

    def _compare(self, a: str, b: str, shared: np.ndarray) -> Pair:
        first, second = self.observations.of((a, b))[:, shared]
        label_count = len(self.observations.labels)
        confusion = statistics.confusion_matrix(first, second, label_count)
        resampled = self._summaries(self._bootstrap.confusions(first, second, label_count, shared)).astype(np.float32)
        scores = _scores(self._summaries(confusion), resampled, statistics.f1_scores(confusion))
        return Pair(a, b, confusion, scores, resampled)

    def _summaries(self, confusion: np.ndarray) -> np.ndarray:
        kappa = statistics.cohen_kappa(confusion)
        weighted = (
            statistics.weighted_kappa(confusion, self.observations.positions) if self.is_ordinal else kappa * np.nan
        )
        return np.array([kappa, statistics.accuracy(confusion), statistics.macro_f1(confusion), weighted])


def average(pairs: Sequence[Pair]) -> Scores:
    """Average the scores of pairs, weighted by their cases, so that a reader who has barely begun barely counts."""
    weights = np.array([pair.n for pair in pairs])

    def mean(values: Iterable[object]) -> np.ndarray:
        stack = np.ma.masked_invalid(np.array(list(values), float))
        return np.ma.filled(np.ma.average(stack, axis=0, weights=weights), np.nan)

    scores = [pair.scores for pair in pairs]
    return _scores(
        mean([s.kappa.value, s.accuracy.value, s.macro_f1.value, s.weighted_kappa.value] for s in scores),
        mean(pair.resampled for pair in pairs),
        mean(each.f1_scores for each in scores),
    )


def _scores(values: Iterable[np.ndarray], resampled: np.ndarray, f1_scores: np.ndarray) -> Scores:
    kappa, accuracy, macro_f1, weighted_kappa = map(statistics.estimate, values, resampled)
    return Scores(kappa, accuracy, macro_f1, weighted_kappa, f1_scores)
