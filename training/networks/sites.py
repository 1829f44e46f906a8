"""Draws the places that the networks learn from: listed nodules, painted lesions, and what is neither."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from noduletype.analysis.cautions import MASS_MM
from noduletype.imaging.scan import Scan
from noduletype.nodule_type import NoduleType

from ..data.chests import FALSE_MARK, TrainingChest
from ..data.clicks import background_ijk, distance_to_nodules_mm, inside_ijk, nodule_like_ijk, random_direction
from ..data.example import CUBE_HALF_MM, Example
from .lesions import Lesion, log_uniform, random_lesion

NODULE_LIKE = "nodule-like"
LARGEST_MASS_MM = 115.0
_LARGEST_IN_CUBE_MM = 22.0
_PLACING_TRIES = 4
_CLEARANCE_MM = 3.0
# How often each kind of background is drawn, from the listed nodules' cubes and from whole scans.
_IN_CUBES = {NODULE_LIKE: 28, "vessel": 12, "lung": 3, "chest wall": 6, "bone": 4}
_IN_CHESTS = {FALSE_MARK: 6, "vessel": 13, "hilum": 14, "mediastinum": 10, "lung": 1, "chest wall": 10, "bone": 2}
_BULKY = ("hilum", "mediastinum", "chest wall", "bone")
_LESION_KINDS = {NoduleType.NON_SOLID: 0.22, NoduleType.PART_SOLID: 0.33, NoduleType.SOLID: 0.45}


class Site(NamedTuple):
    """A place in one of the volumes of `Sites`. With neither an example nor a lesion, it is background."""

    volume: int
    center_ijk: np.ndarray
    long_mm: float  # for background, the size that a click there might arrive at
    example: Example | None = None  # with a lesion too, the listed nodule becomes that lesion's solid part
    lesion: Lesion | None = None
    lesion_type: NoduleType | None = None

    @property
    def is_listed(self) -> bool:
        return self.example is not None and self.lesion is None

    @property
    def is_background(self) -> bool:
        return self.example is None and self.lesion is None

    @property
    def is_solid(self) -> bool:
        return self.lesion_type is NoduleType.SOLID if self.lesion else bool(self.example and self.example.is_solid)

    def clicked_anywhere(self, rng: np.random.Generator) -> tuple[Site, np.ndarray]:
        """Draw a click anywhere in the lesion. A painted one moves instead, so that the click stays in lung."""
        if self.example and self.is_listed:
            return self, rng.choice(inside_ijk(self.example)) + rng.normal(0, 0.4, 3)
        if self.lesion is None:
            return self, self.center_ijk
        offset_mm = random_direction(rng) * rng.random() ** 0.4 @ np.linalg.inv(self.lesion.body.squeeze)
        offset_mm *= self.lesion.body.radius
        if self.example:
            return self, self.center_ijk + offset_mm
        return self._replace(center_ijk=self.center_ijk - offset_mm), self.center_ijk


@dataclass(frozen=True, eq=False)
class Sites:
    """The training data of one split. Its volumes are the examples' cubes, and then the chests."""

    examples: Sequence[Example]
    chests: Sequence[TrainingChest] = ()

    def listed(self, rng: np.random.Generator, probabilities: np.ndarray, count: int) -> list[Site]:
        return [self.of_example(index) for index in rng.choice(len(self.examples), count, p=probabilities)]

    def of_example(self, index: int) -> Site:
        example = self.examples[index]
        return Site(index, example.center_ijk, 2 * example.radius_mm, example)

    def painted(self, rng: np.random.Generator, count: int) -> list[Site]:
        """Draw lesions to paint. Returns none if the volumes hold no lung."""
        return [self._painted(rng) for _ in range(count if self._lung_places else 0)]

    def background(self, rng: np.random.Generator, count: int) -> list[Site]:
        """Draw places that are not nodules. Returns none if the cubes hold none."""
        kinds = list(self._backgrounds)
        weights = np.array([(_IN_CHESTS if in_chest else _IN_CUBES)[tissue] for in_chest, tissue in kinds], float)
        sites = []
        for index in rng.choice(len(kinds), count, p=weights / weights.sum()) if kinds else ():
            (in_chest, tissue), places = kinds[index], self._backgrounds[kinds[index]]
            largest_mm = (LARGEST_MASS_MM if tissue in _BULKY else 60.0) if in_chest else 36.0
            is_small = rng.random() < (0.2 if tissue in _BULKY else 0.65)
            long_mm = log_uniform(rng, 4, 14) if is_small else log_uniform(rng, 12, largest_mm)
            sites.append(Site(*_one_of(places, rng), long_mm))
        return sites

    def scan(self, volume: int) -> Scan:
        return (self.chests[volume - len(self.examples)] if self.is_chest(volume) else self.examples[volume]).scan()

    def is_chest(self, volume: int) -> bool:
        return volume >= len(self.examples)

    def is_background(self, volume: int, center_ijk: np.ndarray, width_mm: float) -> bool:
        """Tell whether something of this width and centre is well within a volume, and is no marked nodule."""
        if not self.is_chest(volume):
            is_inside = abs(center_ijk - CUBE_HALF_MM).max() + width_mm / 3 < CUBE_HALF_MM
            return bool(is_inside and self._room_mm(volume, center_ijk) > _CLEARANCE_MM + width_mm / 3)
        chest = self.chests[volume - len(self.examples)]
        is_inside = ((center_ijk > 0) & (center_ijk < chest.hu_kji.shape[::-1])).all()
        return bool(is_inside) and all(
            math.dist(center_ijk + chest.origin_lps, mark.center_lps) > mark.diameter_mm / 2 + _CLEARANCE_MM
            for mark in chest.marks
        )

    def _painted(self, rng: np.random.Generator) -> Site:
        kind = list(_LESION_KINDS)[rng.choice(len(_LESION_KINDS), p=list(_LESION_KINDS.values()))]
        if kind is NoduleType.PART_SOLID and self._cores and rng.random() < 0.25:
            site = self.of_example(rng.choice(self._cores))
            long_mm = site.long_mm * 1.2 + rng.uniform(6, 14)
            lesion = random_lesion(rng, NoduleType.NON_SOLID, long_mm)._replace(least_contrast_hu=200.0)
            return site._replace(long_mm=long_mm, lesion=lesion, lesion_type=kind)
        if kind is NoduleType.SOLID:
            long_mm = log_uniform(rng, 26, LARGEST_MASS_MM) if rng.random() < 0.8 else log_uniform(rng, 4, 26)
        else:
            long_mm = log_uniform(rng, 5 if kind is NoduleType.NON_SOLID else 9, 34)
        in_cubes, in_chests = (self._backgrounds.get((in_chest, "lung")) for in_chest in (False, True))
        fits_a_cube = long_mm < _LARGEST_IN_CUBE_MM and rng.random() < 0.6
        places = (in_cubes if fits_a_cube else in_chests) or self._lung_places
        if long_mm > MASS_MM and rng.random() < 0.45:  # most of the vessels' volume is near the hilum
            places = self._backgrounds.get((True, "vessel"), places)
        # Of a few places, take one where the lesion does not swallow a listed nodule.
        tries = (_one_of(places, rng) for _ in range(_PLACING_TRIES))
        place = next((each for each in tries if self._room_mm(*each) > 0.7 * long_mm), None)
        place = place or _one_of(in_chests or places, rng)
        return Site(*place, long_mm, lesion=random_lesion(rng, kind, long_mm), lesion_type=kind)

    def _room_mm(self, volume: int, point_ijk: np.ndarray) -> float:
        if self.is_chest(volume):
            return np.inf
        return float(distance_to_nodules_mm(self.examples[volume], point_ijk))

    @property
    def _lung_places(self) -> list[tuple[int, np.ndarray]]:
        return self._backgrounds.get((False, "lung")) or self._backgrounds.get((True, "lung"), [])

    @cached_property
    def _backgrounds(self) -> dict[tuple[bool, str], list[tuple[int, np.ndarray]]]:
        """The volumes and their points, by whether the volume is a chest and by tissue."""
        places = defaultdict(list)
        for volume, example in enumerate(self.examples):
            for tissue, points in {**background_ijk(example), NODULE_LIKE: nodule_like_ijk(example)}.items():
                if len(points):
                    places[False, tissue].append((volume, points))
        for volume, chest in enumerate(self.chests, len(self.examples)):
            for tissue, points in chest.background_ijk.items():
                places[True, tissue].append((volume, points))
        return dict(places)

    @cached_property
    def _cores(self) -> list[int]:
        """The examples that can stand for a solid part."""
        return [
            index
            for index, example in enumerate(self.examples)
            if example.is_solid and example.outline_kji is not None and example.radius_mm < 7
        ]


def _one_of(places: Sequence[tuple[int, np.ndarray]], rng: np.random.Generator) -> tuple[int, np.ndarray]:
    volume, points_ijk = places[int(rng.integers(len(places)))]
    return volume, points_ijk[rng.integers(len(points_ijk))]
