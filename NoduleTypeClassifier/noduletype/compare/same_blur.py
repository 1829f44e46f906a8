"""Gives the sharper of two scans the other's slices and kernel round a nodule, so that both are measured alike."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..base.geometry import Point, apply
from ..imaging.scan import Scan

_SAME_THICKNESS = 1.15  # the ratio up to which two thicknesses count as one
_SAME_SHARPNESS = 1.05
_BLURS_MM = (0.0, 0.4, 0.5, 0.65, 0.85, 1.1)
_AROUND_MM = 16
_LEAST_HALF_MM, _MOST_HALF_MM = 32, 110


def equally_blurred(
    scan: Scan, point_lps: Point, other: Scan, other_point_lps: Point, radius_mm: float
) -> tuple[Scan, Scan]:
    """Return both scans for measuring at two points that answer to each other. One that needs no change is itself."""
    half_mm = int(np.clip(2 * radius_mm + _AROUND_MM, _LEAST_HALF_MM, _MOST_HALF_MM))
    given, points = (scan, other), (point_lps, other_point_lps)
    crops = [_crop(each, point, half_mm) for each, point in zip(given, points)]
    results = list(given)

    thin, thick = (0, 1) if scan.slice_mm < other.slice_mm else (1, 0)
    if given[thick].slice_mm > _SAME_THICKNESS * given[thin].slice_mm:
        results[thin] = crops[thin] = _in_slices_of(crops[thin], points[thin], given[thick], points[thick])

    sharpness = [_sharpness(crop, radius_mm, 0.0) for crop in crops]
    sharp, soft = (0, 1) if sharpness[0] > sharpness[1] else (1, 0)
    if sharpness[sharp] > _SAME_SHARPNESS * sharpness[soft]:
        blurred = [-_sharpness(crops[sharp], radius_mm, blur_mm) for blur_mm in _BLURS_MM]
        blur_mm = float(np.interp(-sharpness[soft], blurred, _BLURS_MM))
        results[sharp] = replace(crops[sharp], hu_kji=_in_plane(crops[sharp].hu_kji, blur_mm))
    return results[0], results[1]


def _crop(scan: Scan, point_lps: Point, half_mm: int) -> Scan:
    cube = scan.cube(point_lps, half_mm)
    return Scan(cube.hu_kji, cube.ijk_to_lps, thickness_mm=scan.slice_mm)


def _in_slices_of(crop: Scan, point_lps: Point, thick: Scan, thick_point_lps: Point) -> Scan:
    """Average a crop into slices that cut the nodule where those of the thick scan do, and back to 1 mm."""
    spacings_mm = np.linalg.norm(thick.ijk_to_lps[:3, :3], axis=0)
    across = 2 if thick.slice_mm > spacings_mm[:2].max() else int(spacings_mm.argmax())
    axis = int(np.abs(thick.ijk_to_lps[:3, across]).argmax())
    # Reading slices of thickness t by linear interpolation has blurred the crop as a slab of √3·t would.
    slab_mm2 = thick.slice_mm**2 - 3 * crop.slice_mm**2
    if slab_mm2 < 0:
        blur_mm = math.sqrt(thick.slice_mm**2 - crop.slice_mm**2) / 2
        hu_kji = ndimage.gaussian_filter1d(crop.hu_kji, blur_mm, 2 - axis, mode="nearest")
        return Scan(hu_kji, crop.ijk_to_lps, thickness_mm=thick.slice_mm)

    own_mm = crop.ijk_to_lps[axis, 3] + np.arange(len(crop.hu_kji)) - point_lps[axis]
    step_mm = thick.ijk_to_lps[axis, across]
    phase = apply(np.linalg.inv(thick.ijk_to_lps), thick_point_lps)[across] % 1
    count = math.ceil(len(own_mm) / 2 / abs(step_mm)) + 1
    slices_mm = (np.arange(-count, count + 1) - phase) * step_mm
    from_slice_mm = np.abs(np.clip(slices_mm, own_mm[0], own_mm[-1])[:, None] - own_mm)
    into_slices = np.clip(math.sqrt(slab_mm2) / 2 + 0.5 - from_slice_mm, 1e-9, 1)
    back = np.clip(1 - np.abs(own_mm[:, None] - slices_mm) / abs(step_mm), 0, 1)
    mixing = (back @ (into_slices / into_slices.sum(1, keepdims=True))).astype(np.float32)
    hu_kji = np.moveaxis(np.tensordot(mixing, crop.hu_kji, (1, 2 - axis)), 0, 2 - axis)
    return Scan(hu_kji, crop.ijk_to_lps, thickness_mm=thick.slice_mm)


def _sharpness(crop: Scan, radius_mm: float, blur_mm: float) -> float:
    """Return the strength of fine detail over coarse within the axial plane, round a nodule in the crop's middle."""
    middle = len(crop.hu_kji) // 2
    half = min(round(radius_mm) + _AROUND_MM, middle)
    offsets = np.arange(-half, half + 1)
    every = max(2, half // 8)
    near = slice(middle - half, middle + half + 1)
    # Averaging along the body removes noise, which would pass for sharpness, and keeps what the kernel did.
    hu = ndimage.uniform_filter1d(crop.hu_kji[near, near, near], 3, 0)[::every]
    hu = np.minimum(_in_plane(hu, blur_mm), 400)  # the ribs move against the lung
    distance_mm = np.sqrt(offsets[::every, None, None] ** 2 + offsets[:, None] ** 2 + offsets**2)
    weights = np.clip((distance_mm - radius_mm - 3) / 3, 0, 1) * np.clip((half - distance_mm) / 4, 0, 1)
    fine, coarse = _in_plane(hu, 0.6) - _in_plane(hu, 1.0), _in_plane(hu, 1.5) - _in_plane(hu, 2.5)
    return math.sqrt(((weights * fine**2).sum() + 1) / ((weights * coarse**2).sum() + 1))


def _in_plane(hu_kji: np.ndarray, blur_mm: float) -> np.ndarray:
    return ndimage.gaussian_filter(hu_kji, (0, blur_mm, blur_mm), mode="nearest", truncate=3)
