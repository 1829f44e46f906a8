"""Reads the predictions of finished runs into arrays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from noduletype.errors import InputError
from noduletype.evaluation.contrast import blood_pool_hu
from noduletype.evaluation.predictions import ANSWER_COLUMNS, Predictions
from noduletype.evaluation.reference import NoduleLabels, Reference
from noduletype.imaging.scan import Cube
from noduletype.io.images import read_scan
from noduletype.io.nodule_list import by_scan, read_nodule_list
from noduletype.io.tables import TableRow, read_table

from ...data.splits import assign_folds
from ...run_folder import CENTRE, PREDICTIONS, read_run
from .plates import CUBE_HALF_MM, PlacedCube


@dataclass(frozen=True, eq=False)
class FinishedRun:
    name: str
    folder: Path
    record: dict[str, Any]
    answers: dict[str, Predictions]  # by condition
    folds: np.ndarray  # of every nodule in the reference

    @property
    def centre(self) -> Predictions:
        return self.answers[CENTRE]


def load_runs(
    folders: Sequence[Path], list_path: Path | None = None, readers_path: Path | None = None
) -> tuple[Reference, list[PlacedCube], list[FinishedRun]]:
    """Read the runs, their reference and its images. The first run names the list and readings, if not given."""
    records = {folder.resolve(): read_run(folder) for folder in folders}
    for folder in records:
        if not (folder / PREDICTIONS).is_file():
            raise InputError(f"{folder} has no {PREDICTIONS}: the run is unfinished, or held out no fold to report.")
    first = next(iter(records.values()))
    list_path = list_path or _still_there(first["list"], "--list")
    readers_path = readers_path or (_still_there(first["readers"], "--readers") if first["readers"] else None)
    reference, cubes, folds = load_reference(list_path, readers_path, first["seed"])
    methods = [record["method"] for record in records.values()]
    runs = []
    for place, (folder, record) in enumerate(records.items(), 1):
        name = (
            record["method"] if methods.count(record["method"]) == 1 else f"{record['method']} ({place}, {folder.name})"
        )
        runs.append(FinishedRun(name, folder, record, _read_answers(folder, reference, folds), folds))
    return reference, cubes, runs


def load_reference(
    list_path: Path, readers_path: Path | None, seed: int
) -> tuple[Reference, list[PlacedCube], np.ndarray]:
    """Read a training list's labels, and each nodule's image and fold."""
    nodules = read_nodule_list(list_path, required=("patient", "type"))
    if error := next(filter(None, (entry.error for entry in nodules.entries)), None):
        raise InputError(error)
    folds, labels, cubes = np.array(assign_folds(nodules.entries, seed)), {}, {}
    for source, entries in by_scan(nodules.entries).items():
        scan = read_scan(*source)
        blood_hu = blood_pool_hu(scan)
        for entry in entries:
            assert entry.point_lps
            labels[entry], cube = (
                NoduleLabels.of(entry).completed(scan, blood_hu),
                scan.cube(entry.point_lps, CUBE_HALF_MM),
            )
            cubes[entry] = PlacedCube(Cube(cube.hu_kji.round().astype(np.int16), cube.origin_lps), entry.point_lps)
    reference = Reference.of(nodules.table, [labels[entry] for entry in nodules.entries], readers_path)
    return reference, [cubes[entry] for entry in nodules.entries], folds


def _still_there(path: str, option: str) -> Path:
    if not Path(path).is_file():
        raise InputError(f"The run used {path}, which is not there. Give its new place with {option}.")
    return Path(path)


def _read_answers(folder: Path, reference: Reference, folds: np.ndarray) -> dict[str, Predictions]:
    place_of = {labels.id: place for place, labels in enumerate(reference.labels)}
    rows: dict[str, list[TableRow]] = defaultdict(list)
    for row in read_table(folder / PREDICTIONS, ("id", "fold", "condition")):
        if row.text("id") not in place_of:
            raise InputError(f"{folder} was run on another list: this one has no nodule {row.text('id')}.")
        rows[row.text("condition")].append(row)
    if CENTRE not in rows:
        raise InputError(f"{folder} has no out-of-fold answers to report.")
    if any(row.number("fold") != folds[place_of[row.text("id")]] for row in rows[CENTRE]):
        raise InputError(f"{folder} has other folds than the list. Compare runs on one list, made with one seed.")
    return {
        condition: Predictions.from_rows(
            [place_of[row.text("id")] for row in group],
            [{name: row.number(name) for name in ANSWER_COLUMNS} for row in group],
        )
        for condition, group in rows.items()
    }
