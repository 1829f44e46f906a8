"""Tells the reader when an answer deserves less trust."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..base.geometry import Point
from ..finding import Outline, Size
from ..imaging.measure import measure
from ..imaging.scan import Scan

THICK_SLICE_MM = 2.5  # the thickest that the bundled weights trained on
SMALL_MM = 3.0
MASS_MM = 30.0
_EDGE_MARGIN_MM = 5.0
_NOTABLE_VESSELS_MM = 3.0


def cautions(scan: Scan, center_lps: Point, size: Size | None) -> list[str]:
    """Return a sentence for each reason to doubt the answer at this place."""
    found = []
    if round(scan.slice_mm, 1) > THICK_SLICE_MM:
        found.append(f"Slices are {scan.slice_mm:.1f} mm thick: solid nodules can look subsolid, and sizes are rough.")
    if size and size.long_mm < SMALL_MM:
        found.append(f"Under {SMALL_MM:g} mm: too small to type or measure reliably.")
    if size and size.long_mm > MASS_MM:
        found.append(f"Over {MASS_MM:g} mm: a mass, larger than nearly all that the model learned from.")
    reach_mm = (size.long_mm / 2 if size else 0) + _EDGE_MARGIN_MM
    if not scan.contains(np.asarray(center_lps) + reach_mm * np.vstack([np.eye(3), -np.eye(3)])):
        found.append("At the edge of the scan: part of the nodule or its surroundings may be missing.")
    return found


def left_out_vessels(scan: Scan, outline: Outline | None, size: Size | None) -> list[str]:
    """Return a sentence if the network shortened the solid part by much more than the shape of its vessels explains."""
    if outline is None or size is None or outline.vessels_kji is None or not outline.vessels_kji.any():
        return []
    by_shape = measure(scan, replace(outline, vessels_kji=None))
    if by_shape is None or by_shape.solid_mm - size.solid_mm < _NOTABLE_VESSELS_MM:
        return []
    return [f"Dense strands were taken for vessels. With them the solid part is {by_shape.solid_mm:.0f} mm. Check it."]
