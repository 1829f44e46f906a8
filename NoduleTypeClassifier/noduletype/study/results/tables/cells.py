"""What the tables share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ....base.statistics import rounded

Rows = Iterator[Sequence[object]]  # the first is the header


def with_intervals(*names: str) -> list[str]:
    """Name the three columns of each estimate."""
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


def numbers(*groups: Iterable[float]) -> list[float | None]:
    return [rounded(value) for group in groups for value in group]
