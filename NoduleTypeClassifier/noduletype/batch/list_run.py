"""Works through a list scan by scan and writes a table of results. A run that was killed resumes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from .. import __version__
from ..base.output import check_output
from ..case import Comparison
from ..errors import InputError
from ..finding import Finding
from ..imaging.scan import Scan
from ..io.images import read_scan
from ..io.nodule_list import Entry, by_scan
from ..io.tables import Table, TableRow, column_key, write_csv
from ..report.result_rows import error_row
from .advice_columns import ADVICE_COLUMNS, advice_cells
from .journal import JOURNAL_SUFFIX, Journal, Row, digest, journal_lock, open_journal, scan_stamp
from .part import Part

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer


class ListRun(ABC, Generic[Entry]):
    """One run. It is made before the model is loaded, so that an output that cannot be written is refused at once.

    `columns` are those of the results, before the advice. `risk_inputs` are the list's columns that feed the advice.
    """

    def __init__(
        self,
        table: Table,
        entries: Sequence[Entry],
        out: Path,
        *,
        columns: Sequence[str],
        risk_inputs: list[str],
        weights: Path | None,
        part: Part,
        other_inputs: Iterable[Path] = (),
        always_advise: bool = False,
    ) -> None:
        self._table, self._out, self._risk_inputs = table, out, risk_inputs
        self._advises = always_advise or bool(risk_inputs)
        self._columns = [*columns, *(ADVICE_COLUMNS if self._advises else ())]
        self._inputs = {path for path in (table.path, weights, *(entry.image for entry in entries)) if path}
        self._inputs.update(other_inputs)
        check_output(out, self._inputs)
        if out.suffix.lower() in (".xlsx", ".xls"):
            raise InputError(f"The results are CSV, which Excel would not open as {out.name}. End the name in .csv.")
        target = out.resolve()  # every spelling of the output has one journal, and so one lock
        self._journal_path = target.with_name(target.name + JOURNAL_SUFFIX)
        self._out_stamp = _file_stamp(out)
        check_output(self._journal_path, [table.path])
        self._keys: dict[Entry, str] = {}
        self.entries: list[Entry] = part.of(entries)
        self.errors: dict[Entry, str] = self._list_errors()  # never in the journal: the cause may be gone next time
        self._errors_for_file: dict[str, str] = {}  # a message → its wording without the scan's dates
        self.resumed = 0

    def run(self, analyzer: Analyzer, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Do the entries that an earlier, killed run did not, then write the results in the list's order."""
        with journal_lock(self._journal_path, self._out):
            self._require_unchanged_output()
            self.errors = self._list_errors()
            with open_journal(self._journal_path) as journal:
                self._do_waiting(journal, analyzer, progress)
                self._write(journal)
            self._out_stamp = _file_stamp(self._out)

    @abstractmethod
    def _results(self, entry: Entry, scan: Scan, analyzer: Analyzer) -> list[Row]:
        """Work out an entry's rows."""

    @abstractmethod
    def _settings(self, analyzer: Analyzer) -> tuple[object, ...]:
        """Return what the rows depend on, apart from the list and the scans."""

    @abstractmethod
    def _carried(self) -> dict[int, str]:
        """Return the list's columns that follow the results, as `carried_columns` does."""

    def _release_scan(self) -> None:
        """Free what was kept for the rows of one scan."""

    def _identity(self, entry: Entry) -> tuple[object, ...]:
        """Return what sets an entry apart from the others in its scan."""
        return entry.id, entry.series, entry.row.cells

    def _rows(self, entry: Entry, journal: Journal) -> list[Row]:
        """Return an entry's rows as they are written."""
        if error := self.errors.get(entry):
            return [error_row(entry.id, self._errors_for_file.get(error, error))]
        return journal[self._keys[entry]]

    def _with_advice(
        self, row: Row, entry: Entry, scan: Scan, finding: Finding, insist: bool, comparison: Comparison | None = None
    ) -> Row:
        if not self._advises:
            return row
        cells, remark = advice_cells(entry.row, self._risk_inputs, scan, finding, insist, comparison)
        return {**row, **cells, "message": f"{remark} {row['message']}".strip()}

    def _do_waiting(self, journal: Journal, analyzer: Analyzer, progress: Callable[[int, int], None]) -> None:
        waiting = self._waiting(journal, analyzer)
        total = len(self.entries)
        done = total - len(waiting)
        progress(done, total)
        for (image, series), entries in by_scan(waiting).items():
            for _ in self._do_scan(image, series, entries, analyzer, journal):
                done += 1
                progress(done, total)

    def _list_errors(self) -> dict[Entry, str]:
        return {entry: entry.error for entry in self.entries if entry.error}

    def _require_unchanged_output(self) -> None:
        """A short run can start and end while this one loads its model, before the lock is taken."""
        if _file_stamp(self._out) not in (None, self._out_stamp):
            raise InputError(f"Cannot write {self._out}: another run has just written it. Choose another name.")

    def _waiting(self, journal: Journal, analyzer: Analyzer) -> list[Entry]:
        settings = digest(__version__, self._settings(analyzer), self._table.columns, self._columns)
        for (image, _), entries in by_scan(self.entries).items():
            stamp = scan_stamp(image)
            self._keys.update({entry: digest(settings, stamp, self._identity(entry)) for entry in entries})
        waiting = [entry for entry, key in self._keys.items() if key not in journal]
        self.resumed = len(self._keys) - len(waiting)
        return waiting

    def _do_scan(
        self, image: Path, series: str | None, entries: list[Entry], analyzer: Analyzer, journal: Journal
    ) -> Iterator[Entry]:
        """Yield each entry once it is dealt with. The scan is freed before the next is read."""
        try:
            scan = read_scan(image, series)
        except Exception as error:  # whatever one scan does, the others go on
            self._record_error(entries, error)
            yield from entries
            return
        for entry in entries:
            try:
                rows = self._results(entry, scan, analyzer)
            except Exception as error:
                self._record_error([entry], error)
            else:
                journal[self._keys[entry]] = rows
            yield entry
        self._release_scan()

    def _record_error(self, entries: list[Entry], error: Exception) -> None:
        if not isinstance(error, InputError):
            error = InputError(f"Unexpected {type(error).__name__}: {error}")
        self.errors.update(dict.fromkeys(entries, str(error)))
        self._errors_for_file[str(error)] = error.for_files

    def _write(self, journal: Journal) -> None:
        carried = self._carried()
        lines = (
            _line(row, self._columns, entry.row, carried)
            for entry in self.entries
            for row in self._rows(entry, journal)
        )
        write_csv(self._out, [*self._columns, *carried.values()], lines, self._inputs)


def carried_columns(table: Table, reserved: Sequence[str], left_out: Sequence[int]) -> dict[int, str]:
    """Map each position in the list to its name in the results. A name that is reserved gets `input_` before it."""
    taken = set(map(column_key, reserved))
    own = set(map(column_key, table.columns))
    carried = {}
    for position, name in enumerate(table.columns):
        if position in left_out:
            continue
        if not name or column_key(name) in taken:
            name = f"input_{name or position + 1}"
            while column_key(name) in taken | own:
                name = f"input_{name}"
        taken.add(column_key(name) or name)
        carried[position] = name
    return carried


def _line(result: Row, columns: Sequence[str], listed: TableRow, carried: Iterable[int]) -> list[Any]:
    return [*map(result.get, columns), *(listed.cells[position] for position in carried)]


def _file_stamp(path: Path) -> tuple[int, int, int] | None:
    """Changes when the file is written or replaced. None if there is no file."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
