"""Reads anyone's ratings, from a list with a row for each answer or from a table with a column for each reader."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from ...base.values import MACHINE_BLANKS, is_unknown, parse_number, without_zero_decimals
from ...errors import InputError
from ...io.tables import Table, TableRow, column_key, read_any_text, read_table
from ..names import name_key
from ..questions import BUILT_IN
from ..terms import Label, Role
from .observations import Observations, Scale

MAX_CASES = 200_000
MAX_READERS = 200
MAX_LABELS = 50
MAX_STEPS = 101  # of an ordinal scale, so that ratings from 0 to 100 fit
# Only these mean "not read". In anyone's labels "-", "?" and "unknown" can be answers.
_UNREAD_CELLS = ("", "na")
_PLAIN_WORDS = re.compile(r"[a-z]+([\s_‐‑–-]+[a-z]+)*\.?", re.IGNORECASE)
_NUMBERED_CATEGORY = re.compile(r"(\d{1,3})\s*([a-z]?)")
_CASE_WORDS = ("nodule", "lesion", "item", "subject", "image", "scan", "patient")
_ALIASES = {
    "case": (
        *("case_id", "case_no", "case_number", "id"),
        *(thing + ending for thing in _CASE_WORDS for ending in ("", "_id", "_no", "_number")),
    ),
    "reader": ("observer", "rater", "reader_id", "radiologist", "annotator"),
    "label": ("type", "rating", "value", "score", "measurement", "answer"),
    "patient": ("patient_id",),
}
# In a table with a column for each reader, these rows are not cases, and these columns are not readers.
_SUMMARIES = {"mean", "average", "median", "sd", "min", "max", "sum", "total", "difference"}
_ABOUT_THE_CASE = {
    *(column_key(name) for name in ("", "Unnamed: 0", "case", *_ALIASES["case"])),
    *("no", "nr", "number", "index", "row", "file", "filename"),
    *("age", "sex", "date", "site", "comment", "comments", "note", "notes", "remark", "remarks"),
    *_SUMMARIES,
}
_ROLES = {**dict.fromkeys(("reference", "truth", "groundtruth", "consensus"), Role.REFERENCE), "model": Role.MODEL}


def read_observations(
    path: Path | str, scale: Scale = Scale.NOMINAL, order: Sequence[str] = (), readers: Sequence[str] = ()
) -> Observations:
    """Read the ratings, and count the cells that are not read: those that are empty or NA.

    `order` has the labels of an ordinal scale, lowest first, and `readers` picks the columns of a table that has one
    for each. An optional `patient` column says which cases to resample together.
    """
    table = _read(path, readers)
    cases = _Index(f"{path} has more than {MAX_CASES:,} cases", MAX_CASES, _identifier_key)
    observers = _Index(f"{path} has more than {MAX_READERS} readers", MAX_READERS, _identifier_key)
    values = _Values(table, scale, order)
    given: dict[tuple[int, int], tuple[float, int]] = {}  # (reader, case) → (value, line)
    patients: dict[int, str] = {}
    roles: dict[int, Role] = {}
    unread_count, is_wide = 0, bool(readers) or not (table.has("reader") and table.has("case"))
    for row, name, column, text in _wide_cells(table, readers) if is_wide else _long_cells(table):
        if values.is_unread(text):
            unread_count += 1
            continue
        reader, case = observers.of(name or _filled(row, "reader")), cases.of(_case(row))
        try:
            value = values.of(text)
        except InputError as error:
            raise row.error(str(error), column) from None
        earlier, line = given.setdefault((reader, case), (value, row.line))
        if earlier != value:
            who = name or row.text("reader")
            raise row.error(f"{who} gave case {row.text('case')} another label on line {line}. Keep one.")
        patient = row.parse("patient", _identifier_key)
        if patient and patients.setdefault(case, patient) != patient:
            raise row.error(f"an earlier line gives case {row.text('case')} to another patient.")
        if reader not in roles:
            roles[reader] = _ROLES.get(column_key(name or row.text("role")), Role.READER)
    numbers = np.full((len(observers.names), len(cases.names)), np.nan)
    for place, (value, _) in given.items():
        numbers[place] = value
    if not ((~np.isnan(numbers)).sum(0) > 1).any():
        raise InputError(f"{path} has no case that two readers have labelled, so there is nothing to compare.")
    # A case without a patient is resampled by itself. The line break keeps its name apart from every patient's.
    units = [patients.get(case, f"\n{name_key(name)}") for case, name in enumerate(cases.names)]
    if is_wide and not readers and scale is not Scale.MEASURE:
        _require_common_labels(table, observers.names, numbers)
    numbers, labels, positions = values.arranged(numbers)
    by_name = {name: roles[number] for number, name in enumerate(observers.names)}
    if is_wide:  # in the order of the columns, whichever cells of the first row are empty
        by_name = {name: by_name[name] for name in table.columns if name in by_name}
        numbers = numbers[[observers.names.index(name) for name in by_name]]
    return Observations(by_name, units, numbers, scale, labels, positions, unread_count)


def _read(path: Path | str, readers: Sequence[str]) -> Table:
    if readers:
        return read_table(path, readers, _ALIASES)
    with suppress(InputError):  # whatever is wrong with the file is met again below
        return read_table(path, ("case", "reader"), _ALIASES)
    try:
        return read_table(path, ("case",), _ALIASES)
    except InputError:
        first_line = next(iter(read_any_text(Path(path)).lstrip().splitlines()), "")
        names = [name for name in re.split(r"[,;\t|]", first_line) if column_key(name)]
        if len(names) < 2:
            raise
    table = read_table(path, names, _ALIASES)
    _require_only_readers(table)
    return table


def _require_only_readers(table: Table) -> None:
    """Refuse a table without a column for the case if one of its columns may name the cases, or is no name at all."""
    for place, name in enumerate(table.columns):
        cells = [row.cells[place] for row in table]
        may_name_cases = place == 0 and len(set(cells)) == len(cells) > 2 and not any(map(_is_fraction, cells))
        is_answer = name in cells or _is_fraction(name)
        if column_key(name) not in _ABOUT_THE_CASE and (may_name_cases or is_answer):
            raise InputError(
                f"{table.path} has no column named case, and {name} may not be a reader. Begin with a header that has "
                "case and the readers' names, or name the readers' columns with --readers."
            )


def _is_fraction(text: str) -> bool:
    with suppress(InputError):
        return not parse_number(text, ".,").is_integer()
    return False


def _case(row: TableRow) -> str:
    """Return the name of a row's case. In a table without that column, each row is a case."""
    return _filled(row, "case") if row.table.has("case") else f"{row.line:09}"


