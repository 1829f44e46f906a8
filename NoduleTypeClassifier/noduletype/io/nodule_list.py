"""Lists of scans and points, as batches, studies and training take them, and lists of scans to search."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, Union

from ..base.geometry import Point
from ..base.values import is_unknown
from ..errors import InputError
from .coordinates import AXES, AXIS_ALIASES, point_of
from .scan_finder import SCAN_ALIASES, FoundScan, ScanFinder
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

    @property
    def patient_ids(self) -> tuple[str | None, ...]:
        """Return what may be the patient's ID. Public collections name their folders after the patient."""
        return self.row.identifier("patient"), *(self.image.parts if self.image else ())


@dataclass(frozen=True)
class NoduleList:
    table: Table
    entries: list[ListedNodule]
    unmarked_count: int = 0  # rows that were passed over: in the results of a search, the scans without a mark


@dataclass(frozen=True, eq=False)
class ListedScan:
    """A scan in a list. With an `error`, its image is None."""

    id: str
    image: Path | None
    series: str | None
    row: TableRow
    error: str = ""


@dataclass(frozen=True)
class ScanList:
    table: Table
    entries: list[ListedScan]


Entry = TypeVar("Entry", bound=Union[ListedNodule, ListedScan])


def read_nodule_list(
    path: Path | str,
    required: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    scans: Path | None = None,
) -> NoduleList:
    """Read `image,x,y,z` or the columns of a public list, and any further `required` columns.

    Scans are looked for from the folder `scans`, or else the list's own. A bad row does not stop the others.
    """
    table = _read_rows(path, ("image", *AXES, *required), {**ALIASES, **(aliases or {})})
    finder = ScanFinder(table, scans)
    names = row_names([_id_cell(row) for row in table])
    entries = [_entry(row, name, finder) for row, name in zip(table, names) if not _is_unmarked_scan(row)]
    if not entries:
        raise InputError(f"{path} has no points: the search marked nothing in its scans.")
    return NoduleList(table, entries, len(table) - len(entries))


def read_scan_list(path: Path | str, scans: Path | None = None) -> ScanList:
    """Read a list that needs only the column `image`. Scans are looked for as in `read_nodule_list`.

    A scan that is on several rows gets one entry, with the cells on which those rows agree. Every entry has its own id.
    """
    table = _read_rows(path, ("image",), {"image": SCAN_ALIASES})
    finder = ScanFinder(table, scans)
    rows_by_scan: dict[FoundScan | TableRow, list[TableRow]] = {}
    errors = {}
    for row in table:
        try:
            rows_by_scan.setdefault(_scan_of(row, finder), []).append(row)
        except InputError as error:
            rows_by_scan[row], errors[row] = [row], str(error)
    rows = [_agreed(rows) for rows in rows_by_scan.values()]
    names = row_names([_id_cell(row) for row in rows])
    if len(set(names)) < len(names):  # such as a patient's ID on each of their scans
        names = row_names([""] * len(rows))
    entries = []
    for scan, row, name in zip(rows_by_scan, rows, names):
        if isinstance(scan, FoundScan):
            entries.append(ListedScan(name, scan.path, scan.series_uid, row))
        else:
            entries.append(ListedScan(name, None, None, row, errors[scan]))
    return ScanList(table, entries)


def by_scan(entries: Iterable[Entry]) -> dict[tuple[Path, str | None], list[Entry]]:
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


def _read_rows(path: Path | str, required: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> Table:
    table = read_table(path, required, aliases)
    if not table.rows:
        raise InputError(f"{path} has a header but no rows.")
    return table


def _is_unmarked_scan(row: TableRow) -> bool:
    """Tell whether this is the row that a search writes for a scan with no mark, or with an error."""
    if not (row.table.has("detection") and row.table.has("detector")):
        return False
    return all(is_unknown(row.cells[position]) for axis in AXES for position in row.table.positions(axis))


def _agreed(rows: Sequence[TableRow]) -> TableRow:
    """Return the first row without the cells in which the others differ from it. It still names its scan."""
    first = rows[0]
    naming_scan = first.table.positions("image")
    cells = (
        column[0] if position in naming_scan or len(set(column)) == 1 else ""
        for position, column in enumerate(zip(*(row.cells for row in rows)))
    )
    return TableRow(first.table, first.line, tuple(cells))


def _scan_of(row: TableRow, finder: ScanFinder) -> FoundScan:
    """Find a row's scan, with its series from the search or else from the column `series`."""
    scan = row.parse("image", finder.find)
    if scan is None:
        raise row.error("the scan is missing.", "image")
    return FoundScan(scan.path, scan.series_uid or row.identifier("series"))


def _entry(row: TableRow, name: str, finder: ScanFinder) -> ListedNodule:
    try:
        scan = _scan_of(row, finder)
    except InputError as error:
        return ListedNodule(name, None, None, None, row, str(error))
    try:
        return ListedNodule(name, scan.path, scan.series_uid, point_of(row), row)
    except InputError as error:
        return ListedNodule(name, scan.path, scan.series_uid, None, row, str(error))
