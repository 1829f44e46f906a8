"""Measures an earlier nodule as today's was measured, and says how far two such volumes can differ by chance."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..analysis.cautions import THICK_SLICE_MM
from ..base.geometry import Point
from ..case import Measurement, Nodule
from ..case.change import mass_mg_of
from ..case.comparison import LEAST_ERROR
from ..finding import Finding, Outline
from ..guidelines.appearance import SUBSOLID
from ..imaging.measure import axes_by_plane, solid_outline
from ..imaging.scan import Scan
from .presence import radius_mm
from .same_blur import equally_blurred
from .surroundings import density_excess_hu

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

# The 95% limits of the ratio of two volumes of an unchanged nodule, less 1, by the thicker scan's slices (rows) and
# the mean diameter (columns). They are rounded from Testing/comparison_accuracy.py, which docs/comparing.md describes.
ERROR_SLICES_MM = (1.5, 3.0, 5.0)
ERROR_DIAMETERS_MM = (4.0, 6.0, 8.0, 12.0)
SIMULATED_ERRORS = (
    (0.20, 0.11, 0.11, 0.11),
    (0.40, 0.38, 0.36, 0.18),
    (0.60, 0.55, 0.52, 0.45),
)
# What real repeat scans add, such as another breath. With it, thin slices reach the published limit of 25%.
_UNSIMULATED_ERROR = 0.21
_DENSER_CORE_HU = 80.0
_SUBSOLID_FACTOR = 1.2  # ground glass, unlike solid tissue, swells with the breath


class Remeasured(NamedTuple):
    measurement: Measurement
    error: float
    is_adjusted: bool = False
    is_core_denser: bool = False


def volume_error(diameter_mm: float, slice_mm: float, is_subsolid: bool = False) -> float:
    """Return the least rise in volume, as a share, that counts as growth."""
    by_slice = [np.interp(diameter_mm, ERROR_DIAMETERS_MM, row) for row in SIMULATED_ERRORS]
    simulated = float(np.interp(slice_mm, ERROR_SLICES_MM, by_slice)) * max(slice_mm / ERROR_SLICES_MM[-1], 1)
    unsimulated = _UNSIMULATED_ERROR * (_SUBSOLID_FACTOR if is_subsolid else 1)
    return round(max(math.expm1(math.hypot(math.log1p(simulated), math.log1p(unsimulated))), LEAST_ERROR), 2)


def remeasure(
    analyzer: Analyzer, nodule: Nodule, scan: Scan, earlier: Nodule, earlier_scan: Scan, place_lps: Point
) -> Remeasured:
    """Measure the earlier nodule as it would be in today's slices, kernel and plane, by today's weights.

    Both scans are blurred alike and measured. What that changes in today's sizes is then undone in the earlier ones.
    `place_lps` is the point of the earlier scan that answers to today's centre.
    """
    today, then = nodule.review.finding, earlier.review.measurement
    slice_mm = max(scan.slice_mm, earlier_scan.slice_mm)
    is_subsolid = nodule.review.type in SUBSOLID
    diameters_mm = [each.mean_mm for each in (nodule.review.measurement, then) if each.mean_mm]
    error = volume_error(float(np.mean(diameters_mm or [0])), slice_mm, is_subsolid)
    if not (nodule.review.is_nodule and today and today.size and earlier.review.size):
        return Remeasured(then, error)

    reach_mm = max(radius_mm(nodule), radius_mm(earlier))
    blurred, earlier_blurred = equally_blurred(scan, nodule.center_lps, earlier_scan, place_lps, reach_mm)
    is_as_measured = blurred is scan and today.weights_id == analyzer.weights_id
    today_blurred = today if is_as_measured else analyzer.analyze(blurred, today.center_lps)
    then_blurred = analyzer.analyze(earlier_blurred, earlier.center_lps)
    if not (today_blurred.size and then_blurred.size):
        return Remeasured(then, error)

    plane = today.size.guideline_axes.plane
    shown, now, before = (_sizes(finding, plane) for finding in (today, today_blurred, then_blurred))
    long_mm, short_mm, solid_mm = np.maximum(before[:3] + shown[:3] - now[:3], (0.1, 0.1, 0)).round(1).tolist()
    volume_mm3, mass_mg = np.maximum(before[3:] * shown[3:] / now[3:], 0.1).round(1).tolist()
    kind = earlier.review.model_type
    measurement = Measurement(kind, long_mm, min(short_mm, long_mm), min(solid_mm, long_mm), volume_mm3, mass_mg)
    is_adjusted = blurred is not scan or earlier_blurred is not earlier_scan
    has_more_core = today.size.solid_mm > solid_mm and (is_subsolid or kind in SUBSOLID)
    # In thick slices a small core's density depends on where the slices fall.
    core = solid_outline(scan, nodule.model_outline) if has_more_core and slice_mm <= THICK_SLICE_MM else None
    excess_hu = density_excess_hu(blurred, core, nodule.center_lps, earlier_blurred, place_lps) if core else 0
    return Remeasured(measurement, error, is_adjusted, excess_hu >= _DENSER_CORE_HU)


def _sizes(finding: Finding, plane: str) -> np.ndarray:
    """Return the long and short axis in a plane, the solid part, the volume and the mass."""
    size, outline = finding.size, finding.outline
    assert size is not None
    axes = next((each for each in (size.axial_axes, size.guideline_axes) if each.plane == plane), None)
    if axes is None:
        assert outline is not None
        spanned_kji = outline.mask_kji if outline.extent_kji is None else outline.extent_kji
        axes = axes_by_plane(Outline(spanned_kji, outline.ijk_to_lps))[plane]
    return np.array([axes.long_mm, axes.short_mm, size.solid_mm, size.volume_mm3, mass_mg_of(size)])
