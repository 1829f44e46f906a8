"""Coordinate frames, rotations and the geometry of the views. Inference and training share them.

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


def as_point(values: Iterable[float]) -> Point:
    x, y, z = (float(value) for value in values)
    return x, y, z


def swap_ras_lps(point: Iterable[float]) -> Point:
    """Convert a point from RAS to LPS, or back."""
    x, y, z = as_point(point)
    return -x, -y, z


def apply(matrix: np.ndarray, points: np.ndarray | Point) -> np.ndarray:
    """Map points of shape (..., 3) through a 4×4 affine matrix."""
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def grid_to_lps(origin_lps: Iterable[float], voxel_mm: float) -> np.ndarray:
    """Return the index-to-LPS matrix of an isotropic grid along the patient's axes."""
    matrix = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
    matrix[:3, 3] = as_point(origin_lps)
    return matrix


def corners(ijk_to_lps: np.ndarray, shape_kji: tuple[int, ...]) -> np.ndarray:
    """Return the LPS centres of a grid's eight corner voxels."""
    return apply(ijk_to_lps, np.array(list(itertools.product(*((0, n - 1) for n in shape_kji[::-1])))))


def rotation_about(axis: int, angle_rad: float) -> np.ndarray:
    """Return the matrix of a right-handed rotation about the x (0), y (1) or z (2) axis."""
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[a, a] = matrix[b, b] = math.cos(angle_rad)
    matrix[b, a], matrix[a, b] = math.sin(angle_rad), -math.sin(angle_rad)
    return matrix


def published_rotation(index: int, count: int) -> np.ndarray:
    """Rotate about x, then y, then z by index·π/(2·count), as Ciompi et al. 2017 do. `index` counts from 0."""
    angle = index * math.pi / (2 * count)
    return rotation_about(2, angle) @ rotation_about(1, angle) @ rotation_about(0, angle)


def spread_rotation(index: int, count: int) -> np.ndarray:
    """Leave the first triplet upright, and tilt the others by 45° in directions spread evenly round the body."""
    if index == 0:
        return np.eye(3)
    direction_rad = 2 * math.pi * (index - 1) / (count - 1) + math.pi / 8
    return rotation_about(2, direction_rad) @ rotation_about(0, math.pi / 4) @ rotation_about(2, math.pi / 4)


def upright_rotation(index: int, count: int) -> np.ndarray:
    """Turn about the body's long axis, so that the upright planes of all the triplets are spread evenly round it."""
    return rotation_about(2, index * (1 + 1 / count) * math.pi / 2)


_ROTATIONS = {"published": published_rotation, "spread": spread_rotation, "upright": upright_rotation}


def plane_axes(rotations: np.ndarray) -> np.ndarray:
    """Return the rightward and downward LPS directions (n, plane, 2, 3) of triplets with rotations (n, 3, 3)."""
    return np.einsum("nij,paj->npai", rotations, _PLANE_AXES)


def pixel_offsets_mm(scale_mm: float, pixels: int) -> np.ndarray:
    """Return the distances of the pixel centres from the middle of a square view, along either side."""
    return (np.arange(pixels) - (pixels - 1) / 2) * scale_mm / pixels


@dataclass(frozen=True)
class ViewSpec:
    """Describes the views that a triplet network reads. A finding keeps it, to show the reader the same views."""

    scales_mm: tuple[float, ...]  # the widths of the views
    pixels: int
    rotation_count: int
    rotation_scheme: str  # "upright", "spread" or "published"
    cubic: bool  # otherwise interpolation is linear
    # Views are blank beyond this radius, where their corners would leave a training cube. Findings that were stored
    # without this field all had the default.
    radius_mm: float = 22.0

    def rotations(self) -> np.ndarray:
        """Return the rotation matrix of each triplet."""
        rotation = _ROTATIONS[self.rotation_scheme]
        return np.stack([rotation(index, self.rotation_count) for index in range(self.rotation_count)])

    def blank(self) -> np.ndarray:
        """Return a mask of the pixels beyond `radius_mm`, with shape (scale, 1, row, column)."""
        offsets = np.stack([pixel_offsets_mm(scale, self.pixels) for scale in self.scales_mm])
        return np.hypot(offsets[:, None, :, None], offsets[:, None, None, :]) > self.radius_mm
