"""Where a nodule's point lies, and a sample of the CT there that tells whether it is still the same anatomy.

A transform can move a scan under its points, and a filter or another file can replace its voxels. Stored answers
and the reader's work hold only as long as the anatomy at the point is unchanged.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.geometry import Point, apply, as_point, grid_to_lps
from ..errors import InputError
from ..imaging.scan import Scan

_NEAR_STEP_MM, _NEAR_COUNT = 4.0, 27  # single values on a 3×3×3 lattice round the point
_BLOCK_SAMPLES, _BLOCK_STEP_MM = 8, 2.0  # then the means of 3×3×3 blocks of 16 mm, which notice any larger change
_ROUNDING_HU = 2
_RESAMPLING_HU = 60  # the mean change when the same anatomy is interpolated on another grid


def is_same_point(first: Point, second: Point) -> bool:
    """Compare two points, allowing for the rounding of a saved file."""
    return math.dist(first, second) < 1e-3


@dataclass(frozen=True, eq=False)
class Place:
    click_lps: Point
    world_to_scan: np.ndarray  # LPS to the scan's own LPS, before any transform; under a warp, true near the click
    probe_hu: tuple[int, ...]  # empty for a point outside the scan

    @classmethod
    def in_scan(cls, scan: Scan, click_lps: Point, world_to_scan: np.ndarray | None = None) -> Place:
        """Sample the scan at a point. `world_to_scan` is needed only for a scan under a transform."""
        click_lps = as_point(click_lps)
        return cls(click_lps, np.eye(4) if world_to_scan is None else world_to_scan, _probe(scan, click_lps, np.eye(4)))

    def to_scan_frame(self, point_lps: Point) -> Point:
        return as_point(apply(self.world_to_scan, point_lps))

    def move_to(self, later: Place) -> np.ndarray:
        """Return the 4×4 matrix by which the scan has moved in the world between this place and a later one."""
        return np.linalg.inv(later.world_to_scan) @ self.world_to_scan

    def has_voxels_of(self, other: Place) -> bool:
        return _is_same_probe(self.probe_hu, other.probe_hu)

    def has_frame_of(self, other: Place) -> bool:
        return np.allclose(self.world_to_scan, other.world_to_scan, rtol=0, atol=1e-4)

    def is_hardened_from(self, earlier: Place) -> bool:
        """Tell whether a warp was hardened: the same anatomy, with slightly other values and no transform."""
        has_no_transform = np.allclose(self.world_to_scan, np.eye(4))
        return has_no_transform and not self.has_frame_of(earlier) and _is_alike(self.probe_hu, earlier.probe_hu)

    def is_still_in(self, scan: Scan, now: Place) -> bool:
        """Tell whether the scan still holds this place's anatomy. `now` is a nearby place in the scan as it is now."""
        if _is_same_probe(self.probe_hu, _probe(scan, self.click_lps, np.eye(4))):
            return True
        return not self.has_frame_of(now) and _is_alike(self.probe_hu, _probe(scan, self.click_lps, self.move_to(now)))

    def to_json(self) -> dict[str, Any]:
        return {"click_lps": self.click_lps, "world_to_scan": self.world_to_scan.tolist(), "probe_hu": self.probe_hu}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Place:
        return cls(as_point(stored["click_lps"]), np.array(stored["world_to_scan"]), tuple(stored["probe_hu"]))


def _probe(scan: Scan, point_lps: Point, move: np.ndarray) -> tuple[int, ...]:
    """Sample the scan round a point, on a grid that is first carried along by the 4×4 matrix `move`."""

    def sample(step_mm: float, count: int) -> np.ndarray:
        grid = grid_to_lps(np.subtract(point_lps, step_mm * (count - 1) / 2), step_mm)
        return scan.resample(move @ grid, (count,) * 3)

    try:
        scan.require_inside(as_point(apply(move, point_lps)))
        near = sample(_NEAR_STEP_MM, 3)
        blocks = sample(_BLOCK_STEP_MM, 3 * _BLOCK_SAMPLES).reshape((3, _BLOCK_SAMPLES) * 3).mean((1, 3, 5))
    except InputError:  # the analysis reports it
        return ()
    return tuple(round(value) for value in np.concatenate([near.ravel(), blocks.ravel()]).tolist())


def _is_same_probe(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    # Scenes of format 1 hold the near values only, so the shorter probe decides how many are compared.
    return bool(first) == bool(second) and all(abs(a - b) <= _ROUNDING_HU for a, b in zip(first, second))


def _is_alike(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    if not (first and second):
        return False
    return bool(np.abs(np.subtract(first[:_NEAR_COUNT], second[:_NEAR_COUNT])).mean() <= _RESAMPLING_HU)
