"""Finds a nodule's place in another scan by what lies round it, and tells whether anything is there."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..base.geometry import Point, as_point, corners
from ..finding import Outline
from ..imaging.reslice import resample_mask
from ..imaging.scan import Scan
from .correlation import best_shift, block_to_lps, correlate
from .lung_registration import LUNG_RANGE_HU, local_steps

_BLOCK_VOXELS, _REACH_VOXELS = 32, 8
_LEAST_HALF_MM, _AROUND_MM = 16.0, 10.0
_STRAY_COST_PER_MM2 = 0.002  # along the pleura many places look alike, and the lungs' registration then decides
_VISIBLE_HU = 40.0
_OPACITY_RANGE_HU = (-1000.0, 0.0)


@dataclass(frozen=True)
class Counterpart:
    """The place in another scan that answers to a point."""

    point_lps: Point  # by the surroundings alone, since the nodule may have changed or be absent
    strayed_mm: float  # from where the lungs' registration puts it
    similarity: float  # the correlation of the surroundings there
    lookalike_lps: Point  # where the nodule itself fits best
    lookalike_similarity: float  # of the surroundings there
    steps_lps: np.ndarray  # the derivative of the map between the scans


def find_counterpart(
    scan: Scan, center_lps: Point, radius_mm: float, other: Scan, mapping: Callable[[np.ndarray], np.ndarray]
) -> Counterpart:
    """Refine where `mapping` puts a nodule's centre in the other scan."""
    center = np.array(center_lps)
    hidden_mm = 1.2 * radius_mm + 1.5 + max(scan.slice_mm, other.slice_mm) / 2
    voxel_mm = 2 * max(_LEAST_HALF_MM, hidden_mm + _AROUND_MM) / _BLOCK_VOXELS
    expected_lps, steps_lps = mapping(center), local_steps(mapping, center)
    template = _block(scan, center, np.eye(3) * voxel_mm, _BLOCK_VOXELS, other.slice_mm)
    region = _block(other, expected_lps, steps_lps * voxel_mm, _BLOCK_VOXELS + 2 * _REACH_VOXELS, scan.slice_mm)

    distance_mm = _distances(_BLOCK_VOXELS) * voxel_mm
    half_mm = _BLOCK_VOXELS / 2 * voxel_mm
    around = correlate(_vessels(template), _vessels(region), (distance_mm > hidden_mm) & (distance_mm < 1.2 * half_mm))
    itself = correlate(template.clip(*_OPACITY_RANGE_HU), region.clip(*_OPACITY_RANGE_HU), distance_mm < hidden_mm)
    stray_cost = _STRAY_COST_PER_MM2 * _distances(2 * _REACH_VOXELS + 1) ** 2
    (shift, peak), (lookalike_shift, lookalike_peak) = best_shift(around - stray_cost), best_shift(itself - stray_cost)
    return Counterpart(
        point_lps=as_point(expected_lps + steps_lps @ shift * voxel_mm),
        strayed_mm=float(np.linalg.norm(shift) * voxel_mm),
        similarity=float(around[peak]),
        lookalike_lps=as_point(expected_lps + steps_lps @ lookalike_shift * voxel_mm),
        lookalike_similarity=float(around[lookalike_peak]),
        steps_lps=steps_lps,
    )


def opacity_share(
    scan: Scan, outline: Outline, center_lps: Point, other: Scan, other_center_lps: Point
) -> float | None:
    """Return how much of a nodule's opacity the other scan has at its place: about 1 if it is there, and 0 if not.

    Returns None if the nodule has no outline, or would be too faint to see in the other scan's slices.
    """
    if not outline.mask_kji.any():
        return None
    steps_lps, inside = _outline_in_block(outline, center_lps)

    def contrast_hu(image: Scan, point_lps: Point, blurred_like: Scan) -> float:
        hu = np.minimum(_block(image, np.array(point_lps), steps_lps, _BLOCK_VOXELS, blurred_like.slice_mm), 0)
        return float((hu * inside).sum() / max(inside.sum(), 1e-6) - np.percentile(hu[inside < 0.5], 25))

    own_hu = contrast_hu(scan, center_lps, other)
    return contrast_hu(other, other_center_lps, scan) / own_hu if own_hu >= _VISIBLE_HU else None


def density_excess_hu(scan: Scan, outline: Outline, center_lps: Point, other: Scan, other_center_lps: Point) -> float:
    """Return by how much the scan is denser within an outline than the other is at its densest near that place."""
    steps_lps, inside = _outline_in_block(outline, center_lps)
    own_hu, other_hu = (
        np.minimum(_block(image, np.array(point_lps), steps_lps, _BLOCK_VOXELS, blurred_like.slice_mm), 0)
        for image, point_lps, blurred_like in ((scan, center_lps, other), (other, other_center_lps, scan))
    )
    reach = max(round(1 / steps_lps[0, 0]), 1)
    shifts = itertools.product(range(-reach, reach + 1), repeat=3)
    densest = max((np.roll(other_hu, shift, (0, 1, 2)) * inside).sum() for shift in shifts)
    return float(((own_hu * inside).sum() - densest) / max(inside.sum(), 1e-6))


def _outline_in_block(outline: Outline, center_lps: Point) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps of a block round a point that holds an outline and a margin, and each voxel's share in it."""
    reach_mm = np.abs(corners(outline.ijk_to_lps, outline.mask_kji.shape) - center_lps).max() + 6
    steps_lps = np.eye(3) * max(2 * reach_mm / _BLOCK_VOXELS, 0.5)
    grid = block_to_lps(np.array(center_lps), steps_lps, _BLOCK_VOXELS)
    return steps_lps, resample_mask(outline.mask_kji, outline.ijk_to_lps, grid, (_BLOCK_VOXELS,) * 3)


def _block(scan: Scan, center_lps: np.ndarray, steps_lps: np.ndarray, voxels: int, other_slice_mm: float) -> np.ndarray:
    """Cut a block with its noise smoothed, and as blurred along the body as the thicker of the two scans."""
    hu_kji = scan.resample(block_to_lps(center_lps, steps_lps, voxels), (voxels,) * 3)
    voxel_mm = abs(np.linalg.det(steps_lps)) ** (1 / 3)
    # A slice of thickness t, read by linear interpolation, blurs with a variance of t²/4.
    along_mm = math.sqrt(0.7**2 + max(other_slice_mm**2 - scan.slice_mm**2, 0) / 4)
    return ndimage.gaussian_filter(hu_kji, np.array([along_mm, 0.7, 0.7]) / voxel_mm, mode="nearest", truncate=2.5)


def _vessels(hu_kji: np.ndarray) -> np.ndarray:
    """Keep the fine detail of the lung, so that the chest wall does not outweigh it."""
    lung = np.clip(hu_kji, *LUNG_RANGE_HU)
    return lung - ndimage.uniform_filter(lung, 7, mode="nearest")


def _distances(voxels: int) -> np.ndarray:
    squares = (np.arange(voxels) - (voxels - 1) / 2) ** 2
    return np.sqrt(squares[:, None, None] + squares[:, None] + squares)
