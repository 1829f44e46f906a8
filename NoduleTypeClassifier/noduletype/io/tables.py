"""Reads lists as spreadsheets save them, and writes CSV."""

from __future__ import annotations

import csv
import datetime
import io
import itertools
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from ..base.output import whole_file
from ..base.values import decimal_marks_in, is_unknown, parse_date, parse_number, parse_yes_no, without_zero_decimals
from ..errors import InputError

MAX_FILE_MB = 100
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 10_000_000
_HEADER_WITHIN_ROWS = 50
_LAST_SHEET_ROW = 2**20
_SEPARATORS = ",;\t|"
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?([eE][+-]?\d+)?")
# Excel's way to keep leading zeros in a CSV, and what numpy 2 prints for a number.
_WRAPPED_VALUE = re.compile(r'="([^"]*)"|np\.(?:float|int|uint)\d+\(([^()]*)\)')
_ZIP_START = b"PK\x03\x04"

T = TypeVar("T")
_Lines = Iterator[tuple[int, list[str]]]  # line number, cells


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Strip a column's name of case, spaces and punctuation, so that `Long (mm)` matches `long_mm`."""
    return re.sub(r"[\W_]", "", name.casefold().replace("³", "3"))


@dataclass(eq=False)
class Table:
    path: Path
    columns: tuple[str, ...]  # as the user wrote them
    aliases: Mapping[str, Sequence[str]]
    separator: str = ""
    titles: tuple[str, ...] = ()  # the lines above the header
    rows: list[TableRow] = field(default_factory=list)
    _looked_up: dict[str, list[int]] = field(default_factory=dict, repr=False)

    def __iter__(self) -> Iterator[TableRow]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, name: str) -> bool:
        return bool(self.positions(name))

    def positions(self, name: str) -> list[int]:
        """Find where a column is, under its own name or else under the first of its aliases that occurs."""
        if name not in self._looked_up:
            keys = (column_key(spelling) for spelling in (name, *self.aliases.get(name, ())))
            self._looked_up[name] = next((self._positions[key] for key in keys if key in self._positions), [])
        return self._looked_up[name]

    def spelling(self, name: str) -> str:
        """Return the `column_key` of the name or alias under which the table has this column."""
        return column_key(self.columns[self.positions(name)[0]])

    @cached_property
    def decimal_marks(self) -> str:
        # The 1,2 in LNDb's column RadID is two radiologists, and says nothing about decimal marks.
        ids = {position for position, name in enumerate(self.columns) if column_key(name).endswith("id")}
        cells = (cell for row in self.rows for position, cell in enumerate(row.cells) if position not in ids)
        marks = decimal_marks_in(cells)
        return marks or (".," if self.separator == ";" else "")

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, column in enumerate(self.columns):
            positions.setdefault(column_key(column), []).append(position)
        return positions


@dataclass(frozen=True, eq=False)
class TableRow:
    """One row. Its methods raise InputError with the line and column; an absent column counts as empty."""

    table: Table = field(repr=False)
    line: int
    cells: tuple[str, ...]  # at least one for each of the table's columns

    def text(self, name: str) -> str:
        if len(self.cells) > len(self.table.columns):
            raise self.error("there are more cells than columns. Put quotes round a value that holds the separator.")
        values = {self.cells[position] for position in self.table.positions(name)}
        if len(values) > 1:
            raise self.error(f"two columns are named {name}, and they differ.")
        return values.pop() if values else ""

    def parse(self, name: str, parser: Callable[[str], T]) -> T | None:
        """Read the cell with `parser`. Returns None if it is empty or says NA."""
        text = self.text(name)
        try:
            return None if is_unknown(text) else parser(text)
        except InputError as error:
            raise self.error(str(error), name) from None

    def identifier(self, name: str) -> str | None:
        """Read the cell as the name or number of something, such as a patient, with 7.0 as 7. None if it is unknown."""
        return self.parse(name, without_zero_decimals)

    def number(self, name: str) -> float | None:
        return self.parse(name, lambda text: parse_number(text, self.table.decimal_marks))

    def date(self, name: str) -> datetime.date | None:
        return self.parse(name, parse_date)

    def yes_no(self, name: str) -> bool | None:
        return self.parse(name, parse_yes_no)

    def error(self, problem: str, column: str = "") -> InputError:
        place = f"line {self.line}, column {column}" if column else f"line {self.line}"
        return InputError(f"{self.table.path.name}, {place}: {problem}")


