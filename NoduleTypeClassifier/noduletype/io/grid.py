"""Checks that an image has the shape and the voxel size of a CT volume."""

from __future__ import annotations

import math

import numpy as np

from ..errors import InputError
from ..imaging.scan import Scan

MIN_SLICES = 3
MAX_VOXELS = 2**31  # 1024×1024×2048
VOXEL_RANGE_MM = (0.02, 12.0)  # from micro-CT to the thickest slices


def check_shape(size: tuple[int, ...], components: int = 1) -> None:
    """Refuse colour, 2D, 4D, single slices and sizes over the limit, which a file's header already tells."""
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
    """Refuse a shape, a type of value, a voxel size or axes that no CT has."""
    check_shape(scan.hu_kji.shape[::-1])
    if scan.hu_kji.dtype.kind not in "biuf":
        raise InputError(f"The image holds {scan.hu_kji.dtype} values, not Hounsfield units.")
    axes = scan.ijk_to_lps[:3, :3]
    voxel_mm = np.linalg.norm(axes, axis=0)
    if not ((voxel_mm >= VOXEL_RANGE_MM[0]) & (voxel_mm <= VOXEL_RANGE_MM[1])).all():
        dimensions = "×".join(f"{mm:.3g}" for mm in voxel_mm)
        raise InputError(f"The voxels measure {dimensions} mm, which no chest CT has. Is the spacing in another unit?")
    if not np.isfinite(scan.ijk_to_lps).all() or abs(np.linalg.det(axes / voxel_mm)) < 0.1:
        raise InputError("The scan's position or axes are damaged: they do not span a volume.")
