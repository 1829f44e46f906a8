"""Cuts the networks' inputs with torch, for training. Tests check that they equal what a click cuts with VTK."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from noduletype.base.geometry import AIR_HU, ViewSpec, pixel_offsets_mm, plane_axes, rotation_about
from noduletype.imaging.views import close_up_to_lps
from noduletype.model.networks.tensors import to_torch
from noduletype.model.specification import CloseUpSpec

_CUBIC_STEPS = 2


def interpolate(volumes_kji: torch.Tensor, points_ijk: torch.Tensor) -> torch.Tensor:
    """Sample cubes (channel, k, j, i) linearly at points (..., 3), giving (channel, ...). Edges repeat outward."""
    grid = points_ijk.reshape(1, 1, 1, -1, 3) * (2 / (volumes_kji.shape[-1] - 1)) - 1
    samples = functional.grid_sample(volumes_kji[None], grid, padding_mode="border", align_corners=True)
    return samples.reshape(len(volumes_kji), *points_ijk.shape[:-1])


def sample_triplet(hu_kji: torch.Tensor, center_ijk: np.ndarray, frame: np.ndarray, spec: ViewSpec) -> torch.Tensor:
    """Cut a triplet, as HU (scale, plane, row, column). `frame` rotates it, and may also mirror and zoom it."""
    pixels_mm, blank = _pixels(spec, hu_kji.device)
    points_ijk = pixels_mm @ to_torch(frame.T).to(hu_kji.device) + to_torch(center_ijk).to(hu_kji.device)
    if spec.cubic:
        # torch has no tricubic sampler: refine the grid with the cubic kernel, then interpolate that linearly.
        refine = _refinement(len(hu_kji), hu_kji.device)
        hu_kji, points_ijk = torch.tensordot(refine, refine @ hu_kji @ refine.T, 1), points_ijk * _CUBIC_STEPS
    return interpolate(hu_kji[None], points_ijk)[0].masked_fill_(blank, AIR_HU)


def sample_close_up(
    hu_kji: torch.Tensor, center_ijk: np.ndarray, frame: np.ndarray, width_mm: float, spec: CloseUpSpec
) -> torch.Tensor:
    """Cut a close-up, as HU (slice, row, column)."""
    to_cube = to_torch(close_up_to_lps(center_ijk, frame, width_mm, spec)[:3].T).to(hu_kji.device)
    return interpolate(hu_kji[None], _close_up_indices(spec.shape_kji, hu_kji.device) @ to_cube[:3] + to_cube[3])[0]


def sample_crop(volumes_kji: torch.Tensor, center_ijk: np.ndarray, steps: np.ndarray, voxels: int) -> torch.Tensor:
    """Cut the 3D network's crop from each channel. The rows of `steps` are the crop's steps along i, j and k."""
    lattice_ijk, steps_ijk, middle_ijk = (
        to_torch(array).to(volumes_kji.device) for array in (lattice(voxels), steps, crop_middle_ijk(center_ijk))
    )
    return interpolate(volumes_kji, lattice_ijk @ steps_ijk + middle_ijk)


def crop_middle_ijk(center_ijk: np.ndarray) -> np.ndarray:
    """Return the middle of the grid cell that holds a point, which is where a click centres its crop."""
    return np.floor(center_ijk) + 0.5


@lru_cache
def lattice(size: int) -> np.ndarray:
    """Return the ijk of every voxel of a cube, counted from its middle, with shape (k, j, i, 3)."""
    return np.moveaxis(np.indices((size,) * 3, np.float32)[::-1], 0, -1) - np.float32((size - 1) / 2)


def random_mirror(rng: np.random.Generator) -> np.ndarray:
    """Draw flips and a swap of x and y. These need no interpolation, and keep the slices axial."""
    return np.diag(rng.choice([-1.0, 1.0], 3))[[[0, 1, 2], [1, 0, 2]][rng.integers(2)]]


def random_upright_rotation(rng: np.random.Generator, tilt_rad: float) -> np.ndarray:
    """Draw a rotation about the body's axis, with a random mirror and a small tilt."""
    return (
        rotation_about(2, rng.uniform(0, 2 * np.pi)) @ rotation_about(0, rng.normal(0, tilt_rad)) @ random_mirror(rng)
    )


def random_rotation(rng: np.random.Generator) -> np.ndarray:
    return Rotation.from_quat(rng.standard_normal(4)).as_matrix() @ random_mirror(rng)


@lru_cache
def _close_up_indices(shape_kji: tuple[int, ...], device: torch.device) -> torch.Tensor:
    return to_torch(np.moveaxis(np.indices(shape_kji)[::-1], 0, -1)).to(device)


@lru_cache
def _pixels(spec: ViewSpec, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    right, down = np.moveaxis(plane_axes(np.eye(3)[None])[0], 1, 0)[:, :, None, None, :]
    offsets = np.stack([pixel_offsets_mm(scale, spec.pixels) for scale in spec.scales_mm])
    pixels_mm = offsets[:, None, None, :, None] * right + offsets[:, None, :, None, None] * down
    return to_torch(pixels_mm).to(device), to_torch(spec.blank()).to(device) > 0


@lru_cache
def _refinement(size: int, device: torch.device) -> torch.Tensor:
    """Return Catmull-Rom weights, as in VTK, from `size` samples to a grid `_CUBIC_STEPS` times as fine."""
    x = np.abs(np.arange(_CUBIC_STEPS * (size - 1) + 1)[:, None] / _CUBIC_STEPS - np.arange(size))
    weights = np.where(x < 1, 1.5 * x**3 - 2.5 * x**2 + 1, np.where(x < 2, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2, 0))
    return to_torch(weights / weights.sum(1, keepdims=True)).to(device)
