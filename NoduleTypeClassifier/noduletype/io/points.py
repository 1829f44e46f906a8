"""Reads the points of one scan from a Slicer markups file or a table."""

from __future__ import annotations

import re
from pathlib import Path

from ..base.values import is_unknown, without_zero_decimals
from ..errors import InputError
from .coordinates import AXES, declared_frame, point_of
from .markups import NamedPoint, is_marked_as_fiducials, markups_points
from .nodule_list import ALIASES, row_names
from .scan_finder import DICOM_UID, SCAN_SUFFIX
from .tables import Table, TableRow, read_any_text, read_table


def _any_word(words: str) -> re.Pattern[str]:
    """Match one of the words in a column's name, also as a plural or joined to an ending, as in "patientid"."""
    return re.compile(rf"\b({'|'.join(words.split())})(s|id|uid|name|no|nr|num|number)?\b")


# What a column is about, by the words in its name. The first that matches counts.
_ABOUT_A_NODULE = _any_word("nodule lesion finding point annotation outline mask slice sop rad reader rater observer")
_ABOUT_A_SCAN = _any_word(
    "scan image series study exam accession acquisition ct file folder path uid "
    "patient pat pid mrn subject participant case visit session timepoint"
)
_DESCRIBES_A_POINT = _any_word(
    "x y z i j k r a s l p coord[xyz] mm mm3 cm hu size diameter radius volume long short density "
    "type class category rads lobe segment text texture malignancy score probability confidence rating level "
    "calcification spiculation lobulation margin sphericity subtlety structure "
    "label name description desc note comment defined selected visible locked unnamed index row no nr number"
)
_CODE = re.compile(r"[\w:/-]*\d[\w:/-]*")  # such as 17 or LIDC-0017, but not a measurement such as 1.7
_SUMMARY = re.compile(r"(grand |sub-?)?(totals?|sum|mean|average|avg|median|sd|std|stdev)\W*", re.IGNORECASE)
_EXTREME = re.compile(r"(min|max|minimum|maximum|count)\W*", re.IGNORECASE)  # by itself, this could name a point


def read_points(path: Path | str) -> list[NamedPoint]:
    """Read the placed points of a markups file or a table, in LPS whatever frame the file declares."""
    path = Path(path)
    text = read_any_text(path)
    points = markups_points(path, text)
    if points is None:
        # Slicer takes an .fcsv file that declares nothing for RAS, and we take a table for LPS.
        points = _from_table(path, must_declare_frame=is_marked_as_fiducials(path, text))
    if not points:
        raise InputError(f"{path} has no placed points. Lines, curves, regions and unplaced points are not nodules.")
    names = row_names([point.name for point in points])
    return [NamedPoint(name, point.point_lps) for name, point in zip(names, points)]


def _from_table(path: Path, must_declare_frame: bool) -> list[NamedPoint]:
    table = read_table(path, AXES, {**ALIASES, "id": ("label", "name")})
    _remove_summary_rows(table)
    _require_one_scan(table)
    rows = [row for row in table if row.yes_no("defined") is not False]
    if must_declare_frame and not all(map(declared_frame, rows)):
        raise InputError(f"{path} does not declare RAS or LPS. Add the line '# CoordinateSystem = RAS' or '... = LPS'.")
    return [NamedPoint(row.parse("id", str) or "", point_of(row)) for row in rows]


def _remove_summary_rows(table: Table) -> None:
    """Remove rows such as Total and Mean from the table's end. Their numbers can lie within the scan."""

    def name_of(row: TableRow) -> str:
        return next((row.cells[position] for position in table.positions("id")), "")

    end = len(table.rows)
    while end > 1 and any(pattern.fullmatch(name_of(table.rows[end - 1])) for pattern in (_SUMMARY, _EXTREME)):
        end -= 1
    if any(_SUMMARY.fullmatch(name_of(row)) for row in table.rows[end:]):
        del table.rows[end:]
    for row in table.rows[1:]:
        # In a row without a name, the word may stand in any column.
        cells = row.cells if row is table.rows[-1] and not name_of(row) else [name_of(row)]
        if word := next(filter(_SUMMARY.fullmatch, cells), None):
            raise row.error(f"'{word}' looks like a summary of other rows. Remove the row, or give its point a name.")


def _require_one_scan(table: Table) -> None:
    """Refuse a list of several scans. Its points would all be put into one scan, and many would get an answer."""
    for position, column in enumerate(table.columns):
        cells = (row.cells[position] for row in table)
        values = {without_zero_decimals(cell).casefold() for cell in cells if not is_unknown(cell)}
        if len(values) > 1 and _tells_scans_apart(table, position, values):
            first, second = sorted(values)[:2]
            raise InputError(
                f"{table.path} has points in several scans, to judge by its column '{column}' ({first[:70]}, "
                f"{second[:70]}). Run it with `nodule-type batch`. If they are all in one scan, remove that column."
            )


def _tells_scans_apart(table: Table, position: int, values: set[str]) -> bool:
    """Tell whether a column whose cells differ could name scans or patients. An unknown column of codes could."""
    if position in table.positions("image"):
        return True
    if table.has("found_lobe") and position in table.positions("image_number"):  # a slice, in our own results
        return False
    column = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", table.columns[position])  # PatientID is two words
    words = re.sub(r"[\W_]+", " ", column).strip().lower()
    if _ABOUT_A_NODULE.search(words):
        return False
    if _ABOUT_A_SCAN.search(words) or all(SCAN_SUFFIX.search(value) or _is_uid(value) for value in values):
        return True
    if table.has("image") or words in ("", "id") or _DESCRIBES_A_POINT.search(words):
        return False
    return all(_CODE.fullmatch(value) for value in values)


def _is_uid(text: str) -> bool:
    return bool(DICOM_UID.fullmatch(text)) and text.count(".") > 2  # 1.2.3 could be a point's name
