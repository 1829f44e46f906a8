"""Tells whether a whole chest CT has contrast, from the density of its blood pool."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..base.geometry import apply, grid_to_lps
from ..imaging.scan import Scan

UNENHANCED_MAX_HU = 80
ENHANCED_MAX_HU = 300

_VOXEL_MM = 4.0
_MIN_WIDTH_MM = 150
_MIN_LUNG_ML = 500
_MIN_POOL_ML = 3
_LUNG_HU = -400
_BLOOD_HU = (0, 700)
# Where the blood pool is sought, as shares of the lungs' height from below and of their depth from the front.
# That keeps clear of the liver, the spine and the bolus in the veins.
_POOL_HEIGHT, _POOL_DEPTH = (0.35, 0.75), (0.0, 0.6)


def blood_pool_hu(scan: Scan) -> float | None:
    """Measure the median HU deep inside the heart and great vessels. Returns None if the scan does not show them."""
    last_ijk = np.array(scan.hu_kji.shape[::-1]) - 1
    extent_mm = np.abs(scan.ijk_to_lps[:3, :3]) @ last_ijk
    if extent_mm[0] < _MIN_WIDTH_MM:
        return None
    low_lps = apply(scan.ijk_to_lps, last_ijk / 2) - extent_mm / 2
    columns, rows, slices = (extent_mm // _VOXEL_MM + 1).astype(int)
    # A slice at a time, so that the scan is never copied whole.
    grids = (grid_to_lps(np.add(low_lps, (0, 0, k * _VOXEL_MM)), _VOXEL_MM) for k in range(slices))
    hu = np.concatenate([scan.resample(grid, (1, rows, columns)) for grid in grids])
    hu = ndimage.median_filter(hu, (1, 3, 3))
    lungs = _lungs(hu)
    if _ml(lungs) < _MIN_LUNG_ML:
        return None
    # Only the heart and great vessels are thick enough to outlast the erosion.
    pool = ndimage.binary_erosion((hu > _BLOOD_HU[0]) & (hu < _BLOOD_HU[1]), iterations=2) & _between(lungs)
    return float(np.median(hu[pool])) if _ml(pool) >= _MIN_POOL_ML else None


def contrast_band(blood_hu: float) -> str:
    """Name the range of a blood density: those of Baldwin et al., Thorax 2020, and one more for angiograms."""
    if blood_hu <= UNENHANCED_MAX_HU:
        return f"up to {UNENHANCED_MAX_HU} HU"
    return (
        f"{UNENHANCED_MAX_HU} to {ENHANCED_MAX_HU} HU" if blood_hu <= ENHANCED_MAX_HU else f"over {ENHANCED_MAX_HU} HU"
    )


def _lungs(hu: np.ndarray) -> np.ndarray:
    """Find the air that the body encloses in its slice, without small pockets such as bowel gas and the table."""
    air = hu < _LUNG_HU
    enclosed = air & np.stack([ndimage.binary_fill_holes(~layer) for layer in air])
    parts, _ = ndimage.label(ndimage.binary_opening(enclosed))
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    return (sizes > sizes.max() / 5)[parts]


def _between(lungs: np.ndarray) -> np.ndarray:
    """Find the part of the mediastinum that has lung to its left and right."""
    between = (lungs.cumsum(2) > 0) & (lungs[..., ::-1].cumsum(2)[..., ::-1] > 0)
    for axis, shares in enumerate((_POOL_HEIGHT, _POOL_DEPTH)):
        places = np.nonzero(lungs)[axis]
        first, last = (places.min() + np.multiply(shares, np.ptp(places))).astype(int)
        layers = np.moveaxis(between, axis, 0)
        layers[:first] = layers[last + 1 :] = False
    return between


def _ml(mask: np.ndarray) -> float:
    return mask.sum() * _VOXEL_MM**3 / 1000
