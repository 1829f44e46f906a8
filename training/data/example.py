"""One labelled nodule, cut out and ready to train on."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from noduletype.base.geometry import Point, grid_to_lps
from noduletype.finding import Outline
from noduletype.imaging.measure import measure
from noduletype.imaging.scan import Scan
from noduletype.model.specification import USUAL_LONG_MM
from noduletype.nodule_type import TYPES, NoduleType

CUBE_HALF_MM = 25  # an example holds this much of the scan on each side of the nodule's centre


@dataclass(frozen=True, eq=False)
class Example:
    """A nodule's cube of CT and its labels. A label that the list does not give is NaN or None."""

    id: str
    patient: str
    image: Path
    series: str | None
    center_lps: Point
    type_index: int
    hu_kji: np.ndarray  # int16, 1 mm voxels
    origin_lps: np.ndarray
    outline_kji: np.ndarray | None  # on the same grid, the percentage of readers whose outline holds the voxel
    neighbours: np.ndarray  # the patient's other nodules and marks: rows of LPS x, y, z and radius in mm
    votes: np.ndarray  # the share of readers who chose each type
    ratings: np.ndarray  # in the order and scale of `RATINGS`
    long_mm: float
    volume_mm3: float
    suspicion: float  # the readers' mean, 1 to 5
    malignant: float  # 1 or 0: the outcome if the list has one, else suspicion above or below 3
    has_outcome: bool
    fold: int

    @property
    def center_ijk(self) -> np.ndarray:
        return np.asarray(self.center_lps) - self.origin_lps

    @property
    def is_solid(self) -> bool:
        return TYPES[self.type_index] not in (NoduleType.NON_SOLID, NoduleType.PART_SOLID)

    @cached_property
    def radius_mm(self) -> float:
        """Return half the listed long axis, or else half the outline's. Crops are sized by it."""
        if np.isfinite(self.long_mm):
            return self.long_mm / 2
        if self.outline_kji is None:
            return USUAL_LONG_MM / 2
        scan = self.scan()
        size = measure(scan, Outline(self.outline_kji >= self.outline_kji.max() / 2, scan.ijk_to_lps))
        assert size
        return size.long_mm / 2

    def scan(self, hu_kji: np.ndarray | None = None) -> Scan:
        """Return the cube as a scan, or a scan of other values on the cube's grid."""
        return Scan(self.hu_kji if hu_kji is None else hu_kji, grid_to_lps(self.origin_lps, 1.0))

    def rng(self) -> np.random.Generator:
        """Return a generator seeded by this nodule's ID, so that results do not depend on the order of the work."""
        return np.random.default_rng(zlib.crc32(self.id.encode()))


def has_outlines(examples: Sequence[Example]) -> bool:
    return any(example.outline_kji is not None for example in examples)
