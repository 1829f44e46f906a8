"""Chooses where training crops are cut: at nodules, at made-up lesions and at the network's own false marks."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from noduletype.analysis.candidates import RunNetwork
from noduletype.analysis.detection import mass_candidates, nodule_candidates
from noduletype.analysis.lungs import Lungs, find_lungs
from noduletype.analysis.search_grid import SearchGrid, search_grid
from noduletype.base.geometry import apply
from noduletype.errors import InputError
from noduletype.nodule_type import NoduleType

from ..data.marks import ReferenceMark, ScanCase
from .cases import CubeCase
from .crops import INPUTS, Crop, CropMark, cut_crop
from .synthetic import paint_ground_glass, paint_mass

BATCH_SIZE = 16
# How much oftener than a solid nodule each is drawn.
_TYPE_WEIGHTS = {NoduleType.NON_SOLID: 3.0, NoduleType.PART_SOLID: 2.0, NoduleType.SPICULATED: 2.0}
_MAX_SEARCHED_AT_ONCE = 250


class Source(NamedTuple):
    """Voxels to cut crops from, and what is marked in them."""

    grid: SearchGrid
    marks: list[ReferenceMark]
    lungs: Lungs | None
    lung_points_lps: np.ndarray


def cube_source(case: CubeCase) -> Source:
    grid = search_grid(case.scan, None)
    inner = (slice(10, -10, 3),) * 3
    points_lps = grid.to_lps(10 + 3 * np.argwhere(grid.hu_kji[inner] < -650))
    own = case.marks[0]
    is_clear = np.linalg.norm(points_lps - own.center_lps, axis=1) > own.diameter_mm / 2 + 12
    return Source(grid, case.marks, None, points_lps[is_clear])


def scan_source(case: ScanCase) -> Source:
    lungs = find_lungs(case.scan)
    if lungs is None:
        raise InputError(f"No lungs were found in the scan {case.id}. The list of scans is for whole chests.")
    points_lps = apply(lungs.ijk_to_lps, np.argwhere(lungs.mask_kji)[:, ::-1])
    return Source(search_grid(case.scan, lungs), case.marks, lungs, points_lps)


class _FalseMarks:
    """The false marks in some sources. The surer the network was of one, the oftener it is drawn."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._marks: list[tuple[Source, np.ndarray]] = []
        self._weights = self._cumulated = np.zeros(0)
        self._turns = itertools.cycle(sources)

    def refresh(self, network: RunNetwork) -> None:
        """Search the sources again or, where they are many, those whose turn it is."""
        count = min(len(self._sources), _MAX_SEARCHED_AT_ONCE)
        # The older marks fade, but are not forgotten at once.
        weights = list(self._weights * 0.5 ** (count / max(len(self._sources), 1)))
        for source in itertools.islice(self._turns, count):
            search = nodule_candidates if source.grid.voxel_mm == 1 else mass_candidates
            for candidate in search(network, source.grid, source.lungs):
                if _is_unmarked(candidate.center_lps, source.marks) and _is_inner(candidate.center_lps, source):
                    self._marks.append((source, candidate.center_lps))
                    weights.append(float(expit(candidate.logit)) ** 1.5)
        self._weights = np.array(weights)
        self._cumulated = np.cumsum(weights)

    def draw(self, rng: np.random.Generator) -> tuple[Source, np.ndarray]:
        if not self._marks:
            return _in_lung(self._sources, rng)
        return self._marks[np.searchsorted(self._cumulated, rng.uniform(0, self._cumulated[-1]))]


class Sampler:
    def __init__(self, cubes: Sequence[Source], types: Sequence[NoduleType], scans: Sequence[Source]) -> None:
        self._cubes, self._scans = cubes, scans
        self._cubes_with_lung = [cube for cube in cubes if len(cube.lung_points_lps)]
        self._coarse_scans = [scan._replace(grid=scan.grid.coarser(INPUTS.mass_voxel_mm)) for scan in scans]
        weights = np.array([_TYPE_WEIGHTS.get(each, 1.0) for each in types])
        self._cube_shares = weights / weights.sum()
        self._false_in_cubes = _FalseMarks(self._cubes_with_lung)
        self._false_in_scans = _FalseMarks(scans)
        self._false_masses = _FalseMarks(self._coarse_scans)

    def find_false_marks(self, network: RunNetwork) -> None:
        for false_marks in (self._false_in_cubes, self._false_in_scans, self._false_masses):
            false_marks.refresh(network)

    def batch(self, rng: np.random.Generator) -> list[Crop]:
        """Return `BATCH_SIZE` crops."""
        cubes = [self._cubes[index] for index in rng.choice(len(self._cubes), 7, p=self._cube_shares)]
        places = [(cube, cube.marks[0].center_lps) for cube in cubes]
        places += [(self._false_in_scans if rng.random() < 0.5 else self._false_in_cubes).draw(rng) for _ in range(5)]
        places.append(self._false_masses.draw(rng))
        places.append(_anywhere(self._scans if rng.random() < 0.5 else self._coarse_scans, rng))
        crops = [cut_crop(source.grid, point_lps, source.marks, rng) for source, point_lps in places]
        return [*crops, self._ground_glass(rng), self._mass(rng)]

    def _ground_glass(self, rng: np.random.Generator) -> Crop:
        source, point_lps = _in_lung(self._scans if rng.random() < 0.5 else self._cubes_with_lung, rng)
        crop = cut_crop(source.grid, point_lps, source.marks, rng)
        k, j, i = np.rint(crop.focus_kji).astype(int)
        if crop.hu_kji[k - 2 : k + 3, j - 2 : j + 3, i - 2 : i + 3].mean() < -650:
            crop.marks.append(CropMark(crop.focus_kji, paint_ground_glass(crop.hu_kji, crop.focus_kji, rng), True))
        return crop

    def _mass(self, rng: np.random.Generator) -> Crop:
        source, point_lps = _in_lung(self._coarse_scans, rng)
        crop = cut_crop(source.grid, point_lps, source.marks, rng)
        if mass := paint_mass(crop.hu_kji, crop.focus_kji, rng):
            crop.marks = [*(mark._replace(is_wanted=False) for mark in crop.marks), CropMark(*mass, True)]
        return crop


def _in_lung(sources: Sequence[Source], rng: np.random.Generator) -> tuple[Source, np.ndarray]:
    source = sources[int(rng.integers(len(sources)))]
    return source, source.lung_points_lps[rng.integers(len(source.lung_points_lps))]


def _anywhere(sources: Sequence[Source], rng: np.random.Generator) -> tuple[Source, np.ndarray]:
    source = sources[int(rng.integers(len(sources)))]
    return source, source.grid.to_lps(rng.uniform(0, source.grid.hu_kji.shape))


def _is_unmarked(point_lps: np.ndarray, marks: Sequence[ReferenceMark]) -> bool:
    centers_lps = np.reshape([mark.center_lps for mark in marks], (-1, 3))
    reach_mm = np.array([mark.diameter_mm / 2 + 3 for mark in marks])
    return bool((np.linalg.norm(centers_lps - point_lps, axis=1) > reach_mm).all())


def _is_inner(point_lps: np.ndarray, source: Source) -> bool:
    """At the face of a cube, a vessel that is cut off cannot be told from a nodule."""
    point_kji = source.grid.to_kji(point_lps)
    return bool(min(*point_kji, *(source.grid.hu_kji.shape - point_kji)) >= 6)
