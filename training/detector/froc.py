"""Scores marks by the rules of LUNA16 (Setio et al. 2017)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noduletype.analysis.detection import Detection

from ..data.marks import IRRELEVANT, ReferenceMark

FALSE_MARK_RATES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


class Outcome(NamedTuple):
    """The detections of one image's marks."""

    hits: list[list[float]]  # for each reference nodule or tumour, those of the marks within its radius
    false: list[float]


def judge(detections: Sequence[Detection], marks: Sequence[ReferenceMark]) -> Outcome:
    """A mark hits a nodule within its radius. Any other is false, unless it lies on an irrelevant finding."""

    def lies_on(detection: Detection, mark: ReferenceMark) -> bool:
        return bool(np.linalg.norm(mark.center_lps - detection.point_lps) < mark.diameter_mm / 2)

    hits = [[each.detection for each in detections if lies_on(each, mark)] for mark in marks if mark.kind != IRRELEVANT]
    return Outcome(hits, [each.detection for each in detections if not any(lies_on(each, mark) for mark in marks)])


def threshold_at(false: Sequence[float], scan_count: int, false_per_scan: float) -> float:
    """Return the detection that a mark must exceed for the scans to have at most so many false marks each."""
    allowed = int(false_per_scan * scan_count)
    return sorted(false, reverse=True)[allowed] if allowed < len(false) else 0.0


def sensitivities(best_hits: np.ndarray, false: Sequence[float], scan_count: int) -> np.ndarray:
    """Return the share of nodules found at each of `FALSE_MARK_RATES`. A nodule with no mark has the best hit 0."""
    return np.array([np.mean(best_hits > threshold_at(false, scan_count, rate)) for rate in FALSE_MARK_RATES])
