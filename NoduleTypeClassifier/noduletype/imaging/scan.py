"""A CT in memory, and the small regular cubes that everything else is computed from."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..base.geometry import AIR_HU, MAX_HU, Point, apply, corners, grid_to_lps, swap_ras_lps
from ..errors import InputError
from ..location import Lobe
from .gaps import SliceGap
from .reslice import reslice
from .source import ImageNumbers, ScanSource


@dataclass(frozen=True, eq=False)
class Cube:
    """Hounsfield units on a 1 mm grid along the patient's axes."""

    hu_kji: np.ndarray
    origin_lps: np.ndarray

    @property
    def ijk_to_lps(self) -> np.ndarray:
        return grid_to_lps(self.origin_lps, 1.0)


@dataclass(frozen=True, eq=False)
class LobeMap:
    """A segmentation of the lobes, on any grid. Labels that are not in `lobes` count as background."""

    labels_kji: np.ndarray
    ijk_to_lps: np.ndarray
    lobes: Mapping[int, Lobe]


@dataclass(frozen=True, eq=False)
class Scan:
    """A CT volume. The voxels are never copied whole and never written to.

    `warp` is a non-linear vtkAbstractTransform from the LPS that points are given in to the LPS of `ijk_to_lps`.
    A linear transform belongs in `ijk_to_lps`.
    """

    hu_kji: np.ndarray
    ijk_to_lps: np.ndarray
    warp: Any = None
    thickness_mm: float | None = None
    age_years: int | None = None
    sex: str | None = None  # "female" or "male"
    source: ScanSource | None = None  # known for DICOM only
    gaps: tuple[SliceGap, ...] = ()  # where slices are missing, in the LPS that points are given in

    @property
    def slice_mm(self) -> float:
        """The coarsest voxel spacing, or the stated slice thickness where slices overlap."""
        return max(float(np.linalg.norm(self.ijk_to_lps[:3, :3], axis=0).max()), self.thickness_mm or 0.0)

    @property
    def bounds_lps(self) -> np.ndarray:
        """The lowest and the highest corner of the box around the voxels' centres, with shape (2, 3)."""
        return np.stack([self._corners_lps.min(0), self._corners_lps.max(0)])

    def contains(self, points_lps: np.ndarray | Point) -> bool:
        """Whether the point, or all of several, lie within the voxels."""
        ijk = self._to_ijk(np.atleast_2d(points_lps))
        return bool(((ijk >= -0.5) & (ijk <= self._size_ijk - 0.5)).all())

    def require_inside(self, point_lps: Point) -> None:
        """Raise InputError for a point outside the scan, naming the likely mix-up."""
        if not np.isfinite(point_lps).all():
            raise InputError(f"The point {_formatted(point_lps)} is not three finite numbers.")
        if self.contains(point_lps):
            return
        message = (
            f"The point {_formatted(point_lps)} (LPS mm) is outside the scan, "
            f"which spans {_formatted(self._corners_lps.min(0))} to {_formatted(self._corners_lps.max(0))}."
        )
        if self.contains(swap_ras_lps(point_lps)):
            message += " It would be inside with x and y negated: are RAS and LPS swapped?"
        if all(0 <= value <= size for value, size in zip(point_lps, self._size_ijk)):
            message += " The numbers look like voxel indices; give millimetres."
        raise InputError(message)

    def image_numbers(self, point_lps: Point) -> ImageNumbers:
        """Return the DICOM numbers of the slice nearest to a point."""
        source = self.source
        if source is None or len(source.instance_numbers) != len(self.hu_kji):
            return ImageNumbers()  # the volume was cropped or resampled after it was read
        if self.gaps and self.warp is None:  # the slices were resampled to close the gaps
            return ImageNumbers(source.series_number)
        k = int(np.clip(np.rint(self._to_ijk(np.atleast_2d(point_lps))[0, 2]), 0, len(self.hu_kji) - 1))
        slices = list(itertools.zip_longest(source.instance_numbers, source.frame_numbers))
        # A number that several slices share leads a reader to none of them.
        return ImageNumbers(source.series_number, *(slices[k] if slices.count(slices[k]) == 1 else ()))

    def series_and_image_number(self, point_lps: Point) -> tuple[int | None, int | None]:
        """Return `image_numbers` as two. In a series of one multi-frame file, viewers call the frames images."""
        series, image, frame = self.image_numbers(point_lps)
        if frame is None:
            return series, image
        return series, frame if self.source and len(set(self.source.instance_uids)) == 1 else None

    def cube(self, center_lps: np.ndarray | Point, half_mm: int) -> Cube:
        """The neighbourhood of a point, linearly resampled to 1 mm as the training data was.

        The grid passes through the scan's lowest LPS corner, so it does not depend on how the file is stored.
        Beyond the scan, the outermost voxels repeat.
        """
        anchor_lps = self._corners_lps.min(0)
        origin_lps = anchor_lps + np.floor(np.asarray(center_lps) - anchor_lps + 0.5 + 1e-4) - half_mm
        return Cube(self.resample(grid_to_lps(origin_lps, 1.0), (2 * half_mm + 1,) * 3), origin_lps)

    def resample(self, ijk_to_lps: np.ndarray, shape_kji: tuple[int, ...]) -> np.ndarray:
        """Hounsfield units on another grid, reading only the voxels that it covers."""
        steps = 2 if self.warp is None else 5  # a warp can bulge between the corners
        lattice = np.array(list(itertools.product(*(np.linspace(0, n - 1, steps) for n in shape_kji[::-1]))))
        covered_ijk = self._to_ijk(apply(ijk_to_lps, lattice))
        margin = 0 if self.warp is None else 3
        low = np.clip(np.floor(covered_ijk.min(0)) - margin, 0, self._size_ijk - 1).astype(int)
        high = np.clip(np.ceil(covered_ijk.max(0)) + margin, 0, self._size_ijk - 1).astype(int) + 1
        block = self.hu_kji[low[2] : high[2], low[1] : high[1], low[0] : high[0]].astype(np.float32, order="C")
        if not np.isfinite(block).all():
            raise InputError("The scan has NaN or infinite values around the point.")
        # Clamped first, or padding such as -3024 would bleed into its neighbours.
        np.clip(block, AIR_HU, MAX_HU, out=block)
        lps_to_block = grid_to_lps(-low, 1.0) @ self._lps_to_ijk
        if self.warp is None:
            return reslice(block, [lps_to_block @ ijk_to_lps], shape_kji)[0]
        return reslice(block, [ijk_to_lps], shape_kji, then=(self.warp, lps_to_block))[0]

    @cached_property
    def _size_ijk(self) -> np.ndarray:
        return np.array(self.hu_kji.shape[::-1])

    @cached_property
    def _lps_to_ijk(self) -> np.ndarray:
        return np.linalg.inv(self.ijk_to_lps)

    @cached_property
    def _corners_lps(self) -> np.ndarray:
        own_lps = corners(self.ijk_to_lps, self.hu_kji.shape)
        return own_lps if self.warp is None else _warped(self.warp.GetInverse(), own_lps)

    def _to_ijk(self, points_lps: np.ndarray) -> np.ndarray:
        return apply(self._lps_to_ijk, points_lps if self.warp is None else _warped(self.warp, points_lps))


def _warped(warp: Any, points: np.ndarray) -> np.ndarray:
    return np.array([warp.TransformDoublePoint(point) for point in points.tolist()])


def _formatted(point: np.ndarray | Point) -> str:
    return "({:.1f}, {:.1f}, {:.1f})".format(*point)
