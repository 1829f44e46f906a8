"""Finds the nodules and masses in a scan."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit

from ..base.geometry import Point, as_point
from ..errors import InputError
from ..imaging.scan import Scan
from ..model.detector_weights import BUNDLED_DETECTOR, load_detector_weights
from ..model.networks.detector import DetectorRunner
from .candidates import Candidate, RunNetwork, look_closer, sweep
from .lungs import Lungs
from .search_grid import SearchGrid, search_grid

MIN_MASS_MM = 24.0  # anything smaller is left to the 1 mm grid
_MIN_EXTENT_FOR_MASSES_MM = 64  # a smaller crop shows too little around a mass
_MIN_CANDIDATE_LOGIT = -3.0
_DOUBTFUL_LOGIT = -0.5  # below it, only so many candidates get a closer look:
_MAX_DOUBTFUL_NODULES, _MAX_DOUBTFUL_MASSES = 32, 6
_MAX_CANDIDATES = 1000
_BEYOND_LUNGS_MM = 10.0  # how far from the lungs the edge of a lesion may be
_MIN_SEPARATION_MM = 5.0
_SURE_MASS_LOGIT = 2.0


@dataclass(frozen=True)
class Detection:
    """One mark. `detection` runs from 0 to 1 and ranks the marks; it is no probability, and not one of cancer."""

    point_lps: Point
    detection: float


class Detector:
    """Searches scans. It keeps nothing of a search, so it can run in any thread."""

    def __init__(self, weights: Path | str | None = None, device: str | None = None) -> None:
        """By default it uses the bundled weights, and CUDA where that works."""
        loaded = load_detector_weights(Path(weights or BUNDLED_DETECTOR))
        self.weights_id = loaded.id
        self.default_min_detection = loaded.min_detection
        self._mass_voxel_mm = loaded.inputs.mass_voxel_mm
        runner = DetectorRunner(loaded, device)
        self._networks: list[RunNetwork] = [partial(runner.maps, name) for name in loaded.parameters]

    def detect(
        self,
        scan: Scan,
        lungs: Lungs | None,
        min_detection: float | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> list[Detection]:
        """Return one mark for each lesion, best first. Without `lungs`, the whole scan is searched.

        `progress` is called many times a second with the percentage done and 100, and may raise to cancel.
        """
        if min_detection is None:
            min_detection = self.default_min_detection
        if not 0 <= min_detection <= 1:
            raise InputError(f"The lowest detection must be from 0 to 1, not {min_detection:g}.")

        def stage(first: int, last: int) -> Callable[[float], None]:
            return lambda share: progress(first + int(share * (last - first)), 100)

        grid = search_grid(scan, lungs, stage(0, 15))
        nodules = nodule_candidates(self._networks[0], grid, lungs, stage(15, 60))
        nodules = self._examined(grid, _shortlist(nodules, _MAX_DOUBTFUL_NODULES), stage(60, 90))
        masses = []
        if max(grid.hu_kji.shape) >= _MIN_EXTENT_FOR_MASSES_MM:
            grid = grid.coarser(self._mass_voxel_mm)
            masses = mass_candidates(self._networks[0], grid, lungs, stage(90, 95))
            masses = self._examined(grid, _shortlist(masses, _MAX_DOUBTFUL_MASSES), stage(95, 100))
            masses = [mass for mass in masses if mass.diameter_mm >= MIN_MASS_MM]
        lesions = one_for_each_lesion([each for each in (*nodules, *masses) if scan.contains(each.center_lps)])
        marks = [Detection(as_point(lesion.center_lps), float(expit(lesion.logit))) for lesion in lesions]
        progress(100, 100)
        return [mark for mark in marks if mark.detection >= min_detection]

    def _examined(
        self, grid: SearchGrid, candidates: Sequence[Candidate], report: Callable[[float], None]
    ) -> list[Candidate]:
        examined = []
        for done, candidate in enumerate(candidates):
            report(done / len(candidates))
            examined.append(_weighed_by_size(look_closer(self._networks, grid, candidate)))
        return examined


def nodule_candidates(
    network: RunNetwork, grid: SearchGrid, lungs: Lungs | None, report: Callable[[float], None] = lambda share: None
) -> list[Candidate]:
    """Sweep the 1 mm grid, and keep what touches the lungs."""
    bounds_lps = None if lungs is None else lungs.bounds_lps + np.array([[-1], [1]]) * _BEYOND_LUNGS_MM
    return _touching(lungs, sweep(network, grid, _MIN_CANDIDATE_LOGIT, bounds_lps, report))


def mass_candidates(
    network: RunNetwork, grid: SearchGrid, lungs: Lungs | None, report: Callable[[float], None] = lambda share: None
) -> list[Candidate]:
    """Sweep the coarse grid, and keep what touches the lungs and may be large enough."""
    found = sweep(network, grid, _MIN_CANDIDATE_LOGIT, None, report)
    return _touching(lungs, [each for each in found if each.diameter_mm >= 0.8 * MIN_MASS_MM])


def one_for_each_lesion(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Join candidates of which one lies within the other, and return them best first.

    The better one keeps its place, except that a mass that the network is sure of keeps its own, so that its lobules
    do not each get a mark.
    """

    def precedence(candidate: Candidate) -> tuple[bool, float]:
        return candidate.diameter_mm >= MIN_MASS_MM and candidate.logit >= _SURE_MASS_LOGIT, candidate.logit

    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=precedence, reverse=True):
        centers_lps = np.reshape([each.center_lps for each in kept], (-1, 3))
        reach_mm = np.maximum([0.6 * each.diameter_mm for each in kept], 0.6 * candidate.diameter_mm)
        within = np.linalg.norm(centers_lps - candidate.center_lps, axis=1) < np.maximum(reach_mm, _MIN_SEPARATION_MM)
        if within.any():
            owner = int(within.argmax())
            kept[owner] = kept[owner]._replace(logit=max(kept[owner].logit, candidate.logit))
        else:
            kept.append(candidate)
    return sorted(kept, key=lambda candidate: -candidate.logit)


def _weighed_by_size(candidate: Candidate) -> Candidate:
    """Lower the odds of a speck, as most false marks are, and raise those of a large mass, the worst thing to miss."""
    as_nodule = min(candidate.diameter_mm, 12) / 6
    as_mass = min(max(candidate.diameter_mm, MIN_MASS_MM), 60) / MIN_MASS_MM
    return candidate._replace(logit=candidate.logit + 1.5 * math.log(as_nodule * as_mass))


def _touching(lungs: Lungs | None, candidates: list[Candidate]) -> list[Candidate]:
    if lungs is None or not candidates:
        return candidates
    distances_mm = lungs.distance_mm(np.array([each.center_lps for each in candidates]))
    return [each for each, mm in zip(candidates, distances_mm) if mm <= each.diameter_mm / 2 + _BEYOND_LUNGS_MM]


def _shortlist(candidates: list[Candidate], max_doubtful: int) -> list[Candidate]:
    """Keep every likely candidate, so that a lung full of metastases loses none, and the best of the doubtful ones."""
    likely_count = sum(each.logit >= _DOUBTFUL_LOGIT for each in candidates)
    return candidates[: min(likely_count + max_doubtful, _MAX_CANDIDATES)]
