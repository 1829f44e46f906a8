"""A list of scans and points to a table of results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..base.values import yes_no_unknown
from ..imaging.scan import Scan
from ..io.nodule_list import ListedNodule, NoduleList
from ..report.result_rows import RESULT_COLUMNS, result_row
from .advice_columns import input_columns
from .journal import Row
from .list_run import ListRun, carried_columns
from .part import WHOLE_LIST, Part

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_COLUMNS = (*RESULT_COLUMNS, "trained_on")


class Batch(ListRun[ListedNodule]):
    """Classifies the points of a list, and writes a row for each."""

    def __init__(
        self, nodules: NoduleList, out: Path, insist: bool = False, weights: Path | None = None, part: Part = WHOLE_LIST
    ) -> None:
        inputs = input_columns(nodules.table)
        super().__init__(
            nodules.table, nodules.entries, out, columns=_COLUMNS, risk_inputs=inputs, weights=weights, part=part
        )
        self._insist = insist

    def _results(self, entry: ListedNodule, scan: Scan, analyzer: Analyzer) -> list[Row]:
        assert entry.point_lps is not None
        finding = analyzer.analyze(scan, entry.point_lps)
        row = result_row(entry.id, finding, self._insist)
        row["trained_on"] = yes_no_unknown(analyzer.trained_on(scan, *entry.patient_ids))
        return [self._with_advice(row, entry, scan, finding, self._insist)]

    def _settings(self, analyzer: Analyzer) -> tuple[object, ...]:
        return analyzer.weights_id, self._insist

    def _identity(self, entry: ListedNodule) -> tuple[object, ...]:
        return *super()._identity(entry), entry.point_lps  # a line above the header can change the frame

    def _carried(self) -> dict[int, str]:
        return carried_columns(self._table, self._columns, left_out=self._table.positions("id")[:1])
