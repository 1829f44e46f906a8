"""What the networks should answer at each site, and the loss of their answers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from noduletype.analysis.cautions import MASS_MM
from noduletype.model.feature_names import RATING_MIDDLE, RATING_STEP, RATINGS
from noduletype.nodule_type import TYPES, NoduleType

from .sites import Site
from .transfer import floats_on

_PAINTED_TEXTURES = {NoduleType.NON_SOLID: 1.4, NoduleType.PART_SOLID: 3.0, NoduleType.SOLID: 4.9}
_PAINTED_WEIGHT = 0.5
_CORE_SHARES = (0.25, 0.7)  # of a lesion's width; a painted core outside this range leaves the type open


class SiteLabels(NamedTuple):
    types: torch.Tensor  # (n, type); the sum of a row is its weight, and 0 where there is no type
    ratings: torch.Tensor  # NaN where unknown
    is_nodule: torch.Tensor

    def loss(
        self, type_logits: torch.Tensor, ratings: torch.Tensor, counts: torch.Tensor, ratings_weight: float
    ) -> torch.Tensor:
        """Compute the loss for the type and the known ratings, as a mean over the sites that have a type."""
        errors = functional.smooth_l1_loss(ratings, self.ratings.nan_to_num(), reduction="none", beta=0.5)
        losses = functional.cross_entropy(type_logits, self.types, reduction="none")
        losses = losses + ratings_weight * (errors * self.ratings.isfinite()).sum(1)
        return (losses * counts).sum() / (self.types.sum(1) * counts).sum().clamp(1)

    def presence_loss(self, logits: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(logits, 0.002 + 0.996 * self.is_nodule, counts)


def labels_of(sites: Sequence[Site], device: str) -> SiteLabels:
    """A listed nodule's target is the mean of its reference type and its readers' votes."""
    types, ratings = np.zeros((len(sites), len(TYPES))), np.full((len(sites), len(RATINGS)), math.nan)
    for row, site in enumerate(sites):
        if site.example and site.is_listed:
            types[row] = (np.eye(len(TYPES))[site.example.type_index] + site.example.votes) / 2
            ratings[row] = site.example.ratings
        elif site.lesion and site.lesion_type and _has_clear_type(site):
            spiculated = 0.5 * bool(site.lesion.spicules)  # no radiologist has said which painted spicules count
            types[row, TYPES.index(site.lesion_type)] = _PAINTED_WEIGHT * (1 - spiculated)
            types[row, TYPES.index(NoduleType.SPICULATED)] = _PAINTED_WEIGHT * spiculated
            ratings[row, RATINGS.index("texture")] = (_PAINTED_TEXTURES[site.lesion_type] - RATING_MIDDLE) / RATING_STEP
    is_nodule = np.array([not site.is_background for site in sites])
    return SiteLabels(*(floats_on(device, values) for values in (types, ratings, is_nodule)))


def _has_clear_type(site: Site) -> bool:
    """Of solid lesions only masses have one: the list has none of those, and plenty of real solid nodules."""
    assert site.lesion
    if site.is_solid:
        return site.long_mm > MASS_MM
    core_mm = 2 * (site.example.radius_mm if site.example else site.lesion.core.radius)
    return not core_mm or _CORE_SHARES[0] < core_mm / site.long_mm < _CORE_SHARES[1]