def _long_cells(table: Table) -> Iterator[tuple[TableRow, str, str, str]]:
    """Yield each row with no reader's name, since that is in the row, and with its answer's column and text."""
    known = {place for name in ("case", "reader", "patient", "role") for place in table.positions(name)}
    others = [name for place, name in enumerate(table.columns) if place not in known and name]
    if not table.has("label") and len(others) != 1:
        raise InputError(f"{table.path} has no column named label. Give that name to the one with the answers.")
    column = "label" if table.has("label") else others[0]
    return ((row, "", column, row.text(column)) for row in table)


def _wide_cells(table: Table, readers: Sequence[str]) -> Iterator[tuple[TableRow, str, str, str]]:
    """Yield each cell with its row, its reader and its column."""
    chosen = set(map(column_key, readers))
    keys = list(map(column_key, table.columns))
    places = [place for place, key in enumerate(keys) if (key in chosen if chosen else key not in _ABOUT_THE_CASE)]
    names = [table.columns[place] for place in places]
    if len(names) < 2 or ((table.has("label") or table.has("reader")) and not chosen):
        raise InputError(
            f"{table.path} needs the columns case, reader and label, or the column case and one for each reader. "
            f"It has: {', '.join(table.columns)}. If only some of these are readers, name them with --readers."
        )
    if len(set(map(_identifier_key, names))) < len(names):
        raise InputError(f"{table.path} has two columns for one reader. Give each its own name: {', '.join(names)}")
    rows = (row for row in table if _SUMMARIES.isdisjoint(map(column_key, (row.text("case"), row.cells[0]))))
    return ((row, name, name, row.cells[place]) for row in rows for name, place in zip(names, places))


