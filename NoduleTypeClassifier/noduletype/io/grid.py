"""Checks that an image has the shape and the voxel size of a CT volume."""

from __future__ import annotations

import math

import numpy as np

from ..errors import InputError
from ..imaging.scan import Scan

MIN_SLICES = 3
MAX_VOXELS = 2**31  # 1024×1024×2048
VOXEL_RANGE_MM = (0.02, 12.0)  # from micro-CT to the thickest slices
MIN_AXES_DETERMINANT = 0.1  # of the three unit axes: 1 at right angles, 0 if they lie in one plane


def check_shape(size: tuple[int, ...], components: int = 1) -> None:
    """Refuse an image that is in colour, not 3D, too thin or too large.

    `size` counts the voxels along each axis, and `components` the values in a voxel. A file's header has both, so this
    can run before the voxels are read.
    """
    dimensions = "×".join(map(str, size))
    if components > 1:
        raise InputError(f"The image has {components} values in each voxel: it is in colour or 4D, not one CT volume.")
    if len(size) > 3:
        raise InputError(f"The image is {len(size)}D ({dimensions}). Save the one 3D volume that you want.")
    if len(size) < 3:
        raise InputError(f"The image is 2D ({dimensions}). Give the whole 3D scan.")
    if min(size) < MIN_SLICES:
        what = "a single slice" if min(size) <= 1 else "only two slices"
        raise InputError(f"The image is {what} ({dimensions}). Give the whole 3D scan.")
    if math.prod(size) > MAX_VOXELS:
        raise InputError(f"The image ({dimensions}) is over the limit of {MAX_VOXELS:,} voxels. Crop it to the chest.")


def check_grid(scan: Scan) -> None:
    """Refuse a loaded scan whose shape, data type, voxel size or axes no CT has."""
    check_shape(scan.hu_kji.shape[::-1])
    if scan.hu_kji.dtype.kind not in "biuf":  # numpy's codes for boolean, signed, unsigned and floating point
        raise InputError(f"The image holds {scan.hu_kji.dtype} values, not Hounsfield units.")
    axes = scan.ijk_to_lps[:3, :3]
    voxel_mm = np.linalg.norm(axes, axis=0)
    if not ((voxel_mm >= VOXEL_RANGE_MM[0]) & (voxel_mm <= VOXEL_RANGE_MM[1])).all():
        dimensions = "×".join(f"{mm:.3g}" for mm in voxel_mm)
        raise InputError(f"The voxels measure {dimensions} mm, which no chest CT has. Is the spacing in another unit?")
    if not np.isfinite(scan.ijk_to_lps).all() or abs(np.linalg.det(axes / voxel_mm)) < MIN_AXES_DETERMINANT:
        raise InputError("The scan's position or axes are damaged: they do not span a volume.")
