"""Cuts the planes through a nodule that the networks read and that the reader is shown."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..base.geometry import AIR_HU, Point, ViewSpec, pixel_offsets_mm, plane_axes, rotation_about
from ..finding import Finding
from .reslice import reslice
from .scan import Cube, Scan

if TYPE_CHECKING:
    from ..model.specification import CloseUpSpec

FISSURE_VIEW_MM = 40.0
CUBE_HALF_MM = 25  # a cube that reaches this far from its centre holds a 40 mm view that is shown to a reader
_INTERPOLATION_MARGIN_MM = 3


def cut_planes(
    cube: Cube, center_lps: Point, axes_lps: np.ndarray, scale_mm: float, pixels: int, *, cubic: bool
) -> np.ndarray:
    """Cut square views, as HU (..., row, column), with rightward and downward directions `axes_lps` (..., 2, 3)."""
    axes = axes_lps.reshape(-1, 2, 3)
    offsets_mm = pixel_offsets_mm(scale_mm, pixels)
    matrices = np.tile(np.eye(4), (len(axes), 1, 1))
    matrices[:, :3, :2] = axes.transpose(0, 2, 1) * (offsets_mm[1] - offsets_mm[0])
    matrices[:, :3, 2] = np.cross(axes[:, 0], axes[:, 1])
    matrices[:, :3, 3] = np.asarray(center_lps) - cube.origin_lps + offsets_mm[0] * axes.sum(1)
    planes = reslice(cube.hu_kji, matrices, (1, pixels, pixels), cubic=cubic)
    return planes.reshape(*axes_lps.shape[:-2], pixels, pixels)


def cut_triplets(cube: Cube, center_lps: Point, spec: ViewSpec) -> np.ndarray:
    """Cut the triplet network's input, as HU (rotation, scale, plane, row, column). Row 0 is a picture's top."""
    axes = plane_axes(spec.rotations())
    scales = [cut_planes(cube, center_lps, axes, scale, spec.pixels, cubic=spec.cubic) for scale in spec.scales_mm]
    return np.where(spec.blank(), np.float32(AIR_HU), np.stack(scales, 1))


def close_up_to_lps(
    center_lps: Point | np.ndarray, frame: np.ndarray, width_mm: float, spec: CloseUpSpec
) -> np.ndarray:
    """Return the index-to-LPS matrix of a close-up: axial slices, rotated or mirrored by the 3×3 matrix `frame`."""
    matrix = np.eye(4)
    matrix[:3, :3] = frame * width_mm * np.array([1 / (spec.pixels - 1), 1 / (spec.pixels - 1), spec.slice_step])
    matrix[:3, 3] = center_lps - matrix[:3, :3] @ (np.array(spec.shape_kji[::-1]) - 1) / 2
    return matrix


def cut_close_ups(cube: Cube, center_lps: Point, width_mm: float, spec: CloseUpSpec) -> np.ndarray:
    """Cut the close-up network's input, as HU (view, slice, row, column): upright, and mirrored and rotated."""
    frames = (np.eye(3), rotation_about(2, math.radians(spec.second_view_deg)) @ np.diag([1, -1, -1]))
    to_cube = np.linalg.inv(cube.ijk_to_lps)
    matrices = [to_cube @ close_up_to_lps(center_lps, frame, width_mm, spec) for frame in frames]
    return reslice(cube.hu_kji, matrices, spec.shape_kji)


def views_of(scan: Scan, finding: Finding) -> np.ndarray:
    """Cut the triplets behind a finding again, exactly as the network saw them. `cut_triplets` gives the shape."""
    cube = scan.cube(finding.center_lps, math.ceil(finding.view_spec.radius_mm) + _INTERPOLATION_MARGIN_MM)
    return cut_triplets(cube, finding.center_lps, finding.view_spec)


def fissure_view(scan: Scan, finding: Finding, pixels: int = 128) -> np.ndarray | None:
    """Cut a view, as HU (row, column), in which the fissure runs from left to right. Returns None without one."""
    if finding.fissure_normal_lps is None:
        return None
    down = np.asarray(finding.fissure_normal_lps)
    # Stay as near to a sagittal view as the fissure allows: that is where readers look for fissures.
    right = np.cross(down, [1.0, 0, 0] if abs(down[0]) < 0.9 else [0, 0, 1.0])
    axes = np.stack([right / np.linalg.norm(right), down])
    cube = scan.cube(finding.center_lps, CUBE_HALF_MM)
    return cut_planes(cube, finding.center_lps, axes, FISSURE_VIEW_MM, pixels, cubic=True)
