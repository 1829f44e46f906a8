"""How one input is described, read from what people type, shown and stored."""

from __future__ import annotations

import re
import reprlib
from dataclasses import dataclass
from datetime import date
from enum import Enum
from typing import Any

from ..base.values import is_unknown, parse_date, parse_number, parse_yes_no
from ..errors import InputError


class Group(str, Enum):
    """Patient inputs belong to the scan; the other two to one nodule."""

    PATIENT = "Patient and scan"
    NODULE = "Nodule"
    EARLIER = "Earlier CT"


class Kind(Enum):
    NUMBER = "number"  # float
    WHOLE = "whole number"  # int
    YES_NO = "yes or no"  # bool
    CHOICE = "choice"  # a member of `Input.choices`
    DATE = "date"  # datetime.date


_SYNONYMS = {
    "f": "female",
    "m": "male",
    "rul": "rightupper",
    "rml": "rightmiddle",
    "rll": "rightlower",
    "lul": "leftupper",
    "lll": "leftlower",
    **dict.fromkeys(("groundglass", "ggo", "ggn", "pggn"), "nonsolid"),
    "psn": "partsolid",
}


@dataclass(frozen=True)
class Input:
    """One thing that a user can tell the guidelines. Its value is None while unknown."""

    name: str  # the attribute, JSON key and table column; with hyphens, the option
    group: Group
    label: str
    kind: Kind
    help: str
    choices: tuple[Enum, ...] = ()
    unit: str = ""
    limits: tuple[float, float] = (0, 0)  # of numbers, both included
    rare: bool = False  # a form can fold it away

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parse(self, given: object) -> Any:
        """The value of typed text, a table cell, a stored value or the value itself. Empty is unknown."""
        text = "" if given is None else str(given.value if isinstance(given, Enum) else given)
        try:
            return None if is_unknown(text) else self._read(text)
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from None

    def store(self, value: Any) -> Any:
        """The value as JSON holds it."""
        if isinstance(value, Enum):
            return value.value
        return value.isoformat() if isinstance(value, date) else value

    def show(self, value: Any) -> str:
        """The value as text that `parse` reads back, without its unit."""
        if value is None:
            return "unknown"
        if self.kind is Kind.YES_NO:
            return "yes" if value else "no"
        return f"{round(value, 2):.10g}" if self.kind is Kind.NUMBER else str(self.store(value))

    def without_unit(self, text: str) -> str:
        """Return a number's text without this input's unit. DICOM writes years as in "064Y"."""
        text = text.strip().removesuffix(self.unit)
        return text.removesuffix("Y") if self.unit == "years" else text

    def _read(self, text: str) -> Any:
        if self.kind is Kind.CHOICE:
            return self._choice(text)
        if self.kind is Kind.YES_NO:
            return parse_yes_no(text)
        if self.kind is Kind.DATE:
            return parse_date(text)
        return self._within_limits(parse_number(self.without_unit(text)))

    def _choice(self, text: str) -> Enum:
        word = _squeezed(text).removesuffix("lobe")
        for choice in self.choices:
            if _squeezed(choice.value) == _SYNONYMS.get(word, word):
                return choice
        raise InputError(f"{reprlib.repr(text)} is not one of {', '.join(choice.value for choice in self.choices)}.")

    def _within_limits(self, number: float) -> float:
        low, high = self.limits
        if not low <= number <= high or (self.kind is Kind.WHOLE and not number.is_integer()):
            raise InputError(
                f"{number:g} is not a {self.kind.value} from {low:g} to {high:.10g} {self.unit}".strip() + "."
            )
        return int(number) if self.kind is Kind.WHOLE else number


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())
