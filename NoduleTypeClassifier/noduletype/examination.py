"""All that is computed from the voxels for one click. Training fits the heads to the very same."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from . import evidence
from .finding import Outline, Size
from .fissure import MAX_RADIUS_MM, Sheet, find_sheet
from .geometry import CUBE_HALF_MM, Point, close_up_width_mm
from .locate import locate
from .measure import measure
from .model.heads import Evidence
from .model.runner import Runner
from .scan import Scan
from .views import cut_close_ups, cut_triplets


@dataclass(frozen=True)
class Examination:
    """Without a `size`, the evidence is only the triplets' and, if there is a 3D network, its view of the click."""

    center_lps: Point
    evidence: Evidence
    embedding: np.ndarray
    outline: Outline | None
    size: Size | None
    sheet: Sheet | None


def examine(scan: Scan, click_lps: Point, runner: Runner) -> Examination:
    look = locate(scan, click_lps, runner) if runner.weights.densenet else None
    center_lps, outline = (look.center_lps, look.outline()) if look else (click_lps, None)
    size = measure(scan, outline) if outline else None
    cube = scan.cube(center_lps, CUBE_HALF_MM)
    triplets = runner.triplets(cut_triplets(cube, center_lps, runner.weights.triplets.view_spec))
    found: dict[str, float | np.ndarray] = {**evidence.from_network("triplets", triplets)}
    sheet = None
    if look and size:
        if size.long_mm <= 2 * MAX_RADIUS_MM:
            sheet = find_sheet(cube, center_lps, (size.long_mm + size.short_mm) / 4)
        if runner.weights.close_ups:
            width_mm = close_up_width_mm(size.long_mm)
            outputs = runner.close_ups(cut_close_ups(cube, center_lps, width_mm), width_mm)
            found.update(evidence.from_network("close_ups", {name: rows.mean(0) for name, rows in outputs.items()}))
        found.update(evidence.from_network("densenet", look.outputs))
        found.update(evidence.from_outline(look, size))
        found.update(evidence.from_blur(cube, size))
        found.update(evidence.from_sheet(sheet, look, size))
    elif look:
        found["densenet.presence_at_center"] = look.nodule_logit_at(center_lps)
    return Examination(center_lps, found, triplets["embedding"].mean(0), outline if size else None, size, sheet)
