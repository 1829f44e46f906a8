"""A model's answers as rows of a table, and as arrays to score."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..base.geometry import Point
from ..finding import Finding, Outline
from ..imaging.reslice import resample_mask
from ..nodule_type import TYPES
from .reference import NO_TYPE

_MEASURES = ("long_mm", "short_mm", "volume_mm3", "dice", "score", "moved_mm")
ANSWER_COLUMNS = ("is_nodule", *(kind.column for kind in TYPES), *_MEASURES)


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers, with a row for each click. What the model does not give is NaN."""

    nodules: np.ndarray  # indices into the reference
    is_nodule: np.ndarray
    probabilities: np.ndarray
    long_mm: np.ndarray
    short_mm: np.ndarray
    volume_mm3: np.ndarray
    dice: np.ndarray
    score: np.ndarray
    moved_mm: np.ndarray

    @classmethod
    def from_rows(cls, nodules: Sequence[int], rows: Sequence[Mapping[str, Any]]) -> Predictions:
        """Gather rows that hold some of the `ANSWER_COLUMNS`."""
        columns = {name: np.array([row.get(name) for row in rows], float) for name in ANSWER_COLUMNS}
        probabilities = np.stack([columns[kind.column] for kind in TYPES], 1)
        return cls(np.array(nodules, int), columns["is_nodule"] != 0, probabilities, *(columns[n] for n in _MEASURES))

    def __len__(self) -> int:
        return len(self.nodules)

    def __getitem__(self, rows: np.ndarray) -> Predictions:
        return Predictions(*(getattr(self, field.name)[rows] for field in fields(self)))

    def of(self, nodules: np.ndarray) -> Predictions:
        """Select the prediction for each of these nodules, in their order."""
        row_of = {nodule: row for row, nodule in enumerate(self.nodules)}
        return self[np.array([row_of[nodule] for nodule in nodules], int)]

    @property
    def types(self) -> np.ndarray:
        """Return the most probable types, even where the model says that there is no nodule."""
        return self.probabilities.argmax(1)

    @property
    def shown_types(self) -> np.ndarray:
        """Return the types as the user sees them, with `NO_TYPE` for "no nodule"."""
        return np.where(self.is_nodule, self.types, NO_TYPE)


def answer_row(finding: Finding, center_lps: Point, reference: Outline | None, can_outline: bool) -> dict[str, Any]:
    """Return the `ANSWER_COLUMNS` that a finding has, for a nodule with this centre and reference outline."""
    row: dict[str, Any] = {"is_nodule": int(finding.is_nodule)}
    row.update({kind.column: finding.probabilities[kind] for kind in TYPES})
    if size := finding.size:
        row.update(long_mm=size.long_mm, short_mm=size.short_mm, volume_mm3=size.volume_mm3)
        row["score"] = finding.suspicion and finding.suspicion.at(size.long_mm)
    if can_outline:
        row["dice"] = reference and dice(finding.outline, reference)
        row["moved_mm"] = float(np.linalg.norm(np.subtract(finding.center_lps, center_lps)))
    return row


def dice(outline: Outline | None, reference: Outline) -> float:
    """Compute the overlap on the reference's grid. An outline that failed has none."""
    if outline is None:
        return 0.0
    truth = reference.mask_kji
    found = resample_mask(outline.mask_kji, outline.ijk_to_lps, reference.ijk_to_lps, truth.shape) > 0.5
    return float(2 * (found & truth).sum() / max(1, found.sum() + truth.sum()))


def majority_outline(percent_kji: np.ndarray | None, ijk_to_lps: np.ndarray) -> Outline | None:
    """Return the voxels that at least half of the readers included."""
    return None if percent_kji is None else Outline(percent_kji >= 50, ijk_to_lps)
