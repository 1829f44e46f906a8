"""Draws charts as SVG, with no library. A chart goes into a page as it is, and is a whole .svg file too."""

from .kinds import (
    Curve,
    ForestRow,
    bland_altman_chart,
    calibration_chart,
    confusion_chart,
    forest_chart,
    histogram_chart,
    roc_chart,
)
from .plot import COLORS, Axis, Plot, Stroke

__all__ = [
    "COLORS",
    "Axis",
    "Curve",
    "ForestRow",
    "Plot",
    "Stroke",
    "bland_altman_chart",
    "calibration_chart",
    "confusion_chart",
    "forest_chart",
    "histogram_chart",
    "roc_chart",
]
