"""Reads a list of scans, points and labels into training examples."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from noduletype.base.values import without_zero_decimals
from noduletype.errors import InputError
from noduletype.evaluation.labels import malignant_in, number_in, outline_in, rating_in
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan
from noduletype.io.nodule_list import ListedNodule, by_scan, read_nodule_list
from noduletype.io.tables import TableRow, read_table
from noduletype.model.feature_names import RATING_MIDDLE, RATING_STEP, RATINGS
from noduletype.nodule_type import TYPES, NoduleType
from noduletype.report.result_rows import is_results

from .example import CUBE_HALF_MM, Example
from .lidc.labels import BENIGN_CALCIUM
from .marks import ReferenceMark
from .splits import assign_folds, patient_of


def load_examples(list_path: Path, readers_path: Path | None, seed: int) -> list[Example]:
    """Read every row, loading each scan once. The first bad row stops it: training on part of a list misleads."""
    nodules = read_nodule_list(list_path, required=("patient", "type"))
    if is_results(nodules.table):
        raise InputError(f"{list_path} holds results, whose types are the model's own. Give a list of reference types.")
    entries = nodules.entries
    _check_rows(entries)
    folds = dict(zip(entries, assign_folds(entries, seed)))
    readings = defaultdict(list)
    for reading in read_table(readers_path, required=("id",)) if readers_path else ():
        readings[reading.identifier("id")].append(reading)
    if readers_path:
        rated = sum(without_zero_decimals(entry.id) in readings for entry in entries)
        print(f"{readers_path} has readings for {rated} of the {len(entries)} nodules, matched by id.", flush=True)
    by_patient = defaultdict(list)
    for entry in entries:
        by_patient[patient_of(entry).casefold()].append(entry)

    examples = {}
    for (image, series), group in by_scan(entries).items():
        scan = read_scan(image, series)
        for entry in group:
            others = [other for other in by_patient[patient_of(entry).casefold()] if other is not entry]
            own_readings = readings[without_zero_decimals(entry.id)]
            examples[entry] = _example(entry, scan, others, own_readings, folds[entry])
    return [examples[entry] for entry in entries]


def with_marks(example: Example, marks: Sequence[ReferenceMark]) -> Example:
    """Add what else radiologists marked around a nodule to its neighbours, so that none of it is taken for a vessel."""
    spheres = np.reshape([[*mark.center_lps, mark.diameter_mm / 2] for mark in marks], (-1, 4))
    return replace(example, neighbours=np.vstack([example.neighbours, spheres]))


def _check_rows(entries: Sequence[ListedNodule]) -> None:
    seen = set()
    for entry in entries:
        if entry.error:
            raise InputError(entry.error)
        if entry.id in seen:
            raise entry.row.error(f"the id {entry.id} occurs twice.")
        if not patient_of(entry) or entry.row.parse("type", NoduleType.parse) is None:
            raise entry.row.error("training needs a patient and a type in every row.")
        if number_in(entry.row, "long_mm") <= 0:
            raise entry.row.error("a size must be above 0.", "long_mm")
        rating_in(entry.row, "malignancy")
        seen.add(entry.id)


def _example(
    entry: ListedNodule, scan: Scan, others: Sequence[ListedNodule], readings: Sequence[TableRow], fold: int
) -> Example:
    row = entry.row
    assert entry.image and entry.point_lps
    try:
        scan.require_inside(entry.point_lps)
    except InputError as error:
        raise row.error(str(error)) from None
    cube = scan.cube(entry.point_lps, CUBE_HALF_MM)
    kind = NoduleType.parse(row.text("type"))
    neighbours = [[*(other.point_lps or ()), (other.row.number("long_mm") or 10) / 2] for other in others]
    return Example(
        id=entry.id,
        patient=patient_of(entry),
        image=entry.image,
        series=entry.series,
        center_lps=entry.point_lps,
        type_index=TYPES.index(kind),
        hu_kji=cube.hu_kji.round().astype(np.int16),
        origin_lps=cube.origin_lps,
        outline_kji=outline_in(row, cube),
        neighbours=np.reshape(neighbours, (-1, 4)),
        votes=_votes(kind, readings),
        ratings=_ratings(row, readings),
        long_mm=number_in(row, "long_mm"),
        volume_mm3=number_in(row, "volume_mm3"),
        suspicion=number_in(row, "malignancy"),
        malignant=malignant_in(row),
        has_outcome=row.table.has("outcome"),
        fold=fold,
    )


def _votes(kind: NoduleType, readings: Sequence[TableRow]) -> np.ndarray:
    votes = [vote for reading in readings if (vote := reading.parse("type", NoduleType.parse))]
    if kind is NoduleType.PERIFISSURAL:  # ratings cannot say perifissural, only solid
        votes = [kind if vote is NoduleType.SOLID else vote for vote in votes]
    return np.mean([[vote is other for other in TYPES] for vote in votes or [kind]], 0)


def _ratings(row: TableRow, readings: Sequence[TableRow]) -> np.ndarray:
    def given(name: str) -> list[float]:
        return [value for reading in readings if (value := rating_in(reading, name)) is not None]

    def mean(values: Sequence[float]) -> float:
        return float(np.mean(values)) if values else math.nan

    ratings = {
        name: (mean(given(name)) - RATING_MIDDLE) / RATING_STEP
        for name in RATINGS
        if name not in ("malignancy", "size")
    }
    ratings["calcified"] = 2 * mean([value in BENIGN_CALCIUM for value in given("calcification")]) - 1
    ratings["malignancy"] = number_in(row, "malignancy") - 3
    ratings["size"] = 2 * math.log(number_in(row, "long_mm") / 10)
    return np.array([ratings[name] for name in RATINGS])
