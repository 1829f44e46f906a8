"""Looks for a fissure near a point, to tell which side of it the point is on.

A fissure is a thin sheet that is brighter than the lung 2 mm to either side. Planes at about the expected slope are
judged in nine tiles, by their dimmer ones, because a vessel is bright in a tile or two only.
"""

from __future__ import annotations

import itertools
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..base.geometry import Point
from ..imaging.scan import Scan
from .lobes import FISSURES, Fissure, LobeRule
from .region import Region

_CELL_MM = 4.0  # a plane has 9×9 cells, each the mean of 3×3 samples
_REACH_MM = 22  # from the point to the plane
_SLOPES = np.array(list(itertools.product(np.linspace(-0.6, 0.6, 21), repeat=2)))
_TILT_MM = 20  # the most that those slopes move a cell along the normal
_HALF_DEPTH_MM = _REACH_MM + _TILT_MM + 2
_RIDGE_RANGE_HU = (-10.0, 40.0)  # so that a vessel weighs no more than a fissure
_MAX_FISSURE_HU = -600.0
_RIVAL_MM = 6  # planes farther apart than this are different sheets
_MIN_LEAD_HU = 2.5  # over the best rival
_MIN_DISTANCE_MM = 4  # a nearer point is on the fissure


def is_beyond_fissure(scan: Scan, point_lps: Point, lung: Region, fissure: Fissure, rule: LobeRule) -> bool | None:
    """Return whether a point is beyond a fissure, or None if that is not visible or the point is on it."""
    normal_lps = rule.normal_lps(fissure, lung)
    across = np.cross(normal_lps, (1, 0, 0))  # no fissure is sagittal
    across /= np.linalg.norm(across)
    axes_lps = np.column_stack([normal_lps, across, np.cross(normal_lps, across)])
    ridge_hu = _ridge(scan, point_lps, axes_lps)
    depths_mm = np.arange(-_REACH_MM, _REACH_MM + 1)
    cells = sliding_window_view(ridge_hu, len(depths_mm), axis=1)[np.arange(len(ridge_hu)), _first_depths()]
    tiles = cells.reshape(-1, 3, 3, 3, 3, len(depths_mm)).mean(4).mean(2).reshape(-1, 9, len(depths_mm))
    scores_hu = np.sort(tiles, axis=1)[:, 2:6].mean(1)
    slopes, depth = np.unravel_index(scores_hu.argmax(), scores_hu.shape)
    lead_hu = scores_hu.max() - scores_hu[:, np.abs(depths_mm - depths_mm[depth]) > _RIVAL_MM].max()
    if lead_hu < _MIN_LEAD_HU or abs(depths_mm[depth]) < _MIN_DISTANCE_MM:
        return None
    # The steepest planes tried for one fissure of the right lung come close to the other.
    found_normal_lps = axes_lps @ (1, *-_SLOPES[slopes])
    same_lung = next(fissures for fissures in FISSURES.values() if fissure in fissures)
    if max(same_lung, key=lambda other: rule.normal_lps(other, lung) @ found_normal_lps) is not fissure:
        return None
    return bool(depths_mm[depth] < 0)


def _ridge(scan: Scan, point_lps: Point, axes_lps: np.ndarray) -> np.ndarray:
    """Return how much each of the 81 cells outshines its neighbours along the first axis, at every millimetre."""
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :3] = axes_lps * (1, _CELL_MM / 3, _CELL_MM / 3)
    ijk_to_lps[:3, 3] = point_lps - ijk_to_lps[:3, :3] @ (_HALF_DEPTH_MM, 13, 13)
    hu = scan.resample(ijk_to_lps, (27, 27, 2 * _HALF_DEPTH_MM + 1))
    middle = hu[..., 2:-2]
    beside = np.maximum(hu[..., :-4], hu[..., 4:])
    ridge_hu = (middle - beside).clip(*_RIDGE_RANGE_HU)
    ridge_hu[middle > _MAX_FISSURE_HU] = 0
    return ridge_hu.reshape(9, 3, 9, 3, -1).mean((1, 3)).reshape(81, -1)


@lru_cache
def _first_depths() -> np.ndarray:
    """Return, for each pair of slopes and each cell, the index of the depth where the first plane crosses it."""
    k_mm, j_mm = (np.indices((9, 9)).reshape(2, -1) - 4) * _CELL_MM
    return np.rint(_SLOPES @ [j_mm, k_mm]).astype(int) + _TILT_MM
