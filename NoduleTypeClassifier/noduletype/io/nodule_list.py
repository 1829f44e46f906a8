"""Lists of scans and points, as batches, studies and training take them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

from ..errors import InputError
from ..geometry import Point, as_point, swap_ras_lps
from .tables import Table, TableRow, column_key, read_table

AXES = ("x", "y", "z")
# LUNA16 has coordX; Slicer's tables have l, p, s or r, a, s.
AXIS_ALIASES = {
    axis: (f"coord{axis}", f"{axis}_mm", f"{axis}_lps", f"{axis}_ras", *letters)
    for axis, letters in zip(AXES, ("lr", "pa", "s"))
}
ALIASES = {"image": ("seriesuid", "scan"), **AXIS_ALIASES}
_SCAN_SUFFIX = re.compile(r"\.(mhd|mha|nrrd|nhdr|nii|nii\.gz)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class ListedNodule:
    """A row of a list. With an `error`, its image or point may be None."""

    id: str  # the row's number, from 1, if it has none
    image: Path | None
    series: str | None  # for `read_scan`
    point_lps: Point | None
    row: TableRow  # every column, as in `row.text("patient")`
    error: str = ""


@dataclass(frozen=True)
class NoduleList:
    table: Table
    entries: list[ListedNodule]


def read_nodule_list(
    path: Path | str,
    required: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    scans: Path | None = None,
) -> NoduleList:
    """Read `image,x,y,z` or LUNA16's `seriesuid,coordX,coordY,coordZ`, and any further `required` columns.

    Scans are looked for from the folder `scans`, or else the list's own. A bad row does not stop the others.
    """
    table = read_table(path, ("image", *AXES, *required), {**ALIASES, **(aliases or {})})
    if not table.rows:
        raise InputError(f"{path} has a header but no rows.")
    finder = _ScanFinder(scans or table.path.parent, by_uid=_written_as(table, "image") == "seriesuid")
    return NoduleList(table, [_entry(row, number, finder) for number, row in enumerate(table, 1)])


def by_scan(entries: Iterable[ListedNodule]) -> dict[tuple[Path, str | None], list[ListedNodule]]:
    """The good entries under the arguments of `read_scan`, so that each scan is loaded once."""
    groups = defaultdict(list)
    for entry in entries:
        if entry.image and not entry.error:
            groups[entry.image, entry.series].append(entry)
    return dict(groups)


def path_in(folder: Path, text: str) -> Path:
    """A path from a cell: absolute or relative to `folder`, with either kind of slash."""
    if "\0" in text:
        raise InputError("the path holds a NUL character.")
    if os.name != "nt" and PureWindowsPath(text).drive and not text.startswith("//"):
        raise InputError(f"{text} is on a Windows drive, which this machine lacks. Give a path relative to the list.")
    name = os.fsdecode(text.replace("\\", "/").encode("utf-8"))  # as on disk, whatever the locale
    path = folder / os.path.expanduser(name)  # noqa: PTH111 (Path's raises for ~nobody)
    # A linked file keeps its own name, whose suffix tells the format.
    return Path(os.path.realpath(path.parent), path.name)


def point_of(row: TableRow) -> Point:
    """A row's point in LPS, from a table that was read with `AXIS_ALIASES`."""
    values = [row.number(axis) for axis in AXES]
    if None in values:
        raise row.error("the coordinate is missing.", AXES[values.index(None)])
    is_ras = {_written_as(row.table, axis) in ("r", "a", f"{axis}ras") for axis in "xy"}
    if len(is_ras) > 1:
        raise row.error("the coordinate columns mix RAS and LPS.")
    point = as_point(value for value in values if value is not None)
    return swap_ras_lps(point) if is_ras.pop() else point


def own_cell(row: TableRow, name: str) -> str:
    """A cell as it stands, even in a row that is malformed."""
    return next((row.cells[position] for position in row.table.positions(name)), "")


def _written_as(table: Table, name: str) -> str:
    return column_key(table.columns[table.positions(name)[0]])


def _entry(row: TableRow, number: int, finder: _ScanFinder) -> ListedNodule:
    name = own_cell(row, "id") or str(number)
    image = None
    try:
        image = row.parse("image", finder.find)
        if image is None:
            raise row.error("the scan is missing.", "image")
        return ListedNodule(name, image, row.parse("series", str), point_of(row), row)
    except InputError as error:
        return ListedNodule(name, image, None, None, row, str(error))


class _ScanFinder:
    def __init__(self, folder: Path, by_uid: bool) -> None:
        self._folder, self._by_uid = folder, by_uid
        self._found: dict[str, Path] = {}

    def find(self, text: str) -> Path:
        if text not in self._found:
            self._found[text] = self._named(text) if self._by_uid else path_in(self._folder, text)
        return self._found[text]

    def _named(self, series_uid: str) -> Path:
        # LUNA16's lung masks have the names of its scans.
        paths = sorted(path for path in self._index.get(series_uid, ()) if "seg-lungs" not in path.parent.name)
        if not paths:
            raise InputError(f"no scan file or DICOM folder under {self._folder} is named {series_uid}.")
        if len(paths) > 1:
            raise InputError(f"both {paths[0]} and {paths[1]} have this name. Name the folder of scans with --scans.")
        return paths[0]

    @cached_property
    def _index(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        visited = set()
        for parent, folders, files in os.walk(self._folder.absolute(), followlinks=True):
            visited.add(Path(parent).resolve())
            folders[:] = [name for name in folders if Path(parent, name).resolve() not in visited]
            for name in (*folders, *filter(_SCAN_SUFFIX.search, files)):
                index[_SCAN_SUFFIX.sub("", name)].append(Path(parent, name))
        return index
