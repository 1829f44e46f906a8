"""Arranges a study's answers by condition, session and question."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ...base.statistics import Bootstrap, Jackknife
from ..answers import ReaderAnswer
from ..collect import Reader
from ..definition import Study
from ..names import distinct_name
from ..questions import QuestionKind, StudyQuestion, Value
from ..terms import Mode, Role
from .observations import Observations, Scale

_SCALES = {QuestionKind.CHOICE: Scale.NOMINAL, QuestionKind.SCALE: Scale.ORDINAL}


def scale_of(question: StudyQuestion) -> Scale:
    return _SCALES.get(question.kind, Scale.MEASURE)


def unit_of(question: StudyQuestion) -> str:
    """Return the unit of a measurement."""
    return "mm" if question.kind is QuestionKind.DIAMETER else "points"


class Phase:
    """The answers given without the model or with it, at the first or second reading. Phases are never pooled."""

    def __init__(self, study: Study, readers: Sequence[Reader], model_seen: bool, repeat: int) -> None:
        self._study, self.model_seen, self.repeat = study, model_seen, repeat
        self.answers: dict[str, dict[str, ReaderAnswer]] = {
            each.name: each.last_answers(model_seen, repeat) for each in readers
        }
        self.seconds = np.array([self._seconds_of(reader) for reader in readers])  # (reader, case)
        self.observations = {question: self._observations(question) for question in study.questions}

    @property
    def condition(self) -> str:
        if self.model_seen:
            return "with the model"
        return "without the model" if self._study.models else "unaided"

    @property
    def name(self) -> str:
        return f"{self.condition}, session {self.repeat}" if self._study.protocol.repeats > 1 else self.condition

    def values(self, question: StudyQuestion) -> np.ndarray:
        """Return the readers' answers, with shape (reader, case)."""
        return self.observations[question].values[: len(self.answers)]

    def _seconds_of(self, reader: Reader) -> list[float]:
        """Sum each case's time on screen, over all visits that ended in an answer. NaN where there was none."""
        totals: dict[str, float] = {}
        for answer in reader.answers:
            if (answer.model_seen, reader.repeat(answer)) == (self.model_seen, self.repeat):
                totals[answer.case] = totals.get(answer.case, 0) + answer.seconds
        return [totals.get(case.id, np.nan) for case in self._study.cases]

    def _observations(self, question: StudyQuestion) -> Observations:
        study, cases = self._study, self._study.cases
        given: dict[tuple[str, Role], Sequence[Value | None]] = {
            (name, Role.READER): [own[case.id].values.get(question.name) if case.id in own else None for case in cases]
            for name, own in self.answers.items()
        }
        if question.is_type:
            for name in study.references:
                given[name, Role.REFERENCE] = [case.references.get(name) for case in cases]
        elif any(question.name in case.reference_values for case in cases):
            name = distinct_name("reference", [*self.answers, *study.models])
            given[name, Role.REFERENCE] = [study.reference_value(case, question) for case in cases]
        for name in study.models if question.model_output else ():
            given[name, Role.MODEL] = [case.verdicts[name].value(question) for case in cases]
        values = np.array([_numbers(question, each) for each in given.values()])
        roles = dict(given.keys())
        return Observations(roles, [case.patient for case in cases], values, scale_of(question), question.options)


class Readings:
    """All phases of a study. `phases[0]` is the main result: the unaided answers, if the study has any."""

    def __init__(self, study: Study, readers: Sequence[Reader]) -> None:
        self.study, self.reader_names = study, [reader.name for reader in readers]
        repeats = range(1, study.protocol.repeats + 1)
        self.phases = [Phase(study, readers, seen, repeat) for repeat in repeats for seen in study.mode.conditions]
        patients = [case.patient for case in study.cases]
        self.bootstrap, self.jackknife = Bootstrap(patients, seed=abs(study.seed)), Jackknife(patients)
        self.outcome = np.array([case.outcome for case in study.cases], float)  # 1, 0 or NaN

    @property
    def first_phases(self) -> list[Phase]:
        """Return the first reading under each condition, unaided first."""
        return [phase for phase in self.phases if phase.repeat == 1]

    def values(self, question: StudyQuestion) -> np.ndarray:
        """Return the answers of the first phases, with shape (condition, reader, case)."""
        return np.array([phase.values(question) for phase in self.first_phases])

    def seconds(self) -> np.ndarray:
        """Return the times of the first phases. In a sequential study, that with the model includes the first look."""
        seconds = np.array([phase.seconds for phase in self.first_phases])
        return seconds.cumsum(0) if self.study.mode is Mode.SEQUENTIAL else seconds

    def reference(self, question: StudyQuestion) -> np.ndarray:
        """Return the first reference's answer for each case, or NaN."""
        return _numbers(question, (self.study.reference_value(case, question) for case in self.study.cases))

    def model_values(self, question: StudyQuestion, model: str) -> np.ndarray:
        return _numbers(question, (case.verdicts[model].value(question) for case in self.study.cases))

    def model_scores(self, model: str) -> np.ndarray:
        return np.array([case.verdicts[model].score for case in self.study.cases], float)

    def has_roc(self, question: StudyQuestion) -> bool:
        """Tell whether a question's answers rank the cases, and the outcomes that they should predict are known."""
        return question.ranks_cases and bool((self.outcome == 0).any() and (self.outcome == 1).any())


def _numbers(question: StudyQuestion, values: Iterable[Value | None]) -> np.ndarray:
    return np.array([np.nan if value is None else question.number(value) for value in values])
