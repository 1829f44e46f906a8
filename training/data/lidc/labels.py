"""Labels LIDC-IDRI's nodules: a type from the ratings, since it has no types, and a diagnosis where there is one."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import mean

from noduletype.base.geometry import Point
from noduletype.io.coordinates import point_of
from noduletype.io.tables import TableRow, read_table
from noduletype.model.type_rule import type_from_ratings
from noduletype.nodule_type import NoduleType

from ..diagnosis import parse_lidc_diagnosis

BENIGN_CALCIUM = {1, 2, 3, 5}  # popcorn, laminated, solid, central
_SAME_NODULE_MM = 3.0
_DIAGNOSIS_WORDS = {True: "malignant", False: "benign", None: None}


def type_of(ratings: Sequence[Mapping[str, int]], on_fissure: bool = False) -> NoduleType:
    """Return the type that one or more readings of a nodule imply."""
    kind = type_from_ratings(
        {
            "calcified": mean(reading["calcification"] in BENIGN_CALCIUM for reading in ratings),
            "texture": mean(reading["texture"] for reading in ratings),
            "spiculation": mean(reading["spiculation"] for reading in ratings),
        }
    )
    return NoduleType.PERIFISSURAL if kind is NoduleType.SOLID and on_fissure else kind


def on_fissure(patient: str, center_lps: Point) -> str:
    """Look up whether a nodule lies on a fissure: `yes`, `unsure` or `no`.

    The list is model-labelled, as docs/model-card.md describes. `no` includes the nodules that were never viewed.
    """
    for row in _fissure_list():
        if row.text("patient") == patient and math.dist(point_of(row), center_lps) < _SAME_NODULE_MM:
            return row.text("on_fissure")
    return "no"


def read_diagnoses(path: Path, patients: Container[str]) -> dict[str, str | None]:
    """Read each patient's `benign`, `malignant` or None, from words or from the codes of LIDC's diagnosis table."""
    diagnoses: dict[str, str | None] = {}
    for row in read_table(path, ("patient", "diagnosis"), {"patient": ("TCIA Patient ID",)}):
        patient, diagnosis = row.text("patient").upper(), _DIAGNOSIS_WORDS[row.parse("diagnosis", parse_lidc_diagnosis)]
        if patient not in patients:
            raise row.error(f"'{patient}' is not a patient of LIDC-IDRI, such as LIDC-IDRI-0068.")
        if diagnoses.setdefault(patient, diagnosis) != diagnosis:
            raise row.error(f"{patient} has another diagnosis on an earlier line.")
    return diagnoses


@cache
def _fissure_list() -> list[TableRow]:
    return read_table(Path(__file__).with_name("perifissural_model_labelled.csv"), ("patient", "on_fissure")).rows
