"""The long and short axis of a nodule in one slice, as a click measures them and as training's references do."""

from __future__ import annotations

import numpy as np

from ..base.geometry import as_point
from ..finding import Axis


def axes_along(first: np.ndarray, last: np.ndarray, points: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the two ends of the long axis and of the short axis, for points of shape (n, 2).

    The long axis joins `first` and `last`, the two points that are farthest apart. The short axis crosses it at right
    angles in the middle, and spans the width of all the points. Each axis is lengthened by `margin` at both ends.
    """
    length = np.linalg.norm(last - first)
    along = (last - first) / length if length else np.array([1.0, 0.0])
    across = np.array([-along[1], along[0]])
    middle = (first + last) / 2
    sideways = (points - middle) @ across
    long_axis = [first - along * margin, last + along * margin]
    short_axis = [middle + across * (sideways.min() - margin), middle + across * (sideways.max() + margin)]
    return np.array(long_axis), np.array(short_axis)


def stretched(axis: Axis, length_mm: float) -> Axis:
    """Give a line another length, about its middle."""
    ends = np.array(axis)
    half = (ends[1] - ends[0]) / (axis_length(ends) or 1) * length_mm / 2
    return as_point(ends.mean(0) - half), as_point(ends.mean(0) + half)


def axis_length(ends: np.ndarray) -> float:
    return float(np.linalg.norm(ends[1] - ends[0]))
