"""The registry of features: the named numbers about a clicked place that the heads combine.

Weights refer to features by name, so a released name keeps its formula for good. A new formula needs a new name.
The settings within a formula are stored with the weights, in their `Specification`.

Features whose names end in `_hu` are in hundreds of Hounsfield units. Logarithms are natural.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from ..nodule_type import TYPES, NoduleType

# A value is one number, or one number for each rotation of the triplets.
Features = Mapping[str, "float | np.ndarray"]

# What the networks estimate beside the type: the readers' mean ratings and the size, each scaled to about -1..1.
RATINGS = (
    *("texture", "calcified", "spiculation", "lobulation", "margin"),
    *("sphericity", "subtlety", "malignancy", "size"),
)
NETWORKS = ("triplets", "densenet", "close_ups")
RULE = "rule"  # the source of the type rule's probabilities
REGRESSOR = "measured"  # the source of the ratings that are estimated from `MEASUREMENTS`


def type_feature(source: str, kind: NoduleType) -> str:
    """Name the log-probability that a network or the rule gives to a type, such as `triplets.solid`."""
    return f"{source}.{kind.value}"


def rating_feature(source: str, rating: str) -> str:
    """Name a rating that a network or the regressor estimates, such as `triplets.rated_margin`."""
    return f"{source}.rated_{rating}"


LOG_LONG = "log_long"  # the logarithm of the long axis in mm
SHAPE = (
    LOG_LONG,
    "elongation",  # the log ratio of the longest principal axis to the middle one
    "flatness",  # the log ratio of the middle principal axis to the shortest
    "outline_certainty",  # the 3D network's mean probability within the outline
    "aerated_share",  # the share of a shell around the outline that is lung
)
_SIZE_AND_SURROUNDINGS = (
    "log_short",
    "log_volume",
    "fringe",  # the probability that the 3D network leaves just outside the outline, relative to that inside
    "halo_hu",  # the mean density of the lung in the shell, minus its median
    "lung_hu",  # the median density of the lung in the shell
)
# These use the more certain half of the outline's voxels, away from its blurred edge.
_DENSITY = (
    "low_hu",  # the 10th percentile
    "median_hu",
    "high_hu",  # the 90th percentile
    "spread_hu",  # from the 10th to the 90th
    "solid_share",
    "ground_glass_share",
    "calcium_peak",  # the log ratio of the densest voxel to soft tissue, or 0
    "calcium_share",
)
_BLUR = (
    "slice_blur",  # the log ratio of second differences within the slices to those across them
    "slice_smear",  # the same for first differences
    "grain",  # the log ratio of second to first differences within the slices, which noise raises
    "partial_volume",  # `slice_blur`, scaled down for larger nodules
)

# The `axial` features describe the nodule's widest axial slices, in rings from its middle outward.
RINGS = ("core", "inner", "rim", "skirt", "halo", "beyond")  # the outline runs between rim and skirt
EDGE_RINGS = ("rim", "skirt", "halo")
LEVELS_HU = (-700, -600, -500, -400, -300, -200, -100, 0)
_AXIAL = (
    *("mean_hu", "deviation_hu"),
    *(f"above_{level}" for level in LEVELS_HU),  # the share of the nodule that is denser than this
    # A ring's median and 20th percentile, and where its median lies between lung (0) and nodule (1).
    *(f"{ring}_{measure}" for ring in RINGS for measure in ("hu", "low_hu", "share")),
    *("steepness_low", "steepness", "steepness_high"),  # percentiles of the density gradient at the outline
    # The gradient's median and 80th percentile along the outline, and its median across it.
    *(f"{ring}_{measure}" for ring in EDGE_RINGS for measure in ("along", "along_high", "across")),
    "tortuosity",  # the log ratio of the perimeter to the square root of the area
    "softness",  # the logarithm of the width of the band in which the outline is uncertain
)

# What is measured from the voxels of every outlined nodule. The rating regressor and the type head read all of it.
MEASUREMENTS = (*SHAPE, *_SIZE_AND_SURROUNDINGS, *_DENSITY, *_BLUR, *(f"axial.{name}" for name in _AXIAL))
FISSURE = (
    "fissure",  # the logarithm of the best plane's contrast: about 0 without a fissure, above 1 for a clear one
    "fissure_offset",  # the plane's distance from the centre, in radii of the nodule
    "fissure_flatness",  # how much the nodule is flattened against the plane, as lymph nodes are
    "fissure_noise",  # how much the contrast varies between planes in other directions
)
PRESENCE_AT_CENTER = "densenet.presence_at_center"  # the log-odds of a nodule there; needs no outline
_OTHERS = (
    PRESENCE_AT_CENTER,
    "densenet.presence",  # the log-odds of a nodule, averaged under the outline
    "densenet.malignancy",  # the log-odds of malignancy
    "outline_peak",  # the 3D network's highest probability within the outline
    "buried",  # near 1 where there is hardly any lung around the outline
)

FEATURE_NAMES = frozenset(
    (
        *(type_feature(source, kind) for source in (*NETWORKS, RULE) for kind in TYPES),
        *(rating_feature(source, rating) for source in (*NETWORKS, REGRESSOR) for rating in RATINGS),
        *MEASUREMENTS,
        *FISSURE,
        *_OTHERS,
    )
)


class UnknownFeatureError(ValueError):
    """A name is not in the registry."""


def known(names: Iterable[str]) -> tuple[str, ...]:
    """Return the names as a tuple. Raises UnknownFeatureError if one is not in the registry."""
    names = tuple(names)
    for name in names:
        if name not in FEATURE_NAMES:
            raise UnknownFeatureError(f"there is no feature named '{name}'")
    return names
