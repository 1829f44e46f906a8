"""Simulates clicks beside a nodule's centre, and on things that are not nodules."""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy import ndimage

from .example import Example

TISSUES = ("lung", "vessel", "chest wall", "bone")
_CLEARANCE_MM = 5.0
_CUBE_MARGIN = 7


def random_direction(rng: np.random.Generator) -> np.ndarray:
    vector = rng.standard_normal(3)
    return vector / np.linalg.norm(vector)


def distance_to_nodules_mm(example: Example, points_ijk: np.ndarray) -> np.ndarray:
    """Measure from points (..., 3) to the bounding sphere of the nearest nodule or mark."""
    spheres = np.vstack([example.neighbours, [*example.center_lps, example.radius_mm]])
    offsets_mm = (points_ijk + example.origin_lps)[..., None, :] - spheres[:, :3]
    return (np.linalg.norm(offsets_mm, axis=-1) - spheres[:, 3]).min(-1)


@cache
def background_ijk(example: Example) -> dict[str, np.ndarray]:
    """Pick up to 60 voxels of each tissue that the cube has, clear of every listed nodule.

    Tissues are told apart by HU and the share of air around, so "chest wall" is any bulk of soft tissue and "vessel"
    is anything dense with lung around it, which includes any nodule that the list leaves out.
    """
    rng = np.random.default_rng(example.hu_kji[0, 0].astype(np.uint16).tolist())
    points = rng.integers(_CUBE_MARGIN, len(example.hu_kji) - _CUBE_MARGIN, (6000, 3))
    points = points[distance_to_nodules_mm(example, points) > _CLEARANCE_MM]
    k, j, i = points.T[::-1]
    hu = example.hu_kji[k, j, i]
    air = ndimage.uniform_filter((example.hu_kji < -600).astype(np.float32), 11)[k, j, i]
    found = (hu < -700, (hu > -400) & (air > 0.5), (np.abs(hu) < 150) & (air < 0.3), (hu > 300) & (air < 0.3))
    return {tissue: points[mask][:60].astype(float) for tissue, mask in zip(TISSUES, found) if mask.any()}


@cache
def nodule_like_ijk(example: Example) -> np.ndarray:
    """Find the few places in a cube that stand out most from lung and are not nodules: bends and forks of vessels."""
    hu = example.hu_kji.clip(-1000, 50).astype(np.float32)
    around_hu = ndimage.uniform_filter(hu, 11)
    contrast_hu = np.where(around_hu < -350, ndimage.uniform_filter(hu, 3) - around_hu, 0)
    inner = np.s_[_CUBE_MARGIN:-_CUBE_MARGIN]
    is_peak = (contrast_hu == ndimage.maximum_filter(contrast_hu, 7)) & (contrast_hu > 100)
    points = np.argwhere(is_peak[inner, inner, inner])[:, ::-1] + _CUBE_MARGIN
    points = points[distance_to_nodules_mm(example, points) > _CLEARANCE_MM]
    return points[np.argsort(-contrast_hu[tuple(points.T[::-1])])[:6]].astype(float)


@cache
def inside_ijk(example: Example) -> np.ndarray:
    """Pick up to 200 voxels that readers outlined, or the centre if there is no outline."""
    if example.outline_kji is None:
        return example.center_ijk[None]
    points = np.argwhere(example.outline_kji >= example.outline_kji.max() / 2)[:, ::-1]
    return example.rng().permutation(points)[:200].astype(float)
