"""Cuts the planes through a nodule that the networks read and that the reader is shown."""

from __future__ import annotations

import math

import numpy as np

from ..base.geometry import AIR_HU, Point, ViewSpec, pixel_offsets_mm, plane_axes
from ..finding import Finding
from .reslice import reslice
from .scan import Cube, Scan

FISSURE_VIEW_MM = 40.0
CUBE_HALF_MM = 25  # a cube that reaches this far from its centre holds a 40 mm view that is shown to a reader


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


def cube_for(scan: Scan, center_lps: Point, spec: ViewSpec) -> Cube:
    """Cut a cube that holds the triplets, with the margin that their interpolation needs."""
    return scan.cube(center_lps, max(CUBE_HALF_MM, math.ceil(spec.radius_mm) + (3 if spec.cubic else 2)))


def views_of(scan: Scan, finding: Finding) -> np.ndarray:
    """Cut the triplets behind a finding again, exactly as the network saw them. `cut_triplets` gives the shape."""
    return cut_triplets(cube_for(scan, finding.center_lps, finding.view_spec), finding.center_lps, finding.view_spec)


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
