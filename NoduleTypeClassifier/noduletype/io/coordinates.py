"""Reads the coordinate columns of a table, in the frame that the table declares for them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from ..base.geometry import Point, as_point, swap_ras_lps
from .tables import TableRow

AXES = ("x", "y", "z")
# The public lists have coordX; Slicer's tables have l, p, s or r, a, s.
AXIS_ALIASES = {
    axis: (
        *(f"coord{axis}", f"{axis}_mm"),
        *(name for frame in ("lps", "ras") for name in (f"{axis}_{frame}", f"{axis}_{frame}_mm", f"{frame}_{axis}")),
        *letters,
        *(f"{letter}_mm" for letter in letters),
    )
    for axis, letters in zip(AXES, ("lr", "pa", "s"))
}
FRAMES = {"RAS": "RAS", "LPS": "LPS", "0": "RAS", "1": "LPS"}  # Slicer 4 wrote numbers

_ANY_FRAME = re.compile(r"[LR][AP][SI]|[012]|IJK|VOXELS?|PIXELS?|INDEX")
_FRAME_COLUMNS, _POSSIBLE_FRAME_COLUMNS = ("coordinate_system", "coordinate_frame"), ("frame", "space", "coordinates")
FRAME_COLUMNS = (*_FRAME_COLUMNS, *_POSSIBLE_FRAME_COLUMNS)
_FRAME_SETTING = re.compile(r"coordinate[ _]?system[\s=:]*(\w+)\W*$", re.IGNORECASE)
# RAS is also a gene, so a title declares a frame only if it speaks of positions.
_SPEAKS_OF_POSITIONS = re.compile(r"[ck]oord|frame|space|position|point|\bmm\b|\bin (ras|lps)\b|\((ras|lps)\)", re.I)
_FRAME_NAME = re.compile(r"(?<![\w-])(ras|lps)\b", re.IGNORECASE)


def point_of(row: TableRow) -> Point:
    """Read a row's point in LPS. Its table must have been read with `AXIS_ALIASES`."""
    values = [row.number(axis) for axis in AXES]
    if None in values:
        raise row.error("the coordinate is missing.", AXES[values.index(None)])
    point = as_point(value for value in values if value is not None)
    return swap_ras_lps(point) if declared_frame(row) == "RAS" else point


def declared_frame(row: TableRow) -> str | None:
    """Return "RAS" or "LPS" as the columns' names, a line above the header or a cell of the row declares it."""
    table = row.table
    declared = {*_frames_of_header(table.spelling("x"), table.spelling("y"), table.titles), *_frames_of_cells(row)}
    if unusable := declared - {"RAS", "LPS"}:
        raise row.error(f"the coordinates are declared as {min(unusable)}. Give them in mm, as RAS or LPS.")
    if len(declared) > 1:
        raise row.error("the title and columns mix RAS and LPS. Name only the frame that the numbers are in.")
    return declared.pop() if declared else None


def _frames_of_cells(row: TableRow) -> set[str]:
    words = [row.text(name) for name in _FRAME_COLUMNS if row.table.has(name)]
    # These columns can be about something else, such as the frame number in a multi-frame file.
    words += [row.text(name) for name in _POSSIBLE_FRAME_COLUMNS if row.table.has(name) and row.text(name).isalpha()]
    return _frames_named(words)


def _frames_named(words: Iterable[str]) -> set[str]:
    """Keep the words that name a frame, usable or not. Others, such as "world", declare nothing."""
    return {FRAMES.get(word, word) for word in map(str.upper, words) if _ANY_FRAME.fullmatch(word)}


@lru_cache(maxsize=4)
def _frames_of_header(x_column: str, y_column: str, titles: tuple[str, ...]) -> frozenset[str]:
    frames = set()
    for column in (x_column.removesuffix("mm"), y_column.removesuffix("mm")):
        if column in ("r", "a") or "ras" in column:
            frames.add("RAS")
        elif column in ("l", "p") or "lps" in column:
            frames.add("LPS")
    for title in titles:
        if setting := _FRAME_SETTING.search(title):
            frames |= _frames_named([setting[1]])
        elif _SPEAKS_OF_POSITIONS.search(title):
            frames.update(name.upper() for name in _FRAME_NAME.findall(title))
    return frozenset(frames)
