"""Registers the lungs of two scans by matching blocks of their vessels, from coarse to fine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from ..analysis.coarse import coarse_hu
from ..analysis.lungs import Lungs
from ..analysis.region import Region
from ..base.geometry import corners, grid_to_lps
from ..case.registration import Registration
from ..imaging.reslice import reslice
from ..imaging.scan import Scan
from .correlation import best_shift, block_to_lps, correlate

# With all soft tissue alike, the ribs do not hold back a lung that has slid along them.
LUNG_RANGE_HU = (-1000.0, -400.0)
_VOXEL_MM = 2.0
_MARGIN_MM = 30.0  # round the lungs
_MOST_CROP_MM = 500.0  # of a scan without lungs, the middle is registered
_SMALL_CROP_VOXELS = 60**3
_OUTLIER_MM = 3.0  # a block this far from its neighbours' consensus counts half
_ANCHOR_WEIGHT = 1e-4
_MOST_BLOCKS = 400


class _Pass(NamedTuple):
    halvings: int  # of the resolution
    spacing_mm: float  # between blocks
    reach_voxels: int
    stiffness: float
    block_voxels: int = 14


_PASSES: tuple[_Pass, ...] = (_Pass(1, 45, 8, 40), _Pass(1, 38, 3, 15), _Pass(0, 30, 5, 6), _Pass(0, 26, 2, 3))
_CROP_PASSES = (_Pass(0, 12, 4, 100, 10), _Pass(0, 12, 2, 30, 10))


@dataclass(frozen=True, eq=False)
class _Image:
    hu_kji: np.ndarray
    ijk_to_lps: np.ndarray

    @property
    def voxel_mm(self) -> float:
        return float(self.ijk_to_lps[0, 0])

    @property
    def bounds_lps(self) -> np.ndarray:
        return corners(self.ijk_to_lps, self.hu_kji.shape)[[0, -1]]

    def halved(self) -> _Image:
        hu_kji = ndimage.uniform_filter(self.hu_kji, 3, mode="nearest")[::2, ::2, ::2]
        return _Image(np.ascontiguousarray(hu_kji), self.ijk_to_lps @ grid_to_lps((0, 0, 0), 2))

    def detail(self) -> _Image:
        """Remove the slow changes in density, which come with the depth of the breath."""
        return _Image(self.hu_kji - ndimage.uniform_filter(self.hu_kji, 7, mode="nearest"), self.ijk_to_lps)

    def blocks(self, centers_lps: np.ndarray, steps_lps: np.ndarray, voxels: int) -> np.ndarray:
        lps_to_ijk = np.linalg.inv(self.ijk_to_lps)
        grids = [lps_to_ijk @ block_to_lps(center, steps, voxels) for center, steps in zip(centers_lps, steps_lps)]
        return reslice(self.hu_kji, grids, (voxels,) * 3)


def register(
    scan: Scan,
    earlier: Scan,
    lungs: Lungs | None,
    earlier_lungs: Lungs | None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Registration, float | None]:
    """Register two scans, and say from 0 to 1 how well their vessels then agree.

    The agreement is None if either is a crop without whole lungs.
    """
    levels = [(_image(scan, lungs), _image(earlier, earlier_lungs))]
    levels.append((levels[0][0].halved(), levels[0][1].halved()))
    anchors_lps = corners(levels[0][0].ijk_to_lps, levels[0][0].hu_kji.shape)
    details = [(now.detail(), then.detail()) for now, then in levels]
    if lungs and earlier_lungs:
        region, passes = _both(lungs), _PASSES
        center, spread = region.center_and_spread_mm
        earlier_center, earlier_spread = _both(earlier_lungs).center_and_spread_mm
        coarsest = (image.halved().detail() for image in levels[1])
        # The lungs' outlines mislead where a scan has only a part of them, and a plain shift where the breath differs.
        starts = [
            Registration(anchors_lps, earlier_center + (anchors_lps - center) * earlier_spread / spread),
            Registration(anchors_lps, anchors_lps + _overall_shift_mm(*coarsest)),
        ]
    else:
        region, passes = _inner_lung(levels[0][0]), _CROP_PASSES
        halvings = int(min(image.hu_kji.size for image in levels[0]) > _SMALL_CROP_VOXELS)
        # One crop can slide along the other's chest wall, and both are often cut round the same nodule.
        shifts_mm = _overall_shift_mm(*details[halvings]), earlier.bounds_lps.mean(0) - scan.bounds_lps.mean(0)
        starts = [Registration(anchors_lps, anchors_lps + shift_mm) for shift_mm in shifts_mm]
    agreement = 0.0
    for done, each in enumerate(passes if region.mask_kji[::2, ::2, ::2].any() else ()):
        progress(done, len(passes))
        centers_lps = _block_centers(region, each.spacing_mm)
        results = [_refined(start, centers_lps, anchors_lps, *details[each.halvings], each) for start in starts]
        # By the mean, since a start that squeezes whole lungs into a part of them has more blocks than the right one.
        results.sort(key=lambda result: -(result[1] ** 2).sum() / (len(result[1]) + 3))
        starts = [registration for registration, _ in results[: 2 if done == 0 else 1]]
        agreement = float(np.median(results[0][1])) if len(results[0][1]) else 0.0
    return starts[0], agreement if lungs and earlier_lungs else None


def local_steps(mapping: Callable[[np.ndarray], np.ndarray], points_lps: np.ndarray) -> np.ndarray:
    """Return a map's 3×3 derivative at each point of shape (..., 3), as a mean over the neighbourhood."""
    offsets_mm = 20 * np.eye(3)
    around = points_lps[..., None, :]
    return np.swapaxes(mapping(around + offsets_mm) - mapping(around - offsets_mm), -1, -2) / 40


