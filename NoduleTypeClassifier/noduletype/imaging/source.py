"""Where a scan comes from, as its DICOM headers say."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_DATE_KEYWORDS = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
_LAST_DUMMY_YEAR = 1901  # anonymisers leave dates such as 19000101 and 00010101

SOURCE_KEYWORDS = (
    *_DATE_KEYWORDS,
    "PatientName",
    "PatientID",
    "StudyInstanceUID",
    "SeriesInstanceUID",
    "SeriesNumber",
    "SeriesDescription",
    "FrameOfReferenceUID",
    "SOPInstanceUID",
    "InstanceNumber",
)


@dataclass(frozen=True)
class ScanSource:
    """The patient, study, series and images that a scan was read from. What is unknown is None.

    This identifies the patient. It must not be written to a pack, a CSV or a report unless the user asks.
    `instance_uids` and `instance_numbers` have one entry for each slice k of the scan. So has `frame_numbers`, which
    counts from 1 within each file, unless every file has one frame.
    """

    date: datetime.date | None = None
    patient_name: str | None = field(default=None, repr=False)
    patient_id: str | None = field(default=None, repr=False)
    study_uid: str | None = None
    series_uid: str | None = None
    series_number: int | None = None
    series_description: str | None = None
    frame_of_reference_uid: str | None = None
    instance_uids: tuple[str | None, ...] = field(default=(), repr=False)
    instance_numbers: tuple[int | None, ...] = field(default=(), repr=False)
    frame_numbers: tuple[int, ...] = field(default=(), repr=False)


class ImageNumbers(NamedTuple):
    """What leads a reader to one slice in a DICOM viewer. What is unknown, or does not apply, is None."""

    series: int | None = None
    image: int | None = None  # the InstanceNumber
    frame: int | None = None  # of a multi-frame image, from 1


def source_from_headers(headers: Sequence[Any], frame_indices: Sequence[int] = ()) -> ScanSource:
    """Build a scan's source from one pydicom dataset for each slice, in the order of k.

    The frames of a multi-frame file repeat its dataset, and `frame_indices` says which each is, from 0.
    Only `SOURCE_KEYWORDS` are read, so a dict of them also serves. A missing or malformed value becomes None.
    """
    if not headers:
        return ScanSource()
    first = headers[0]
    dates = (_date(first, keyword) for keyword in _DATE_KEYWORDS)
    return ScanSource(
        date=next((date for date in dates if date), None),
        patient_name=header_text(first, "PatientName") or None,
        patient_id=header_text(first, "PatientID") or None,
        study_uid=header_text(first, "StudyInstanceUID") or None,
        series_uid=header_text(first, "SeriesInstanceUID") or None,
        series_number=_integer(first, "SeriesNumber"),
        series_description=header_text(first, "SeriesDescription") or None,
        frame_of_reference_uid=header_text(first, "FrameOfReferenceUID") or None,
        instance_uids=tuple(header_text(header, "SOPInstanceUID") or None for header in headers),
        instance_numbers=tuple(_integer(header, "InstanceNumber") for header in headers),
        frame_numbers=tuple(index + 1 for index in frame_indices) if any(frame_indices) else (),
    )


def header_text(header: Any, keyword: str) -> str:
    """Return an attribute as text, with backslashes between several values. It is empty if absent or malformed."""
    try:
        value = header.get(keyword)
    except Exception:  # pydicom parses a value when it is first asked for, and raises many kinds
        return ""
    if value is None:
        return ""
    if isinstance(value, Sequence) and not isinstance(value, (str, bytes)):
        return "\\".join(map(str, value))
    return str(value).strip()


def _integer(header: Any, keyword: str) -> int | None:
    try:
        return int(header_text(header, keyword))
    except ValueError:
        return None


def _date(header: Any, keyword: str) -> datetime.date | None:
    digits = header_text(header, keyword).replace(".", "").replace("-", "")  # old scanners write 1999.01.31
    try:
        date = datetime.date(int(digits[:4]), int(digits[4:6]), int(digits[6:]))
    except (ValueError, OverflowError):
        return None
    return date if date.year > _LAST_DUMMY_YEAR else None
