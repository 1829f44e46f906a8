"""Searches for a fissure through a nodule. It shows as a thin, faint, bright plane, which the networks barely see.

A candidate plane is sampled on a ring around the nodule, and the ring is cut into eight sectors. A sector's contrast
is how much brighter it is than the same sector 2 mm to either side of the plane. The plane's contrast is the mean of
its third, fourth and fifth darkest sectors, so a vessel, which brightens only one or two, does not count.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage

from ...base.geometry import Point, as_point
from ...finding import Size
from ...imaging.scan import Cube
from ...model.feature_names import FISSURE, FISSURE_NOISE
from ...model.specification import FissureSpec

_SECTORS = 8
_COUNTED_SECTORS = slice(2, 5)  # of the sectors sorted by contrast
_SIDE_MM = 2  # how far to either side a plane is compared
_FINE_STEPS = 3  # the refined search divides that distance into this many steps


@dataclass(frozen=True)
class FissurePlane:
    """The plane through a nodule that looks most like a fissure. A low contrast means that there is none."""

    normal_lps: Point
    offset_mm: float  # of the plane from the nodule's centre, along the normal
    contrast_hu: float
    noise_hu: float  # the standard deviation of the best contrast over all directions
    evenness: float  # the median contrast of the plane's single points, over its interquartile range


def find_fissure(cube: Cube, center_lps: Point, radius_mm: float, spec: FissureSpec) -> FissurePlane:
    """Find the best plane that touches a nodule of this radius. `cube` must be centred on the nodule."""
    radius = int(np.clip(round(radius_mm), 2, spec.max_radius_mm))
    half_mm = len(cube.hu_kji) // 2
    brightness = _above_lung(cube.hu_kji, spec)
    normals, offsets_mm, voxels = _coarse_planes(radius, half_mm, spec)
    contrasts_hu = _plane_contrasts(brightness.take(voxels).mean(0), _SIDE_MM)  # (offset, normal)
    best_by_normal = contrasts_hu.max(0)
    candidates = np.argsort(-best_by_normal)[: spec.candidates]
    candidate_offsets_mm = offsets_mm[_SIDE_MM:-_SIDE_MM][contrasts_hu.argmax(0)[candidates]]
    normal, offset_mm, contrast_hu = _refined(brightness, normals[candidates], candidate_offsets_mm, radius, spec)
    evenness = _evenness(brightness, normal, offset_mm, radius, spec)
    center_from_middle_mm = np.asarray(center_lps) - cube.origin_lps - half_mm
    offset_mm -= float(normal @ center_from_middle_mm)
    return FissurePlane(as_point(normal), offset_mm, contrast_hu, float(best_by_normal.std()), evenness)


def fissure_features(
    plane: FissurePlane | None, covariance_mm2: np.ndarray, size: Size, spec: FissureSpec
) -> dict[str, float]:
    """Describe the plane and how the nodule lies on it. Without a plane, every feature is 0."""
    if plane is None:
        return dict.fromkeys((*FISSURE, FISSURE_NOISE), 0.0)
    variance_across_mm2 = covariance_mm2 @ plane.normal_lps @ plane.normal_lps
    return {
        "fissure": math.log(max(plane.contrast_hu / spec.faintest_hu, 1)),
        "fissure_offset": min(abs(plane.offset_mm) / (size.long_mm / 2), spec.max_offset_radii),
        "fissure_flatness": math.log(covariance_mm2.trace() / 3 / variance_across_mm2),
        "fissure_evenness": math.asinh(3 * plane.evenness),
        "fissure_slope": -plane.normal_lps[1] * plane.normal_lps[2],
        FISSURE_NOISE: math.log1p(plane.noise_hu),
    }


def _above_lung(hu_kji: np.ndarray, spec: FissureSpec) -> np.ndarray:
    """Subtract the density of the surrounding lung, and cap the result."""
    sample = hu_kji[1::3, 1::3, 1::3]
    lung = sample[sample < spec.dense_hu]
    lung_hu = float(np.median(lung)) if lung.size else spec.dense_hu
    return (hu_kji.astype(np.float32, copy=False) - lung_hu).clip(*spec.contrast_range_hu)


def _plane_contrasts(sectors_hu: np.ndarray, side_steps: int) -> np.ndarray:
    """Turn sector means (sector, offset, normal) into each plane's contrast (offset, normal).

    The first and last `side_steps` offsets serve only for comparison, and are not in the result.
    """
    brighter_side = np.maximum(sectors_hu[:, : -2 * side_steps], sectors_hu[:, 2 * side_steps :])
    contrasts_hu = sectors_hu[:, side_steps:-side_steps] - brighter_side
    return np.sort(contrasts_hu, 0)[_COUNTED_SECTORS].mean(0)


def _in_plane_axes(normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two unit vectors for each normal, perpendicular to it and to each other."""
    u = np.cross(normals, np.where(np.abs(normals[:, :1]) < 0.9, [1.0, 0, 0], [0, 1.0, 0]))
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    return u, np.cross(normals, u)


