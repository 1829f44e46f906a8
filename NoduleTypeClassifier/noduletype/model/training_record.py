"""What a weights file remembers of the scans that it was trained on."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

import numpy as np

FINGERPRINT_BYTES = 306


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """The fingerprints of the training and validation scans, as `imaging.fingerprints` takes them.

    Formats 1 to 3 held hashes of patients' IDs instead. An ID can be guessed from its hash, so those are read but never
    written.
    """

    fingerprints: np.ndarray = field(default_factory=lambda: np.empty((0, FINGERPRINT_BYTES), np.uint8))
    is_complete: bool = True  # every scan that the weights have seen has a fingerprint
    id_hashes: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.fingerprints.dtype != np.uint8 or self.fingerprints.shape[1:] != (FINGERPRINT_BYTES,):
            raise ValueError(f"a fingerprint is not {FINGERPRINT_BYTES} bytes")

    def extended(self, *scans: np.ndarray) -> TrainingRecord:
        """Add each scan's fingerprints. They are sorted, so that nothing tells which belong together."""
        fingerprints = np.unique(np.vstack([self.fingerprints, *scans]), axis=0)
        return TrainingRecord(fingerprints, self.is_complete and all(map(len, scans)))

    def names(self, patient: str) -> bool:
        """Tell whether weights of formats 1 to 3 had this ID in the `patient` column of their training list."""
        return hashlib.sha256(patient.strip().casefold().encode(errors="replace")).hexdigest()[:16] in self.id_hashes
