"""Cuts the outline network's input from a scan."""

from __future__ import annotations

import math

import numpy as np

from ..base.geometry import Point, grid_to_lps
from ..imaging.reslice import reslice
from ..imaging.scan import Scan


def cut_crop(scan: Scan, center_lps: Point, voxel_mm: float, voxels: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut a crop by way of a cube of 1 mm voxels, and return its Hounsfield units and its index-to-LPS matrix.

    The middle of the crop is the middle of the cell of the 1 mm grid that holds the point. So nearby points give the
    same crop, and a crop of 1 mm voxels is not interpolated a second time.
    """
    reach_mm = voxel_mm * (voxels - 1) / 2
    half_mm = math.ceil(reach_mm + 0.5)
    cube = scan.cube(np.subtract(center_lps, 0.5), half_mm)
    crop_to_cube = grid_to_lps(np.full(3, half_mm + 0.5 - reach_mm), voxel_mm)
    return reslice(cube.hu_kji, [crop_to_cube], (voxels,) * 3)[0], cube.ijk_to_lps @ crop_to_cube
