"""Lists of scans and points, as batches, studies and training take them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.geometry import Point
from ..base.values import is_unknown
from ..errors import InputError
from .coordinates import AXES, AXIS_ALIASES, point_of
from .scan_finder import SCAN_ALIASES, ScanFinder
from .tables import Table, TableRow, read_table

ALIASES = {"image": SCAN_ALIASES, **AXIS_ALIASES}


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
    """Read `image,x,y,z` or the columns of a public list, and any further `required` columns.

    Scans are looked for from the folder `scans`, or else the list's own. A bad row does not stop the others.
    """
    table = read_table(path, ("image", *AXES, *required), {**ALIASES, **(aliases or {})})
    if not table.rows:
        raise InputError(f"{path} has a header but no rows.")
    finder = ScanFinder(table, scans)
    names = row_names([_id_cell(row) for row in table])
    return NoduleList(table, [_entry(row, name, finder) for row, name in zip(table, names)])


def by_scan(entries: Iterable[ListedNodule]) -> dict[tuple[Path, str | None], list[ListedNodule]]:
    """The good entries under the arguments of `read_scan`, so that each scan is loaded once."""
    groups = defaultdict(list)
    for entry in entries:
        if entry.image and not entry.error:
            groups[entry.image, entry.series].append(entry)
    return dict(groups)


def row_names(typed: Sequence[str]) -> list[str]:
    """Name each row as it was typed. One without a name gets its number, from 1, unless another row has that name."""
    taken = set(typed)
    names = []
    for number, name in enumerate(typed, 1):
        if not name.strip():
            name = str(number)
            while name in taken:
                name = f"row {name}"
        names.append(name.strip())
    return names


def _id_cell(row: TableRow) -> str:
    """Read the id, even in a row that is malformed."""
    cell = next((row.cells[position] for position in row.table.positions("id")), "")
    return "" if is_unknown(cell) else cell


def _entry(row: TableRow, name: str, finder: ScanFinder) -> ListedNodule:
    try:
        scan = row.parse("image", finder.find)
        if scan is None:
            raise row.error("the scan is missing.", "image")
    except InputError as error:
        return ListedNodule(name, None, None, None, row, str(error))
    try:
        return ListedNodule(name, scan.path, scan.series_uid or row.identifier("series"), point_of(row), row)
    except InputError as error:
        return ListedNodule(name, scan.path, None, None, row, str(error))
