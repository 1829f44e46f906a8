"""LIDC has ratings but no types. This is how a nodule gets one, and a diagnosis where its patient has one."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import mean

from noduletype.errors import InputError
from noduletype.geometry import Point
from noduletype.io.coordinates import point_of
from noduletype.io.tables import TableRow, read_table
from noduletype.nodule_type import NoduleType

BENIGN_CALCIUM = {1, 2, 3, 5}  # popcorn, laminated, solid, central
_SAME_NODULE_MM = 3.0
# LIDC's codes: unknown, benign, primary lung cancer, metastasis.
_DIAGNOSES = {"0": None, "1": "benign", "2": "malignant", "3": "malignant"}


def type_of(ratings: Sequence[Mapping[str, int]], on_fissure: bool = False) -> NoduleType:
    """The type that one or more readings of a nodule imply."""
    texture = mean(reading["texture"] for reading in ratings)
    if mean(reading["calcification"] in BENIGN_CALCIUM for reading in ratings) >= 0.5:
        return NoduleType.CALCIFIED
    if texture < 7 / 3:
        return NoduleType.NON_SOLID
    if texture <= 11 / 3:
        return NoduleType.PART_SOLID
    if mean(reading["spiculation"] for reading in ratings) >= 3:
        return NoduleType.SPICULATED
    return NoduleType.PERIFISSURAL if on_fissure else NoduleType.SOLID


def on_fissure(patient: str, center_lps: Point) -> str:
    """`yes`, `unsure` or `no`, from the project's own list. It is model-labelled, and `no` includes the unseen."""
    for row in _fissure_list():
        if row.text("patient") == patient and math.dist(point_of(row), center_lps) < _SAME_NODULE_MM:
            return row.text("on_fissure")
    return "no"


def read_diagnoses(path: Path, patients: Container[str]) -> dict[str, str | None]:
    """Each patient's `benign`, `malignant` or None, from words or from the codes of LIDC's diagnosis table."""
    diagnoses: dict[str, str | None] = {}
    for row in read_table(path, ("patient", "diagnosis"), {"patient": ("TCIA Patient ID",)}):
        patient, diagnosis = row.text("patient").upper(), row.parse("diagnosis", _diagnosis)
        if patient not in patients:
            raise row.error(f"'{patient}' is not a patient of LIDC-IDRI, such as LIDC-IDRI-0068.")
        if diagnoses.setdefault(patient, diagnosis) != diagnosis:
            raise row.error(f"{patient} has another diagnosis on an earlier line.")
    return diagnoses


def _diagnosis(text: str) -> str | None:
    word = re.sub(r"[.,]0+$", "", text.lower())
    if word not in (*_DIAGNOSES, *_DIAGNOSES.values()):
        raise InputError(f"'{text}' is not benign, malignant or one of LIDC's codes 0 to 3.")
    return _DIAGNOSES.get(word, word)


@cache
def _fissure_list() -> list[TableRow]:
    return read_table(Path(__file__).with_name("perifissural_model_labelled.csv"), ("patient", "on_fissure")).rows
