"""Refuses a list with too few labels to train a new malignancy score on."""

from __future__ import annotations

import math
from collections.abc import Sequence

from noduletype.errors import InputError
from noduletype.finding import SCORED_TYPES
from noduletype.nodule_type import TYPES

from .example import Example
from .splits import ALL_DATA, CROSS_VALIDATION

MIN_PATIENTS = 10  # malignant, and as many benign


def require_enough_outcomes(examples: Sequence[Example]) -> None:
    """Raise InputError if the list labels some nodules as malignant or benign, but too few in any split's training."""
    labelled = [one for one in examples if TYPES[one.type_index] in SCORED_TYPES and not math.isnan(one.malignant)]

    def patients(label: int, held_out: Sequence[int] = ()) -> int:
        return len({one.patient.casefold() for one in labelled if one.malignant == label and one.fold not in held_out})

    fewest = min(patients(label, split.held_out) for label in (0, 1) for split in (ALL_DATA, *CROSS_VALIDATION))
    if labelled and fewest < MIN_PATIENTS:
        column, high, low = (
            ("outcome", "malignant", "benign") if labelled[0].has_outcome else ("malignancy", "above 3", "below 3")
        )
        raise InputError(
            f"The column '{column}' has too few patients to train a score on: {patients(1)} {high} and {patients(0)} "
            f"{low}, counting solid, part-solid and spiculated nodules. It takes {MIN_PATIENTS} of each outside the "
            "folds that are held out. Label more patients, or remove the column to train without it."
        )
