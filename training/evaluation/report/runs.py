"""Reads the predictions of finished runs into arrays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from noduletype.errors import InputError
from noduletype.io.tables import TableRow, read_table
from noduletype.nodule_type import TYPES

from ...run_folder import CENTRE, PREDICTION_COLUMNS, PREDICTIONS, read_run
from .reference import Reference, load_reference, number

_MEASURES = ("long_mm", "short_mm", "volume_mm3", "dice", "score", "moved_mm")


@dataclass(frozen=True, eq=False)
class Predictions:
    """The predictions under one condition, with a row for each click. What a method does not give is NaN."""

    nodules: np.ndarray  # indices into the list
    folds: np.ndarray
    is_nodule: np.ndarray
    probabilities: np.ndarray
    long_mm: np.ndarray
    short_mm: np.ndarray
    volume_mm3: np.ndarray
    dice: np.ndarray
    score: np.ndarray
    moved_mm: np.ndarray

    def __len__(self) -> int:
        return len(self.nodules)

    def __getitem__(self, rows: np.ndarray) -> Predictions:
        return Predictions(*(getattr(self, field.name)[rows] for field in fields(self)))

    def of(self, nodules: np.ndarray) -> Predictions:
        """Select the prediction for each of these nodules, in their order."""
        row_of = {nodule: row for row, nodule in enumerate(self.nodules)}
        return self[np.array([row_of[nodule] for nodule in nodules], int)]

    @property
    def types(self) -> np.ndarray:
        """Return the most probable types, even where the model says that there is no nodule."""
        return self.probabilities.argmax(1)

    @property
    def shown_types(self) -> np.ndarray:
        """Return the types as the user sees them, with -1 for "no nodule"."""
        return np.where(self.is_nodule, self.types, -1)


@dataclass(frozen=True, eq=False)
class FinishedRun:
    name: str
    folder: Path
    record: dict[str, Any]
    answers: dict[str, Predictions]  # by condition

    @property
    def centre(self) -> Predictions:
        return self.answers[CENTRE]


def load_runs(
    folders: Sequence[Path], list_path: Path | None = None, readers_path: Path | None = None
) -> tuple[Reference, list[FinishedRun]]:
    """Read the runs and their reference. The first run names the list and readings, unless they are given."""
    records = {folder.resolve(): read_run(folder) for folder in folders}
    for folder in records:
        if not (folder / PREDICTIONS).is_file():
            raise InputError(f"{folder} has no {PREDICTIONS}: the run is unfinished, or held out no fold to report.")
    first = next(iter(records.values()))
    list_path = list_path or _still_there(first["list"], "--list")
    readers_path = readers_path or (_still_there(first["readers"], "--readers") if first["readers"] else None)
    reference = load_reference(list_path, readers_path, first["seed"])
    methods = [record["method"] for record in records.values()]
    runs = []
    for place, (folder, record) in enumerate(records.items(), 1):
        name = (
            record["method"] if methods.count(record["method"]) == 1 else f"{record['method']} ({place}, {folder.name})"
        )
        runs.append(FinishedRun(name, folder, record, _read_answers(folder, reference)))
    return reference, runs


def _still_there(path: str, option: str) -> Path:
    if not Path(path).is_file():
        raise InputError(f"The run used {path}, which is not there. Give its new place with {option}.")
    return Path(path)


def _read_answers(folder: Path, reference: Reference) -> dict[str, Predictions]:
    place_of = {example.id: place for place, example in enumerate(reference.examples)}
    rows: dict[str, list[TableRow]] = defaultdict(list)
    for row in read_table(folder / PREDICTIONS, PREDICTION_COLUMNS):
        if row.text("id") not in place_of:
            raise InputError(f"{folder} was run on another list: this one has no nodule {row.text('id')}.")
        rows[row.text("condition")].append(row)
    if CENTRE not in rows:
        raise InputError(f"{folder} has no out-of-fold answers to report.")
    answers = {condition: _answers(group, place_of) for condition, group in rows.items()}
    if not np.array_equal(answers[CENTRE].folds, reference["fold"][answers[CENTRE].nodules]):
        raise InputError(f"{folder} has other folds than the list. Compare runs on one list, made with one seed.")
    return answers


def _answers(rows: Sequence[TableRow], place_of: dict[str, int]) -> Predictions:
    def column(name: str) -> np.ndarray:
        return np.array([number(row, name) for row in rows])

    return Predictions(
        np.array([place_of[row.text("id")] for row in rows]),
        column("fold").astype(int),
        column("is_nodule") != 0,
        np.stack([column(kind.column) for kind in TYPES], 1),
        **{name: column(name) for name in _MEASURES},
    )
