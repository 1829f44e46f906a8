"""Where a point is: in which lung and lobe, or clearly outside the lungs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..base.geometry import Point, apply
from ..finding import Finding
from ..imaging.scan import LobeMap, Scan
from ..location import Lobe, Location, Side
from .lobe_border import is_beyond_fissure
from .lobes import LOBE_RULE, Fissure, LobeRule, lobe_probabilities, position_in_lung
from .lungs import Lungs
from .region import Region

_ON_LUNG_MM = 10.0
_MIN_DOUBT = 0.03  # with less, the fissure is unlikely to be within reach of a search
# A sheet can be the wrong fissure, so it multiplies the odds that position gives and does not replace them.
_SEEN_ODDS = 50.0
_MIN_PROBABILITY_WITH_FISSURE = 0.95
_MAP_REACH_MM = 15.0  # around a point that a lobe map leaves unlabelled
_MAP_SHELL_MM = 3.0
_MAP_MIN_SHARE = 0.8


def with_location(finding: Finding, scan: Scan, lungs: Lungs | None, lobe_map: LobeMap | None = None) -> Finding:
    """Return the finding with its side and lobe, or as no nodule if it is clearly outside the lungs."""
    if lobe_map is not None:
        radius_mm = finding.size.long_mm / 2 if finding.size and finding.is_nodule else 0.0
        point_lps = finding.center_lps if finding.is_nodule else finding.click_lps
        mapped = location_in_lobe_map(lobe_map.labels_kji, lobe_map.ijk_to_lps, lobe_map.lobes, point_lps, radius_mm)
        if mapped:
            return replace(finding, location=mapped)
    if lungs is None:
        return finding
    # The centre of a mass that grows into the chest wall can lie outside, and the click on it inside.
    # Without a nodule the centre means little: from the liver, for example, it drifts up to the lung.
    points_lps = [finding.center_lps, finding.click_lps]
    for point_lps in points_lps if finding.is_nodule else reversed(points_lps):
        if location := location_in_lungs(lungs, point_lps, scan):
            if not finding.is_nodule and lungs.distance_mm(finding.click_lps) > _ON_LUNG_MM:
                location = Location(location.side)
            return replace(finding, location=location)
    return replace(finding, is_nodule=False, outside_lungs=why_outside(lungs, finding.click_lps) or "")


def why_outside(lungs: Lungs, point_lps: Point) -> str | None:
    """Say in a sentence why a point is clearly not in or on a lung. Return None if it is, or may be."""
    distance_mm = float(lungs.distance_mm(point_lps))
    if distance_mm <= _ON_LUNG_MM:
        return None
    bottom_mm, top_mm = lungs.bounds_lps[:, 2]
    if bottom_mm <= point_lps[2] <= top_mm and not lungs.body.contains(point_lps):
        return "The point is outside the body."
    if lungs.chest.distance_mm(point_lps) > lungs.margin_mm:
        return f"The point is {distance_mm / 10:.0f} cm from the lungs."
    return None


def location_in_lungs(
    lungs: Lungs, point_lps: Point, scan: Scan | None = None, rule: LobeRule = LOBE_RULE
) -> Location | None:
    """Tell the side and lobe from a point's position. Return None for a point clearly outside the lungs.

    With the scan, a visible fissure decides where position leaves the lobe open.
    """
    if why_outside(lungs, point_lps):
        return None
    distance_mm = {side: float(lung.distance_mm(point_lps)) for side, lung in lungs.by_side.items()}
    side = min(Side, key=distance_mm.__getitem__)
    is_on_lung = distance_mm[side] <= _ON_LUNG_MM
    if not is_on_lung:  # the nearest air can be in the other lung, when this one is airless
        side = Side.LEFT if point_lps[0] > lungs.midline_x_mm else Side.RIGHT
    if distance_mm[side] > lungs.margin_mm:
        return Location(side)
    lung = lungs.by_side[side]
    beyond = rule.beyond(side, position_in_lung(lung, point_lps))
    first, second, probability = _likeliest(beyond)
    if not is_on_lung or side not in lungs.whole_sides:
        return Location(side, candidates=(first, second))
    if probability >= rule.min_probability[first]:
        return Location(side, first)
    if scan is not None and (seen := _seen_fissures(scan, point_lps, lung, beyond, rule)):
        first, second, probability = _likeliest(beyond | seen)
        if probability >= _MIN_PROBABILITY_WITH_FISSURE:
            return Location(side, first)
    return Location(side, candidates=(first, second))


def _likeliest(beyond: Mapping[Fissure, np.ndarray]) -> tuple[Lobe, Lobe, float]:
    """Return the two likeliest lobes, and the first one's probability."""
    probabilities = lobe_probabilities(beyond)
    first, second = sorted(probabilities, key=lambda lobe: -probabilities[lobe])[:2]
    return first, second, float(probabilities[first])


