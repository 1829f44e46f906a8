"""A study as its organiser keeps it: the cases with their reference answers and frozen model answers."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..base.geometry import Point, as_point
from ..errors import InputError
from ..finding import Finding
from ..nodule_type import NoduleType
from .manifest import PACK_FILE, STUDY_FILE, folder_of, read_manifest, write_manifest
from .protocol import ReadingProtocol
from .questions import ModelOutput, StudyQuestion, Value
from .terms import Label, Mode

PICTURE_MM = 40


@dataclass(frozen=True)
class Verdict:
    """A model's answer for a case. Studies of version 1 have only the label and the probabilities."""

    label: Label
    probabilities: dict[NoduleType, float]
    long_mm: float | None = None  # both axes are axial
    short_mm: float | None = None
    volume_mm3: float | None = None
    score: float | None = None  # from 0 to 100; None for a nodule that the model does not score
    score_name: str = ""
    no_score_reason: str = ""
    cautions: tuple[str, ...] = ()  # sentences on why this answer deserves less trust

    @property
    def probability(self) -> float | None:
        """Return the probability of the label, or None for "not a nodule", which has none."""
        return None if self.label is Label.NOT_A_NODULE else self.probabilities[NoduleType(self.label.value)]

    def value(self, question: StudyQuestion) -> Value | None:
        """Return the model's answer to a question, or None if it has none."""
        if question.model_output is ModelOutput.TYPE:
            return self.label.value
        return {ModelOutput.SIZE: self.long_mm, ModelOutput.SCORE: self.score, None: None}[question.model_output]

    @classmethod
    def of(cls, finding: Finding) -> Verdict:
        size, score = finding.size if finding.is_nodule else None, finding.score()
        return cls(
            label=Label(finding.type.value) if finding.type else Label.NOT_A_NODULE,
            probabilities={kind: round(value, 4) for kind, value in finding.probabilities.items()},
            long_mm=round(size.long_mm, 1) if size else None,
            short_mm=round(size.short_mm, 1) if size else None,
            volume_mm3=round(size.volume_mm3, 1) if size else None,
            score=None if score.value is None else round(score.value, 1),
            score_name=score.name,
            no_score_reason=score.reason,
            cautions=tuple(
                dict.fromkeys(filter(None, (*finding.cautions, finding.size_withheld, finding.outside_lungs)))
            ),
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Verdict:
        parts = {
            "label": Label(stored["label"]),
            "probabilities": {kind: float(stored["probabilities"][kind.value]) for kind in NoduleType},
            "cautions": tuple(stored.get("cautions", ())),
        }
        return cls(**{**stored, **parts})


@dataclass(frozen=True)
class StudyCase:
    id: str  # neutral, like the scan's file name: readers get both
    scan: str
    point_lps: Point
    patient: str  # a code that cases of one patient share
    listed: dict[str, str]  # the case's row in the organiser's list; any column can define subgroups
    references: dict[str, Label]  # the type, by observer; absent where the list gave none
    verdicts: dict[str, Verdict]  # by model
    trained_on: dict[str, bool | None]  # by model; None where that cannot be told
    reference_values: dict[str, Value] = field(default_factory=dict)  # by question, for those other than the type
    outcome: bool | None = None  # the truth for ROC curves, such as proven cancer
    slice_mm: float | None = None  # these three are the scan's own, for the cohort table
    age_years: int | None = None
    sex: str | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any], version: int) -> StudyCase:
        if version == 1:  # its "no" only says that the patient's ID was not found, as a pseudonym never is
            stored = {**stored, "trained_on": {model: was or None for model, was in stored["trained_on"].items()}}
        parts = {
            "point_lps": as_point(stored["point_lps"]),
            "references": {name: Label(label) for name, label in stored["references"].items()},
            "verdicts": {name: Verdict.from_json(verdict) for name, verdict in stored["verdicts"].items()},
        }
        return cls(**{**stored, **parts})


@dataclass(frozen=True)
class StudyRecord:
    """When, with what and from what a study was made. The weights are in `Study.models`."""

    created: str  # UTC, ISO 8601
    software_version: str
    list_sha256: str


@dataclass(frozen=True)
class Study:
    folder: Path
    id: str
    protocol: ReadingProtocol
    seed: int
    balanced: bool
    references: tuple[str, ...]  # the observers who gave reference types
    models: dict[str, str]  # name → identity of the weights; readers who see a model see the first
    cases: tuple[StudyCase, ...]  # those that count
    practice_cases: tuple[StudyCase, ...] = ()
    subgroups: tuple[str, ...] = ()  # columns of `StudyCase.listed` that were chosen before anyone read
    record: StudyRecord | None = None  # None in studies of version 1
    reference_columns: dict[str, str] = field(default_factory=dict)  # the list's column, by question and for "outcome"

    @property
    def mode(self) -> Mode:
        return self.protocol.mode

    @property
    def questions(self) -> tuple[StudyQuestion, ...]:
        return self.protocol.questions

    def reference_value(self, case: StudyCase, question: StudyQuestion) -> Value | None:
        """Return the reference's answer to a question, or None. For the type it is the first observer's."""
        if not question.is_type:
            return case.reference_values.get(question.name)
        label = case.references.get(next(iter(self.references), ""))
        return label.value if label else None

    @classmethod
    def load(cls, path: Path | str) -> Study:
        folder = folder_of(path)
        if not (folder / STUDY_FILE).is_file():
            what = "is a readers' pack" if (folder / PACK_FILE).is_file() else f"has no {STUDY_FILE}"
            raise InputError(f"{folder} {what}. Choose the folder in which the study was created.")
        with read_manifest(folder / STUDY_FILE) as stored:
            return cls(
                folder,
                stored["id"],
                ReadingProtocol.from_manifest(stored),
                stored["seed"],
                stored["balanced"],
                tuple(stored["references"]),
                dict(stored["models"]),
                tuple(StudyCase.from_json(case, stored["version"]) for case in stored["cases"]),
                tuple(StudyCase.from_json(case, stored["version"]) for case in stored.get("practice_cases", ())),
                tuple(stored.get("subgroups", ())),
                StudyRecord(**stored["record"]) if stored.get("record") else None,
                dict(stored.get("reference_columns", {})),
            )

    def save(self) -> None:
        content = {**asdict(self), **self.protocol.to_manifest()}
        write_manifest(content.pop("folder") / STUDY_FILE, content)


def picture_path(folder: Path, case_id: str) -> Path:
    return folder / "pictures" / f"{case_id}.png"
