"""The detector's two looks at a grid: a sweep for candidates, and a closer look at each of them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..model.networks.detector import CELL_VOXELS, CROP_VOXELS, SIZE_STEP_VOXELS
from .search_grid import SearchGrid

# Runs one network on Hounsfield units (n, k, j, i), and returns the fields of `DetectorMaps`.
RunNetwork = Callable[[np.ndarray], "dict[str, np.ndarray]"]

CELL_MIDDLE = (CELL_VOXELS - 1) / 2
_TILE_VOXELS = (112, 256, 192)  # the largest, which needs about 400 MB
_TILE_OVERLAP_VOXELS = 16
# The axes (k, j, i) that each view mirrors, and whether it then swaps j and i.
_VIEWS = [(np.array(signs), signs.count(-1) % 2 == 1) for signs in itertools.product((1, -1), repeat=3)]


class Candidate(NamedTuple):
    center_lps: np.ndarray
    diameter_mm: float
    logit: float


def sweep(
    network: RunNetwork,
    grid: SearchGrid,
    min_logit: float,
    bounds_lps: np.ndarray | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> list[Candidate]:
    """Return the peaks of the network's map of the grid, or of a box in it, best first."""
    low_kji, high_kji = np.zeros(3, int), np.array(grid.hu_kji.shape)
    if bounds_lps is not None:
        low_kji, high_kji = np.clip(np.rint(grid.to_kji(bounds_lps)).astype(int), 0, high_kji)
    tiles = list(itertools.product(*map(_spans, low_kji, high_kji, _TILE_VOXELS)))
    candidates = []
    for done, tile in enumerate(tiles):
        report(done / len(tiles))
        start_kji, stop_kji, own_start_kji, own_stop_kji = np.transpose(tile)
        maps = network(grid.block(start_kji, stop_kji - start_kji)[None])
        logit = maps["logit"][0]
        for cell in np.argwhere((logit >= min_logit) & (logit == ndimage.maximum_filter(logit, 3))):
            corner_kji, index = start_kji + CELL_VOXELS * cell, (0, *cell)
            if (corner_kji >= own_start_kji).all() and (corner_kji < own_stop_kji).all():
                center_lps = grid.to_lps(corner_kji + CELL_MIDDLE + maps["offset_kji"][index])
                diameter_mm = float(np.exp(maps["log_diameter"][index])) * grid.voxel_mm
                candidates.append(Candidate(center_lps, diameter_mm, float(maps["logit"][index])))
    return sorted(candidates, key=lambda candidate: -candidate.logit)


def look_closer(networks: Sequence[RunNetwork], grid: SearchGrid, candidate: Candidate) -> Candidate:
    """Average eight mirrored crops, which are shared out among the networks, with the candidate in one cell."""
    cell = CROP_VOXELS // CELL_VOXELS // 2
    middle = cell * CELL_VOXELS + CELL_MIDDLE
    low_kji = np.rint(grid.to_kji(candidate.center_lps) - middle).astype(int)
    block = grid.block(low_kji, CROP_VOXELS + CELL_VOXELS)  # its own middle is that cell's, however it is mirrored
    logits: list[float] = []
    log_diameters: list[float] = []
    offsets_kji = []
    for number, network in enumerate(networks[: len(_VIEWS)]):
        views = _VIEWS[number :: len(networks)]
        maps = network(np.stack([_view(block, signs, is_swapped) for signs, is_swapped in views]))
        logits.extend(maps["logit"][:, cell, cell, cell])
        log_diameters.extend(maps["log_diameter"][:, cell, cell, cell])
        for offset_kji, (signs, is_swapped) in zip(maps["offset_kji"][:, cell, cell, cell], views):
            offsets_kji.append(signs * (offset_kji[[0, 2, 1]] if is_swapped else offset_kji))
    # A lesion that the scan cuts through is marked at the scan's edge.
    center_lps = grid.to_lps(np.clip(low_kji + middle + np.mean(offsets_kji, 0), 0, np.array(grid.hu_kji.shape) - 1))
    return Candidate(center_lps, float(np.exp(np.mean(log_diameters))) * grid.voxel_mm, float(np.mean(logits)))


def _view(block: np.ndarray, signs: np.ndarray, is_swapped: bool) -> np.ndarray:
    mirrored = block[:: signs[0], :: signs[1], :: signs[2]][:CROP_VOXELS, :CROP_VOXELS, :CROP_VOXELS]
    return mirrored.swapaxes(1, 2) if is_swapped else mirrored


def _spans(low: int, high: int, longest: int) -> list[tuple[int, int, int, int]]:
    """Split one axis into tiles: the start and stop of each with its overlap, then of the part that it answers for."""
    count = max(-((low - high) // longest), 1)
    step = _rounded_up((high - low) / count)
    spans = []
    for own_start in range(low, high, max(step, 1)):
        own_stop = min(own_start + step, high)
        start, stop = max(own_start - _TILE_OVERLAP_VOXELS, low), min(own_stop + _TILE_OVERLAP_VOXELS, high)
        spans.append((start, start + _rounded_up(stop - start), own_start, own_stop))
    return spans


def _rounded_up(voxels: float) -> int:
    return int(np.ceil(voxels / SIZE_STEP_VOXELS)) * SIZE_STEP_VOXELS
