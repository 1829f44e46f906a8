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


def distance_to_nodules_mm(example: Example, points_ijk: np.ndarray, *, own: bool) -> np.ndarray:
    """Measure from points (..., 3) to the nearest listed nodule's bounding sphere. `own` includes the example's."""
    spheres = np.vstack([example.neighbours, [*example.center_lps, example.radius_mm if own else -np.inf]])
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
    points = points[distance_to_nodules_mm(example, points, own=True) > _CLEARANCE_MM]
    k, j, i = points.T[::-1]
    hu = example.hu_kji[k, j, i]
    air = ndimage.uniform_filter((example.hu_kji < -600).astype(np.float32), 11)[k, j, i]
    found = (hu < -700, (hu > -400) & (air > 0.5), (np.abs(hu) < 150) & (air < 0.3), (hu > 300) & (air < 0.3))
    return {tissue: points[mask][:60].astype(float) for tissue, mask in zip(TISSUES, found) if mask.any()}
