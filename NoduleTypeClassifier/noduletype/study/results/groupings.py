"""Divides a study's cases by a column of the organiser's list, or by what is known of the model's answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...base.values import decimal_marks_in, is_unknown, parse_number
from ...errors import InputError
from ...io.tables import column_key
from ..definition import Study
from ..names import name_key
from ..terms import Word

MAX_LEVELS = 20
UNKNOWN = "unknown"
_MOST_NUMBERS_AS_LEVELS = 6


class GroupingOrigin(Word):
    PLANNED = "planned"  # when the study was created
    POST_HOC = "post hoc"
    AUTOMATIC = "automatic"


class Grouping(NamedTuple):
    name: str
    origin: GroupingOrigin
    levels: dict[str, np.ndarray]  # whether each case belongs


def groupings(study: Study, requested: Sequence[str] = ()) -> list[Grouping]:
    """List the planned groupings, those `requested` as COLUMN or COLUMN:CUT/CUT, and those that the model calls for."""
    chosen = dict.fromkeys(study.subgroups, GroupingOrigin.PLANNED)
    planned = set(map(column_key, chosen))
    chosen.update(
        {text: GroupingOrigin.POST_HOC for text in requested if ":" in text or column_key(text) not in planned}
    )
    found = []
    for text, origin in chosen.items():
        try:
            found.append(_by_column(study, text, origin))
        except _TooManyLevelsError:
            if (
                origin is not GroupingOrigin.PLANNED
            ):  # a plan cannot be changed, and must not keep the report from being made
                raise
    return [*found, *(each for each in _by_model(study) if len(each.levels) > 1)]


def find_column(study: Study, name: str) -> str | None:
    """Return a column's name as the list spells it."""
    return next((column for column in study.cases[0].listed if column_key(column) == column_key(name)), None)


def cells_of(study: Study, column: str) -> list[str]:
    """Return a column's cell for each case, empty where it is unknown."""
    cells = (case.listed.get(column, "") for case in study.cases)
    return ["" if is_unknown(cell) else cell for cell in cells]


def numbers_in(cells: Sequence[str]) -> np.ndarray | None:
    """Read cells as numbers, with NaN for an empty one. Returns None if any is text."""
    marks = decimal_marks_in(cells)
    with suppress(InputError):
        return np.array([parse_number(cell, marks) if cell else np.nan for cell in cells])
    return None


def levels_in(cells: Sequence[str]) -> dict[str, np.ndarray]:
    """Group equal cells, whatever their letter case, in their natural order and with the unknown last."""
    numbers = numbers_in(cells)
    if numbers is not None:
        cells = ["" if np.isnan(number) else f"{number:.15g}" for number in numbers]
    keys = list(map(name_key, cells))
    spelling = dict(zip(reversed(keys), reversed(cells)))
    order = sorted(spelling, key=lambda key: (not key, float(key) if key and numbers is not None else 0, key))
    places = {key: place for place, key in enumerate(order)}
    codes = np.array([places[key] for key in keys])
    return {spelling[key] or UNKNOWN: codes == place for key, place in places.items()}


class _TooManyLevelsError(InputError):
    pass


def _by_column(study: Study, text: str, origin: GroupingOrigin) -> Grouping:
    name, cuts = text, ""
    if ":" in text and text not in study.cases[0].listed:
        name, _, cuts = text.rpartition(":")
    column = find_column(study, name)
    if column is None:
        raise InputError(f"The study's list has no column {name}. It has: {', '.join(study.cases[0].listed)}.")
    cells = cells_of(study, column)
    numbers = numbers_in(cells)
    if cuts:
        if numbers is None:
            raise InputError(f"The column {column} cannot be cut at {cuts}: not all of its cells are numbers.")
        return Grouping(column, origin, _between(numbers, sorted(set(map(parse_number, cuts.split("/"))))))
    if numbers is not None and len(np.unique(numbers[~np.isnan(numbers)])) > _MOST_NUMBERS_AS_LEVELS:
        thirds = np.nanquantile(numbers, [1 / 3, 2 / 3], method="higher")
        return Grouping(column, origin, _between(numbers, np.unique(thirds).tolist()))
    if (count := len(set(map(name_key, cells)))) > MAX_LEVELS:
        raise _TooManyLevelsError(f"The column {column} has {count} different values. The limit is {MAX_LEVELS}.")
    return Grouping(column, origin, levels_in(cells))


def _between(numbers: np.ndarray, cuts: list[float]) -> dict[str, np.ndarray]:
    names = [f"under {cuts[0]:g}", *(f"{a:g} to under {b:g}" for a, b in zip(cuts, cuts[1:])), f"{cuts[-1]:g} or more"]
    places = np.where(np.isnan(numbers), len(names), np.digitize(numbers, cuts))
    return {name: places == place for place, name in enumerate([*names, UNKNOWN]) if (places == place).any()}


def _by_model(study: Study) -> Iterator[Grouping]:
    for model in list(study.models)[:1]:
        cautioned = ["yes" if case.verdicts[model].cautions else "no" for case in study.cases]
        yield Grouping("The model gave a caution", GroupingOrigin.AUTOMATIC, levels_in(cautioned))
        trained = [{True: "yes", False: "no", None: ""}[case.trained_on[model]] for case in study.cases]
        if "yes" in trained:
            yield Grouping("Patient in the training data", GroupingOrigin.AUTOMATIC, levels_in(trained))
