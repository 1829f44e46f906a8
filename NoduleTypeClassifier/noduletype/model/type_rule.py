"""The rule that defines a nodule's type from radiologists' ratings on the scales of LIDC-IDRI.

Training labels come from this rule, and the model imitates it with the ratings that it estimates.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..nodule_type import NoduleType
from ..ratings import CALCIFIED_SHARE, NON_SOLID_TEXTURE, PART_SOLID_TEXTURE, SPICULATED_RATING


class RuleStep(NamedTuple):
    """A nodule has this type if `compare(mean rating, cut_off)` holds."""

    type: NoduleType
    rating: str
    compare: Callable[[float, float], bool]
    cut_off: float


# `calcified` is the share of readers who saw a benign pattern of calcium. `texture` runs from 1 (ground glass) to
# 5 (solid), and `spiculation` from 1 (none) to 5 (marked).
TYPE_RULE = (
    RuleStep(NoduleType.CALCIFIED, "calcified", operator.ge, CALCIFIED_SHARE),
    RuleStep(NoduleType.NON_SOLID, "texture", operator.lt, NON_SOLID_TEXTURE),
    RuleStep(NoduleType.PART_SOLID, "texture", operator.le, PART_SOLID_TEXTURE),
    RuleStep(NoduleType.SPICULATED, "spiculation", operator.ge, SPICULATED_RATING),
)


def type_from_ratings(mean_ratings: Mapping[str, float]) -> NoduleType:
    """Return the type of the first step that fits, or solid if none does. Ratings cannot say perifissural."""
    for step in TYPE_RULE:
        if step.compare(mean_ratings[step.rating], step.cut_off):
            return step.type
    return NoduleType.SOLID
