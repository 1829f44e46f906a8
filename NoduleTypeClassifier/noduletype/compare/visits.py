"""The scans of a comparison: whether they are one patient's, and in which order they were made."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..case import ScanRecord
from ..errors import InputError
from ..imaging.scan import Scan
from ..imaging.source import ScanSource

MAX_EARLIER_SCANS = 20
MAX_DAYS = 36_500


class OtherPatientError(InputError):
    """The scans seem to show two people. A reader may insist that they do not."""


@dataclass(frozen=True, eq=False)
class Visit:
    """A scan with its record. For an earlier scan, `days` is the time until today's, and outranks the dates."""

    record: ScanRecord
    scan: Scan
    days: int | None = None

    @classmethod
    def of(cls, scan: Scan, days: int | None = None) -> Visit:
        """Start the visit of a scan that nobody has reviewed."""
        return cls(ScanRecord.of(scan), scan, days)


def patient_difference(first: ScanSource | None, second: ScanSource | None) -> str:
    """Name what differs between two scans' patients: "IDs", "names", or nothing. The IDs decide where both have one."""
    if first is None or second is None:
        return ""
    if first.patient_id and second.patient_id:
        return "" if first.patient_id.casefold() == second.patient_id.casefold() else "IDs"
    names = [re.findall(r"\w+", (source.patient_name or "").casefold())[:2] for source in (first, second)]
    return "names" if all(names) and names[0] != names[1] else ""


def require_same_patient(now: Visit, earlier: Visit) -> None:
    """Raise OtherPatientError if the headers are of two patients. The message holds no name or ID."""
    difference = patient_difference(now.scan.source or now.record.source, earlier.scan.source or earlier.record.source)
    if not difference and {now.scan.sex, earlier.scan.sex} == {"female", "male"}:
        difference = "sexes"
    if difference:
        raise OtherPatientError(f"The earlier scan is of another patient: the patients' {difference} differ.")


def date_of(record: ScanRecord) -> datetime.date | None:
    return record.facts.get("scan_date")


def days_between(earlier: ScanRecord, now: ScanRecord) -> int | None:
    """Count the days from one scan to the next. None if a date is missing, or both are alike, as if anonymised."""
    then, today = date_of(earlier), date_of(now)
    return (today - then).days or None if then and today else None


def in_order(now: Visit, earlier: Sequence[Visit]) -> list[Visit]:
    """Return the earlier visits with their `days`, earliest first. Raises InputError if there is no such order."""
    if not 1 <= len(earlier) <= MAX_EARLIER_SCANS:
        raise InputError(f"Choose 1 to {MAX_EARLIER_SCANS} earlier scans, not {len(earlier)}.")
    if len({visit.record.id for visit in (now, *earlier)}) <= len(earlier):
        raise InputError("The same scan is chosen twice.")
    dated = []
    for visit in earlier:
        if visit.days is not None:
            require_days(visit.days)
        days = visit.days or days_between(visit.record, now.record)
        if days and days < 0:
            message = "The scan given as the earlier one is the later one{}. Swap the two."
            dates = f": it is of {date_of(visit.record)}, and the other of {date_of(now.record)}"
            raise InputError(message.format(dates), message.format(""))
        dated.append(replace(visit, days=days))
    intervals = {visit.days for visit in dated} - {None}
    if len(dated) > 1 and len(intervals) < len(dated):
        raise InputError("The earlier scans cannot be put in order: each needs a date of its own.")
    return sorted(dated, key=lambda visit: -(visit.days or 0))


def require_days(days: float) -> int:
    """Return an interval as a whole number. Raises InputError for one that cannot be the days between two scans."""
    if not (1 <= days <= MAX_DAYS and days == int(days)):
        raise InputError(f"The days between two scans must be a whole number from 1 to {MAX_DAYS:,}, not {days:g}.")
    return int(days)
