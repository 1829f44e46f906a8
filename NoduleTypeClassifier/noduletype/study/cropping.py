"""Cuts a scan down for a pack. Whole voxels are kept, so that readers see the scan as it was acquired."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from ..analysis.lungs import find_lungs
from ..base.geometry import Point, apply, grid_to_lps
from ..imaging.scan import Scan

# From the lungs to the box's lowest and highest corner. It is least at the top, where the neck and the chin are, and
# most at the bottom, where airless lung can lie below what was segmented.
_CHEST_MARGINS_LPS_MM = np.array([(-30.0, -30.0, -40.0), (30.0, 30.0, 15.0)])
_KEPT_AROUND_CASE_MM = 25.0
_WITHOUT_LUNGS_MM = 50.0


def crop_to_chest(scan: Scan, points_lps: Sequence[Point]) -> Scan:
    """Keep the lungs, the chest wall and the cases. Where no lungs are found, keep the slices near the cases."""
    cases_lps = np.array([np.min(points_lps, 0), np.max(points_lps, 0)])
    if lungs := find_lungs(scan):
        around_cases_lps = cases_lps + np.array([[-_KEPT_AROUND_CASE_MM], [_KEPT_AROUND_CASE_MM]])
        chest_lps = lungs.bounds_lps + _CHEST_MARGINS_LPS_MM
        mirrored_lps = chest_lps * (-1, 1, 1) + (2 * lungs.midline_x_mm, 0, 0)  # one lung may be airless or gone
        kept_lps = np.vstack([chest_lps, mirrored_lps, around_cases_lps])
        return _cropped(scan, np.array([kept_lps.min(0), kept_lps.max(0)]))
    bounds_lps = scan.bounds_lps
    bounds_lps[:, 2] = cases_lps[:, 2] + (-_WITHOUT_LUNGS_MM, _WITHOUT_LUNGS_MM)
    return _cropped(scan, bounds_lps)


def crop_around(scan: Scan, point_lps: Point, side_mm: float) -> Scan:
    """Keep a cube that is centred on the point."""
    return _cropped(scan, np.array(point_lps) + np.array([[-side_mm / 2], [side_mm / 2]]))


def _cropped(scan: Scan, bounds_lps: np.ndarray) -> Scan:
    corners_ijk = apply(np.linalg.inv(scan.ijk_to_lps), np.array(list(itertools.product(*bounds_lps.T))))
    last_ijk = np.array(scan.hu_kji.shape[::-1]) - 1
    low = np.clip(np.floor(corners_ijk.min(0)), 0, last_ijk).astype(int)
    high = np.clip(np.ceil(corners_ijk.max(0)), 0, last_ijk).astype(int) + 1
    hu_kji = scan.hu_kji[low[2] : high[2], low[1] : high[1], low[0] : high[0]]
    return Scan(hu_kji, scan.ijk_to_lps @ grid_to_lps(low, 1.0), thickness_mm=scan.thickness_mm)
