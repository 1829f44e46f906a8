"""Measures an earlier nodule as today's was measured, and says how far two such volumes can differ by chance."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.geometry import Point
from ..case import Measurement, Nodule
from ..case.change import mass_mg_of
from ..case.comparison import LEAST_ERROR
from ..finding import Finding, Outline
from ..guidelines.appearance import SUBSOLID
from ..imaging.measure import axes_by_plane
from ..imaging.scan import Scan
from .presence import radius_mm
from .same_blur import equally_blurred

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

# The share by which the volume of an unchanged nodule can rise, by the thicker scan's slices (rows) and the mean
# diameter (columns). Testing/comparison_accuracy.py measures it; docs/comparing.md has the method.
ERROR_SLICES_MM = (1.5, 3.0, 5.0)
ERROR_DIAMETERS_MM = (4.0, 6.0, 8.0, 12.0)
ERRORS = (
    (0.30, 0.25, 0.25, 0.25),
    (0.50, 0.35, 0.25, 0.25),
    (1.00, 0.70, 0.45, 0.30),
)
SUBSOLID_FACTOR = 1.4  # the edge of ground glass is less certain


class Remeasured(NamedTuple):
    measurement: Measurement
    error: float
    is_adjusted: bool


def volume_error(diameter_mm: float, slice_mm: float, is_subsolid: bool = False) -> float:
    """Return the least rise in volume, as a share, that counts as growth."""
    by_slice = [np.interp(diameter_mm, ERROR_DIAMETERS_MM, row) for row in ERRORS]
    error = float(np.interp(slice_mm, ERROR_SLICES_MM, by_slice)) * max(slice_mm / ERROR_SLICES_MM[-1], 1)
    return round(max(error * (SUBSOLID_FACTOR if is_subsolid else 1), LEAST_ERROR), 2)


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
        return Remeasured(then, error, False)

    reach_mm = max(radius_mm(nodule), radius_mm(earlier))
    blurred, earlier_blurred = equally_blurred(scan, nodule.center_lps, earlier_scan, place_lps, reach_mm)
    is_as_measured = blurred is scan and today.weights_id == analyzer.weights_id
    today_blurred = today if is_as_measured else analyzer.analyze(blurred, today.center_lps)
    then_blurred = analyzer.analyze(earlier_blurred, earlier.center_lps)
    if not (today_blurred.size and then_blurred.size):
        return Remeasured(then, error, False)

    plane = today.size.guideline_axes.plane
    shown, now, before = (_sizes(finding, plane) for finding in (today, today_blurred, then_blurred))
    long_mm, short_mm, solid_mm = np.maximum(before[:3] + shown[:3] - now[:3], (0.1, 0.1, 0)).round(1).tolist()
    volume_mm3, mass_mg = np.maximum(before[3:] * shown[3:] / now[3:], 0.1).round(1).tolist()
    kind = earlier.review.model_type
    measurement = Measurement(kind, long_mm, min(short_mm, long_mm), min(solid_mm, long_mm), volume_mm3, mass_mg)
    return Remeasured(measurement, error, blurred is not scan or earlier_blurred is not earlier_scan)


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
