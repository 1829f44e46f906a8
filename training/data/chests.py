"""Whole scans for training: the lung that lesions are painted into, and the places in it that are not nodules."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from noduletype.analysis.detection import Detector
from noduletype.analysis.lungs import Lungs, find_lungs
from noduletype.base.geometry import grid_to_lps
from noduletype.errors import InputError
from noduletype.imaging.masks import dilated, eroded
from noduletype.imaging.reslice import resample_mask
from noduletype.imaging.scan import Scan

from .marks import ReferenceMark, ScanCase, read_scan_cases

FALSE_MARK = "false mark"
_MARGIN_MM = 35.0  # of the scan that is kept around the lungs
_CLEARANCE_MM = 5.0
_TRIED_POINTS = 300_000
_KEPT_POINTS = 4000
_THREADS = 4
_LOWEST_DETECTION = 0.05
# The hilum is sought this far from the midline, and at these shares of the lungs' depth and height.
_HILUM_X_MM, _HILUM_DEPTH, _HILUM_HEIGHT = (20.0, 60.0), (0.35, 0.65), (0.45, 0.7)


@dataclass(frozen=True, eq=False)
class TrainingChest:
    """The chest of a whole scan, in voxels of 1 mm."""

    id: str
    patient: str
    fold: int
    hu_kji: np.ndarray  # int16
    lungs_kji: np.ndarray  # with a margin
    origin_lps: np.ndarray
    background_ijk: dict[str, np.ndarray]  # points clear of every mark, by tissue, and the detector's false marks
    marks: Sequence[ReferenceMark] = ()

    def scan(self) -> Scan:
        return Scan(self.hu_kji, grid_to_lps(self.origin_lps, 1.0))


def read_chests(
    scans: Path, marks_of: Mapping[str, list[ReferenceMark]], folds: Mapping[str, int]
) -> list[TrainingChest]:
    """Read a table of whole scans, leaving out those in which only a tumour is marked."""
    cases = [case for case in read_scan_cases(scans, marks_of, folds) if case.is_fully_marked]
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(partial(chest_of, detector=Detector(device="cpu")), cases))


def chest_of(case: ScanCase, detector: Detector | None) -> TrainingChest:
    """Resample a scan's chest, and pick its background. Without a detector there are no false marks."""
    lungs = find_lungs(case.scan)
    if lungs is None:
        raise InputError(f"No lungs were found in the scan {case.id}. The table of scans is for whole chests.")
    low_lps, high_lps = np.clip(lungs.bounds_lps + np.array([[-_MARGIN_MM], [_MARGIN_MM]]), *case.scan.bounds_lps)
    origin_lps = case.scan.cube(low_lps, 0).origin_lps
    grid, shape_kji = grid_to_lps(origin_lps, 1.0), tuple((high_lps - origin_lps).astype(int)[::-1].tolist())
    hu_kji = case.scan.resample(grid, shape_kji).round().astype(np.int16)
    points_lps = _tissue_points(hu_kji, origin_lps, lungs, np.random.default_rng(zlib.crc32(case.id.encode())))
    if detector:
        marks = detector.detect(case.scan, lungs, _LOWEST_DETECTION)
        points_lps[FALSE_MARK] = np.reshape([mark.point_lps for mark in marks], (-1, 3))
    background = {name: points[_is_clear(points, case.marks)] - origin_lps for name, points in points_lps.items()}
    return TrainingChest(
        case.id,
        case.patient,
        case.fold,
        hu_kji,
        resample_mask(dilated(lungs.mask_kji), lungs.ijk_to_lps, grid, shape_kji) > 0.5,
        origin_lps,
        {name: points for name, points in background.items() if len(points)},
        case.marks,
    )


def _tissue_points(
    hu_kji: np.ndarray, origin_lps: np.ndarray, lungs: Lungs, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Pick voxels at random, and sort them by density and place. "Chest wall" is any soft tissue beside the lungs."""
    points_ijk = rng.integers(hu_kji.shape[::-1], size=(_TRIED_POINTS, 3))
    hu, points_lps = hu_kji[tuple(points_ijk.T[::-1])], points_ijk + origin_lps
    outside_mm = lungs.distance_mm(points_lps)
    is_deep = lungs.region(eroded(lungs.mask_kji)).contains(points_lps)
    _, depth, height = ((points_lps - lungs.bounds_lps[0]) / np.ptp(lungs.bounds_lps, axis=0)).T
    is_central = _within(abs(points_lps[:, 0] - lungs.midline_x_mm), _HILUM_X_MM)
    is_central &= _within(depth, _HILUM_DEPTH) & _within(height, _HILUM_HEIGHT)
    is_between = (abs(points_lps[:, 0] - lungs.midline_x_mm) < _HILUM_X_MM[1]) & _within(height, (0.15, 0.9))
    is_between &= _within(depth, (0.05, 0.8))
    found = {
        "lung": (outside_mm == 0) & (hu < -700),
        "vessel": is_deep & (hu > -300),
        "hilum": is_central & (outside_mm < 6) & _within(hu, (-30, 500)),
        "mediastinum": is_between & ~is_deep & _within(hu, (-30, 500)),
        "chest wall": ~is_deep & (outside_mm < 20) & _within(hu, (-150, 300)),
        "bone": ~is_deep & (outside_mm < 20) & (hu > 300),
    }
    return {tissue: points_lps[mask][:_KEPT_POINTS] for tissue, mask in found.items()}


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])


def _is_clear(points_lps: np.ndarray, marks: Sequence[ReferenceMark]) -> np.ndarray:
    is_clear = np.ones(len(points_lps), bool)
    for mark in marks:
        is_clear &= np.linalg.norm(points_lps - mark.center_lps, axis=1) > mark.diameter_mm / 2 + _CLEARANCE_MM
    return is_clear
