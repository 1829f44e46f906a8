"""Cuts augmented training crops, and says what the network should answer in each cell of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from noduletype.analysis.candidates import CELL_MIDDLE
from noduletype.analysis.search_grid import SearchGrid
from noduletype.base.geometry import rotation_about
from noduletype.imaging.reslice import reslice
from noduletype.model.detector_weights import DetectorInputs
from noduletype.model.networks.detector import CELL_VOXELS, CROP_VOXELS

from ..data.marks import NODULE, ReferenceMark
from .synthetic import smooth_noise

# The windows show ground glass against lung, and soft tissue against fat and calcium.
INPUTS = DetectorInputs(windows_hu=((-1000.0, -300.0), (-300.0, 500.0)), mass_voxel_mm=3)

_CELLS = CROP_VOXELS // CELL_VOXELS
_CELL_MIDDLES_KJI = np.indices((_CELLS,) * 3).reshape(3, -1).T * CELL_VOXELS + CELL_MIDDLE
_CROP_MIDDLE = (CROP_VOXELS - 1) / 2
_BLOCK_VOXELS = 50
_MAX_SHIFT_VOXELS = 6


class CropMark(NamedTuple):
    center_kji: np.ndarray
    diameter_voxels: float
    is_wanted: bool  # or else the network may say what it likes there


@dataclass
class Crop:
    hu_kji: np.ndarray
    focus_kji: np.ndarray  # where the point that it was cut around has landed
    marks: list[CropMark] = field(default_factory=list)


class Targets(NamedTuple):
    """One value for each cell of a crop."""

    find_weight: np.ndarray  # adds up to 1 over the cells in the middle of each nodule
    place_weight: np.ndarray  # adds up to 1 over all of its cells, any of which may come out as the peak
    is_background: np.ndarray
    offset_kji: np.ndarray
    log_diameter: np.ndarray


def cut_crop(grid: SearchGrid, point_lps: np.ndarray, marks: Sequence[ReferenceMark], rng: np.random.Generator) -> Crop:
    """Cut a crop around a point: shifted and mirrored, and every second time also turned and scaled.

    Whole scans too are read only as far as a nodule's cube reaches. Otherwise the repeated voxels in the corners of a
    turned crop would tell the network that it is looking at a nodule.
    """
    point_kji = grid.to_kji(point_lps)
    shift = rng.uniform(-_MAX_SHIFT_VOXELS, _MAX_SHIFT_VOXELS, 3)
    low_kji = np.rint(point_kji - (_BLOCK_VOXELS - 1) / 2).astype(int)
    block = grid.block(low_kji, _BLOCK_VOXELS)
    signs = rng.choice([-1, 1], 3)
    if rng.random() < 0.5:
        order = [0, 2, 1] if rng.random() < 0.5 else [0, 1, 2]
        start = np.clip(np.rint(point_kji - low_kji - _CROP_MIDDLE + shift), 0, _BLOCK_VOXELS - CROP_VOXELS).astype(int)
        inner = block[tuple(slice(first, first + CROP_VOXELS) for first in start)]
        hu_kji = inner[:: signs[0], :: signs[1], :: signs[2]].transpose(order).astype(np.float32, order="C")
        crop_to_block, middle_kji = np.diag(signs)[:, order], start + _CROP_MIDDLE
    else:
        # In (k, j, i) order, axis 0 is the body's own.
        before, after = (rotation_about(0, rng.uniform(0, 2 * np.pi)) for _ in range(2))
        turned = after @ rotation_about(1, rng.normal(0, 0.35)) @ before
        crop_to_block = turned * signs * np.exp(rng.uniform(-0.2, 0.2) + rng.uniform(-0.08, 0.08, 3))
        middle_kji = point_kji - low_kji + 0.7 * shift
        matrix_ijk = np.eye(4)
        matrix_ijk[:3, :3] = crop_to_block[::-1, ::-1]
        matrix_ijk[:3, 3] = (middle_kji - crop_to_block @ np.full(3, _CROP_MIDDLE))[::-1]
        hu_kji = reslice(block, [matrix_ijk], (CROP_VOXELS,) * 3)[0]

    block_to_crop = np.linalg.inv(crop_to_block)
    points_lps = np.array([point_lps, *(mark.center_lps for mark in marks)])
    focus_kji, *centers_kji = (grid.to_kji(points_lps) - low_kji - middle_kji) @ block_to_crop.T + _CROP_MIDDLE
    voxel_mm = grid.voxel_mm * np.cbrt(abs(np.linalg.det(crop_to_block)))
    crop = Crop(hu_kji, focus_kji)
    for mark, center_kji in zip(marks, centers_kji):
        diameter_voxels, off_middle = mark.diameter_mm / voxel_mm, np.abs(center_kji - _CROP_MIDDLE).max()
        if off_middle < _CROP_MIDDLE + diameter_voxels:
            is_clear = off_middle < _CROP_MIDDLE - 6 and (grid.voxel_mm == 1 or diameter_voxels >= 6)
            crop.marks.append(CropMark(center_kji, diameter_voxels, mark.kind == NODULE and is_clear))
    return crop


def vary_acquisition(hu_kji: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Imitate thicker slices, a sharper kernel, a lower dose or a shallower breath."""
    if rng.random() < 0.15:
        hu_kji = ndimage.uniform_filter1d(hu_kji, 3, axis=0)
    elif rng.random() < 0.12:
        hu_kji = hu_kji + rng.uniform(0.3, 1.0) * (hu_kji - ndimage.uniform_filter(hu_kji, (1, 3, 3)))
    if rng.random() < 0.3:
        hu_kji = hu_kji + rng.uniform(5, 45) * smooth_noise(rng, hu_kji.shape, rng.choice([0.4, 0.8]))
    return hu_kji * float(rng.uniform(0.93, 1.04)) + float(rng.normal(0, 12))


def targets(marks: Sequence[CropMark]) -> Targets:
    """Cells in the middle of a nodule should find it, and cells clear of every mark should find nothing."""
    count = len(_CELL_MIDDLES_KJI)
    answer = Targets(np.zeros(count), np.zeros(count), np.ones(count, bool), np.zeros((count, 3)), np.zeros(count))
    for mark in marks:
        offsets_kji = mark.center_kji - _CELL_MIDDLES_KJI
        distances = np.linalg.norm(offsets_kji, axis=1)
        answer.is_background[distances < max(mark.diameter_voxels / 2 + 2, 6)] = False
        if mark.is_wanted:
            near = distances <= max(0.25 * mark.diameter_voxels, 3.5)
            weights = np.exp(-0.5 * (distances[near] / max(mark.diameter_voxels / 6, 1.5)) ** 2)
            answer.find_weight[near] = weights / weights.sum()
            within = distances <= max(mark.diameter_voxels / 2, 5)
            answer.place_weight[within] = 0.6 * answer.find_weight[within] + 0.4 / within.sum()
            answer.offset_kji[within] = offsets_kji[within]
            answer.log_diameter[within] = np.log(mark.diameter_voxels)
    return answer
