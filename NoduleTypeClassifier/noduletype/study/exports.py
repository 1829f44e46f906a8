"""Makes the report's CSV tables. Only cases.csv has anything from the organiser's list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..base.statistics import rounded
from ..nodule_type import TYPES
from .agreement import Scores
from .analysis import Analysis
from .definition import Study, StudyCase
from .terms import LABELS

Rows = Iterator[Sequence[object]]  # the first is the header

_SCORE_COLUMNS = (
    *("kappa", "low", "high", "accuracy", "accuracy_low", "accuracy_high", "mean_f", "mean_f_low", "mean_f_high"),
    *(f"f_{label.name.lower()}" for label in LABELS),
)
_CHANGE_COLUMNS = ("differed", "to_model", "from_model", "elsewhere", "corrected", "spoiled")


def tables(analysis: Analysis) -> dict[str, Rows]:
    """Return the rows of each table, by its file's name."""
    return {
        "answers.csv": _answers(analysis),
        "labels.csv": _labels(analysis),
        "cases.csv": _cases(analysis),
        "pairs.csv": _pairs(analysis),
        "averages.csv": _averages(analysis),
        "confusion.csv": _confusion(analysis),
        "readers.csv": _readers(analysis),
    }


def _answers(analysis: Analysis) -> Rows:
    study = analysis.study
    own = ("reader", "label", "confidence", "comment", "saved_at", "seconds", "model_seen", "revision", "counts")
    yield ("case", "patient", "mode", *own, *_frozen_columns(study))
    frozen = {case.id: (case.patient, _frozen_cells(study, case)) for case in study.cases}
    for reader in analysis.readers:
        revisions: Counter[str] = Counter()
        counted = {phase.model_seen: phase.answers[reader.name] for phase in analysis.phases}
        for answer in reader.answers:
            patient, cells = frozen[answer.case]
            counts = counted.get(answer.model_seen, {}).get(answer.case) is answer
            facts = (answer.values.get("type"), answer.confidence, answer.comment, answer.saved_at, answer.seconds)
            flags = (_yes_no(answer.model_seen), revisions[answer.case], _yes_no(counts))
            yield (answer.case, patient, study.mode.value, reader.name, *facts, *flags, *cells)
            revisions[answer.case] += 1


def _labels(analysis: Analysis) -> Rows:
    phase = analysis.phases[0]
    yield ("case", "patient", "reader", "role", "label")
    for name, role in phase.roles.items():
        for case, labels in zip(analysis.study.cases, phase.labels):
            if name in labels:
                yield (case.id, case.patient, name, role.value, labels[name].value)


def _cases(analysis: Analysis) -> Rows:
    study = analysis.study
    listed = list(study.cases[0].listed)
    yield ("case", "patient", *(f"list_{column}" for column in listed), *_frozen_columns(study))
    for case in study.cases:
        yield (case.id, case.patient, *map(case.listed.get, listed), *_frozen_cells(study, case))


def _pairs(analysis: Analysis) -> Rows:
    yield ("model_seen", "a", "b", "role_a", "role_b", "n", *_SCORE_COLUMNS)
    for phase in analysis.phases:
        for pair in phase.agreement.pairs:
            roles = (phase.roles[pair.a].value, phase.roles[pair.b].value)
            yield (_yes_no(phase.model_seen), pair.a, pair.b, *roles, pair.n, *_score_cells(pair.scores))


def _averages(analysis: Analysis) -> Rows:
    yield ("model_seen", "statistic", "group", "n", *_SCORE_COLUMNS)
    for phase in analysis.phases:
        seen = _yes_no(phase.model_seen)
        for average in phase.averages:
            yield (seen, "mean over pairs", average.name, average.pair_count, *_score_cells(average.scores))
        for group in phase.fleiss_kappas:
            blanks = [None] * (len(_SCORE_COLUMNS) - len(group.kappa))
            yield (seen, "Fleiss over cases", group.name, group.case_count, *map(rounded, group.kappa), *blanks)


def _confusion(analysis: Analysis) -> Rows:
    yield ("model_seen", "a", "b", "label_a", "label_b", "count")
    for phase in analysis.phases:
        for pair in phase.agreement.pairs:
            for (row, column), count in np.ndenumerate(pair.confusion):
                yield (_yes_no(phase.model_seen), pair.a, pair.b, LABELS[row].value, LABELS[column].value, int(count))


def _readers(analysis: Analysis) -> Rows:
    changes = _CHANGE_COLUMNS if analysis.changes else ()
    yield ("model_seen", "reader", "answered", "cases", "median_seconds", "total_seconds", *changes)
    for phase in analysis.phases:
        for name, by_case in phase.seconds.items():
            seconds = list(by_case.values())
            times = (rounded(np.median(seconds)) if seconds else None, rounded(sum(seconds)))
            counts = (getattr(analysis.changes[name], column) if phase.model_seen else None for column in changes)
            yield (_yes_no(phase.model_seen), name, len(seconds), len(analysis.study.cases), *times, *counts)


def _frozen_columns(study: Study) -> list[str]:
    parts = ("name", "weights", "label", *(kind.column for kind in TYPES), "trained_on")
    models = (f"{model}_{part}" for model in _numbered("model", study.models) for part in parts)
    return [*_numbered("reference", study.references), *models]


def _frozen_cells(study: Study, case: StudyCase) -> list[object]:
    cells: list[object] = [
        case.references[name].value if name in case.references else None for name in study.references
    ]
    for name, weights in study.models.items():
        verdict = case.verdicts[name]
        cells += [name, weights, verdict.label.value, *map(verdict.probabilities.get, TYPES)]
        cells.append(_yes_no(case.trained_on[name]))
    return cells


def _numbered(word: str, items: Iterable[object]) -> list[str]:
    return [word if number == 1 else f"{word}{number}" for number, _ in enumerate(items, 1)]


def _score_cells(scores: Scores) -> list[float | None]:
    return [rounded(value) for value in (*scores.kappa, *scores.accuracy, *scores.macro_f1, *scores.f1_scores)]


def _yes_no(value: bool | None) -> str:
    return {True: "yes", False: "no", None: "unknown"}[value]