def _seen_fissures(
    scan: Scan, point_lps: Point, lung: Region, beyond: Mapping[Fissure, np.ndarray], rule: LobeRule
) -> dict[Fissure, np.ndarray]:
    """Search for the fissures whose side is in doubt, and return new probabilities for those that are visible."""
    seen = {}
    for fissure, probability in beyond.items():
        if min(probability, 1 - probability) < _MIN_DOUBT:
            continue
        is_beyond = is_beyond_fissure(scan, point_lps, lung, fissure, rule)
        if is_beyond is not None:
            odds = probability / (1 - probability) * (_SEEN_ODDS if is_beyond else 1 / _SEEN_ODDS)
            seen[fissure] = odds / (1 + odds)
    return seen


def location_in_lobe_map(
    labels_kji: np.ndarray, ijk_to_lps: np.ndarray, lobes: Mapping[int, Lobe], point_lps: Point, radius_mm: float = 0.0
) -> Location | None:
    """Read the side and lobe from a label map. Labels that are not in `lobes` count as background.

    Segmentations often leave a nodule out. For a point without a lobe, the nearest labelled voxels decide, up to
    15 mm beyond the nodule's radius. Return None if there are none.
    """
    point_ijk = apply(np.linalg.inv(ijk_to_lps), point_lps)
    size_ijk = np.array(labels_kji.shape[::-1])
    nearest_ijk = np.rint(point_ijk).astype(int)
    if ((nearest_ijk >= 0) & (nearest_ijk < size_ijk)).all():
        own = lobes.get(labels_kji[tuple(nearest_ijk[::-1])].item())
        if own is not None:
            return Location(Side.of(own), own)

    reach_mm = radius_mm + _MAP_REACH_MM
    reach_ijk = reach_mm * np.linalg.norm(np.linalg.inv(ijk_to_lps)[:3, :3], axis=1)
    low = np.clip(np.floor(point_ijk - reach_ijk), 0, size_ijk).astype(int)
    high = np.clip(np.ceil(point_ijk + reach_ijk) + 1, 0, size_ijk).astype(int)
    block = labels_kji[low[2] : high[2], low[1] : high[1], low[0] : high[0]]
    is_lobe = np.isin(block, list(lobes))
    distances_mm = np.linalg.norm(apply(ijk_to_lps, np.argwhere(is_lobe)[:, ::-1] + low) - point_lps, axis=1)
    if not (distances_mm <= reach_mm).any():
        return None
    in_shell = distances_mm <= min(distances_mm.min() + _MAP_SHELL_MM, reach_mm)
    votes = Counter(lobes[label] for label in block[is_lobe][in_shell].tolist())
    side = Side.of(votes.most_common(1)[0][0])
    ranked = [(lobe, count) for lobe, count in votes.most_common() if Side.of(lobe) is side]
    if ranked[0][1] >= _MAP_MIN_SHARE * sum(count for _, count in ranked):
        return Location(side, ranked[0][0])
    return Location(side, candidates=(ranked[0][0], ranked[1][0]))
