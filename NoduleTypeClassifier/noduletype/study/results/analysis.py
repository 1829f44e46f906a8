"""Joins a study with its readers' answers, and holds every figure that the report gives."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..collect import Reader, Readers
from ..definition import Study
from ..names import distinct_name
from ..questions import StudyQuestion
from .agreement import Agreement
from .changes import changes_by_reader
from .cohort import Cohort
from .comparisons import against_the_model, effects_of_the_model
from .diagnosis import Diagnosis, against_outcome, against_reference
from .groupings import groupings
from .measurements import MeasurementAgreement
from .observations import Scale
from .readings import Phase, Readings, scale_of
from .repeatability import RepeatedLabels, RepeatedMeasurements, repeatability
from .subgroups import Subgroup, subgroups


@dataclass(frozen=True)
class QuestionResults:
    question: StudyQuestion
    stem: str  # stands for the question in the names of files
    agreements: dict[Phase, Agreement | MeasurementAgreement]
    by_outcome: list[Diagnosis]
    by_label: list[Diagnosis]
    repeats: list[RepeatedLabels | RepeatedMeasurements]
    subgroups: list[Subgroup]


class Analysis:
    """All figures of a study. Readers appear as R1, R2 and so on, unless `real_names` is set.

    `by` names further subgroups: see `groupings`.
    """

    def __init__(self, study: Study, readers: Readers, by: Sequence[str] = (), real_names: bool = False) -> None:
        self.study, self.groupings = study, groupings(study, by)
        pseudonyms = {} if real_names else _pseudonyms(study, readers)
        self.key = {pseudonym: name for name, pseudonym in pseudonyms.items()}  # for the organiser; in no file
        self.everyone = readers if real_names else _renamed(readers, pseudonyms)
        self.readers = [reader for reader in self.everyone.included if reader.answers]
        self.readings = Readings(study, self.readers)
        self.phases = self.readings.phases
        self.effects, self.against_model = effects_of_the_model(self.readings), against_the_model(self.readings)
        self.changes, self.cohort = changes_by_reader(self.readings), Cohort(self.readings, self.groupings)
        questions = sorted(study.questions, key=lambda question: not question.is_type)
        self.questions = [self._results(question, stem) for question, stem in zip(questions, _stems(questions))]

    def done_count(self, reader: str) -> int:
        """Count the cases that a reader has answered in every phase."""
        return sum(all(case.id in phase.answers[reader] for phase in self.phases) for case in self.study.cases)

    @property
    def unfinished(self) -> list[str]:
        return [reader.name for reader in self.readers if self.done_count(reader.name) < len(self.study.cases)]

    def _results(self, question: StudyQuestion, stem: str) -> QuestionResults:
        readings, scale = self.readings, scale_of(question)
        compare = MeasurementAgreement if scale is Scale.MEASURE else Agreement
        return QuestionResults(
            question,
            stem,
            {phase: compare(phase.observations[question], readings.bootstrap) for phase in self.phases},
            list(against_outcome(readings, question)),
            list(against_reference(readings, question)) if scale is Scale.NOMINAL else [],
            list(repeatability(readings, question)),
            list(subgroups(readings, question, self.groupings)),
        )


def _pseudonyms(study: Study, readers: Readers) -> dict[str, str]:
    """Number the readings as they began, so that neither a later reader nor leaving one out renumbers the others."""
    taken = [*study.references, *study.models]
    return {each.name: distinct_name(f"R{n}", taken) for n, each in enumerate(sorted(readers.all, key=_start), 1)}


def _renamed(readers: Readers, names: dict[str, str]) -> Readers:
    return Readers(
        [replace(reader, name=names[reader.name]) for reader in sorted(readers.included, key=_start)],
        [(replace(reader, name=names[reader.name]), reason) for reader, reason in readers.left_out],
    )


def _start(reader: Reader) -> tuple[bool, str]:
    return not reader.header.started_at, reader.header.started_at


def _stems(questions: Sequence[StudyQuestion]) -> list[str]:
    """Make distinct names of Latin letters and digits, which every file system takes."""
    latin = (unicodedata.normalize("NFKD", each.name.lower()).encode("ascii", "ignore").decode() for each in questions)
    stems = ["-".join(re.findall("[a-z0-9]+", name))[:40] for name in latin]
    return [stem if stem and stems.count(stem) == 1 else f"{stem or 'question'}_{n}" for n, stem in enumerate(stems, 1)]
