"""The column `earlier_image` of a list: compares a row's nodule with that scan."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..case import Nodule, Place, Review
from ..compare import Comparer, OtherPatientError, Visit
from ..compare.visits import require_days
from ..errors import InputError
from ..finding import Finding
from ..imaging.scan import Scan
from ..io.images import read_scan
from ..io.scan_finder import FoundScan, ScanFinder
from ..io.tables import Table, TableRow
from .journal import scan_stamp

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

EARLIER_IMAGE = "earlier_image"
_KEPT_SCANS = 3  # earlier ones in memory, for rows that take turns between them


class EarlierScans:
    """Finds, reads and registers the earlier scans of a list. A pair is registered once for all of its rows."""

    def __init__(self, table: Table, scans: Path | None, same_patient: bool) -> None:
        self._finder, self._same_patient = ScanFinder(table, scans), same_patient
        self._stamp = lru_cache(None)(scan_stamp)
        self._registered = lru_cache(_KEPT_SCANS)(self._register)

    def paths(self, table: Table) -> set[Path]:
        return {path for path in map(self._path, table) if path}

    def stamp(self, row: TableRow) -> str | None:
        """Return a digest that changes when the files of a row's earlier scan do."""
        path = self._path(row)
        return self._stamp(path) if path else None

    def release(self) -> None:
        self._registered.cache_clear()

    def compared(self, row: TableRow, scan: Scan, finding: Finding, insist: bool, analyzer: Analyzer) -> Review | None:
        """Return the review of a row's finding with its comparison, or None if the row names no earlier scan."""
        found = self._found(row)
        if found is None:
            return None
        days = _days(row)
        pair = self._registered(scan, found, days, analyzer)
        if isinstance(pair, InputError):
            raise pair
        # Each row has records of its own, so that its result does not depend on which rows a run has done before.
        now, earlier = (replace(visit, record=visit.record.copy()) for visit in pair)
        review = Review(insisted=insist and not finding.is_nodule)
        nodule = Nodule(Place.in_scan(scan, finding.click_lps), review).with_finding(finding)
        now.record.put(nodule)
        return Comparer(analyzer, now, [earlier], same_patient=self._same_patient).match(nodule.id).review

    def _path(self, row: TableRow) -> Path | None:
        with suppress(InputError):  # it is reported when the row is done
            if found := self._found(row):
                return found.path
        return None

    def _found(self, row: TableRow) -> FoundScan | None:
        found = row.parse(EARLIER_IMAGE, self._finder.find)
        return found and FoundScan(found.path, found.series_uid or row.identifier("earlier_series"))

    def _register(
        self, scan: Scan, found: FoundScan, days: int | None, analyzer: Analyzer
    ) -> tuple[Visit, Visit] | InputError:
        try:
            now, earlier = Visit.of(scan), Visit.of(read_scan(*found), days)
            Comparer(analyzer, now, [earlier], same_patient=self._same_patient).register()
        except OtherPatientError as error:
            return InputError(f"{error} If each row's scans are of one patient, add --same-patient.")
        except InputError as error:
            return error
        return now, earlier


def _days(row: TableRow) -> int | None:
    """Read the interval from the column `days`, or else from the list's two dates."""
    if (days := row.number("days")) is not None:
        return require_days(days)
    then, today = row.date("earlier_date"), row.date("scan_date")
    if then and today and then >= today:
        raise row.error("the earlier date must be before the scan date.", "earlier_date")
    return (today - then).days if then and today else None