def _require_common_labels(table: Table, names: Sequence[str], codes: np.ndarray) -> None:
    """Refuse a column that shares no label with two or more others, such as the scanner's make."""
    used = [set(own[~np.isnan(own)]) for own in codes]
    columns_by_label = Counter(label for labels in used for label in labels)
    strangers = [name for name, labels in zip(names, used) if all(columns_by_label[each] == 1 for each in labels)]
    if 0 < len(strangers) < len(names):
        raise InputError(
            f"{table.path}: the column {strangers[0]} has none of the others' labels, so it may not be a reader. "
            "Name the readers' columns with --readers."
        )


class _Values:
    """Turns answers into numbers: a measurement into itself, and a label into its index."""

    def __init__(self, table: Table, scale: Scale, order: Sequence[str]) -> None:
        self._table, self._scale, self._order = table, scale, order
        limit = MAX_STEPS if scale is Scale.ORDINAL else MAX_LABELS
        too_many = f"{table.path} has more than {limit} different labels"
        self._labels = _Index(too_many, limit, _label_key, " For measurements, use --scale measure.")
        if order and scale is not Scale.ORDINAL:
            raise InputError("Only an ordinal scale has an order. Add --scale ordinal.")
        if len(set(map(self._labels.of, order))) < len(order):
            raise InputError(f"The order has a label twice: {', '.join(order)}.")

    def is_unread(self, text: str) -> bool:
        if self._scale is Scale.NOMINAL:
            return text.lower() in _UNREAD_CELLS
        return is_unknown(text) and text.lower() not in map(str.lower, self._order)

    def of(self, text: str) -> float:
        if self._scale is Scale.MEASURE:
            return parse_number(text.removesuffix("%"), self._table.decimal_marks)
        number = self._labels.of(text)
        if self._order and number >= len(self._order):
            raise InputError(f"'{text}' is not in the order, which is: {', '.join(self._order)}.")
        return number

    def arranged(self, numbers: np.ndarray) -> tuple[np.ndarray, list[str], list[float] | None]:
        """Return the numbers, the labels and their positions. The labels of an ordinal scale are put in order."""
        names = self._labels.names
        if self._scale is not Scale.ORDINAL or self._order:
            return numbers, names, None
        positions = _positions(self._table.path, names)
        order, is_read = np.argsort(positions), ~np.isnan(numbers)
        numbers[is_read] = np.argsort(order)[numbers[is_read].astype(int)]
        return numbers, [names[index] for index in order], sorted(positions)


def _positions(path: Path, labels: Sequence[str]) -> list[float]:
    """Place labels on their scale: numbers at their value, and categories such as 3, 4A and 4B a step apart."""
    keys = list(map(_label_key, labels))
    numbers = [key for key in keys if isinstance(key, float)]
    if len(numbers) == len(keys):
        return numbers
    matches = (_NUMBERED_CATEGORY.fullmatch(without_zero_decimals(label).lower()) for label in labels)
    categories = [f"{int(match[1]):3}{match[2]}" for match in matches if match]
    if len(set(categories)) < len(labels):
        raise InputError(
            f"The order of the labels in {path} is not plain: {', '.join(labels)}. "
            "Give them, lowest first, with --order."
        )
    lung_rads = [f"{option[0]:>3}{option[1:].lower()}" for option in BUILT_IN["lung-rads"].options]
    steps = lung_rads if set(categories) <= set(lung_rads) else sorted(categories)
    return [steps.index(category) for category in categories]


class _Index:
    """Numbers texts as they appear. Texts with the same key are one, spelled as it first was."""

    def __init__(self, too_many: str, limit: int, key: Callable[[str], object], advice: str = "") -> None:
        self.names: list[str] = []
        self._too_many, self._limit, self._key = f"{too_many}, which is the limit.{advice}", limit, cache(key)
        self._numbers: dict[object, int] = {}

    def of(self, text: str) -> int:
        number = self._numbers.setdefault(self._key(text), len(self.names))
        if number == len(self.names):
            if number == self._limit:
                raise InputError(self._too_many)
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
