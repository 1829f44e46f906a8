"""Computes the outline, the size and the features of one click, as releases up to 0.3.0 did."""

from __future__ import annotations

from typing import cast

import numpy as np

from ...base.geometry import Point
from ...finding import Size
from ...imaging.measure import measure
from ...imaging.scan import Cube, Scan
from ...imaging.views import cut_triplets
from ...model.feature_names import Features
from ..examination import Examination
from ..features.fissure import find_fissure, fissure_features
from ..features.network_outputs import network_features
from .blur import blur_features
from .closeup import cut_close_ups
from .feature_names import PRESENCE_AT_CENTER
from .heads import EarlierHeads
from .locate import locate
from .outline_features import outline_features
from .runner import EarlierRunner


def examine_as_before(scan: Scan, click_lps: Point, runner: EarlierRunner) -> Examination:
    """Outline and measure the nodule under a click, and compute its features."""
    spec = runner.specification
    crop = locate(scan, click_lps, runner) if runner.weights.has_densenet else None
    center_lps, outline = (crop.center_lps, crop.outline()) if crop else (click_lps, None)
    size = measure(scan, outline) if outline else None
    cube = scan.cube(center_lps, spec.cube_half_mm)
    triplets = runner.triplets(cut_triplets(cube, center_lps, spec.triplets.views), 0.0)
    features: dict[str, float | np.ndarray] = {**network_features("triplets", triplets)}
    fissure = None
    if crop:
        features[PRESENCE_AT_CENTER] = crop.nodule_logit_at(center_lps)
    if crop and size:
        if size.long_mm <= 2 * spec.fissure.max_radius_mm:
            fissure = find_fissure(cube, center_lps, (size.long_mm + size.short_mm) / 4, spec.fissure)
        if "close_ups" in runner.weights.parameters:
            features.update(_close_up_features(cube, center_lps, size, runner))
        features.update(network_features("densenet", crop.outputs))
        features.update(outline_features(crop, size, spec.density, spec.edge))
        features.update(blur_features(cube, size.short_mm, spec.blur))
        features.update(fissure_features(fissure, crop.covariance_mm2, size, spec.fissure))
        features.update(cast(EarlierHeads, runner.weights.heads).with_derived(features))
    return Examination(
        center_lps=center_lps,
        features=features,
        embedding=triplets["embedding"].mean(0),
        view_spec=spec.triplets.views,
        outline=outline if size else None,
        size=size,
        fissure=fissure,
        is_nodule_without_outline=bool(features.get(PRESENCE_AT_CENTER, 1) > 0),
    )


def _close_up_features(cube: Cube, center_lps: Point, size: Size, runner: EarlierRunner) -> Features:
    spec = runner.specification.close_up
    width_mm = spec.width_mm(size.long_mm)
    outputs = runner.close_ups(cut_close_ups(cube, center_lps, width_mm, spec), width_mm)
    return network_features("close_ups", {name: views.mean(0) for name, views in outputs.items()})
