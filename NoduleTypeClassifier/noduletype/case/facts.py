"""What is known of the patient and the scan, and who said so."""

from __future__ import annotations

from enum import Enum
from typing import Any

from ..imaging.scan import Scan


class ValueSource(str, Enum):
    """Where a value came from."""

    READER = "reader"
    MODEL = "model"
    DICOM = "DICOM"  # or the header of a scan in another format


def facts_of(scan: Scan) -> dict[str, Any]:
    """Return the guidelines' inputs that a scan's own headers give, by name."""
    facts = {
        "age": scan.age_years,
        "sex": scan.sex,
        "scan_date": scan.source.date if scan.source else None,
        "slice_mm": scan.slice_mm,
    }
    return {name: value for name, value in facts.items() if value}
