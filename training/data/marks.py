"""Reads the table of whole scans, and that of everything that radiologists marked in them and around listed nodules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from noduletype.imaging.scan import Scan
from noduletype.io.coordinates import AXIS_ALIASES, point_of
from noduletype.io.images import read_scan
from noduletype.io.scan_finder import path_in
from noduletype.io.tables import TableRow, read_table

from .splits import FOLD_COUNT

NODULE, TUMOUR, IRRELEVANT = "nodule", "tumour", "irrelevant"
UNSTATED_DIAMETER_MM = 10.0  # LUNA16's rule


class ReferenceMark(NamedTuple):
    """What radiologists marked. A hit on an irrelevant mark counts neither for nor against the detector."""

    center_lps: np.ndarray
    diameter_mm: float
    kind: str


@dataclass(frozen=True, eq=False)
class ScanCase:
    """A whole scan."""

    id: str
    patient: str
    fold: int
    scan: Scan
    marks: list[ReferenceMark]

    @property
    def is_fully_marked(self) -> bool:
        """A scan with a tumour has nothing else marked, so it can neither train nor count false marks."""
        return all(mark.kind != TUMOUR for mark in self.marks)


def read_marks(marks: Path) -> dict[str, list[ReferenceMark]]:
    """Return the marks of each scan and each listed nodule, by its ID. An ID without marks gives an empty list."""
    marks_of = defaultdict(list)
    for row in read_table(marks, required=("image", "x", "y", "z", "diameter_mm", "kind"), aliases=AXIS_ALIASES):
        marks_of[row.text("image")].append(_mark(row))
    return marks_of


def read_scan_cases(
    scans: Path, marks_of: Mapping[str, list[ReferenceMark]], folds: Mapping[str, int]
) -> list[ScanCase]:
    """Read the whole scans. `folds` holds those of the patients who also have listed nodules."""
    fold_of = {patient.casefold(): fold for patient, fold in folds.items()}
    scan_cases = []
    for row in read_table(scans, required=("id", "image", "patient", "fold")):
        patient, fold = row.identifier("patient") or "", row.number("fold")
        if fold is None or fold not in range(FOLD_COUNT):
            raise row.error(f"a fold is a whole number from 0 to {FOLD_COUNT - 1}.", "fold")
        if (home := fold_of.setdefault(patient.casefold(), int(fold))) != fold:
            raise row.error(f"this patient is also in fold {home}. That would leak between training and testing.")
        scan = read_scan(path_in(scans.parent, row.text("image")))
        scan_cases.append(ScanCase(row.text("id"), patient, int(fold), scan, marks_of[row.text("id")]))
    return scan_cases


def _mark(row: TableRow) -> ReferenceMark:
    kind, diameter_mm = row.text("kind").lower(), row.number("diameter_mm")
    if kind not in (NODULE, TUMOUR, IRRELEVANT):
        raise row.error(f"a mark is a {NODULE}, a {TUMOUR} or {IRRELEVANT}.", "kind")
    if diameter_mm is not None and diameter_mm <= 0:
        raise row.error("a size must be above 0. Leave an unknown one empty.", "diameter_mm")
    return ReferenceMark(np.array(point_of(row)), diameter_mm or UNSTATED_DIAMETER_MM, kind)
