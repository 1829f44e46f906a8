"""The sides and lobes of the lungs, and a point's place among them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Lobe(str, Enum):
    """A lobe of a lung. The lingula is a part of the left upper lobe that a reader can name apart."""

    RIGHT_UPPER = "right-upper"
    RIGHT_MIDDLE = "right-middle"
    RIGHT_LOWER = "right-lower"
    LEFT_UPPER = "left-upper"
    LINGULA = "lingula"
    LEFT_LOWER = "left-lower"

    @property
    def words(self) -> str:
        """The lobe as a sentence names it, such as "right upper lobe" or "lingula"."""
        return self.value if self is Lobe.LINGULA else f"{self.value.replace('-', ' ')} lobe"

    @property
    def abbreviation(self) -> str:
        """Such as "RUL", or "Ling" for the lingula."""
        return "Ling" if self is Lobe.LINGULA else "".join(word[0] for word in self.words.split()).upper()


class Side(str, Enum):
    """The patient's left or right."""

    LEFT = "left"
    RIGHT = "right"

    @property
    def other(self) -> Side:
        return Side.RIGHT if self is Side.LEFT else Side.LEFT

    @classmethod
    def of(cls, lobe: Lobe) -> Side:
        return cls.RIGHT if lobe in (Lobe.RIGHT_UPPER, Lobe.RIGHT_MIDDLE, Lobe.RIGHT_LOWER) else cls.LEFT


@dataclass(frozen=True)
class Location:
    """A point's lung, and its lobe if that can be told.

    Otherwise `candidates` has the two likeliest lobes, the likelier first. It is empty for a point far from any
    aerated lung.
    """

    side: Side
    lobe: Lobe | None = None
    candidates: tuple[Lobe, ...] = ()

    @property
    def words(self) -> str:
        """The place as a sentence names it, such as "left upper lobe", "right middle or lower lobe" or "left lung"."""
        if self.lobe:
            return self.lobe.words
        if not self.candidates:
            return f"{self.side.value} lung"
        first, second = (lobe.words for lobe in self.candidates)
        if Lobe.LINGULA in self.candidates:
            return f"{first} or {second}"
        return f"{first.removesuffix(' lobe')} or {second.removeprefix(self.side.value + ' ')}"

    def to_json(self) -> dict[str, Any]:
        return {
            "side": self.side.value,
            "lobe": None if self.lobe is None else self.lobe.value,
            "candidates": [lobe.value for lobe in self.candidates],
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Location:
        lobe = None if fields["lobe"] is None else Lobe(fields["lobe"])
        candidates = tuple(map(Lobe, fields["candidates"]))
        if len(candidates) not in (0, 2):
            raise ValueError("a location has two candidate lobes, or none")
        return cls(Side(fields["side"]), lobe, candidates)
