"""The planes through a nodule: what the triplet network reads and the reader is shown. Needs no torch."""

from __future__ import annotations

import numpy as np

from .finding import Finding
from .geometry import (
    AIR_HU,
    CLOSE_UP_SHAPE,
    CUBE_HALF_MM,
    Point,
    ViewSpec,
    close_up_to_lps,
    pixel_offsets_mm,
    plane_axes,
    turn,
)
from .reslice import reslice
from .scan import Cube, Scan

FISSURE_VIEW_MM = 40.0
_CLOSE_UP_FRAMES = (np.eye(3), turn(2, 3 * np.pi / 4) @ np.diag([1, -1, -1]))


def cut_planes(
    cube: Cube, center_lps: Point, axes_lps: np.ndarray, scale_mm: float, pixels: int, *, cubic: bool
) -> np.ndarray:
    """Square views in HU (..., row, column) for rightward and downward directions `axes_lps` (..., 2, 3)."""
    axes = axes_lps.reshape(-1, 2, 3)
    offsets_mm = pixel_offsets_mm(scale_mm, pixels)
    matrices = np.tile(np.eye(4), (len(axes), 1, 1))
    matrices[:, :3, :2] = axes.transpose(0, 2, 1) * (offsets_mm[1] - offsets_mm[0])
    matrices[:, :3, 2] = np.cross(axes[:, 0], axes[:, 1])
    matrices[:, :3, 3] = np.asarray(center_lps) - cube.origin_lps + offsets_mm[0] * axes.sum(1)
    planes = reslice(cube.hu_kji, matrices, (1, pixels, pixels), cubic=cubic)
    return planes.reshape(*axes_lps.shape[:-2], pixels, pixels)


def cut_triplets(cube: Cube, center_lps: Point, spec: ViewSpec) -> np.ndarray:
    """HU with shape (rotation, scale, plane, row, column). Row 0 is the top of a picture."""
    axes = plane_axes(spec.rotations())
    scales = [cut_planes(cube, center_lps, axes, scale, spec.pixels, cubic=spec.cubic) for scale in spec.scales_mm]
    return np.where(spec.blank(), np.float32(AIR_HU), np.stack(scales, 1))


def cut_close_ups(cube: Cube, center_lps: Point, width_mm: float) -> np.ndarray:
    """HU with shape (view, slice, row, column): the same three axial slices, turned and mirrored."""
    to_cube = np.linalg.inv(cube.ijk_to_lps)
    matrices = [to_cube @ close_up_to_lps(center_lps, frame, width_mm) for frame in _CLOSE_UP_FRAMES]
    return reslice(cube.hu_kji, matrices, CLOSE_UP_SHAPE)


def views_of(scan: Scan, finding: Finding) -> np.ndarray:
    """The views behind a finding, exactly as the network saw them; see `cut_triplets`."""
    return cut_triplets(scan.cube(finding.center_lps, CUBE_HALF_MM), finding.center_lps, finding.view_spec)


def fissure_view(scan: Scan, finding: Finding, pixels: int = 128) -> np.ndarray | None:
    """HU (row, column) edge-on to the finding's fissure, which runs from left to right; None without a fissure."""
    if finding.fissure_normal_lps is None:
        return None
    down = np.asarray(finding.fissure_normal_lps)
    # Stay as near to a sagittal view as the sheet allows: that is where readers look for fissures.
    right = np.cross(down, [1.0, 0, 0] if abs(down[0]) < 0.9 else [0, 0, 1.0])
    axes = np.stack([right / np.linalg.norm(right), down])
    cube = scan.cube(finding.center_lps, CUBE_HALF_MM)
    return cut_planes(cube, finding.center_lps, axes, FISSURE_VIEW_MM, pixels, cubic=True)
