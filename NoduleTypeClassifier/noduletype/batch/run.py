"""A list of scans and points to a table of results."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__
from ..base.output import check_output
from ..errors import InputError
from ..imaging.scan import Scan
from ..io.images import read_scan
from ..io.nodule_list import ListedNodule, NoduleList, by_scan
from ..io.tables import Table, column_key, write_csv
from ..report.result_rows import RESULT_COLUMNS, error_row, result_row
from .advice_columns import ADVICE_COLUMNS, advice_cells, input_columns
from .journal import JOURNAL_SUFFIX, Journal, digest, journal_lock, open_journal, scan_stamp

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer


class Batch:
    """One run. It is made before the model is loaded, so that an output that cannot be written is refused at once."""

    def __init__(self, nodules: NoduleList, out: Path, insist: bool = False, weights: Path | None = None) -> None:
        self._nodules, self._out, self._insist = nodules, out, insist
        self._inputs = {path for path in (nodules.table.path, weights, *(e.image for e in nodules.entries)) if path}
        check_output(out, self._inputs)
        target = out.resolve()  # every spelling of the output has one journal, and so one lock
        self._journal_path = target.with_name(target.name + JOURNAL_SUFFIX)
        self._out_stamp = _file_stamp(out)
        check_output(self._journal_path, [nodules.table.path])
        self._risk_inputs = input_columns(nodules.table)
        self._keys: dict[ListedNodule, str] = {}
        self.errors = self._list_errors()  # never in the journal: the cause may be gone by the next run
        self._errors_for_file: dict[str, str] = {}  # a message → its wording without the scan's dates
        self.resumed = 0

    def run(self, analyzer: Analyzer, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Classify the rows that an earlier, killed run did not, then write the results in the list's order."""
        with journal_lock(self._journal_path, self._out):
            self._require_unchanged_output()
            self.errors = self._list_errors()
            with open_journal(self._journal_path) as journal:
                self._classify_waiting(journal, analyzer, progress)
                self._write(journal)
            self._out_stamp = _file_stamp(self._out)

    def _classify_waiting(self, journal: Journal, analyzer: Analyzer, progress: Callable[[int, int], None]) -> None:
        waiting = self._waiting(journal, analyzer.weights_id)
        total = len(self._nodules.entries)
        done = total - len(waiting)
        progress(done, total)
        for (image, series), entries in by_scan(waiting).items():
            for _ in self._classify_scan(image, series, entries, analyzer, journal):
                done += 1
                progress(done, total)

    def _list_errors(self) -> dict[ListedNodule, str]:
        return {entry: entry.error for entry in self._nodules.entries if entry.error}

    def _require_unchanged_output(self) -> None:
        """A short batch can start and end while this one loads its model, before the lock is taken."""
        if _file_stamp(self._out) not in (None, self._out_stamp):
            raise InputError(f"Cannot write {self._out}: another run has just written it. Choose another name.")

    def _waiting(self, journal: Journal, weights_id: str) -> list[ListedNodule]:
        settings = digest(__version__, weights_id, self._insist, self._nodules.table.columns)
        for (image, _), entries in by_scan(self._nodules.entries).items():
            stamp = scan_stamp(image)
            self._keys.update({e: digest(settings, stamp, e.id, e.point_lps, e.row.cells) for e in entries})
        waiting = [entry for entry, key in self._keys.items() if key not in journal]
        self.resumed = len(self._keys) - len(waiting)
        return waiting

    def _classify_scan(
        self, image: Path, series: str | None, entries: list[ListedNodule], analyzer: Analyzer, journal: Journal
    ) -> Iterator[ListedNodule]:
        """Yield each entry once it is dealt with. The scan is freed before the next is read."""
        try:
            scan = read_scan(image, series)
        except Exception as error:  # whatever one scan does, the others go on
            self.errors.update(dict.fromkeys(entries, _reason(error)))
            if isinstance(error, InputError):
                self._errors_for_file[_reason(error)] = error.for_files
            yield from entries
            return
        for entry in entries:
            try:
                row = self._result(entry, scan, analyzer)
            except Exception as error:
                self.errors[entry] = _reason(error)
            else:
                journal[self._keys[entry]] = row
            yield entry

    def _result(self, entry: ListedNodule, scan: Scan, analyzer: Analyzer) -> dict[str, Any]:
        assert entry.point_lps is not None
        finding = analyzer.analyze(scan, entry.point_lps)
        row = result_row(entry.id, finding, self._insist)
        if self._risk_inputs:
            cells, remark = advice_cells(entry.row, self._risk_inputs, scan, finding, self._insist)
            row.update(cells, message=f"{remark} {row['message']}".strip())
        return row

    def _write(self, journal: Journal) -> None:
        columns = [*RESULT_COLUMNS, *(ADVICE_COLUMNS if self._risk_inputs else ())]
        carried = _carried_columns(self._nodules.table, columns)

        def cells(entry: ListedNodule) -> list[Any]:
            if error := self.errors.get(entry):
                row = error_row(entry.id, self._errors_for_file.get(error, error))
            else:
                row = journal[self._keys[entry]]
            return [*map(row.get, columns), *(entry.row.cells[position] for position in carried)]

        write_csv(self._out, [*columns, *carried.values()], map(cells, self._nodules.entries), self._inputs)


def _carried_columns(table: Table, result_columns: list[str]) -> dict[int, str]:
    """Position in the list → name in the results. A name that is taken gets `input_` before it."""
    taken = set(map(column_key, result_columns))
    own = set(map(column_key, table.columns))
    carried = {}
    for position, name in enumerate(table.columns):
        if position in table.positions("id")[:1]:
            continue
        if not name or column_key(name) in taken:
            name = f"input_{name or position + 1}"
            while column_key(name) in taken | own:
                name = f"input_{name}"
        taken.add(column_key(name) or name)
        carried[position] = name
    return carried


def _file_stamp(path: Path) -> tuple[int, int, int] | None:
    """Changes when the file is written or replaced. None if there is no file."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"Unexpected {type(error).__name__}: {error}"