def read_table(path: Path | str, required: Sequence[str], aliases: Mapping[str, Sequence[str]] | None = None) -> Table:
    """Read a UTF-8 CSV or an .xlsx file. The header is the first row that has the `required` columns."""
    path = Path(path)
    readings = _sheets(path) if _is_workbook(path) else _splittings(path)
    nearest: tuple[list[str], Sequence[str]] | None = None
    for separator, lines in readings:
        titles: list[str] = []
        for header_line, cells in itertools.islice(lines(False), _HEADER_WITHIN_ROWS):
            table = Table(path, tuple(cells), aliases or {}, separator, tuple(titles))
            titles.append(" ".join(cells))
            missing = [name for name in required if not table.has(name)]
            if not missing:
                return _filled(table, (line for line in lines(True) if line[0] > header_line))
            if nearest is None or len(missing) < len(nearest[0]):
                nearest = missing, cells
    if nearest is None:
        raise InputError(f"{path} is empty.")
    raise InputError(
        f"{path} has no column named {', '.join(nearest[0])}. Its header needs {', '.join(required)}; "
        f"the nearest row has: {' '.join(', '.join(nearest[1])[:200].split())}"
    )


def read_any_text(path: Path) -> str:
    """Read a file's text, even if its encoding garbles accents.

    A workbook gives its first sheet, with tabs between cells.
    """
    if not _is_workbook(path):
        return _read_bytes(path).decode("utf-8-sig", errors="replace")
    first_sheet = (lines(False) for _, lines in itertools.islice(_sheets(path), 1))
    return "\n".join("\t".join(cells) for lines in first_sheet for _, cells in lines)


def write_csv(
    path: Path | str, columns: Sequence[str], rows: Iterable[Iterable[object]], inputs: Iterable[Path | str] = ()
) -> None:
    """Write UTF-8 CSV, whole or not at all. None is an empty cell, and no text can run as a formula."""
    with whole_file(path, inputs) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows(map(_without_formula, row) for row in itertools.chain([columns], rows))


def _split_lines(path: Path, text: str, separator: str, strict: bool = True) -> _Lines:
    """Yield the rows of CSV text that are not empty. Broken quoting is an error only if `strict`."""
    if max(map(text.count, "\r\n")) > MAX_ROWS + _HEADER_WITHIN_ROWS or text.count(separator) > MAX_CELLS:
        raise _too_long(path)
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # StringIO takes four bytes a letter
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if cells := _tidied(path, cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path.name}, line {line}: a quote is out of place or never closed ({error}).") from None


def _without_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula. `_tidied` takes it off again."""
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _tidied(path: Path, cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    return [_unwrapped(cell).strip() for cell in cells]


def _unwrapped(cell: str) -> str:
    if cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:]
    if wrapped := _WRAPPED_VALUE.fullmatch(cell):
        return "".join(wrapped.groups(default=""))
    return cell


def _filled(table: Table, lines: _Lines) -> Table:
    width = len(table.columns)
    for line, cells in lines:
        if tuple(cells) != table.columns:  # lists pasted together repeat their header
            table.rows.append(TableRow(table, line, (*cells, *[""] * (width - len(cells)))))
        if len(table) > MAX_ROWS or len(table) * width > MAX_CELLS:
            raise _too_long(table.path)
    return table


def _too_long(path: Path) -> InputError:
    return InputError(f"{path} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it.")


def _is_workbook(path: Path) -> bool:
    is_zip = path.is_file() and _read_bytes(path, len(_ZIP_START)) == _ZIP_START
    return is_zip or path.suffix.lower() in (".xlsx", ".xlsm")


def _read_bytes(path: Path, count: int = -1) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_MB * 10**6:
            raise InputError(f"{path} is over the limit of {MAX_FILE_MB} MB for a list. Split it.")
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read_utf8(path: Path) -> str:
    try:
        text = _read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8' or as .xlsx.")
    return text


def _splittings(path: Path) -> Iterator[tuple[str, Callable[[bool], _Lines]]]:
    text = _read_utf8(path)
    for separator in _SEPARATORS:
        yield separator, partial(_split_lines, path, text, separator)


def _sheets(path: Path) -> Iterator[tuple[str, Callable[[bool], _Lines]]]:
    try:
        import openpyxl
    except ImportError:
        raise InputError(f"{path} is a workbook, which only the command line reads. Save it as 'CSV UTF-8'.") from None
    file = io.BytesIO(_read_bytes(path))
    with _workbook_errors(path):
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_FILE_MB * 10**6:
            raise InputError(f"{path} unpacks to over the limit of {MAX_FILE_MB} MB for a list. Split it.")
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield "", partial(_sheet_lines, path, sheet)


def _sheet_lines(path: Path, sheet: Any, _strict: bool) -> _Lines:
    with _workbook_errors(path):
        sheet.reset_dimensions()  # some programs state a wrong size, and rows would be dropped
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if line > _LAST_SHEET_ROW:
                raise _too_long(path)
            if cells := _tidied(path, ["" if value is None else str(value) for value in values]):
                yield line, cells


@contextmanager
def _workbook_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, XML and openpyxl each have their own
        raise InputError(f"{path} is not a readable .xlsx workbook ({error}).") from None
