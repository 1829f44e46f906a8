"""Compares a scan with earlier ones of the same patient. docs/comparing.md describes the method.

now, earlier = Visit(record, scan), Visit.of(read_scan("last-year"))
Comparer(Analyzer(), now, [earlier]).run()
print([nodule.review.comparison_text for nodule in record.accepted])
"""

from .comparer import Comparer
from .links import forget, is_own_mark, refresh
from .visits import OtherPatientError, Visit, days_between, patient_difference

__all__ = [
    "Comparer",
    "OtherPatientError",
    "Visit",
    "days_between",
    "forget",
    "is_own_mark",
    "patient_difference",
    "refresh",
]
