"""Frames and the geometry of the views, shared by inference and training.

The core works in LPS millimetres. Arrays named `_kji` are indexed [slice, row, column].
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

Point = tuple[float, float, float]

PLANE_NAMES = ("axial", "coronal", "sagittal")
# Per plane, the LPS directions of a picture's rightward and downward steps, as radiologists hang them.
_PLANE_AXES = np.array([[[1, 0, 0], [0, 1, 0]], [[1, 0, 0], [0, 0, -1]], [[0, 1, 0], [0, 0, -1]]], float)

AIR_HU = -1024.0
MAX_HU = 3071.0
# Training cubes end 24 mm from the nodule, so views are blank beyond this radius, in training and in use.
VIEW_RADIUS_MM = 22.0
CUBE_HALF_MM = 25
CLOSE_UP_SHAPE = (3, 64, 64)


def as_point(values: Iterable[float]) -> Point:
    x, y, z = (float(value) for value in values)
    return x, y, z


def swap_ras_lps(point: Iterable[float]) -> Point:
    """RAS to LPS, or back."""
    x, y, z = as_point(point)
    return -x, -y, z


def apply(matrix: np.ndarray, points: np.ndarray | Point) -> np.ndarray:
    """Map points of shape (..., 3) through a 4×4 affine matrix."""
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def grid_to_lps(origin_lps: Iterable[float], voxel_mm: float) -> np.ndarray:
    """The index-to-LPS matrix of an isotropic grid along the patient's axes."""
    matrix = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
    matrix[:3, 3] = as_point(origin_lps)
    return matrix


def corners(ijk_to_lps: np.ndarray, shape_kji: tuple[int, ...]) -> np.ndarray:
    """The LPS centres of a grid's eight corner voxels."""
    return apply(ijk_to_lps, np.array(list(itertools.product(*((0, n - 1) for n in shape_kji[::-1])))))


def turn(axis: int, angle_rad: float) -> np.ndarray:
    """A right-handed rotation about the x (0), y (1) or z (2) axis."""
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[a, a] = matrix[b, b] = math.cos(angle_rad)
    matrix[b, a], matrix[a, b] = math.sin(angle_rad), -math.sin(angle_rad)
    return matrix


def published_rotation(index: int, count: int) -> np.ndarray:
    """Ciompi et al.: triplet `index` (from 0) of `count` is turned about x, then y, then z by index·π/(2·count)."""
    angle = index * math.pi / (2 * count)
    return turn(2, angle) @ turn(1, angle) @ turn(0, angle)


def spread_rotation(index: int, count: int) -> np.ndarray:
    """The upright triplet, then triplets tilted by 45° about horizontal axes at even steps round the body's axis."""
    if index == 0:
        return np.eye(3)
    return turn(2, 2 * math.pi * (index - 1) / (count - 1) + math.pi / 8) @ turn(0, math.pi / 4) @ turn(2, math.pi / 4)


_ROTATIONS = {"published": published_rotation, "spread": spread_rotation}


def plane_axes(rotations: np.ndarray) -> np.ndarray:
    """Rotations (n, 3, 3) to the rightward and downward LPS directions of their triplets (n, plane, 2, 3)."""
    return np.einsum("nij,paj->npai", rotations, _PLANE_AXES)


def close_up_width_mm(long_mm: float) -> float:
    """The nodule fills half of its close-up, as far as 1 mm voxels and the training cubes allow."""
    return min(max(2 * long_mm, 16.0), 48.0)


def close_up_to_lps(center_lps: Iterable[float], frame: np.ndarray, width_mm: float) -> np.ndarray:
    """The index-to-LPS matrix of `CLOSE_UP_SHAPE`: axial slices, turned by `frame`."""
    matrix = np.eye(4)
    matrix[:3, :3] = frame * width_mm * np.array([1 / (CLOSE_UP_SHAPE[2] - 1), 1 / (CLOSE_UP_SHAPE[1] - 1), 0.06])
    matrix[:3, 3] = as_point(center_lps) - matrix[:3, :3] @ (np.array(CLOSE_UP_SHAPE[::-1]) - 1) / 2
    return matrix


def pixel_offsets_mm(scale_mm: float, pixels: int) -> np.ndarray:
    """Distances of the pixel centres from the middle of a square view, along either side."""
    return (np.arange(pixels) - (pixels - 1) / 2) * scale_mm / pixels


@dataclass(frozen=True)
class ViewSpec:
    """The views that a triplet network reads."""

    scales_mm: tuple[float, ...]
    pixels: int
    rotation_count: int
    rotation_scheme: str
    cubic: bool

    def rotations(self) -> np.ndarray:
        rotation = _ROTATIONS[self.rotation_scheme]
        return np.stack([rotation(index, self.rotation_count) for index in range(self.rotation_count)])

    def blank(self) -> np.ndarray:
        """True for the pixels beyond `VIEW_RADIUS_MM`, with shape (scale, 1, row, column)."""
        offsets = np.stack([pixel_offsets_mm(scale, self.pixels) for scale in self.scales_mm])
        return np.hypot(offsets[:, None, :, None], offsets[:, None, None, :]) > VIEW_RADIUS_MM
