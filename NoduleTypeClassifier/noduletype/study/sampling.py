"""Makes seeded choices that are the same on every machine, and do not depend on the order of a list."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from ..errors import InputError
from .terms import Label

T = TypeVar("T")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def shuffled(items: Iterable[T], seed: object, key: Callable[[T], str] = str) -> list[T]:
    return sorted(items, key=lambda item: digest(f"{seed}\n{key(item)}"))


def balanced(labelled: Iterable[tuple[T, Label]], per_label: int | None = None) -> list[T]:
    """Take the first items of each label: `per_label` of them, or as many as the rarest label has."""
    groups = defaultdict(list)
    for item, label in labelled:
        groups[label].append(item)
    if len(groups) < 2:
        raise InputError("A balanced sample needs reference labels of at least two kinds, in a column named type.")
    rarest = min(groups, key=lambda label: len(groups[label]))
    most = len(groups[rarest])
    if per_label is not None and not 1 <= per_label <= most:
        raise InputError(f"Cannot draw {per_label} of each type: the list has {most} {rarest}. Ask for 1 to {most}.")
    return [item for group in groups.values() for item in group[: per_label or most]]
