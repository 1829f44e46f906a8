"""Writes the detector's tables of scans and marks, from the LIDC-IDRI download and LUNA16's annotations."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np

from noduletype.errors import InputError
from noduletype.io.nodule_list import read_nodule_list
from noduletype.io.tables import read_table, write_csv

from ..data.example import CUBE_HALF_MM
from ..data.lidc.database import read_database
from ..data.lidc.rebuild import series_folders
from ..data.marks import IRRELEVANT, NODULE
from ..data.splits import FOLD_COUNT

# LUNA16's second file has what fewer than three radiologists marked, what is under 3 mm, and the non-nodules.
_FILES = {NODULE: "annotations.csv", IRRELEVANT: "annotations_excluded.csv"}
_AXES = ("coordX", "coordY", "coordZ")
_CUBE_REACH_MM = CUBE_HALF_MM + 5

_Mark = tuple[float, float, float, "float | None", str]


def write_lists(nodules: Path, download: Path, luna16: Path, scan_count: int) -> tuple[int, int]:
    """Write scans.csv and marks.csv beside the list of nodules, and return how many rows each has."""
    marks_of = _read_marks(luna16)
    patient_of = {series.uid: series.patient for series in read_database()}
    marks_of_patient: dict[str | None, list[_Mark]] = defaultdict(list)
    for uid, marks in marks_of.items():
        marks_of_patient[patient_of.get(uid)] += marks

    mark_rows, fold_of = [], {}
    for entry in read_nodule_list(nodules, required=("patient", "fold")).entries:
        if entry.error:
            raise InputError(entry.error)
        patient = entry.row.text("patient")
        fold_of[patient] = entry.row.text("fold")
        for mark in marks_of_patient[patient]:
            if np.abs(np.subtract(mark[:3], entry.point_lps)).max() < _CUBE_REACH_MM:  # type: ignore[arg-type]
                mark_rows.append((entry.id, *mark))

    # In the order of their UIDs, which is as good as random.
    folders = {uid: folder for uid, folder in series_folders(download) if uid in marks_of and uid in patient_of}
    if not folders:
        raise InputError(f"{download} holds no DICOM series that LUNA16 has marks for.")
    scan_rows = []
    for number, uid in enumerate(sorted(folders)[:scan_count]):
        fold = fold_of.setdefault(patient_of[uid], str(number % FOLD_COUNT))
        scan_rows.append((uid, str(folders[uid].resolve()), patient_of[uid], fold))
        mark_rows += [(uid, *mark) for mark in marks_of[uid]]
    write_csv(nodules.with_name("scans.csv"), ("id", "image", "patient", "fold"), scan_rows, [nodules])
    write_csv(nodules.with_name("marks.csv"), ("image", "x", "y", "z", "diameter_mm", "kind"), mark_rows, [nodules])
    return len(scan_rows), len(mark_rows)


def _read_marks(luna16: Path) -> dict[str, list[_Mark]]:
    marks_of = defaultdict(list)
    for kind, name in _FILES.items():
        for row in read_table(luna16 / name, required=("seriesuid", *_AXES, "diameter_mm")):
            x, y, z, diameter_mm = (row.number(column) for column in (*_AXES, "diameter_mm"))
            if x is None or y is None or z is None:
                raise row.error("a coordinate is missing.")
            is_stated = diameter_mm is not None and diameter_mm > 0  # LUNA16 writes -1 for none
            marks_of[row.text("seriesuid")].append((x, y, z, diameter_mm if is_stated else None, kind))
    return dict(marks_of)
