"""Decides whether another scan has a nodule, lacks it, or leaves that in doubt."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..base.geometry import Point, as_point
from ..case import Decision, Nodule, Origin, Place, Review
from ..imaging.scan import Scan
from .links import is_own_mark
from .surroundings import Counterpart, find_counterpart, opacity_share
from .visits import Visit

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_LEAST_SIMILARITY = 0.5
_LEAST_SIMILARITY_IF_EXPECTED = 0.3  # where a nodule lies just where the lungs' registration puts it
_SIMILARITY_TOLERANCE = 0.1
_ABSENT_BELOW, _PRESENT_FROM = 0.35, 0.7  # of a nodule's opacity
_CENTERS_APART_MM, _CENTERS_APART_RADII = 2.5, 0.6  # the greater of these is still one place
_SPECK_SHARE, _SPECK_MM3 = 0.1, 100.0
_UNSIZED_RADIUS_MM = 3.0


@dataclass(frozen=True)
class Look:
    """What another scan shows at a nodule's place. With neither a nodule nor a doubt, the nodule is absent there."""

    place_lps: Point
    nodule: Nodule | None = None  # that scan's own mark, or else one made for it; with a doubt, the likeliest
    doubt: str = ""
    has_opacity: bool = False  # both scans have the same thing here, which the model takes for no nodule on either


def look_for(
    analyzer: Analyzer, nodule: Nodule, scan: Scan, other: Visit, mapping: Callable[[np.ndarray], np.ndarray]
) -> Look:
    """Look at a nodule's place in another scan, whether or not anyone has marked it there."""
    counterpart = find_counterpart(scan, nodule.center_lps, radius_mm(nodule), other.scan, mapping)
    place_lps = counterpart.point_lps
    if not other.scan.contains(place_lps):
        return Look(place_lps, doubt="One of the scans does not reach this place.")
    there = nodule_at(analyzer, other, place_lps)
    is_in_place = _is_at(there, place_lps, nodule, other.scan)
    seen = there if is_in_place and there.review.is_nodule else None
    is_expected = seen is not None and counterpart.strayed_mm <= _CENTERS_APART_MM
    if counterpart.similarity < (_LEAST_SIMILARITY_IF_EXPECTED if is_expected else _LEAST_SIMILARITY):
        return Look(place_lps, seen, "The lung round it differs too much between the scans.")
    if seen and _is_speck(seen, nodule):
        return Look(place_lps, seen, "One scan has only a speck here, which may be a vessel.")
    if seen:
        return Look(place_lps, seen)

    share = opacity_share(scan, nodule.outline, nodule.center_lps, other.scan, place_lps)
    if not nodule.review.is_nodule:
        return Look(place_lps, has_opacity=(share or 0) >= _PRESENT_FROM)
    if share is not None and share >= _PRESENT_FROM and is_in_place and there.model_outline.mask_kji.any():
        return Look(place_lps, there.reviewed(insisted=True))  # the model is in two minds about one opacity
    if lookalike := _lookalike(analyzer, nodule, scan, other, counterpart):
        if counterpart.lookalike_similarity >= counterpart.similarity - _SIMILARITY_TOLERANCE:
            return Look(counterpart.lookalike_lps, lookalike)
        apart_mm = math.dist(lookalike.center_lps, place_lps)
        return Look(place_lps, lookalike, f"A nodule like it lies {apart_mm:.0f} mm from the expected place.")
    if share is None:
        return Look(place_lps, doubt="It is too faint, or has no outline, to tell whether both scans have it.")
    if there.review.size_withheld:
        return Look(place_lps, doubt="Slices are missing at this place.")
    if share >= _ABSENT_BELOW:
        return Look(place_lps, doubt="Both scans have an opacity here, but the model sees a nodule in only one.")
    return Look(place_lps)


def nodule_at(analyzer: Analyzer, visit: Visit, point_lps: Point) -> Nodule:
    """Return the scan's own mark at a point, or else the model's answer there, as a nodule that is in no record."""
    for statuses in ((Decision.ACCEPTED,), (Decision.PROPOSED, Decision.REJECTED)):
        marked = visit.record.nodule_at(point_lps, statuses)
        if marked and is_own_mark(marked):
            return marked
    nodule = Nodule(Place.in_scan(visit.scan, point_lps), Review(), origin=Origin.MATCHED)
    return nodule.with_finding(analyzer.analyze(visit.scan, point_lps))


def radius_mm(nodule: Nodule) -> float:
    return nodule.review.values.get("long_mm", 2 * _UNSIZED_RADIUS_MM) / 2


def _is_at(there: Nodule, place_lps: Point, nodule: Nodule, other: Scan) -> bool:
    """Tell whether what was found is at the place, since the model also answers for a click beside a nodule."""
    allowed_mm = max(
        math.hypot(_CENTERS_APART_MM, other.slice_mm / 2),
        _CENTERS_APART_RADII * max(radius_mm(nodule), radius_mm(there)),
    )
    return math.dist(there.center_lps, place_lps) <= allowed_mm or (is_own_mark(there) and there.covers(place_lps))


def _is_speck(there: Nodule, nodule: Nodule) -> bool:
    """Tell whether the model alone has found something small where the nodule is many times larger."""
    small_mm3, large_mm3 = (each.review.measurement.volume_mm3 or 0 for each in (there, nodule))
    return not is_own_mark(there) and small_mm3 < min(_SPECK_SHARE * large_mm3, _SPECK_MM3)


def _lookalike(analyzer: Analyzer, nodule: Nodule, scan: Scan, other: Visit, counterpart: Counterpart) -> Nodule | None:
    """Find a nodule like this one near its place, unless that is a neighbour which both scans have."""
    point_lps = counterpart.lookalike_lps
    if math.dist(point_lps, counterpart.point_lps) < 1 or not other.scan.contains(point_lps):
        return None
    if (opacity_share(scan, nodule.outline, nodule.center_lps, other.scan, point_lps) or 0) < _PRESENT_FROM:
        return None
    there = nodule_at(analyzer, other, point_lps)
    if not (there.review.is_nodule and _is_at(there, point_lps, nodule, other.scan)):
        return None
    offset_mm = np.linalg.solve(counterpart.steps_lps, np.subtract(there.center_lps, counterpart.point_lps))
    here_lps = as_point(nodule.center_lps + offset_mm)
    is_here_too = (opacity_share(other.scan, there.outline, there.center_lps, scan, here_lps) or 0) >= _PRESENT_FROM
    return None if is_here_too and not nodule.covers(here_lps) else there
