"""A patient has scans, a scan has nodules, and a nodule can be the same as one on an earlier scan.

All of it is plain data, which needs neither torch nor Slicer.
"""

from .change import Change, Measurement, SizeChange
from .comparison import Comparison, Match, Sighting, VolumePoint
from .facts import ValueSource
from .nodule import Decision, Nodule, Origin
from .patient_case import Case
from .place import Place
from .registration import EarlierScan, Registration
from .review import Review
from .scan_record import ScanRecord

__all__ = [
    "Case",
    "Change",
    "Comparison",
    "Decision",
    "EarlierScan",
    "Match",
    "Measurement",
    "Nodule",
    "Origin",
    "Place",
    "Registration",
    "Review",
    "ScanRecord",
    "Sighting",
    "SizeChange",
    "ValueSource",
    "VolumePoint",
]