def _image(scan: Scan, lungs: Lungs | None) -> _Image:
    if lungs:
        wanted_lps = lungs.bounds_lps + np.array([[-_MARGIN_MM], [_MARGIN_MM]])
    else:
        wanted_lps = scan.bounds_lps.mean(0) + np.array([[-_MOST_CROP_MM], [_MOST_CROP_MM]]) / 2
    inset_mm = np.minimum(_VOXEL_MM, np.ptp(scan.bounds_lps, axis=0) / 4)  # beyond the scan, `coarse_hu` has air
    bounds_lps = np.clip(wanted_lps, scan.bounds_lps[0] + inset_mm, scan.bounds_lps[1] - inset_mm)
    hu_kji = np.clip(coarse_hu(scan, bounds_lps, _VOXEL_MM), *LUNG_RANGE_HU).astype(np.float32)
    return _Image(ndimage.gaussian_filter(hu_kji, 0.6, truncate=2), grid_to_lps(bounds_lps[0], _VOXEL_MM))


def _both(lungs: Lungs) -> Region:
    return Region(lungs.mask_kji, lungs.origin_lps, float(lungs.ijk_to_lps[0, 0]))


def _inner_lung(image: _Image) -> Region:
    """Return what is aerated in a crop, away from its edges."""
    mask_kji = np.zeros(image.hu_kji.shape, bool)
    inner = (slice(3, -3),) * 3
    mask_kji[inner] = image.hu_kji[inner] < LUNG_RANGE_HU[1] - 100
    return Region(mask_kji, image.ijk_to_lps[:3, 3], image.voxel_mm)


def _overall_shift_mm(now: _Image, then: _Image) -> np.ndarray:
    """Find where the middle of the smaller image lies in the larger one. Both hold detail only."""
    if now.hu_kji.size > then.hu_kji.size:
        return -_overall_shift_mm(then, now)
    trims = np.array(now.hu_kji.shape) // 6
    template = now.hu_kji[tuple(slice(trim, side - trim) for trim, side in zip(trims, now.hu_kji.shape))]
    region = np.pad(then.hu_kji, [(side // 2,) for side in template.shape])
    shift_ijk, _ = best_shift(correlate(template, region))
    return then.bounds_lps.mean(0) + shift_ijk * then.voxel_mm - now.bounds_lps.mean(0)


def _block_centers(region: Region, spacing_mm: float) -> np.ndarray:
    """Spread points through the lungs: the middle of the lung in each cell of a grid that holds enough of it."""
    spacing_mm = max(spacing_mm, 10 * (region.volume_ml * 1.5 / _MOST_BLOCKS) ** (1 / 3))
    points_mm = np.argwhere(region.mask_kji[::2, ::2, ::2])[:, ::-1] * 2 * region.voxel_mm
    cells = (points_mm // spacing_mm).astype(int)
    flat = np.ravel_multi_index(cells.T, cells.max(0) + 1)
    counts = np.bincount(flat)
    kept = counts >= min(0.25 * (spacing_mm / 2 / region.voxel_mm) ** 3, counts.max())
    sums_mm = np.stack([np.bincount(flat, axis) for axis in points_mm.T], 1)
    return region.origin_lps + sums_mm[kept] / counts[kept, None]


def _refined(
    start: Registration, centers_lps: np.ndarray, anchors_lps: np.ndarray, now: _Image, then: _Image, how: _Pass
) -> tuple[Registration, np.ndarray]:
    """Match each block near where `start` puts it, and fit a smooth map. Also returns the blocks' correlations."""
    expected_lps = start.to_earlier(centers_lps)
    is_covered = ((expected_lps > then.bounds_lps[0]) & (expected_lps < then.bounds_lps[1])).all(1)
    centers_lps, expected_lps = centers_lps[is_covered], expected_lps[is_covered]
    if not len(centers_lps):
        return start, np.zeros(0)
    steps_lps = local_steps(start.to_earlier, centers_lps) * now.voxel_mm
    templates = now.blocks(centers_lps, np.broadcast_to(np.eye(3) * now.voxel_mm, steps_lps.shape), how.block_voxels)
    regions = then.blocks(expected_lps, steps_lps, how.block_voxels + 2 * how.reach_voxels)
    found_lps, scores = np.empty_like(expected_lps), np.empty(len(expected_lps))
    for block, (template, region) in enumerate(zip(templates, regions)):
        correlations = correlate(template, region)
        shift_ijk, peak = best_shift(correlations)
        found_lps[block], scores[block] = expected_lps[block] + steps_lps[block] @ shift_ijk, max(correlations[peak], 0)
    # The corners keep the spline determined however few the blocks are.
    points_lps = np.vstack([centers_lps, anchors_lps])
    targets_lps = np.vstack([found_lps, start.to_earlier(anchors_lps)])
    weights = np.concatenate([scores**2, np.zeros(len(anchors_lps))])
    return Registration(points_lps, _smoothed(points_lps, targets_lps, weights, how.stiffness)), scores


def _smoothed(points_lps: np.ndarray, targets_lps: np.ndarray, weights: np.ndarray, stiffness: float) -> np.ndarray:
    """Fit a spline that is stiff at first, so that blocks which matched the wrong place lose their weight."""
    trust = np.ones(len(weights))
    for factor in (30, 10, 3, 1, 1):
        smoothing = factor * stiffness / np.maximum(weights * trust, _ANCHOR_WEIGHT)
        fitted_lps = RBFInterpolator(points_lps, targets_lps, smoothing=smoothing, kernel="linear", degree=1)(
            points_lps
        )
        trust = 1 / (1 + (np.linalg.norm(fitted_lps - targets_lps, axis=1) / _OUTLIER_MM) ** 2)
    return fitted_lps
