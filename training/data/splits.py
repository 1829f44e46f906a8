"""Divides patients into folds, and assigns the folds to training, validation and testing."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.model_selection import StratifiedGroupKFold

from noduletype.errors import InputError
from noduletype.io.nodule_list import ListedNodule
from noduletype.nodule_type import NoduleType

FOLD_COUNT = 8


@dataclass(frozen=True)
class Split:
    """The folds that one training leaves out. Of two, each is the validation fold when the other is the test fold."""

    held_out: tuple[int, ...]

    @property
    def name(self) -> str:
        return "without-" + "-".join(map(str, self.held_out))

    def test_fold(self, validation_fold: int) -> int:
        (other,) = set(self.held_out) - {validation_fold}
        return other


CROSS_VALIDATION = tuple(Split((fold, fold + 1)) for fold in range(0, FOLD_COUNT, 2))
ALL_DATA = Split((FOLD_COUNT - 1,))
FINE_TUNING = CROSS_VALIDATION[-1]  # the last fold validates, and the one before shows what the tuning did


def paired_fold(fold: int) -> int:
    """Return the other fold that cross-validation holds out with this one."""
    return next(split for split in CROSS_VALIDATION if fold in split.held_out).test_fold(fold)


def patient_of(entry: ListedNodule) -> str:
    """Return a row's patient, with 7.0 read as 7. It is empty if the cell is empty or says NA."""
    return entry.row.identifier("patient") or ""


def assign_folds(entries: Sequence[ListedNodule], seed: int) -> list[int]:
    """Take each nodule's fold from the list, or else stratify by type. Refuses a patient or scan in two folds."""
    patients = [patient_of(entry).casefold() for entry in entries]
    if entries[0].row.table.has("fold"):
        folds = [_stated_fold(entry) for entry in entries]
    else:
        folds = stratified_folds(patients, [NoduleType.parse(entry.row.text("type")).value for entry in entries], seed)
    homes: dict[object, tuple[int, ListedNodule]] = {}
    for entry, patient, fold in zip(entries, patients, folds):
        for what, key in (("patient", patient), ("scan", (entry.image, entry.series))):
            home, first = homes.setdefault(key, (fold, entry))
            if home != fold:
                raise entry.row.error(
                    f"this {what} is in fold {fold} here and in fold {home} on line {first.row.line}. "
                    "That would leak between training and testing: keep each patient and scan in one fold."
                )
    if empty := sorted(set(range(FOLD_COUNT)) - set(folds)):
        raise InputError(f"Fold {empty[0]} has no nodules. Training needs patients in all {FOLD_COUNT} folds.")
    return folds


def _stated_fold(entry: ListedNodule) -> int:
    fold = entry.row.number("fold")
    if fold is None or fold not in range(FOLD_COUNT):
        raise entry.row.error(f"a fold is a whole number from 0 to {FOLD_COUNT - 1}.", "fold")
    return int(fold)


def stratified_folds(patients: Sequence[str], types: Sequence[str], seed: int) -> list[int]:
    if len(set(patients)) < FOLD_COUNT or max(map(types.count, set(types))) < FOLD_COUNT:
        raise InputError(f"The list is too small: it needs {FOLD_COUNT} patients and as many nodules of one type.")
    folds = [0] * len(patients)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # a rare type is missing from some folds
        for fold, (_, rows) in enumerate(
            StratifiedGroupKFold(FOLD_COUNT, shuffle=True, random_state=seed).split(types, types, patients)
        ):
            for row in rows:
                folds[row] = fold
    return folds
