"""The charts that reports use. Each function returns SVG, and its `title` is what a screen reader says."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..page import Html
from ..statistics import Estimate, LimitsOfAgreement, RocCurve, Share, format_estimate, format_number
from .plot import COLORS, GREY, INK, Axis, Plot, Stroke

_DASHES = (None, "6 3", "2 2", "8 3 2 3")  # so that curves differ in a grey print too
_GUIDE = Stroke(GREY, 1)
_SQUARE = (290, 290)
_ROW_PX = 20
_CELL_PX = 40


class Curve(NamedTuple):
    name: str  # for the legend; a curve without one is left out of it
    points: RocCurve
    stroke: Stroke | None = None  # by default, the next colour and dashes


class ForestRow(NamedTuple):
    name: str
    estimate: Estimate
    is_summary: bool = False


def roc_chart(curves: Sequence[Curve], title: str = "ROC curves") -> Html:
    plot = _unit_square(title, "1 − specificity", "Sensitivity")
    for curve, color, dashes in zip(curves, itertools.cycle(COLORS), itertools.cycle(_DASHES)):
        plot.line(*curve.points[:2], curve.stroke or Stroke(color, 2, dashes), curve.name)
    return plot.svg()


def bland_altman_chart(
    means: ArrayLike,
    differences: ArrayLike,
    limits: LimitsOfAgreement,
    x_label: str,
    y_label: str,
    title: str = "Bland-Altman plot",
) -> Html:
    """Plot differences against means, with the bias and the limits of agreement, each in the band of its interval."""
    lines = (limits.bias, limits.lower, limits.upper)
    plot = Plot(title, Axis.spanning(x_label, means), Axis.spanning(y_label, differences, 0, lines))
    across = (plot.x.low, plot.x.high)
    plot.line(across, 0, _GUIDE)
    for line in lines:
        if np.isfinite(line).all():
            plot.box(across, (line.low, line.high), GREY, 0.18)
    plot.dots(means, differences, opacity=0.55 if np.size(means) < 1000 else 0.25)
    is_crowded = not limits.upper.value - limits.lower.value > (plot.y.high - plot.y.low) / 9
    for line in lines:
        plot.line(across, line.value, Stroke(INK, 1.2, None if line is limits.bias else "6 3"))
        if np.isfinite(line.value) and (line is limits.bias or not is_crowded):
            plot.note(line.value, format_number(line.value, "+.2f").replace("-", "−"))
    return plot.svg()


def forest_chart(
    rows: Sequence[ForestRow], x_label: str, form: str = ".2f", guide: float | None = 0.0, title: str = "Forest plot"
) -> Html:
    """Plot estimates with their intervals, one a row, about a vertical line at `guide`."""
    estimates = [row.estimate for row in rows]
    x = Axis.spanning(x_label, estimates, [] if guide is None else guide, percent=form.endswith("%"))
    y = Axis.named("", [row.name for row in rows], downwards=True)
    plot = Plot(title, x, y, (260, _ROW_PX * max(len(rows), 1)))
    if guide is not None:
        plot.line(guide, (y.low, y.high), _GUIDE)
    for place, row in enumerate(rows):
        color = INK if row.is_summary else COLORS[0]
        plot.line(row.estimate[1:], place, Stroke(color, 2.2 if row.is_summary else 1.4))
        plot.dots(row.estimate.value, place, color, 4.5 if row.is_summary else 3)
        plot.note(place, format_estimate(row.estimate, form).replace("-", "−"), row.is_summary)
    return plot.svg()


def calibration_chart(
    predicted: Sequence[float], observed: Sequence[Share], x_label: str, y_label: str, title: str = "Calibration"
) -> Html:
    """Plot each bin's observed share against its mean probability, with the bin's size above the axis."""
    plot = _unit_square(title, x_label, y_label)
    for probability, share in zip(predicted, observed):
        plot.line(probability, share.estimate[1:], Stroke(opacity=0.5))
        plot.text(probability, 0.035, str(share.total), GREY)
    values = [share.estimate.value for share in observed]
    plot.line(predicted, values)
    plot.dots(predicted, values, radius=3.5)
    return plot.svg()


def confusion_chart(
    counts: ArrayLike, names: Sequence[str], x_label: str, y_label: str, title: str = "Confusion matrix"
) -> Html:
    """Draw a confusion matrix, shaded by the share of each row so that rare labels can be read too."""
    counts = np.asarray(counts)
    side = _CELL_PX * len(names)
    plot = Plot(title, Axis.named(x_label, names), Axis.named(y_label, names, downwards=True), (side, side))
    for row, column in zip(*np.nonzero(counts)):
        share = counts[row, column] / counts[row].sum()
        plot.box((column - 0.5, column + 0.5), (row - 0.5, row + 0.5), opacity=share)
        plot.text(column, row, str(counts[row, column]), "#fff" if share > 0.7 else INK)
    return plot.svg()


def histogram_chart(values: ArrayLike, edges: ArrayLike, x_label: str, y_label: str) -> Html:
    """Plot how many of the finite values lie between each two edges."""
    values = np.asarray(values, float)
    counts, edges = np.histogram(values[np.isfinite(values)], np.asarray(edges))
    plot = Plot(f"Histogram: {x_label}", Axis.spanning(x_label, edges), Axis.spanning(y_label, counts, 0, 5))
    for count, start, end in zip(counts, edges, edges[1:]):
        if count:
            gap = (end - start) / 20
            plot.box((start + gap, end - gap), (0, count))
    return plot.svg()


def _unit_square(title: str, x_label: str, y_label: str) -> Plot:
    plot = Plot(title, Axis.spanning(x_label, 0, 1), Axis.spanning(y_label, 0, 1), _SQUARE)
    plot.line((0, 1), (0, 1), _GUIDE)
    return plot
