"""Measures how well observers agree on measurements, pair by pair and as a group."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...base import statistics
from ...base.statistics import Bootstrap, Estimate, LimitsOfAgreement
from ..terms import Role
from .observations import Observations, far_enough


class MeasuredPair(NamedTuple):
    """The agreement of two observers, on the cases that both have measured."""

    a: str
    b: str
    icc: Estimate
    limits: LimitsOfAgreement  # of a - b


class GroupIcc(NamedTuple):
    """The intraclass correlation of readers, on the cases that all of them have measured."""

    readers: list[str]
    case_count: int
    icc: Estimate


class PooledDifferences(NamedTuple):
    """The differences within a group of pairs, such as all pairs of a reader and the reference."""

    name: str
    limits: LimitsOfAgreement
    relative: LimitsOfAgreement  # of the differences as shares of the means
    means: np.ndarray
    differences: np.ndarray


class MeasurementAgreement:
    """Compares observers. `pairs` has one entry for each two observers who share a case."""

    def __init__(self, observations: Observations, bootstrap: Bootstrap) -> None:
        self.observations, self._bootstrap = observations, bootstrap
        self.pairs = [self._compare(a, b) for a, b, _ in observations.couples()]

    @cached_property
    def icc(self) -> GroupIcc:
        readers = self.observations.named(Role.READER)
        readers = [
            name for name, counts in zip(readers, far_enough(~np.isnan(self.observations.of(readers)))) if counts
        ]
        values = self.observations.of(readers).T
        case_count = int((~np.isnan(values).any(1)).sum()) if len(readers) > 1 else 0
        return GroupIcc(readers, case_count, statistics.icc(values, self._bootstrap))

    @cached_property
    def pooled(self) -> list[PooledDifferences]:
        return [self._pool(name, couples) for name, couples in self.observations.groups().items()]

    def _compare(self, a: str, b: str) -> MeasuredPair:
        values = self.observations.of((a, b))
        limits = statistics.limits_of_agreement(values[0] - values[1], self._bootstrap)
        return MeasuredPair(a, b, statistics.icc(values.T, self._bootstrap), limits)

    def _pool(self, name: str, couples: list[tuple[str, str]]) -> PooledDifferences:
        first, second = (self.observations.of(side) for side in zip(*couples))
        are_readers = all(self.observations.roles[observer] is Role.READER for observer in couples[0])
        return pool(name, first, second, self._bootstrap, in_both_orders=are_readers)


def pool(
    name: str, first: np.ndarray, second: np.ndarray, bootstrap: Bootstrap, in_both_orders: bool = False
) -> PooledDifferences:
    """Pool the differences of values (pair, case). Where it is arbitrary who comes first, count `in_both_orders`."""
    differences, means = first - second, (first + second) / 2
    known = ~np.isnan(differences)

    def limits(values: np.ndarray) -> LimitsOfAgreement:
        if not in_both_orders:
            return statistics.limits_of_agreement(values.T, bootstrap)
        both = statistics.limits_of_agreement(np.vstack([values, -values]).T, bootstrap)
        return both._replace(n=both.n // 2, bias=Estimate(0.0, np.nan, np.nan))

    absolute, relative = limits(differences), limits(statistics.ratio(differences, means))
    return PooledDifferences(name, absolute, relative, means[known], differences[known])
