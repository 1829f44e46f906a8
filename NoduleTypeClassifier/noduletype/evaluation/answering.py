"""Clicks each nodule of a list with each model, through the code that users run."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..finding import Outline
from ..imaging.scan import Scan
from ..io.images import read_scan
from ..io.nodule_list import ListedNodule, by_scan
from .contrast import blood_pool_hu
from .labels import outline_in
from .patches import NodulePatch
from .predictions import answer_row, majority_outline
from .reference import NoduleLabels

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_OUTLINE_REACHES_MM = (25, 50, 100)  # a wider grid is taken only for an outline that fills the narrower one


@dataclass(frozen=True, eq=False)
class AnsweredNodule:
    """A nodule of the list, with each model's answer under the model's name."""

    entry: ListedNodule
    labels: NoduleLabels
    answers: Mapping[str, Mapping[str, Any]]  # by `ANSWER_COLUMNS`, with `weights` and `score_name`
    trained_on: Mapping[str, bool | None]
    patch: NodulePatch


def answer_nodules(
    entries: Sequence[ListedNodule],
    models: Mapping[str, Analyzer],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[list[AnsweredNodule], dict[ListedNodule, str]]:
    """Return the answered nodules in the list's order, and why each of the others has no answer."""
    errors = {entry: entry.error for entry in entries if entry.error}
    answered: dict[ListedNodule, AnsweredNodule] = {}
    progress(len(errors), len(entries))
    for source, group in by_scan(entries).items():
        try:
            for entry, result in _answer_scan(read_scan(*source), group, models):
                if isinstance(result, InputError):
                    errors[entry] = result.for_files
                else:
                    answered[entry] = result
        except InputError as error:
            errors.update(dict.fromkeys(group, error.for_files))
        progress(len(answered) + len(errors), len(entries))
    return _by_patient([answered[entry] for entry in entries if entry in answered]), errors


def _by_patient(nodules: Sequence[AnsweredNodule]) -> list[AnsweredNodule]:
    """Count every scan of a patient as trained on if a model recognises one."""
    seen = {(each.labels.patient, name) for each in nodules for name, was in each.trained_on.items() if was}
    return [
        replace(
            each, trained_on={name: (each.labels.patient, name) in seen or was for name, was in each.trained_on.items()}
        )
        for each in nodules
    ]


def _answer_scan(
    scan: Scan, entries: Sequence[ListedNodule], models: Mapping[str, Analyzer]
) -> Iterator[tuple[ListedNodule, AnsweredNodule | InputError]]:
    blood_hu, named = blood_pool_hu(scan), [entry for entry in entries if entry.row.identifier("patient")]
    for entry in entries:
        labels = NoduleLabels.of(entry).completed(scan, blood_hu)
        if named and entry not in named:
            labels = labels._replace(patient=NoduleLabels.of(named[0]).patient)
        try:
            yield entry, _answer(entry, labels, scan, models)
        except InputError as error:
            yield entry, error


def _answer(entry: ListedNodule, labels: NoduleLabels, scan: Scan, models: Mapping[str, Analyzer]) -> AnsweredNodule:
    point_lps = entry.point_lps
    assert point_lps
    findings = {name: model.analyze(scan, point_lps) for name, model in models.items()}
    reference, answers = _reference_outline(entry, scan), {}
    for name, finding in findings.items():
        can_outline = models[name].runner.weights.has_densenet and not finding.size_withheld
        answers[name] = {
            **answer_row(finding, point_lps, reference, can_outline),
            "weights": finding.weights_id,
            "score_name": finding.suspicion and finding.suspicion.name,
        }
    long_mm = np.nanmax([0, labels.long_mm, *(answer.get("long_mm", math.nan) for answer in answers.values())])
    outlines: dict[str | None, Outline | None] = {name: finding.outline for name, finding in findings.items()}
    outlines[None] = reference
    trained_on = {name: model.trained_on(scan, *entry.patient_ids) for name, model in models.items()}
    return AnsweredNodule(entry, labels, answers, trained_on, NodulePatch.cut(scan, point_lps, long_mm, outlines))


def _reference_outline(entry: ListedNodule, scan: Scan) -> Outline | None:
    assert entry.point_lps
    for reach_mm in _OUTLINE_REACHES_MM:
        cube = scan.cube(entry.point_lps, reach_mm)
        outline = majority_outline(outline_in(entry.row, cube), cube.ijk_to_lps)
        if outline is None:
            return None
        if not outline.mask_kji.any():
            raise entry.row.error("no voxel of the outline reaches 50%. Give a mask, or percentages to 100.", "outline")
        if outline.mask_kji.sum() == outline.mask_kji[1:-1, 1:-1, 1:-1].sum():
            break
    return outline
