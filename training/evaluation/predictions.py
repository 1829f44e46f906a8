"""Predicts for held-out nodules, from a saved weights file and through the code that users run."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from noduletype.analysis.analyzer import Analyzer
from noduletype.analysis.examination import Examination
from noduletype.base.geometry import Point, as_point
from noduletype.evaluation.predictions import answer_row, majority_outline
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan
from noduletype.model.heads import Heads
from noduletype.nodule_type import TYPES

from ..baselines.svm import SvmBaseline
from ..data.clicks import background_ijk, random_direction
from ..data.example import Example
from ..data.simulate import CONDITIONS
from ..run_folder import CENTRE, OFF_CENTRE, VALIDATION


class Prediction(NamedTuple):
    row: dict[str, Any]  # by `PREDICTION_COLUMNS`
    embedding: np.ndarray | None = None


def network_predictions(
    analyzer: Analyzer,
    test: Sequence[Example],
    validation: Sequence[Example],
    ablations: Mapping[str, Heads],
    *,
    stress: bool,
) -> Iterator[Prediction]:
    """Click each test nodule at its centre. `stress` adds off-centre and background clicks, and simulated scans.

    `ablations` are other heads, by their conditions, which answer the centred clicks too. The validation nodules are
    clicked as well, because the report takes its rule-out threshold from their scores.
    """
    for example, scan in _with_scans(test):
        examination = analyzer.examine(scan, example.center_lps)
        yield Prediction(_row(analyzer, example, CENTRE, scan, example.center_lps, examination), examination.embedding)
        for condition, heads in ablations.items():
            yield Prediction(_row(analyzer, example, condition, scan, example.center_lps, examination, heads))
        if not stress:
            continue
        rng = example.rng()
        beside_lps = example.center_lps + random_direction(rng) * example.radius_mm / 2
        clicks_lps = {OFF_CENTRE: beside_lps}
        clicks_lps.update({name: ijk[0] + example.origin_lps for name, ijk in background_ijk(example).items()})
        for condition, click_lps in clicks_lps.items():
            if scan.contains(click_lps):
                yield _predict(analyzer, example, condition, scan, click_lps)
        for condition, simulate in CONDITIONS.items():
            simulated = example.scan(simulate(example.hu_kji.astype(np.float32), rng))
            yield _predict(analyzer, example, condition, simulated, example.center_lps)
    for example, scan in _with_scans(validation if analyzer.runner.weights.heads.suspicion else ()):
        yield _predict(analyzer, example, VALIDATION, scan, example.center_lps)


def svm_predictions(svm: SvmBaseline, test: Sequence[Example]) -> Iterator[Prediction]:
    for example, scan in _with_scans(test):
        votes = dict(zip((kind.column for kind in TYPES), svm.votes(scan, example.center_lps).tolist()))
        yield Prediction({"id": example.id, "condition": CENTRE, "is_nodule": 1, **votes})


def _with_scans(examples: Sequence[Example]) -> Iterator[tuple[Example, Scan]]:
    ordered = sorted(examples, key=lambda example: (example.image, example.series or ""))
    for (image, series), group in itertools.groupby(ordered, lambda example: (example.image, example.series)):
        yield from zip(group, itertools.repeat(read_scan(image, series)))


def _predict(analyzer: Analyzer, example: Example, condition: str, scan: Scan, click_lps: Any) -> Prediction:
    click_lps = as_point(click_lps)
    return Prediction(_row(analyzer, example, condition, scan, click_lps, analyzer.examine(scan, click_lps)))


def _row(
    analyzer: Analyzer,
    example: Example,
    condition: str,
    scan: Scan,
    click_lps: Point,
    examination: Examination,
    heads: Heads | None = None,
) -> dict[str, Any]:
    finding = analyzer.conclude(scan, click_lps, examination, heads)
    reference = majority_outline(example.outline_kji, example.scan().ijk_to_lps)
    row = answer_row(finding, example.center_lps, reference, analyzer.runner.weights.has_densenet)
    return {**row, "id": example.id, "condition": condition}
