"""A list of scans to a table of the nodules that a search marks in them. The table is a valid list for `Batch`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..guidelines import INPUTS, Group
from ..imaging.scan import Scan
from ..io.coordinates import FRAME_COLUMNS
from ..io.nodule_list import ListedScan, ScanList
from ..io.scan_finder import path_in
from ..report.result_rows import MARK_COLUMNS, RESULT_COLUMNS, mark_row, no_mark_row
from .advice_columns import input_columns
from .journal import Journal, Row
from .list_run import ListRun, carried_columns
from .part import WHOLE_LIST, Part

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_COLUMNS = ("image", *MARK_COLUMNS, *RESULT_COLUMNS, "series")
# The list's columns of these names are not about the marks, but a reader of the results would take them to be.
_MISLEADING_COLUMNS = (
    *(name for name, item in INPUTS.items() if item.group is not Group.PATIENT),
    *("input_type", *FRAME_COLUMNS),
)


class BatchSearch(ListRun[ListedScan]):
    """Searches the scans of a list, and writes a row for each mark, or one row for a scan without any."""

    def __init__(
        self,
        scans: ScanList,
        out: Path,
        min_detection: float | None = None,
        weights: Path | None = None,
        part: Part = WHOLE_LIST,
    ) -> None:
        check_min_detection(min_detection)
        inputs = [name for name in input_columns(scans.table) if INPUTS[name].group is Group.PATIENT]
        super().__init__(
            scans.table, scans.entries, out, columns=_COLUMNS, risk_inputs=inputs, weights=weights, part=part
        )
        self._min_detection = min_detection
        self._mark_counts: dict[ListedScan, int] = {}

    @property
    def mark_count(self) -> int:
        """How many marks the results hold, once they are written."""
        return sum(self._mark_counts.values())

    def _results(self, entry: ListedScan, scan: Scan, analyzer: Analyzer) -> list[Row]:
        rows = []
        for number, mark in enumerate(analyzer.find(scan, self._min_detection), 1):
            row = mark_row(f"{entry.id}-{number}", mark, analyzer.detector_id)
            rows.append(self._with_advice(row, entry, scan, mark.finding, insist=True))
        return rows or [no_mark_row(entry.id, analyzer.weights_id, analyzer.detector_id)]

    def _settings(self, analyzer: Analyzer) -> tuple[object, ...]:
        return analyzer.weights_id, analyzer.detector_id, self._min_detection

    def _rows(self, entry: ListedScan, journal: Journal) -> list[Row]:
        rows = super()._rows(entry, journal)
        self._mark_counts[entry] = sum("detection" in row for row in rows)
        scan = {"image": self._image_cell(entry), "series": entry.series}
        return [{**row, **scan} for row in rows]

    def _image_cell(self, entry: ListedScan) -> str:
        """Name the scan as the list does if that leads to it from the results' folder too, or else by its full path."""
        listed = entry.row.cells[self._table.positions("image")[0]]
        with suppress(InputError):
            if entry.image is None or path_in(self._out.parent, listed) == entry.image:
                return listed
        return str(entry.image)

    def _carried(self) -> dict[int, str]:
        replaced = [*self._table.positions("series")]
        if self._table.spelling("image") == "image":
            replaced += self._table.positions("image")
        return carried_columns(self._table, [*self._columns, *_MISLEADING_COLUMNS], replaced)


def check_min_detection(min_detection: float | None) -> None:
    """Refuse an impossible threshold before any scan is read."""
    if min_detection is not None and not 0 <= min_detection <= 1:
        raise InputError(f"The lowest detection must be from 0 to 1, not {min_detection:g}.")
