"""Simulates thick slices, sharp kernels and low dose on 1 mm cubes, to augment training and to test robustness."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Callable

import numpy as np
from scipy import ndimage

Simulation = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def thick_slices(hu_kji: np.ndarray, rng: np.random.Generator, thickness_mm: float) -> np.ndarray:
    """Average into contiguous slabs at a random offset, then resample to 1 mm as a user's scan would be."""
    return np.tensordot(slice_mixing(len(hu_kji), rng, thickness_mm), hu_kji, 1)


def slice_mixing(count: int, rng: np.random.Generator, thickness_mm: float) -> np.ndarray:
    """Return the matrix with which `thick_slices` mixes `count` slices of 1 mm."""
    z_mm = np.arange(count)
    slabs_mm = np.arange(-rng.uniform(0, thickness_mm), count + thickness_mm, thickness_mm)
    share = np.clip(thickness_mm / 2 + 0.5 - np.abs(np.clip(slabs_mm, 0, z_mm[-1])[:, None] - z_mm), 0, 1)
    between = np.clip(1 - np.abs(z_mm[:, None] - slabs_mm) / thickness_mm, 0, 1)
    return (between @ (share / share.sum(1, keepdims=True))).astype(np.float32)


def sharp_kernel(hu_kji: np.ndarray, rng: np.random.Generator, strength: float) -> np.ndarray:
    """Apply unsharp masking within the slices, which strengthens edges and noise alike."""
    blur = kernel_blur(hu_kji.shape[1]), kernel_blur(hu_kji.shape[2])
    return hu_kji + np.float32(strength) * (hu_kji - blur[0] @ hu_kji @ blur[1].T)


def low_dose(hu_kji: np.ndarray, rng: np.random.Generator, noise_hu: float) -> np.ndarray:
    """Add noise that is correlated within the slices, as CT noise is."""
    bank = _noise_bank()
    start = rng.integers(np.subtract(bank.shape, hu_kji.shape) + 1)
    return hu_kji + np.float32(noise_hu) * bank[tuple(slice(a, a + n) for a, n in zip(start, hu_kji.shape))]


def other_scanner(hu_kji: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate a cube in thicker slices, with other noise and another kernel."""
    thick = thick_slices(hu_kji.astype(np.float32), rng, rng.uniform(2, 5.5))
    return sharp_kernel(low_dose(thick, rng, rng.uniform(0, 1) ** 2 * 50), rng, rng.uniform(-0.5, 1.2))


@lru_cache
def kernel_blur(size: int) -> np.ndarray:
    """Return the matrix that blurs along one axis, as a softer kernel would."""
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), 0.8, axis=0, mode="nearest")


@lru_cache
def _noise_bank() -> np.ndarray:
    noise = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((100,) * 3, np.float32), (0.4, 0.6, 0.6))
    return noise / noise.std()


CONDITIONS: dict[str, Simulation] = {
    "3 mm slices": partial(thick_slices, thickness_mm=3.0),
    "5 mm slices": partial(thick_slices, thickness_mm=5.0),
    "sharp kernel": partial(sharp_kernel, strength=1.0),
    "low dose": partial(low_dose, noise_hu=50.0),
}
