"""Turns the marks of a search into proposals for the reader."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..analysis.cautions import MASS_MM
from ..base.geometry import as_point
from ..finding import FoundNodule
from ..guidelines import Urgency
from ..imaging.scan import Scan
from .nodule import Decision, Nodule, Origin
from .place import Place
from .review import Review
from .scan_record import ScanRecord, Search

_LARGE_FROM_MM = 20.0
_SURE_DETECTION = 0.9


def new_proposals(record: ScanRecord, scan: Scan, found: Sequence[FoundNodule]) -> list[Nodule]:
    """Return a proposal for each mark that the record does not have yet, the most important first.

    Importance is the urgency of the advice that the nodule would get, then being a mass, then the mark's strength.
    A doubtful mark follows those that surely need work-up.
    """
    proposals = []
    for mark in found:
        finding = mark.finding
        if record.nodule_at(finding.center_lps, tuple(Decision)) is None:
            nodule = Nodule(
                Place.in_scan(scan, finding.click_lps),
                Review(insisted=not finding.is_nodule),
                origin=Origin.FOUND,
                status=Decision.PROPOSED,
                detection=mark.detection,
            )
            proposals.append(nodule.with_finding(finding))
    proposals.sort(key=lambda nodule: _importance(record, nodule), reverse=True)
    first_number = 1 + sum(nodule.origin is Origin.FOUND for nodule in record.nodules.values())
    return [nodule.reviewed(name=f"P{number}") for number, nodule in enumerate(proposals, first_number)]


def propose(record: ScanRecord, scan: Scan, found: Sequence[FoundNodule], detector_id: str) -> None:
    """Add the marks of a search to a record as proposals, and note that the scan was searched."""
    for nodule in new_proposals(record, scan, found):
        record.put(nodule)
    record.search = Search(detector_id, Place.in_scan(scan, as_point(np.mean(scan.bounds_lps, axis=0))))


def _importance(record: ScanRecord, nodule: Nodule) -> tuple[int, bool, float]:
    assessment = record.assessment(nodule)
    urgency = max(advice.urgency for advice in assessment.advice.values()) if assessment else Urgency.NONE
    long_mm = nodule.review.values.get("long_mm", 0)
    if nodule.review.insisted:
        # The classifier sees no nodule. It can be wrong about a mass, which then follows the nodules that need work-up.
        urgency = Urgency.CT_3_MONTHS if long_mm >= _LARGE_FROM_MM else Urgency.NONE
    elif (nodule.detection or 0.0) < _SURE_DETECTION:
        urgency = min(urgency, Urgency.CT_3_MONTHS)  # a weak mark with a large outline is often a vessel of the hilum
    return urgency, long_mm > MASS_MM, nodule.detection or 0.0
