"""Leaves one mark for each lesion, after the analysis has centred and outlined the marks of a search."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..base.geometry import Point, apply
from ..finding import Finding, FoundNodule

_SAME_CENTER_MM = 3.0


def merge_marks(marks: Sequence[FoundNodule]) -> list[FoundNodule]:
    """Merge marks of which one's outline holds the other's centre, and return the rest with the best detection first.

    A merged mark has the better detection, and the finding that describes the whole lesion.
    """
    kept: list[FoundNodule] = []
    for mark in sorted(marks, key=lambda mark: -mark.detection):
        apart = []
        for earlier in kept:  # a mass can take in several marks on its lobules
            whole = _whole_lesion(earlier.finding, mark.finding)
            if whole is None:
                apart.append(earlier)
            else:
                mark = FoundNodule(whole, max(earlier.detection, mark.detection))
        kept = [*apart, mark]
    return sorted(kept, key=lambda mark: -mark.detection)


def _whole_lesion(first: Finding, second: Finding) -> Finding | None:
    """Return the finding that stands for both, or None if they are two lesions."""
    first_holds, second_holds = _holds(first, second.center_lps), _holds(second, first.center_lps)
    if first_holds and second_holds:
        return max(first, second, key=lambda each: (each.is_nodule, each.size.volume_mm3 if each.size else 0))
    if not (first_holds or second_holds):
        return None
    outer, inner = (first, second) if first_holds else (second, first)
    # What the model takes for no nodule could be a mass, or tissue around a true nodule. Neither may be lost.
    return None if inner.is_nodule and not outer.is_nodule else outer


def _holds(finding: Finding, point_lps: Point) -> bool:
    """Tell whether a point is within a finding's outline, or near its centre, where a cavity leaves a hole."""
    core_mm = max(_SAME_CENTER_MM, finding.size.short_mm / 4 if finding.size else 0)
    if math.dist(finding.center_lps, point_lps) <= core_mm:
        return True
    if finding.outline is None:
        return False
    mask_kji = finding.outline.mask_kji
    kji = np.rint(apply(np.linalg.inv(finding.outline.ijk_to_lps), point_lps)).astype(int)[::-1]
    return bool((kji >= 0).all() and (kji < mask_kji.shape).all() and mask_kji[tuple(kji)])
