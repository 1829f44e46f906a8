"""The tables of what was asked and answered."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ....base.statistics import rounded
from ....base.values import yes_no_unknown
from ....nodule_type import TYPES
from ...definition import Study, StudyCase
from ...questions import TYPE, StudyQuestion
from ..analysis import Analysis
from ..observations import Scale
from ..readings import scale_of
from .cells import Rows

_CHANGE_COLUMNS = ("differed", "to_model", "from_model", "elsewhere", "corrected", "spoiled")


def every_answer(analysis: Analysis) -> Rows:
    study = analysis.study
    others = [question.name for question in study.questions if not question.is_type]
    own = ("reader", "label", "confidence", "comment", "saved_at", "seconds", "model_seen", "revision", "counts")
    yield ("case", "patient", "mode", *own, *_frozen_columns(study), "session", *(f"answer_{name}" for name in others))
    frozen = {case.id: (case.patient, _frozen_cells(study, case)) for case in study.cases}
    for reader in analysis.readers:
        revisions: Counter[tuple[str, int]] = Counter()
        counted = {id(answer) for phase in analysis.phases for answer in phase.answers[reader.name].values()}
        for answer in reader.answers:
            patient, cells = frozen[answer.case]
            facts = (answer.values.get(TYPE.name), answer.confidence, answer.comment, answer.saved_at, answer.seconds)
            flags = (
                yes_no_unknown(answer.model_seen),
                revisions[answer.case, answer.session],
                yes_no_unknown(id(answer) in counted),
            )
            rest = (answer.session, *map(answer.values.get, others))
            yield (answer.case, patient, study.mode.value, reader.name, *facts, *flags, *cells, *rest)
            revisions[answer.case, answer.session] += 1


def labels(analysis: Analysis, question: StudyQuestion) -> Rows:
    observations = analysis.phases[0].observations[question]
    yield ("case", "patient", "reader", "role", "label")
    for (name, role), values in zip(observations.roles.items(), observations.values.tolist()):
        for case, value in zip(analysis.study.cases, values):
            if not np.isnan(value):
                yield (
                    case.id,
                    case.patient,
                    name,
                    role.value,
                    observations.labels[int(value)] if observations.labels else value,
                )


def imrmc(analysis: Analysis, question: StudyQuestion) -> Rows:
    """Lay out the first readings as the FDA's iMRMC takes them. A choice scores 1 if it is the reference's, else 0."""
    readings, ids = analysis.readings, np.array([case.id for case in analysis.study.cases])
    scores = readings.values(question)
    yield ("readerID", "caseID", "modalityID", "score")
    if scale_of(question) is Scale.NOMINAL:
        scores = 1 - np.sign(np.abs(scores - readings.reference(question)))
    elif scale_of(question) is Scale.ORDINAL:
        scores = scores + 1
    if readings.has_roc(question):
        known = ~np.isnan(readings.outcome)  # iMRMC needs the truth of every case
        scores, ids = scores[..., known], ids[known]
        yield from (("truth", case, "truth", int(truth)) for case, truth in zip(ids, readings.outcome[known]))
    for phase, by_reader in zip(readings.first_phases, scores):
        modality = "assisted" if phase.model_seen else "unaided"
        for reader, own in zip(readings.reader_names, by_reader):
            is_read = ~np.isnan(own)
            yield from ((reader, case, modality, f"{score:.10g}") for case, score in zip(ids[is_read], own[is_read]))


def cases(analysis: Analysis) -> Rows:
    study = analysis.study
    listed = list(study.cases[0].listed)
    yield ("case", "patient", *(f"list_{column}" for column in listed), *_frozen_columns(study))
    for case in study.cases:
        yield (case.id, case.patient, *map(case.listed.get, listed), *_frozen_cells(study, case))


def readers(analysis: Analysis) -> Rows:
    changes = _CHANGE_COLUMNS if analysis.changes else ()
    yield ("model_seen", "reader", "answered", "cases", "median_seconds", "total_seconds", *changes, "repeat")
    for phase in analysis.phases:
        for name, by_case in zip(phase.answers, phase.seconds):
            seconds = by_case[~np.isnan(by_case)]
            times = (rounded(np.median(seconds)) if seconds.size else None, rounded(seconds.sum()))
            has_changes = phase.model_seen and phase.repeat == 1
            counts = (getattr(analysis.changes[name], column) if has_changes else None for column in changes)
            yield (yes_no_unknown(phase.model_seen), name, len(seconds), len(by_case), *times, *counts, phase.repeat)


def _frozen_columns(study: Study) -> list[str]:
    parts = ("name", "weights", "label", *(kind.column for kind in TYPES), "trained_on")
    models = _numbered("model", study.models)
    return [
        *_numbered("reference", study.references),
        *(f"{model}_{part}" for model in models for part in parts),
        *(f"{model}_{part}" for model in models for part in ("long_mm", "score", "cautions")),
        *(f"reference_{question.name}" for question in study.questions if not question.is_type),
        "outcome",
    ]


def _frozen_cells(study: Study, case: StudyCase) -> list[object]:
    cells: list[object] = [
        case.references[name].value if name in case.references else None for name in study.references
    ]
    for name, weights in study.models.items():
        verdict = case.verdicts[name]
        cells += [name, weights, verdict.label.value, *map(verdict.probabilities.get, TYPES)]
        cells.append(yes_no_unknown(case.trained_on[name]))
    for verdict in map(case.verdicts.__getitem__, study.models):
        cells += [verdict.long_mm, verdict.score, " ".join(verdict.cautions)]
    cells += [study.reference_value(case, question) for question in study.questions if not question.is_type]
    return [*cells, None if case.outcome is None else yes_no_unknown(case.outcome)]


def _numbered(word: str, items: Iterable[object]) -> list[str]:
    return [word if number == 1 else f"{word}{number}" for number, _ in enumerate(items, 1)]
