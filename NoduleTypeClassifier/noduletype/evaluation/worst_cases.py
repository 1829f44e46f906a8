"""Picks the nodules on which a model did worst, for each kind of reference."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..nodule_type import TYPES
from .predictions import Predictions
from .reference import NO_TYPE, Reference
from .score_figures import in_scope

SHOWN = 6  # of each kind


class WorstCase(NamedTuple):
    nodule: int
    id: str
    fault: str


def worst_cases(reference: Reference, answers: Predictions) -> dict[str, list[WorstCase]]:
    """Return the worst nodules under a heading for each kind of error that occurs."""
    nodules = answers.nodules
    truth, long_mm, volume_mm3 = (reference[name][nodules] for name in ("type_index", "long_mm", "volume_mm3"))

    def worst(badness: np.ndarray, fault: Callable[[int], str]) -> list[WorstCase]:
        rows = [row for row in np.argsort(-badness, kind="stable")[:SHOWN] if badness[row] > 0]
        return [WorstCase(int(nodules[row]), reference.labels[nodules[row]].id, fault(row)) for row in rows]

    confidence, types = answers.probabilities.max(1), answers.types
    label = "malignant" if np.isfinite(reference["malignant"]).any() else "diagnosis"
    labels = np.where(np.isin(nodules, in_scope(reference, answers, label).nodules), reference[label][nodules], np.nan)
    is_opinion = label == "malignant" and not reference.is_outcome
    positive, negative = ("Suspicious", "Unsuspicious") if is_opinion else ("Malignant", "Benign")
    cases = {
        "Called “no nodule”": worst(
            ~answers.is_nodule * np.nan_to_num(long_mm, nan=1),
            lambda row: "" if np.isnan(long_mm[row]) else f"listed as {long_mm[row]:.1f} mm",
        ),
        "The most confident wrong types": worst(
            confidence * (truth != NO_TYPE) * (truth != types),
            lambda row: f"{TYPES[truth[row]]}, called {TYPES[types[row]]} ({confidence[row]:.0%})",
        ),
        "The poorest outlines": worst(1 - answers.dice, lambda row: f"Dice {answers.dice[row]:.2f}"),
        "The largest errors in the long axis": worst(
            np.abs(answers.long_mm - long_mm),
            lambda row: f"{long_mm[row]:.1f} mm, measured as {answers.long_mm[row]:.1f}",
        ),
        "The largest errors in volume": worst(
            np.abs(np.log(answers.volume_mm3 / volume_mm3)),
            lambda row: f"{volume_mm3[row]:,.0f} mm³, measured as {answers.volume_mm3[row]:,.0f}",
        ),
        f"{positive}, with the lowest scores": worst(
            labels * (100 - answers.score), lambda row: f"score {answers.score[row]:.0f}"
        ),
        f"{negative}, with the highest scores": worst(
            (1 - labels) * answers.score, lambda row: f"score {answers.score[row]:.0f}"
        ),
    }
    return {heading: found for heading, found in cases.items() if found}
