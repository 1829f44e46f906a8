"""Reads the detector's three tables: the nodules, the whole scans, and everything that was marked in either."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from noduletype.errors import InputError
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan
from noduletype.io.nodule_list import ListedNodule, by_scan, read_nodule_list
from noduletype.nodule_type import NoduleType

from ..data.example import CUBE_HALF_MM
from ..data.marks import NODULE, ReferenceMark, ScanCase, read_marks, read_scan_cases
from ..data.splits import assign_folds


@dataclass(frozen=True, eq=False)
class CubeCase:
    """One nodule with its surroundings."""

    id: str
    patient: str
    fold: int
    scan: Scan
    marks: list[ReferenceMark]  # the cube's own nodule comes first
    type: NoduleType


def read_cases(nodules: Path, scans: Path, marks: Path, seed: int) -> tuple[list[CubeCase], list[ScanCase]]:
    marks_of = read_marks(marks)
    entries = read_nodule_list(nodules, required=("patient", "type")).entries
    for entry in entries:
        if entry.error:
            raise InputError(entry.error)
    folds = dict(zip(entries, assign_folds(entries, seed)))
    cubes = []
    for (image, series), group in by_scan(entries).items():
        scan = read_scan(image, series)
        cubes += [_cube_case(entry, scan, folds[entry], marks_of[entry.id]) for entry in group]

    return cubes, read_scan_cases(scans, marks_of, {cube.patient: cube.fold for cube in cubes})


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