def _ring_points(
    normals: np.ndarray, offsets_mm: np.ndarray, ring_mm: np.ndarray, radii: int, angles: int
) -> np.ndarray:
    """Return `radii` × `angles` points for each sector of each plane, with shape (point, sector, offset, normal, 3).

    `offsets_mm` has shape (offset, normal) or (offset, 1), and `ring_mm` is the ring's inner and outer radius.
    """
    u, v = _in_plane_axes(normals)
    count = radii * angles
    distance_mm = np.tile(np.linspace(ring_mm[0], ring_mm[1], radii), angles)[:, None]
    angle_rad = 2 * np.pi / _SECTORS * (np.arange(_SECTORS) + np.arange(count)[:, None] / count)
    x, y = (distance_mm * np.cos(angle_rad))[..., None, None], (distance_mm * np.sin(angle_rad))[..., None, None]
    return (x * u + y * v).astype(np.float32)[:, :, None] + (offsets_mm[..., None] * normals).astype(np.float32)


@lru_cache
def _coarse_planes(radius_mm: int, half_mm: int, spec: FissureSpec) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the normals, the offsets in steps of 1 mm, and the flat index of the voxel nearest to each ring point."""
    # A Fibonacci spiral spreads the normals evenly over a hemisphere.
    height, angle_rad = (np.arange(spec.normals) + 0.5) / spec.normals, np.arange(spec.normals) * np.pi * (3 - 5**0.5)
    width = np.sqrt(1 - height**2)
    normals = np.stack([width * np.cos(angle_rad), width * np.sin(angle_rad), height], 1)
    offsets_mm = np.arange(-radius_mm - _SIDE_MM, radius_mm + _SIDE_MM + 1.0)
    points_mm = _ring_points(normals, offsets_mm[:, None], np.add(radius_mm, spec.ring_mm), radii=4, angles=2)
    side = 2 * half_mm + 1
    i, j, k = np.moveaxis((np.rint(points_mm).astype(np.int32) + half_mm).clip(0, side - 1), -1, 0)
    return normals, offsets_mm, (k * side + j) * side + i


def _refined(
    brightness: np.ndarray, normals: np.ndarray, offsets_mm: np.ndarray, radius_mm: int, spec: FissureSpec
) -> tuple[np.ndarray, float, float]:
    """Tilt and shift the candidate planes a little, and return the best one's normal, offset and contrast."""
    u, v = _in_plane_axes(normals)
    tilts = spec.tilt_rad * np.stack([np.zeros_like(u), u, v, -u, -v])
    tried = (normals + tilts).reshape(-1, 3)
    tried /= np.linalg.norm(tried, axis=1, keepdims=True)
    shifts_mm = np.arange(-_FINE_STEPS - 1, _FINE_STEPS + 2) * (_SIDE_MM / _FINE_STEPS)
    tried_offsets_mm = np.tile(offsets_mm, len(tilts)) + shifts_mm[:, None]
    points_mm = _ring_points(tried, tried_offsets_mm, np.add(radius_mm, spec.ring_mm), radii=5, angles=3)
    contrasts_hu = _plane_contrasts(_sampled(brightness, points_mm).mean(0), _FINE_STEPS)
    shift, best = np.unravel_index(contrasts_hu.argmax(), contrasts_hu.shape)
    return tried[best], float(tried_offsets_mm[shift + _FINE_STEPS, best]), float(contrasts_hu.max())


def _evenness(brightness: np.ndarray, normal: np.ndarray, offset_mm: float, radius_mm: int, spec: FissureSpec) -> float:
    offsets_mm = offset_mm + np.array([[-_SIDE_MM], [0], [_SIDE_MM]])
    points_mm = _ring_points(normal[None], offsets_mm, np.add(radius_mm, spec.ring_mm), radii=6, angles=4)
    below, on_plane, above = _sampled(brightness, points_mm).reshape(-1, 3).T
    low_hu, median_hu, high_hu = np.quantile(on_plane - np.maximum(below, above), (0.25, 0.5, 0.75))
    return float(median_hu / (high_hu - low_hu + 1))


def _sampled(brightness: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
    """Interpolate a cube at points (..., 3) that count from its middle."""
    points_kji = np.moveaxis(points_mm[..., ::-1], -1, 0) + len(brightness) // 2
    return ndimage.map_coordinates(brightness, points_kji, order=1, mode="nearest")
