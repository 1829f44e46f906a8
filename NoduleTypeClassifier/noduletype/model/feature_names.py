"""The registry of features: the named numbers about a clicked place that the heads combine.

Weights refer to features by name, so a released name keeps its formula for good. A new formula needs a new name.
Logarithms are natural.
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
RATING_MIDDLE, RATING_STEP = 3.0, 1.5  # a scaled rating of 0 and of 1 more, on LIDC-IDRI's scales of 1 to 5
NETWORKS = ("triplets", "densenet")


def type_feature(source: str, kind: NoduleType) -> str:
    """Name the log-probability that a network gives to a type, such as `triplets.solid`."""
    return f"{source}.{kind.value}"


def rating_feature(source: str, rating: str) -> str:
    """Name a rating that a network estimates, such as `triplets.rated_margin`."""
    return f"{source}.rated_{rating}"


def presence_feature(source: str) -> str:
    """Name the log-odds of a nodule that a network gives, such as `triplets.presence`."""
    return f"{source}.presence"


LOG_LONG = "log_long"  # the logarithm of the long axis in mm
PRESENCE = "presence"  # the mean of the networks' log-odds of a nodule
MALIGNANCY = "densenet.malignancy"  # the log-odds of malignancy
MEASUREMENTS = (
    LOG_LONG,
    "elongation",  # the log ratio of the longest principal axis to the middle one
    "flatness",  # the log ratio of the middle principal axis to the shortest
    "aerated_share",  # the share of a shell around the outline that is lung
    "core_density",  # the core's median, capped at soft tissue, in hundreds of HU
    "small_and_faint",  # the core's density below soft tissue, over the long axis: blur makes small nodules faint
    "solid_ratio",  # the solid part's long axis, as a share of the nodule's
    "calcium_peak",  # the log ratio of the densest voxel to soft tissue, or 0
    "calcified_share",  # the share of the interior that is as dense as calcium
    "log_short",  # the logarithm of the short axis in mm
    "faint_core",  # how far the core's density lies below that of any solid nodule, in hundreds of HU
    "ground_glass_rim",  # by how much the nodule is longer than its solid part, up to 8 mm, in units of 4 mm
    "density_spread",  # the standard deviation within the outline, in hundreds of HU
    "ragged_edge",  # the log share of the change in density at the outline that runs along it, and not across it
    "streaks",  # the change in density along the outline, 2 to 3 voxels outside it, where spicules run
)
OVERSIZE = "oversize"  # by how many mm the mean diameter exceeds that of a lymph node, up to 7
FISSURE = (
    "fissure",  # the logarithm of the best plane's contrast: about 0 without a fissure, above 1 for a clear one
    "fissure_offset",  # the plane's distance from the centre, in radii of the nodule
    "fissure_flatness",  # how much the nodule is flattened against the plane, as lymph nodes are
    "fissure_evenness",  # how evenly the plane is bright: a fissure is a sheet, and vessels only cross it
    "fissure_slope",  # how the plane rises toward the back: 0.5 at the major fissure's 45°, and -0.5 against it
)
FISSURE_NOISE = "fissure_noise"  # how much the contrast varies between directions; new heads do not use it

FEATURE_NAMES = frozenset(
    (
        *(type_feature(source, kind) for source in NETWORKS for kind in TYPES),
        *(rating_feature(source, rating) for source in NETWORKS for rating in RATINGS),
        *map(presence_feature, NETWORKS),
        *(PRESENCE, MALIGNANCY, OVERSIZE, *MEASUREMENTS, *FISSURE, FISSURE_NOISE),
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
