"""Finds a block of one image in another, by normalised cross-correlation."""

from __future__ import annotations

import numpy as np
from scipy import fft

_FLAT_HU = 3.0  # a block that varies less than this has nothing to match


def correlate(template_kji: np.ndarray, region_kji: np.ndarray, weights_kji: np.ndarray | None = None) -> np.ndarray:
    """Return the correlation, from -1 to 1, for each position of the template within the larger region."""
    weights = np.ones(template_kji.shape) if weights_kji is None else weights_kji
    weights = (weights / weights.sum()).astype(np.float32)
    template = (template_kji - (weights * template_kji).sum()).astype(np.float32)
    region = (region_kji - region_kji.mean()).astype(np.float32)
    shape = [fft.next_fast_len(side, real=True) for side in region.shape]
    positions = tuple(slice(outer - inner + 1) for outer, inner in zip(region.shape, template.shape))

    def sums(spectrum: np.ndarray, kernel_spectrum: np.ndarray) -> np.ndarray:
        return fft.irfftn(spectrum * kernel_spectrum.conj(), shape)[positions]

    of_region, of_weights = fft.rfftn(region, shape), fft.rfftn(weights, shape)
    variance = sums(fft.rfftn(region**2, shape), of_weights) - sums(of_region, of_weights) ** 2
    covariance = sums(of_region, fft.rfftn(weights * template, shape))
    return covariance / np.sqrt(np.maximum(variance, _FLAT_HU**2) * max((weights * template**2).sum(), _FLAT_HU**2))


def best_shift(scores_kji: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return the peak's offset from the middle as ijk, to a fraction of a voxel, and the index of its voxel."""
    index = tuple(int(each) for each in np.unravel_index(scores_kji.argmax(), scores_kji.shape))
    shift_kji = index - (np.array(scores_kji.shape) - 1) / 2
    for axis, position in enumerate(index):
        line = np.moveaxis(scores_kji, axis, -1)[index[:axis] + index[axis + 1 :]]
        if 0 < position < len(line) - 1:
            before, top, after = line[position - 1 : position + 2]
            shift_kji[axis] += (after - before) / max(2 * (2 * top - before - after), 1e-9)
    return shift_kji[::-1], index


def block_to_lps(center_lps: np.ndarray, steps_lps: np.ndarray, voxels: int) -> np.ndarray:
    """Return the index-to-LPS matrix of a cubic block, given the step along each of its axes as a column."""
    matrix = np.eye(4)
    matrix[:3, :3] = steps_lps
    matrix[:3, 3] = center_lps - steps_lps @ np.full(3, (voxels - 1) / 2)
    return matrix
