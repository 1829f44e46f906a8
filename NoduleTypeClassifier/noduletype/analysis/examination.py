"""Computes everything that one click needs from the voxels: the outline, the size and the features.

Training fits the heads to the output of this same code.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..base.geometry import AIR_HU, MAX_HU, Point, ViewSpec
from ..errors import InputError
from ..finding import Outline, Size
from ..imaging.measure import OUTLINE_VOXEL_MM, measure
from ..imaging.scan import Scan
from ..imaging.views import cube_for, cut_triplets
from ..model.feature_names import NETWORKS, PRESENCE, RATINGS, Features, presence_feature
from ..model.specification import USUAL_LONG_MM, Conventions
from ..model.type_rule import TYPE_RULE
from ..model.weights import Weights
from ..nodule_type import TYPES
from ..ratings import EstimatedRatings
from .features.fissure import FissurePlane, find_fissure, fissure_features
from .features.measurements import measurements
from .features.network_outputs import estimated_ratings, network_features
from .locate import UNCERTAIN_OUTLINE, locate
from .presence import presence_logit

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
    """What was found at a click. Without a `size`, the only features are the networks'."""

    center_lps: Point
    features: Features
    embedding: np.ndarray  # the triplet network's last hidden layer, averaged over the rotations
    view_spec: ViewSpec
    outline: Outline | None
    size: Size | None
    fissure: FissurePlane | None
    is_nodule_without_outline: bool
    ratings: EstimatedRatings | None = None
    doubt: str = ""  # a sentence on why the outline deserves less trust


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
    """Outline and measure the lesion under a click, and compute its features."""
    spec = runner.weights.specification
    crop, is_uncertain = locate(scan, click_lps, runner) if runner.weights.has_densenet else (None, False)
    center_lps, outline = (crop.center_lps, crop.outline()) if crop else (click_lps, None)
    size = measure(scan, outline) if outline else None
    view_spec = spec.triplets.views_for(size.long_mm if size else USUAL_LONG_MM)
    cube = cube_for(scan, center_lps, view_spec)
    triplets = runner.triplets(cut_triplets(cube, center_lps, view_spec), view_spec.scales_mm[0])
    features: dict[str, float | np.ndarray] = {**network_features("triplets", triplets)}
    fissure = None
    if crop:
        features.update(network_features("densenet", crop.outputs))
    if crop and size:
        if size.long_mm <= 2 * spec.fissure.max_radius_mm:
            fissure = find_fissure(cube, center_lps, (size.long_mm + size.short_mm) / 4, spec.fissure)
        features.update(fissure_features(fissure, crop.covariance_mm2, size, spec.fissure))
        features.update(measurements(crop, size))
        features[PRESENCE] = presence_logit(features)
    return Examination(
        center_lps=center_lps,
        features=features,
        embedding=triplets["embedding"].mean(0),
        view_spec=view_spec,
        outline=outline if size else None,
        size=size,
        fissure=fissure,
        is_nodule_without_outline=all(np.mean(features.get(presence_feature(name), 1)) > 0 for name in NETWORKS),
        ratings=estimated_ratings(features) if runner.weights.heads.estimates_ratings else None,
        doubt=UNCERTAIN_OUTLINE if is_uncertain else "",
    )
