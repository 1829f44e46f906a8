"""Missing slices: where they are, and which nodules cannot be measured because of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.geometry import Point, apply, as_point
from ..finding import Finding, Outline

SIZE_WITHHELD = "Slices are missing through this nodule, so it is not measured. Load the whole series."
_GAP_FROM_STEPS = 1.5  # one missing slice doubles the step
# The outline can stop just short of a slice on which the nodule is still faintly seen.
_OUTLINE_MARGIN_MM = 1.0


@dataclass(frozen=True)
class SliceGap:
    """The slab between two neighbouring slices that lie too far apart."""

    before_lps: Point  # any point of the last slice before the gap
    after_lps: Point  # any point of the first slice after it
    normal_lps: Point  # of the slices, with length 1

    def moved(self, matrix: np.ndarray) -> SliceGap:
        """Return the gap as it lies after a 4×4 affine transform."""
        normal = np.linalg.inv(matrix[:3, :3]).T @ self.normal_lps
        before, after = apply(matrix, np.array([self.before_lps, self.after_lps]))
        return SliceGap(as_point(before), as_point(after), as_point(normal / np.linalg.norm(normal)))

    def crosses(self, points_lps: np.ndarray, margin_mm: float = 0.0) -> bool:
        """Tell whether the gap overlaps the range of slices that the points span."""
        low_mm, high_mm = sorted(np.array([self.before_lps, self.after_lps]) @ self.normal_lps)
        heights_mm = points_lps @ self.normal_lps
        return bool(heights_mm.max() + margin_mm > low_mm and heights_mm.min() - margin_mm < high_mm)


def find_gaps(origins_lps: np.ndarray, normal_lps: np.ndarray) -> tuple[SliceGap, ...]:
    """Find the gaps in a stack of slices, given one point of each slice, in the stack's order."""
    normal_lps = normal_lps / np.linalg.norm(normal_lps)
    steps_mm = np.abs(np.diff(origins_lps @ normal_lps))
    if len(steps_mm) < 2:
        return ()
    # The lower quartile is still the true step when half of the slices are missing.
    usual_mm = np.quantile(steps_mm, 0.25, method="lower")
    return tuple(
        SliceGap(as_point(origins_lps[k]), as_point(origins_lps[k + 1]), as_point(normal_lps))
        for k in np.flatnonzero(steps_mm > _GAP_FROM_STEPS * usual_mm)
    )


def crosses_outline(gaps: Sequence[SliceGap], outline: Outline) -> bool:
    """Tell whether any gap crosses an outline."""
    if not gaps or not outline.mask_kji.any():
        return False
    points_lps = apply(outline.ijk_to_lps, np.argwhere(outline.mask_kji)[:, ::-1])
    return any(gap.crosses(points_lps, _OUTLINE_MARGIN_MM) for gap in gaps)


def withhold_size_across_gaps(finding: Finding, gaps: Sequence[SliceGap]) -> Finding:
    """Return the finding without its outline and size if a gap crosses the nodule, and otherwise unchanged.

    What lies in a gap is interpolated, so a size measured across it can be wrong by a third or more.
    """
    holds_center = any(gap.crosses(np.array([finding.center_lps]), _OUTLINE_MARGIN_MM) for gap in gaps)
    if not (holds_center or (finding.outline and crosses_outline(gaps, finding.outline))):
        return finding
    return replace(finding, size=None, outline=None, size_withheld=SIZE_WITHHELD)
