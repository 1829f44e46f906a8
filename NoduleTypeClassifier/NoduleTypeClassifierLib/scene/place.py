"""Where a point lies, in the world and in the anatomy. A transform can move either without the other."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk

from noduletype.errors import InputError
from noduletype.geometry import Point, apply, as_point, grid_to_lps, swap_ras_lps
from noduletype.scan import Scan

_PROBE_STEP_MM = 4.0
_PROBE_TOLERANCE_HU = 2
_RESAMPLING_TOLERANCE_HU = 60


def isSamePlace(first: Point, second: Point) -> bool:
    """Allowing for the rounding of a saved file."""
    return math.dist(first, second) < 1e-3


@dataclass(frozen=True, eq=False)
class Place:
    clickLps: Point
    worldToVolume: np.ndarray  # LPS to the volume's untransformed LPS; under a warp, true near the click only
    probeHu: tuple[int, ...]  # a few values round the click, which tell whether a stored answer still holds

    @classmethod
    def of(cls, clickLps: Point, volumeNode: Any, scan: Scan) -> Place:
        return cls(clickLps, _worldToVolume(volumeNode, clickLps), _probe(scan, clickLps))

    def toVolumeFrame(self, pointLps: Point) -> Point:
        return as_point(apply(self.worldToVolume, pointLps))

    def showsSameAs(self, other: Place) -> bool:
        return self._differenceHu(other).max() <= _PROBE_TOLERANCE_HU

    def hasFrameOf(self, other: Place) -> bool:
        return np.allclose(self.worldToVolume, other.worldToVolume, rtol=0, atol=1e-4)

    def isHardenedFrom(self, earlier: Place) -> bool:
        """Hardening a warp resamples the voxels: the same anatomy, with slightly other values and no transform."""
        return (
            np.allclose(self.worldToVolume, np.eye(4))
            and not self.hasFrameOf(earlier)
            and self._differenceHu(earlier).mean() <= _RESAMPLING_TOLERANCE_HU
        )

    def _differenceHu(self, other: Place) -> np.ndarray:
        isComparable = len(self.probeHu) == len(other.probeHu)
        return np.abs(np.subtract(self.probeHu or 0, other.probeHu or 0)) if isComparable else np.array(np.inf)

    def toJson(self) -> dict[str, Any]:
        return {"clickLps": self.clickLps, "worldToVolume": self.worldToVolume.tolist(), "probeHu": self.probeHu}

    @classmethod
    def fromJson(cls, stored: dict[str, Any]) -> Place:
        return cls(as_point(stored["clickLps"]), np.array(stored["worldToVolume"]), tuple(stored["probeHu"]))


def _worldToVolume(volumeNode: Any, pointLps: Point) -> np.ndarray:
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(None, volumeNode.GetParentTransformNode(), transform)
    world = np.vstack([np.zeros(3), np.eye(3)]) + pointLps
    volume = np.array([swap_ras_lps(transform.TransformDoublePoint(swap_ras_lps(point))) for point in world])
    matrix = np.eye(4)
    matrix[:3, :3] = (volume[1:] - volume[0]).T
    matrix[:3, 3] = volume[0] - matrix[:3, :3] @ pointLps
    return matrix


def _probe(scan: Scan, pointLps: Point) -> tuple[int, ...]:
    try:
        scan.require_inside(pointLps)
        grid = grid_to_lps(np.subtract(pointLps, _PROBE_STEP_MM), _PROBE_STEP_MM)
        return tuple(round(value) for value in scan.resample(grid, (3, 3, 3)).ravel().tolist())
    except InputError:  # the analysis reports it
        return ()
