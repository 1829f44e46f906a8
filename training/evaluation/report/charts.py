"""Draws the report's plots as pictures."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from noduletype.nodule_type import TYPES

from .measures import Figures
from .score_figures import LISTED_LONG, MEASURED_LONG, MEASURED_VOLUME, SCORE

_BLUE, _GREY = "#0072b2", "#999999"
_CURVES = {
    SCORE: (_BLUE, "-"),
    MEASURED_LONG: ("#e69f00", "--"),
    MEASURED_VOLUME: ("#009e73", ":"),
    LISTED_LONG: ("#444444", "-."),
}


def confusion_chart(counts: list[list[int]]) -> Image.Image:
    """Draw a confusion matrix, shaded by the share of each row so that rare types can be read too."""
    axes = _axes("Answer", "Reference")
    shares = np.array(counts) / np.maximum(np.sum(counts, 1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        color = "white" if share > 0.55 else "black"
        axes.text(column, row, str(counts[row][column] or ""), color=color, ha="center", va="center")
    names = [kind.value for kind in TYPES]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
    axes.set_yticks(range(len(names)), names)
    return _picture(axes)


def calibration_chart(bins: list[Figures]) -> Image.Image:
    axes = _unit_square("Probability of the answer", "Share of answers that are right")
    confidence = [each["confidence"] for each in bins]
    value, low, high = np.array([each["right"].estimate for each in bins]).T
    axes.vlines(confidence, low, high, _BLUE, alpha=0.5)
    axes.plot(confidence, value, "o-", color=_BLUE, clip_on=False)
    for each in bins:
        axes.text(each["confidence"], 0.02, str(each["right"].total), color="#555555", ha="center", size="small")
    return _picture(axes)


def roc_chart(ranking: Figures) -> Image.Image:
    axes = _unit_square("False positive rate", "True positive rate")
    for name, curve in ranking["rankings"].items():
        color, style = _CURVES[name]
        label, width = f"{name}: {curve['auc'].value:.3f}", 2.2 if name == SCORE else 1.3
        rates = curve["false_positive_rate"], curve["true_positive_rate"]
        axes.plot(*rates, style, color=color, label=label, linewidth=width, clip_on=False)
    axes.legend(loc="lower right", title="AUC", edgecolor="white")
    return _picture(axes)


def error_chart(listed_mm: np.ndarray, measured_mm: np.ndarray) -> Image.Image:
    axes = _axes("Readers' long axis, mm", "Measured minus readers', mm")
    axes.axhline(0, color=_GREY, linewidth=1)
    axes.scatter(listed_mm, measured_mm - listed_mm, 9, _BLUE, alpha=0.45, linewidths=0)
    return _picture(axes)


def dice_chart(dice: np.ndarray) -> Image.Image:
    axes = _axes("Dice", "Nodules")
    axes.hist(dice[np.isfinite(dice)], 40, range=(0, 1), color=_BLUE, rwidth=0.9)
    return _picture(axes)


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure((4.8, 4.2), 150, layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _unit_square(x_label: str, y_label: str) -> Axes:
    axes = _axes(x_label, y_label)
    axes.plot((0, 1), (0, 1), color=_GREY, linewidth=1)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return axes


def _picture(axes: Axes) -> Image.Image:
    assert isinstance(axes.figure, Figure)
    canvas = FigureCanvasAgg(axes.figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
