"""Cuts the networks' inputs with torch, for training. Tests check that they equal what a click cuts with VTK."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from noduletype.base.geometry import AIR_HU, ViewSpec, pixel_offsets_mm, plane_axes, rotation_about

from .transfer import floats_on

_CUBIC_STEPS = 2


def interpolate(volumes_kji: torch.Tensor, points_ijk: torch.Tensor) -> torch.Tensor:
    """Sample cubes (n, channel, k, j, i) linearly at points (n, ..., 3), giving (n, channel, ...). Edges repeat."""
    grid = points_ijk.reshape(len(points_ijk), 1, 1, -1, 3) * (2 / (volumes_kji.shape[-1] - 1)) - 1
    samples = functional.grid_sample(volumes_kji, grid, padding_mode="border", align_corners=True)
    return samples.reshape(*volumes_kji.shape[:2], *points_ijk.shape[1:-1])


def sample_triplets(
    hu_kji: torch.Tensor, centers_ijk: np.ndarray, frames: np.ndarray, specs: Sequence[ViewSpec]
) -> torch.Tensor:
    """Cut one triplet from each cube (n, k, j, i), as HU (n, scale, plane, row, column).

    A frame (n, 3, 3) takes millimetres in the triplet to voxels of the cube, so it can rotate, mirror and zoom.
    """
    device, spec = hu_kji.device, specs[0]
    centers, axes, scales_mm, radii_mm = (
        floats_on(device, values)
        for values in (centers_ijk, plane_axes(frames), [s.scales_mm for s in specs], [s.radius_mm for s in specs])
    )
    offsets_mm = scales_mm[..., None] * floats_on(device, pixel_offsets_mm(1.0, spec.pixels))
    right_mm, down_mm = offsets_mm[:, :, None, None, :, None], offsets_mm[:, :, None, :, None, None]
    right, down = axes[:, None, :, None, None].unbind(-2)
    points_ijk = right_mm * right + down_mm * down + centers[:, None, None, None, None]
    if spec.cubic:
        # torch has no tricubic sampler: refine the grid with the cubic kernel, then interpolate that linearly.
        refine = _refinement(hu_kji.shape[-1], device)
        hu_kji, points_ijk = (
            torch.einsum("ak,nkji->naji", refine, refine @ hu_kji @ refine.T),
            points_ijk * _CUBIC_STEPS,
        )
    blank = torch.hypot(right_mm, down_mm)[..., 0] > radii_mm[:, None, None, None, None]
    return interpolate(hu_kji[:, None], points_ijk)[:, 0].masked_fill_(blank, AIR_HU)


def sample_crops(volumes_kji: torch.Tensor, frames: np.ndarray, voxels: int) -> torch.Tensor:
    """Cut a crop from the middle of each cube (n, channel, k, j, i). A frame's columns are the crop's steps."""
    steps = floats_on(volumes_kji.device, frames).transpose(1, 2)
    points_ijk = lattice(voxels, volumes_kji.device).flatten(0, 2) @ steps + (volumes_kji.shape[-1] - 1) / 2
    return interpolate(volumes_kji, points_ijk.unflatten(1, (voxels,) * 3))


@lru_cache
def lattice(size: int, device: torch.device) -> torch.Tensor:
    """Return the ijk of every voxel of a cube, counted from its middle, with shape (k, j, i, 3)."""
    return floats_on(device, np.moveaxis(np.indices((size,) * 3)[::-1], 0, -1) - (size - 1) / 2)


def random_mirror(rng: np.random.Generator) -> np.ndarray:
    """Draw flips and a swap of x and y. These need no interpolation, and keep the slices axial."""
    return np.diag(rng.choice([-1.0, 1.0], 3))[[[0, 1, 2], [1, 0, 2]][rng.integers(2)]]


def random_upright_rotation(rng: np.random.Generator, tilt_rad: float) -> np.ndarray:
    """Draw a rotation about the body's axis, with a random mirror and a small tilt."""
    return (
        rotation_about(2, rng.uniform(0, 2 * np.pi)) @ rotation_about(0, rng.normal(0, tilt_rad)) @ random_mirror(rng)
    )


def random_small_rotation(rng: np.random.Generator) -> np.ndarray:
    """Draw a turn of some ten degrees, and half of the time a mirror between left and right."""
    return Rotation.from_rotvec(rng.normal(0, (0.12, 0.12, 0.22))).as_matrix() * [rng.choice([-1, 1]), 1, 1]


@lru_cache
def _refinement(size: int, device: torch.device) -> torch.Tensor:
    """Return Catmull-Rom weights, as in VTK, from `size` samples to a grid `_CUBIC_STEPS` times as fine."""
    x = np.abs(np.arange(_CUBIC_STEPS * (size - 1) + 1)[:, None] / _CUBIC_STEPS - np.arange(size))
    weights = np.where(x < 1, 1.5 * x**3 - 2.5 * x**2 + 1, np.where(x < 2, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2, 0))
    return floats_on(device, weights / weights.sum(1, keepdims=True))
