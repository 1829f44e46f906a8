"""One labelled nodule, cut out and ready to train on."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from noduletype.finding import Outline
from noduletype.geometry import Point, grid_to_lps
from noduletype.measure import measure
from noduletype.scan import Cube, Scan

_USUAL_LONG_MM = 8.0


@dataclass(frozen=True, eq=False)
class Example:
    """What the list does not give is NaN or None."""

    id: str
    patient: str
    image: Path
    series: str | None
    center_lps: Point
    type_index: int
    hu_kji: np.ndarray  # int16, 1 mm voxels
    origin_lps: np.ndarray
    outline_kji: np.ndarray | None  # on the same grid, the percentage of readers whose outline holds the voxel
    neighbours: np.ndarray  # the patient's other nodules: rows of LPS x, y, z and radius in mm
    votes: np.ndarray  # the readers' share for each type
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

    @cached_property
    def radius_mm(self) -> float:
        """For sizing crops: half the listed long axis, or else half the outline's."""
        if np.isfinite(self.long_mm):
            return self.long_mm / 2
        if self.outline_kji is None:
            return _USUAL_LONG_MM / 2
        scan = self.scan()
        size = measure(scan, Outline(self.outline_kji >= self.outline_kji.max() / 2, scan.ijk_to_lps))
        assert size
        return size.long_mm / 2

    def scan(self, hu_kji: np.ndarray | None = None) -> Scan:
        """The cube as a scan, or other values on its grid."""
        return Scan(self.hu_kji if hu_kji is None else hu_kji, grid_to_lps(self.origin_lps, 1.0))

    def rng(self) -> np.random.Generator:
        """Random numbers that depend on this nodule alone, not on the order of the work."""
        return np.random.default_rng(zlib.crc32(self.id.encode()))


def outline_on(grid: Cube | Scan, outline_kji: np.ndarray, ijk_to_lps: np.ndarray) -> np.ndarray:
    """An outline's values, resampled linearly to the voxels of `grid`."""
    # Padded, because edges repeat outward and an outline's must not.
    padded = Scan(np.pad(outline_kji, 1), ijk_to_lps @ grid_to_lps((-1, -1, -1), 1.0))
    return padded.resample(grid.ijk_to_lps, grid.hu_kji.shape)
