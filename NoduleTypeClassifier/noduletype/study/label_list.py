"""Reads anyone's labels from a list with the columns case, reader and label."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from ..base.values import MACHINE_BLANKS, parse_number, without_zero_decimals
from ..errors import InputError
from ..io.tables import TableRow, read_table
from .agreement import UNREAD, LabelTable
from .names import name_key
from .terms import Label

MAX_CASES = 200_000
MAX_READERS = 200
MAX_LABELS = 50
# Only these mean "not read". In anyone's labels "-", "?" and "unknown" can be answers.
_UNREAD_CELLS = ("", "na")
_PLAIN_WORDS = re.compile(r"[a-z]+([\s_‐‑–-]+[a-z]+)*\.?", re.IGNORECASE)
_ALIASES = {
    "case": ("case_id", "id"),
    "reader": ("observer", "rater"),
    "label": ("type", "rating"),
    "patient": ("patient_id",),
}


def read_ratings(path: Path | str) -> LabelTable:
    """Read the labels, and count the rows that are not read: those whose label is empty or NA.

    An optional `patient` column says which cases to resample together.
    """
    table = read_table(path, ("case", "reader", "label"), _ALIASES)
    cases = _Index(f"{path} has more than {MAX_CASES:,} cases", MAX_CASES, _identifier_key)
    readers = _Index(f"{path} has more than {MAX_READERS} readers", MAX_READERS, _identifier_key)
    labels = _Index(f"{path} has more than {MAX_LABELS} different labels", MAX_LABELS, _label_key)
    given: dict[tuple[int, int], tuple[int, int]] = {}  # (reader, case) → (label, line)
    patients: dict[int, str] = {}
    unread_count = 0
    for row in table:
        text = row.text("label")
        if text.lower() in _UNREAD_CELLS:
            unread_count += 1
            continue
        reader, case, label = readers.of(_filled(row, "reader")), cases.of(_filled(row, "case")), labels.of(text)
        earlier, line = given.setdefault((reader, case), (label, row.line))
        if earlier != label:
            raise row.error(
                f"{row.text('reader')} gave case {row.text('case')} another label on line {line}. Keep one."
            )
        patient = row.parse("patient", _identifier_key)
        if patient and patients.setdefault(case, patient) != patient:
            raise row.error(f"an earlier line gives case {row.text('case')} to another patient.")
    codes = np.full((len(readers.names), len(cases.names)), UNREAD, np.int8)
    for place, (label, _) in given.items():
        codes[place] = label
    if not ((codes != UNREAD).sum(0) > 1).any():
        raise InputError(f"{path} has no case that two readers have labelled, so there is nothing to compare.")
    # A case without a patient is resampled by itself. The line break keeps its name apart from every patient's.
    units = [patients.get(case, f"\n{name_key(name)}") for case, name in enumerate(cases.names)]
    return LabelTable(readers.names, labels.names, units, codes, unread_count)


class _Index:
    """Numbers texts as they appear. Texts with the same key are one, spelled as it first was."""

    def __init__(self, too_many: str, limit: int, key: Callable[[str], object]) -> None:
        self.names: list[str] = []
        self._too_many, self._limit, self._key = too_many, limit, cache(key)
        self._numbers: dict[object, int] = {}

    def of(self, text: str) -> int:
        number = self._numbers.setdefault(self._key(text), len(self.names))
        if number == len(self.names):
            if number == self._limit:
                raise InputError(f"{self._too_many}, which is the limit.")
            self.names.append(text)
        return number


def _filled(row: TableRow, column: str) -> str:
    text = row.text(column)
    if text and text not in MACHINE_BLANKS:
        return text
    raise row.error("the cell is empty.", column)


def _identifier_key(text: str) -> str:
    return name_key(without_zero_decimals(text)).removesuffix(".")


def _label_key(text: str) -> object:
    """Return a key that is equal for texts that mean one label, such as "Part solid" and "part-solid", or 2.0 and 2.

    In other labels punctuation counts: A+ is not A-, and "solid?" is not solid.
    """
    with suppress(InputError):
        return Label.parse(text) if _PLAIN_WORDS.fullmatch(text) else parse_number(text)
    return name_key(text)
