"""What several observers said of the same cases, as numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..terms import Role, Word


class Scale(Word):
    NOMINAL = "nominal"
    ORDINAL = "ordinal"
    MEASURE = "measure"


@dataclass(frozen=True, eq=False)
class Observations:
    """`values[observer, case]` is a measurement or an index into `labels`, and NaN where the case was not read."""

    roles: Mapping[str, Role]  # by observer, in the order of `values`
    patients: Sequence[str]  # of each case
    values: np.ndarray
    scale: Scale = Scale.NOMINAL
    labels: Sequence[str] = ()  # on an ordinal scale, lowest first
    positions: Sequence[float] | None = None  # of the labels on an ordinal scale; by default a step apart
    unread_count: int = 0  # cells of a list that were left out for having no answer

    def named(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def of(self, observers: Iterable[str]) -> np.ndarray:
        """Return these observers' values, with shape (observer, case)."""
        names = list(self.roles)
        return self.values[[names.index(name) for name in observers]]

    def votes(self, observers: Iterable[str]) -> np.ndarray:
        """Count how many of these observers gave each label, with shape (case, label)."""
        values = self.of(observers)
        return np.stack([(values == code).sum(0) for code in range(len(self.labels))], axis=1)

    def couples(self) -> Iterator[tuple[str, str, np.ndarray]]:
        """Yield each two observers who share a case, with the numbers of the cases that they share."""
        for (a, read_by_a), (b, read_by_b) in itertools.combinations(zip(self.roles, ~np.isnan(self.values)), 2):
            if (shared := np.flatnonzero(read_by_a & read_by_b)).size:
                yield a, b, shared

    def groups(self) -> dict[str, list[tuple[str, str]]]:
        """Sort the couples by their roles, readers against readers first. A reference is never one of the readers."""
        couples = [(a, b) for a, b, _ in self.couples()]
        groups = {}
        for first, second in _GROUPS:
            name = f"{first}–{second}"
            groups[name] = [(a, b) for a, b in couples if {self.roles[a], self.roles[b]} == {first, second}]
            if first is Role.READER and second is not Role.READER and len(self.named(second)) > 1:
                groups.update({f"{name}: {one}": [c for c in groups[name] if one in c] for one in self.named(second)})
        return {name: members for name, members in groups.items() if members}


_GROUPS = (
    (Role.READER, Role.READER),
    (Role.READER, Role.REFERENCE),
    (Role.READER, Role.MODEL),
    (Role.REFERENCE, Role.MODEL),
)


def far_enough(is_read: np.ndarray) -> np.ndarray:
    """Tell which readers, of (reader, case), have read at least half as many cases as the one who has read most.

    Where all readers weigh the same or need the same cases, one who has barely begun would spoil the figure.
    """
    counts = is_read.sum(1)
    return (counts > 0) & (2 * counts >= counts.max(initial=0))
