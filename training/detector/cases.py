"""Reads the detector's three tables: the nodules, the whole scans, and everything that was marked in either."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from noduletype.errors import InputError
from noduletype.imaging.scan import Scan
from noduletype.io.coordinates import AXIS_ALIASES, point_of
from noduletype.io.images import read_scan
from noduletype.io.nodule_list import ListedNodule, by_scan, read_nodule_list
from noduletype.io.scan_finder import path_in
from noduletype.io.tables import TableRow, read_table
from noduletype.nodule_type import NoduleType

from ..data.example import CUBE_HALF_MM
from ..data.splits import FOLD_COUNT, assign_folds

NODULE, TUMOUR, IRRELEVANT = "nodule", "tumour", "irrelevant"
UNSTATED_DIAMETER_MM = 10.0  # LUNA16's rule


class ReferenceMark(NamedTuple):
    """What radiologists marked. A hit on an irrelevant mark counts neither for nor against the detector."""

    center_lps: np.ndarray
    diameter_mm: float
    kind: str


@dataclass(frozen=True, eq=False)
class CubeCase:
    """One nodule with its surroundings."""

    id: str
    patient: str
    fold: int
    scan: Scan
    marks: list[ReferenceMark]  # the cube's own nodule comes first
    type: NoduleType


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


def read_cases(nodules: Path, scans: Path, marks: Path, seed: int) -> tuple[list[CubeCase], list[ScanCase]]:
    marks_of = defaultdict(list)
    for row in read_table(marks, required=("image", "x", "y", "z", "diameter_mm", "kind"), aliases=AXIS_ALIASES):
        marks_of[row.text("image")].append(_mark(row))

    entries = read_nodule_list(nodules, required=("patient", "type")).entries
    for entry in entries:
        if entry.error:
            raise InputError(entry.error)
    folds = dict(zip(entries, assign_folds(entries, seed)))
    cubes = []
    for (image, series), group in by_scan(entries).items():
        scan = read_scan(image, series)
        cubes += [_cube_case(entry, scan, folds[entry], marks_of[entry.id]) for entry in group]

    fold_of = {cube.patient.casefold(): cube.fold for cube in cubes}
    scan_cases = []
    for row in read_table(scans, required=("id", "image", "patient", "fold")):
        patient, fold = row.identifier("patient") or "", row.number("fold")
        if fold is None or fold not in range(FOLD_COUNT):
            raise row.error(f"a fold is a whole number from 0 to {FOLD_COUNT - 1}.", "fold")
        if (home := fold_of.setdefault(patient.casefold(), int(fold))) != fold:
            raise row.error(f"this patient is also in fold {home}. That would leak between training and testing.")
        scan = read_scan(path_in(scans.parent, row.text("image")))
        scan_cases.append(ScanCase(row.text("id"), patient, int(fold), scan, marks_of[row.text("id")]))
    return cubes, scan_cases


def _mark(row: TableRow) -> ReferenceMark:
    kind, diameter_mm = row.text("kind").lower(), row.number("diameter_mm")
    if kind not in (NODULE, TUMOUR, IRRELEVANT):
        raise row.error(f"a mark is a {NODULE}, a {TUMOUR} or {IRRELEVANT}.", "kind")
    if diameter_mm is not None and diameter_mm <= 0:
        raise row.error("a size must be above 0. Leave an unknown one empty.", "diameter_mm")
    return ReferenceMark(np.array(point_of(row)), diameter_mm or UNSTATED_DIAMETER_MM, kind)


def _cube_case(entry: ListedNodule, scan: Scan, fold: int, marks: list[ReferenceMark]) -> CubeCase:
    assert entry.point_lps
    center_lps = np.array(entry.point_lps)
    if max(scan.hu_kji.shape) > 2 * CUBE_HALF_MM + 1:
        cube = scan.cube(center_lps, CUBE_HALF_MM)
        scan = Scan(np.rint(cube.hu_kji).astype(np.int16), cube.ijk_to_lps)

    def distance_mm(mark: ReferenceMark) -> float:
        return float(np.linalg.norm(mark.center_lps - center_lps))

    listed = [mark for mark in marks if mark.kind == NODULE and distance_mm(mark) < mark.diameter_mm / 2]
    if listed:
        own = min(listed, key=distance_mm)
    elif volume_mm3 := entry.row.number("volume_mm3"):
        own = ReferenceMark(center_lps, (6 * volume_mm3 / math.pi) ** (1 / 3), NODULE)
    else:
        raise entry.row.error("this nodule is not among the marks, and has no volume_mm3 to size it by.")
    others = [mark for mark in marks if mark is not own]
    nodule_type = NoduleType.parse(entry.row.text("type"))
    return CubeCase(entry.id, entry.row.identifier("patient") or "", fold, scan, [own, *others], nodule_type)
