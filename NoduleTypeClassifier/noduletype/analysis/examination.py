"""Computes everything that one click needs from the voxels: the outline, the size and the features.

Training fits the heads to the output of this same code.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..base.geometry import AIR_HU, MAX_HU, Point
from ..errors import InputError
from ..finding import Outline, Size
from ..imaging.measure import OUTLINE_VOXEL_MM, measure
from ..imaging.scan import Cube, Scan
from ..imaging.views import cut_close_ups, cut_triplets
from ..model.feature_names import PRESENCE_AT_CENTER, RATINGS, Features, known
from ..model.specification import Conventions
from ..model.type_rule import TYPE_RULE
from ..model.weights import Weights
from ..nodule_type import TYPES
from .features.blur import blur_features
from .features.fissure import FissurePlane, find_fissure, fissure_features
from .features.network_outputs import network_features
from .features.outline import outline_features
from .locate import CropPrediction, locate

if TYPE_CHECKING:
    from ..model.networks.runner import Runner

CONVENTIONS = Conventions(
    types=tuple(kind.value for kind in TYPES),
    ratings=RATINGS,
    rule_order=tuple(step.type.value for step in TYPE_RULE),
    range_hu=(AIR_HU, MAX_HU),
    outline_voxel_mm=OUTLINE_VOXEL_MM,
)


@dataclass(frozen=True)
class Examination:
    """What was found at a click. Without a `size`, the only features are the triplets' and `PRESENCE_AT_CENTER`."""

    center_lps: Point
    features: Features
    embedding: np.ndarray  # the triplet network's last hidden layer, averaged over the rotations
    outline: Outline | None
    size: Size | None
    fissure: FissurePlane | None


def require_conventions(weights: Weights) -> None:
    """Raise InputError for weights that were trained with other conventions than this code has."""
    theirs = asdict(weights.specification.conventions)
    for name, ours in asdict(CONVENTIONS).items():
        if theirs[name] != ours:
            raise InputError(
                f"The weights {weights.path} were trained with {name} = {theirs[name]}, and this "
                f"NoduleTypeClassifier has {ours}. Use the release that made them."
            )


def examine(scan: Scan, click_lps: Point, runner: Runner) -> Examination:
    """Outline and measure the nodule under a click, and compute its features."""
    spec = runner.weights.specification
    crop = locate(scan, click_lps, runner) if runner.weights.has_densenet else None
    center_lps, outline = (crop.center_lps, crop.outline()) if crop else (click_lps, None)
    size = measure(scan, outline) if outline else None
    cube = scan.cube(center_lps, spec.cube_half_mm)
    triplets = runner.triplets(cut_triplets(cube, center_lps, spec.triplets.views))
    features: dict[str, float | np.ndarray] = {**network_features("triplets", triplets)}
    fissure = None
    if crop:
        features[PRESENCE_AT_CENTER] = crop.nodule_logit_at(center_lps)
    if crop and size:
        if size.long_mm <= 2 * spec.fissure.max_radius_mm:
            fissure = find_fissure(cube, center_lps, (size.long_mm + size.short_mm) / 4, spec.fissure)
        if runner.weights.has_close_ups:
            features.update(_close_up_features(cube, center_lps, size, runner))
        features.update(_densenet_features(crop))
        features.update(outline_features(crop, size, spec.density, spec.edge))
        features.update(blur_features(cube, size.short_mm, spec.blur))
        features.update(fissure_features(fissure, crop.covariance_mm2, size, spec.fissure))
    known(features)
    return Examination(center_lps, features, triplets["embedding"].mean(0), outline if size else None, size, fissure)


def _close_up_features(cube: Cube, center_lps: Point, size: Size, runner: Runner) -> Features:
    spec = runner.weights.specification.close_up
    width_mm = spec.width_mm(size.long_mm)
    outputs = runner.close_ups(cut_close_ups(cube, center_lps, width_mm, spec), width_mm)
    return network_features("close_ups", {name: views.mean(0) for name, views in outputs.items()})


def _densenet_features(crop: CropPrediction) -> Features:
    return {
        **network_features("densenet", crop.outputs),
        "densenet.presence": float(crop.outputs["presence_logit"]),
        "densenet.malignancy": float(crop.outputs["malignancy_logit"]),
    }
