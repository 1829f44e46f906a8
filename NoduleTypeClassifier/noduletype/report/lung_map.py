"""A map of the patient's own lungs with the nodules in them: from the front, and each lung from its side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ..analysis.aeration import VOXEL_MM
from ..analysis.lungs import Lungs
from ..base.geometry import Point
from ..base.page import Html, tag
from ..imaging.masks import bounding_box
from ..imaging.pictures import data_uri

# The drawing's unit is the patient's millimetre.
_LABEL_COLUMN, _LABEL_STEP, _MARGIN, _TITLE_HEIGHT = 84.0, 17.0, 12.0, 20.0
_LEAST_RADIUS = 3.5
_LONGEST_LABEL = 8
_PIXELS_PER_VOXEL = 4
_LUNG_RGB = (110, 150, 185)  # shows on light and dark paper, and takes little ink

CSS = """
.map svg { display: block; width: 100%; max-height: 24rem; font-size: 14px; }
.map text { fill: var(--ink); text-anchor: middle; dominant-baseline: central; }
.map text.muted { fill: var(--muted); }
.map line { stroke: var(--muted); stroke-width: 0.6; }
.map circle { fill: var(--accent); stroke: var(--paper); stroke-width: 1; }
.map circle.deciding { fill: #d55e00; stroke: var(--ink); stroke-width: 1.5; }
.map circle.gone { fill: none; stroke: var(--ink); stroke-dasharray: 2 1.5; }
.map text.deciding { font-weight: 700; }
"""


@dataclass(frozen=True, eq=False)
class MapMark:
    label: str
    center_lps: Point
    diameter_mm: float
    css_class: str | None = None  # "deciding" or "gone"


@dataclass(frozen=True)
class _View:
    """The lungs seen along one of the patient's horizontal axes."""

    title: str
    thickness_ki: np.ndarray  # voxels of lung along each ray, with the lowest slice first
    axis: int  # the LPS axis that runs to the right in the drawing
    start_mm: float  # along that axis, at the view's left edge
    left: float  # of the view in the drawing

    @property
    def width(self) -> float:
        return self.thickness_ki.shape[1] * VOXEL_MM

    def x(self, mark: MapMark) -> float:
        return self.left + _within(mark.center_lps[self.axis] - self.start_mm, self.width)


def lung_map(lungs: Lungs, marks: Sequence[MapMark]) -> Html:
    """Draw the map as a figure. Give the most important marks first: they keep their labels where room is short."""
    levels, rows, columns = bounding_box(lungs.mask_kji)
    (rightmost_mm, front_mm, bottom_mm), (_, back_mm, top_mm) = lungs.bounds_lps
    front_left = _MARGIN + (back_mm - front_mm) + _LABEL_COLUMN
    front = _View("From the front", lungs.mask_kji[levels, :, columns].sum(1), 0, rightmost_mm, front_left)
    right = _View("Right, from the side", lungs.right_kji[levels, rows].sum(2), 1, front_mm, _MARGIN)
    left_left = front.left + front.width + _LABEL_COLUMN
    left = _View("Left, from the side", lungs.left_kji[levels, rows].sum(2), 1, front_mm, left_left)
    top, height = _TITLE_HEIGHT + _MARGIN, top_mm - bottom_mm

    def y(mark: MapMark) -> float:
        return top + _within(top_mm - mark.center_lps[2], height)

    pictures, lines, dots, labels = [], [], [], []
    for view, ends in ((right, ("A", "P")), (front, ("R", "L")), (left, ("A", "P"))):
        box = _rounded(x=view.left, y=top, width=view.width, height=height)
        pictures.append(tag("image", href=data_uri(_silhouette(view.thickness_ki)), **box))
        for text, share in ((ends[0], 0.03), (view.title, 0.5), (ends[1], 0.97)):
            labels.append(tag("text", text, class_="muted", **_rounded(x=view.left + share * view.width, y=_MARGIN)))
    for side, before, after in ((right, right, front), (left, front, left)):
        own = [mark for mark in marks if (mark.center_lps[0] > lungs.midline_x_mm) == (side is left)]
        for mark in reversed(own):  # so that the most important lie on top
            radius = max(mark.diameter_mm / 2, _LEAST_RADIUS)
            for view in (side, front):
                dots.append(tag("circle", class_=mark.css_class, **_rounded(cx=view.x(mark), cy=y(mark), r=radius)))
        labelled = sorted(own[: int(height / _LABEL_STEP)], key=y)
        label_x = after.left - _LABEL_COLUMN / 2
        for mark, label_y in zip(labelled, _spread([y(mark) for mark in labelled], top, top + height)):
            text = mark.label if len(mark.label) <= _LONGEST_LABEL else f"{mark.label[: _LONGEST_LABEL - 1]}…"
            labels.append(tag("text", text, class_=mark.css_class, **_rounded(x=label_x, y=label_y)))
            half_width = 4 + 4.5 * len(text)
            for view, edge in ((before, label_x - half_width), (after, label_x + half_width)):
                lines.append(tag("line", **_rounded(x1=view.x(mark), y1=y(mark), x2=edge, y2=label_y)))

    view_box = f"0 0 {left.left + left.width + _MARGIN:.0f} {top + height + _MARGIN:.0f}"
    drawing = tag("svg", pictures, lines, dots, labels, viewBox=view_box, role="img", aria_label="Map of the lungs")
    caption = "This patient's lungs (A, anterior; P, posterior)."
    if any(mark.css_class == "deciding" for mark in marks):
        caption += " The orange, ringed nodule drives the advice."
    if any(mark.css_class == "gone" for mark in marks):
        caption += " A dashed circle is the place of an earlier nodule."
    return tag("figure", drawing, tag("figcaption", caption), class_="map")


def _silhouette(thickness_ki: np.ndarray) -> Image.Image:
    """Draw the lungs with a smooth edge, darker where they are thicker, and transparent around them."""

    def smooth(values: np.ndarray) -> np.ndarray:
        blurred = ndimage.gaussian_filter(values[::-1].astype(np.float32), 0.8, mode="constant")
        return ndimage.zoom(blurred, _PIXELS_PER_VOXEL, order=1, mode="nearest", grid_mode=True)

    inside = np.clip((smooth(thickness_ki > 0) - 0.5) * 8 + 0.5, 0, 1)
    opacity = inside * (0.2 + 0.35 * smooth(thickness_ki) / max(thickness_ki.max(), 1))
    picture = Image.new("RGBA", opacity.shape[::-1], _LUNG_RGB)
    picture.putalpha(Image.fromarray(np.rint(255 * opacity).astype(np.uint8)))
    return picture


def _spread(wanted: Sequence[float], lowest: float, highest: float) -> list[float]:
    """Move ascending positions until they are a label's height apart, each crowd staying centred on its marks."""
    steps = _LABEL_STEP * np.arange(len(wanted))
    starts = np.asarray(wanted) - steps  # the labels are apart if these do not descend
    if len(starts):
        starts = (np.maximum.accumulate(starts) + np.minimum.accumulate(starts[::-1])[::-1]) / 2
        starts = np.clip(starts, lowest, highest - steps[-1])
    return (starts + steps).tolist()


def _within(offset: float, length: float) -> float:
    """Keep a mark that lies beyond the lungs in the drawing."""
    return float(np.clip(offset, -_MARGIN / 2, length + _MARGIN / 2))


def _rounded(**lengths: float) -> dict[str, str]:
    return {name: f"{length:.1f}" for name, length in lengths.items()}
