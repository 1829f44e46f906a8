"""Notices a list whose points are in the wrong frame, or that has one nodule twice."""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..base.geometry import Point, swap_ras_lps
from ..finding import Finding
from ..imaging.scan import Scan
from .case_list import ListedCase
from .terms import Label

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_SAME_PLACE_MM = 3.0
_MIN_FOUND_SHARE = 1 / 3
_MAX_MIRRORED_SHARE = 0.2
_SURROUNDINGS_MM = 20
_LUNG_BELOW_HU = -500
_STANDS_OUT_HU = 100


@dataclass(frozen=True, eq=False)
class _Place:
    case: ListedCase
    center_lps: Point
    radius_mm: float

    @property
    def line(self) -> int:
        return self.case.entry.row.line


class ListChecks:
    """Is told of each case as its scan is read, and then says what is wrong with the list as a whole."""

    def __init__(self, analyzer: Analyzer | None) -> None:
        self._analyzer = analyzer
        self._places: dict[str, list[_Place]] = defaultdict(list)
        self._expected_count = 0
        self._missed: list[ListedCase] = []
        self._mirrored: set[ListedCase] = set()

    def add(self, case: ListedCase, scan: Scan, scan_key: str, finding: Finding | None) -> None:
        """`finding` is the analyzer's at the case's point, and `scan_key` is from `identity_of`."""
        place = _Place(case, case.point_lps, _SAME_PLACE_MM)
        if finding and finding.is_nodule and finding.size:
            place = _Place(case, finding.center_lps, max(_SAME_PLACE_MM, finding.size.short_mm / 2))
        self._places[scan_key].append(place)
        if Label.NOT_A_NODULE in case.references.values():
            return
        self._expected_count += 1
        if not (finding.is_nodule if finding else _stands_out(scan, case.point_lps)):
            self._missed.append(case)
            mirrored_lps = swap_ras_lps(case.point_lps)
            if scan.contains(mirrored_lps) and self._has_nodule(scan, mirrored_lps):
                self._mirrored.add(case)

    def problems(self) -> Iterator[str]:
        """Yield a sentence for each reason to stop."""
        expected, mirrored = self._expected_count, len(self._mirrored)
        found = expected - len(self._missed)
        seen = "The model finds a nodule" if self._analyzer else "Something stands out from the lung"
        share = f"{seen} at {found or 'none'} of the {expected} points" if expected > 1 else self._nothing_there
        if mirrored > found or mirrored >= max(2, _MAX_MIRRORED_SHARE * expected):
            yield (
                f"{share}, but at {mirrored} {'more ' if found else ''}with x and y negated: RAS and LPS look swapped. "
                "If the list is in RAS, as Slicer shows points, name its columns r, a and s."
            )
        elif found < _MIN_FOUND_SHARE * expected:
            yield f"{share}. The points must be in LPS millimetres, in the very scans that the list names."
        for first, second in self._pairs():
            name = second.case.entry.row.table.path.name
            distance_mm = math.dist(first.case.point_lps, second.case.point_lps)
            yield (
                f"{name}, lines {first.line} and {second.line}: one nodule is listed twice "
                f"(the points are {distance_mm:.1f} mm apart in the same scan)."
            )

    def doubts(self) -> dict[ListedCase, list[str]]:
        """Return what the organiser should look at in each doubtful case."""
        doubts = defaultdict(list)
        for case in self._missed:
            mirrored = ", but does with x and y negated" if case in self._mirrored else ""
            doubts[case].append(f"{self._nothing_there}{mirrored}.")
        for pair in self._pairs():
            for place, other in (pair, pair[::-1]):
                doubts[place.case].append(f"The same nodule as on line {other.line}.")
        return dict(doubts)

    @property
    def _nothing_there(self) -> str:
        return "The model finds no nodule at the point" if self._analyzer else "Nothing stands out at the point"

    def _has_nodule(self, scan: Scan, point_lps: Point) -> bool:
        return self._analyzer.analyze(scan, point_lps).is_nodule if self._analyzer else _stands_out(scan, point_lps)

    def _pairs(self) -> list[tuple[_Place, _Place]]:
        """Pair each nodule that is listed again with its first listing."""
        pairs = []
        for unsorted in self._places.values():
            places = sorted(unsorted, key=lambda place: place.line)
            centers, points = [place.center_lps for place in places], [place.case.point_lps for place in places]
            first_of = list(range(len(places)))
            for positions, radii in ((centers, [place.radius_mm for place in places]), (points, _SAME_PLACE_MM)):
                for index, near in enumerate(KDTree(positions).query_ball_point(positions, radii)):
                    for other in near:
                        first_of[max(index, other)] = min(first_of[max(index, other)], index, other)
            pairs += [(places[first], places[index]) for index, first in enumerate(first_of) if first != index]
        return sorted(pairs, key=lambda pair: pair[1].line)


def identity_of(scan: Scan) -> str:
    """Return a key that is the same for copies of a scan under other names."""
    sample_hu = np.ascontiguousarray(scan.hu_kji[::3, ::3, ::3], np.float32)
    return hashlib.sha256(sample_hu.tobytes() + (scan.ijk_to_lps.round(1) + 0.0).tobytes()).hexdigest()


def _stands_out(scan: Scan, point_lps: Point) -> bool:
    """Tell, without a model, whether something at a point is denser than lung around it. Vessels and walls are too."""
    hu_kji = scan.cube(point_lps, _SURROUNDINGS_MM).hu_kji
    lung_hu = hu_kji[hu_kji < _LUNG_BELOW_HU]
    if lung_hu.size < hu_kji.size / 5:
        return False
    near = slice(_SURROUNDINGS_MM - 2, _SURROUNDINGS_MM + 3)
    densest_hu = ndimage.uniform_filter(hu_kji[near, near, near], 3)[1:-1, 1:-1, 1:-1].max()
    return bool(densest_hu > np.median(lung_hu) + _STANDS_OUT_HU)
