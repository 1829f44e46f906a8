"""A list of scans and points to a table of results."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.values import yes_no_unknown
from ..imaging.scan import Scan
from ..io.nodule_list import ListedNodule, NoduleList
from ..report.comparison_rows import COMPARISON_COLUMNS, compared_row
from ..report.result_rows import RESULT_COLUMNS, result_row
from .advice_columns import input_columns
from .earlier_scans import EARLIER_IMAGE, EarlierScans
from .journal import Row
from .list_run import ListRun, carried_columns
from .part import WHOLE_LIST, Part

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_COLUMNS = (*RESULT_COLUMNS, "trained_on")


class Batch(ListRun[ListedNodule]):
    """Classifies the points of a list, and writes a row for each."""

    def __init__(
        self,
        nodules: NoduleList,
        out: Path,
        insist: bool = False,
        weights: Path | None = None,
        part: Part = WHOLE_LIST,
        *,
        scans: Path | None = None,
        same_patient: bool = False,
    ) -> None:
        """`scans`, the folder that the list was read with, and `same_patient` are for the column `earlier_image`."""
        table = nodules.table
        self._earlier = EarlierScans(table, scans, same_patient) if table.has(EARLIER_IMAGE) else None
        super().__init__(
            table,
            nodules.entries,
            out,
            columns=(*_COLUMNS, *(COMPARISON_COLUMNS if self._earlier else ())),
            risk_inputs=input_columns(table),
            weights=weights,
            part=part,
            other_inputs=self._earlier.paths(table) if self._earlier else (),
            always_advise=self._earlier is not None,
        )
        self._insist = insist

    def _results(self, entry: ListedNodule, scan: Scan, analyzer: Analyzer) -> list[Row]:
        assert entry.point_lps is not None
        finding = analyzer.analyze(scan, entry.point_lps)
        review = self._earlier and self._earlier.compared(entry.row, scan, finding, self._insist, analyzer)
        row = compared_row(replace(review, name=entry.id)) if review else result_row(entry.id, finding, self._insist)
        row["trained_on"] = yes_no_unknown(analyzer.trained_on(scan, *entry.patient_ids))
        if review:
            return [self._with_advice(row, entry, scan, finding, review.insisted, review.comparison)]
        return [self._with_advice(row, entry, scan, finding, self._insist)]

    def _release_scan(self) -> None:
        if self._earlier:
            self._earlier.release()

    def _settings(self, analyzer: Analyzer) -> tuple[object, ...]:
        return analyzer.weights_id, self._insist

    def _identity(self, entry: ListedNodule) -> tuple[object, ...]:
        earlier = self._earlier and self._earlier.stamp(entry.row)
        return *super()._identity(entry), entry.point_lps, earlier  # a line above the header can change the frame

    def _carried(self) -> dict[int, str]:
        return carried_columns(self._table, self._columns, left_out=self._table.positions("id")[:1])
