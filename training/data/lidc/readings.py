"""Turns radiologists' contours into masks and sizes, and groups their separate readings into nodules."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.path import Path as Polygon
from scipy import ndimage
from scipy.spatial.distance import cdist

from noduletype.base.geometry import apply, grid_to_lps
from noduletype.errors import InputError
from noduletype.imaging.axes import axes_along, axis_length

from .database import Annotation

READERS = 4


@dataclass(frozen=True, eq=False)
class PlacedAnnotation:
    """One radiologist's nodule, placed in its scan."""

    ratings: dict[str, int]
    mask_kji: np.ndarray  # the scan's own voxels, with an empty margin
    ijk_to_lps: np.ndarray
    center_lps: np.ndarray
    long_mm: float
    short_mm: float
    volume_mm3: float

    def share_on(self, ijk_to_lps: np.ndarray, shape_kji: tuple[int, ...]) -> np.ndarray:
        """Return how much of each voxel of another grid the mask holds, judged at eight points in it."""
        to_mask = np.linalg.inv(self.ijk_to_lps) @ ijk_to_lps @ grid_to_lps((-0.25,) * 3, 0.5)
        fine_ijk = ndimage.affine_transform(self.mask_kji.T, to_mask, 0, np.multiply(shape_kji[::-1], 2), order=0)
        return np.mean([fine_ijk[i::2, j::2, k::2].T for i, j, k in np.ndindex(2, 2, 2)], 0)


def place(annotation: Annotation, ijk_to_lps: np.ndarray) -> PlacedAnnotation:
    """Rasterise an annotation on the grid of its scan. LIDC's contours lie outside the nodule, so they are left out."""
    paths = [contour.pixels_ij for contour in annotation.contours]
    slices = [_slice_at(contour.z_mm, ijk_to_lps) for contour in annotation.contours]
    points_ijk = np.vstack([np.c_[path, np.full(len(path), k)] for path, k in zip(paths, slices)])
    low_ijk = points_ijk.min(0) - 1
    solid, holes = np.zeros((2, *(points_ijk.max(0) + 2 - low_ijk)[::-1]), bool)
    for contour, path, k in zip(annotation.contours, paths, slices):
        layer = (holes if contour.is_hole else solid)[k - low_ijk[2]]
        layer |= _filled(path - low_ijk[:2], layer.shape, with_path=contour.is_hole)
    mask_kji = solid & ~holes

    pixel_mm = float(np.linalg.norm(ijk_to_lps[:3, 0]))
    chords = max(_axes(path) for contour, path in zip(annotation.contours, paths) if not contour.is_hole)
    # The nodule's edge is half a pixel inside the contour, on either side.
    long_mm, short_mm = (max(length - 1, 0) * pixel_mm for length in chords)
    center_ijk = np.argwhere(mask_kji).mean(0)[::-1] + low_ijk if mask_kji.any() else points_ijk.mean(0)
    volume_mm3 = float(mask_kji.sum() * abs(np.linalg.det(ijk_to_lps)))
    mask_to_lps = ijk_to_lps @ grid_to_lps(low_ijk, 1.0)
    return PlacedAnnotation(
        annotation.ratings, mask_kji, mask_to_lps, apply(ijk_to_lps, center_ijk), long_mm, short_mm, volume_mm3
    )


def group(readings: Sequence[PlacedAnnotation]) -> list[list[PlacedAnnotation]]:
    """Group the readings by nodule. LIDC does not link them, so the nearest that touch are joined, four at most."""
    if not readings:
        return []
    centers_lps = np.array([reading.center_lps for reading in readings])
    radii_mm = np.array([reading.long_mm / 2 for reading in readings])
    distances_mm = cdist(centers_lps, centers_lps)
    groups = [{index} for index in range(len(readings))]
    for a, b in sorted(itertools.combinations(range(len(readings)), 2), key=lambda pair: distances_mm[pair]):
        joined = groups[a] | groups[b]
        if distances_mm[a, b] < radii_mm[a] + radii_mm[b] and len(joined) <= READERS:
            for index in joined:
                groups[index] = joined
    return [[readings[index] for index in members] for members in sorted({tuple(sorted(each)) for each in groups})]


def _slice_at(z_mm: float, ijk_to_lps: np.ndarray) -> int:
    k = (z_mm - ijk_to_lps[2, 3]) / ijk_to_lps[2, 2]
    if abs(k - round(k)) > 0.25:
        raise InputError(f"a contour at z = {z_mm:g} mm lies on none of the slices.")
    return round(k)


def _filled(path_ij: np.ndarray, shape_ji: tuple[int, ...], *, with_path: bool) -> np.ndarray:
    every_ij = np.indices(shape_ji)[::-1].reshape(2, -1).T
    inside = Polygon(path_ij).contains_points(every_ij).reshape(shape_ji)
    inside[path_ij[:, 1], path_ij[:, 0]] = with_path
    return inside


def _axes(path_ij: np.ndarray) -> tuple[float, float]:
    """Measure the longest chord of a contour and the width across it, in pixels."""
    chords = cdist(path_ij, path_ij)
    first, last = path_ij[list(np.unravel_index(chords.argmax(), chords.shape))]
    long_axis, short_axis = axes_along(first, last, path_ij, margin=0)
    return axis_length(long_axis), axis_length(short_axis)
