"""Which lobe a point is likely to be in, from its position in the lung.

The fissures' mean planes were fitted by `python -m training lobes` to the lobe masks of Tang, Zhang and Xie
(ISBI 2019) for 46 LIDC-IDRI patients.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import expit

from ..base.geometry import Point
from ..location import Lobe, Side
from .region import Region

# Log-odds per standard deviation of the lung along x, y and z, and at its centroid. The steeper they are, the less
# the fissure varies between patients.
FissurePlane = tuple[float, float, float, float]


class Fissure(Enum):
    """A fissure between lobes. Beyond an oblique one is the lower lobe, and beyond the horizontal one the middle."""

    LEFT_OBLIQUE = "left oblique"
    RIGHT_OBLIQUE = "right oblique"
    HORIZONTAL = "horizontal"


FISSURES = {Side.LEFT: (Fissure.LEFT_OBLIQUE,), Side.RIGHT: (Fissure.RIGHT_OBLIQUE, Fissure.HORIZONTAL)}


@dataclass(frozen=True)
class LobeRule:
    """The three fissures' mean planes, and the probability from which each lobe is named."""

    planes: Mapping[Fissure, FissurePlane]
    min_probability: Mapping[Lobe, float]

    def beyond(self, side: Side, position: np.ndarray) -> dict[Fissure, np.ndarray]:
        """Return the probability that a `position_in_lung` is beyond each of that lung's fissures."""
        return {
            fissure: expit(position @ self.planes[fissure][:3] + self.planes[fissure][3]) for fissure in FISSURES[side]
        }

    def normal_lps(self, fissure: Fissure, lung: Region) -> np.ndarray:
        """Return the unit normal that the fissure is expected to have in this lung. It points beyond the fissure."""
        gradient = np.divide(self.planes[fissure][:3], lung.center_and_spread_mm[1])
        return gradient / np.linalg.norm(gradient)


LOBE_RULE = LobeRule(
    planes={
        Fissure.LEFT_OBLIQUE: (-0.41, 4.32, -4.54, -0.12),
        Fissure.RIGHT_OBLIQUE: (0.26, 3.99, -5.0, -0.65),
        Fissure.HORIZONTAL: (-0.17, 0.12, -4.1, 0.41),
    },
    min_probability={
        Lobe.LEFT_UPPER: 0.82,
        Lobe.LEFT_LOWER: 0.86,
        Lobe.RIGHT_UPPER: 0.86,
        Lobe.RIGHT_MIDDLE: 1.0,  # it varies too much to be named from position alone
        Lobe.RIGHT_LOWER: 0.86,
    },
)


def position_in_lung(lung: Region, points_lps: np.ndarray | Point) -> np.ndarray:
    """Return points' offsets from a lung's centroid, in its standard deviations along each axis."""
    center_lps, spread_mm = lung.center_and_spread_mm
    return (np.asarray(points_lps) - center_lps) / spread_mm


def lobe_probabilities(beyond: Mapping[Fissure, np.ndarray]) -> dict[Lobe, np.ndarray]:
    """Turn the probabilities for one lung's fissures into those of its lobes. The upper lobe includes the lingula."""
    if Fissure.LEFT_OBLIQUE in beyond:
        lower = beyond[Fissure.LEFT_OBLIQUE]
        return {Lobe.LEFT_UPPER: 1 - lower, Lobe.LEFT_LOWER: lower}
    lower, middle = beyond[Fissure.RIGHT_OBLIQUE], beyond[Fissure.HORIZONTAL]
    return {
        Lobe.RIGHT_UPPER: (1 - lower) * (1 - middle),
        Lobe.RIGHT_MIDDLE: (1 - lower) * middle,
        Lobe.RIGHT_LOWER: lower,
    }
