"""A study as its organiser keeps it: the cases with their reference labels and frozen model answers."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..base.geometry import Point, as_point
from ..errors import InputError
from ..nodule_type import NoduleType
from .manifest import PACK_FILE, STUDY_FILE, folder_of, read_manifest, write_manifest
from .terms import Label, Mode

PICTURE_MM = 40


@dataclass(frozen=True)
class Verdict:
    """A model's answer for a case."""

    label: Label
    probabilities: dict[NoduleType, float]

    @property
    def probability(self) -> float | None:
        """Return the probability of the label, or None for "not a nodule", which has none."""
        return None if self.label is Label.NOT_A_NODULE else self.probabilities[NoduleType(self.label.value)]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Verdict:
        return cls(Label(stored["label"]), {kind: float(stored["probabilities"][kind.value]) for kind in NoduleType})


@dataclass(frozen=True)
class StudyCase:
    id: str  # neutral, like the scan's file name: readers get both
    scan: str
    point_lps: Point
    patient: str  # a code that cases of one patient share
    listed: dict[str, str]  # the case's row in the organiser's list
    references: dict[str, Label]  # by observer; absent where the list gave none
    verdicts: dict[str, Verdict]  # by model
    trained_on: dict[str, bool | None]  # by model; None if the list does not say who the patient is

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> StudyCase:
        parts = {
            "point_lps": as_point(stored["point_lps"]),
            "references": {name: Label(label) for name, label in stored["references"].items()},
            "verdicts": {name: Verdict.from_json(verdict) for name, verdict in stored["verdicts"].items()},
        }
        return cls(**{**stored, **parts})


@dataclass(frozen=True)
class Study:
    folder: Path
    id: str
    mode: Mode
    seed: int
    balanced: bool
    references: tuple[str, ...]
    models: dict[str, str]  # name → identity of the weights; readers who see a model see the first
    cases: tuple[StudyCase, ...]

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
                Mode(stored["mode"]),
                stored["seed"],
                stored["balanced"],
                tuple(stored["references"]),
                dict(stored["models"]),
                tuple(map(StudyCase.from_json, stored["cases"])),
            )

    def save(self) -> None:
        content = asdict(self)
        write_manifest(content.pop("folder") / STUDY_FILE, content)


def picture_path(folder: Path, case_id: str) -> Path:
    return folder / "pictures" / f"{case_id}.png"
