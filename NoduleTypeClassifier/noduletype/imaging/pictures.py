"""Draws CT as pictures for the panel, the reports and the command line. It needs only Pillow and numpy."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..base.geometry import PLANE_NAMES, Point, plane_axes
from ..nodule_type import NoduleType

if TYPE_CHECKING:
    from ..finding import PlaneAxes
    from .scan import Scan


class Window(NamedTuple):
    level_hu: float
    width_hu: float


LUNG_WINDOW = Window(-600, 1500)
MEDIASTINAL_WINDOW = Window(40, 400)

# Okabe and Ito's palette, which colour-blind readers can tell apart.
TYPE_COLORS = {
    NoduleType.SOLID: "#56b4e9",
    NoduleType.NON_SOLID: "#009e73",
    NoduleType.PART_SOLID: "#e69f00",
    NoduleType.CALCIFIED: "#f0e442",
    NoduleType.PERIFISSURAL: "#cc79a7",
    NoduleType.SPICULATED: "#d55e00",
}

_GAP_PIXELS = 2
_MARK_COLOR = "#ff7a00"  # shows on both dark lung and white nodule
_SCALE_BAR_MM = 10


def to_gray(hu: np.ndarray, window: Window = LUNG_WINDOW) -> np.ndarray:
    """Convert Hounsfield units of any shape to uint8 grey levels."""
    fraction = (np.asarray(hu, np.float32) - window.level_hu) / window.width_hu + 0.5
    return np.rint(255 * np.clip(fraction, 0, 1)).astype(np.uint8)


def tile(hu: np.ndarray, pixels: int, window: Window = LUNG_WINDOW) -> Image.Image:
    """Draw one square view (row, column) as an RGB picture with sides of `pixels`."""
    return Image.fromarray(to_gray(hu, window)).resize((pixels, pixels), Image.Resampling.BICUBIC).convert("RGB")


def mosaic(
    triplet_hu: np.ndarray, scales_mm: Sequence[float] = (), pixels: int = 128, window: Window = LUNG_WINDOW
) -> Image.Image:
    """Draw one rotation's views (scale, plane, row, column), with a row for each scale and a column for each plane.

    With `scales_mm` the rows and columns are labelled. The planes' names suit the upright triplet only.
    """
    rows, columns = triplet_hu.shape[:2]
    step = pixels + _GAP_PIXELS
    picture = Image.new("RGB", (columns * step - _GAP_PIXELS, rows * step - _GAP_PIXELS))
    for row, column in np.ndindex(rows, columns):
        picture.paste(tile(triplet_hu[row, column], pixels, window), (column * step, row * step))
    for row, scale_mm in enumerate(scales_mm):
        _caption(picture, (4, row * step + pixels - 4), f"{scale_mm:g} mm", "ld")
    for column, name in enumerate(PLANE_NAMES if len(scales_mm) else ()):
        _caption(picture, (column * step + 4, 3), name, "la")
    return picture


def key_image(
    scan: Scan,
    center_lps: Point,
    axes: PlaneAxes | None = None,
    *,
    field_mm: float = 60.0,
    pixels: int = 320,
    window: Window = LUNG_WINDOW,
    ticks: bool = False,
) -> Image.Image:
    """Draw the axial slice around a nodule, with a scale bar. With `axes`, draw them in their own slice.

    `ticks` on the four edges point at the centre, and cover nothing there.
    """
    pixel_mm = field_mm / pixels
    right, down = plane_axes(np.eye(3)[None])[0, PLANE_NAMES.index(axes.plane) if axes else 0]
    normal = np.cross(right, down)
    corner_lps = center_lps - (right + down) * (field_mm - pixel_mm) / 2
    if axes:
        corner_lps += normal * (normal @ (axes.long_axis_lps[0] - corner_lps))
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3] = np.column_stack([right * pixel_mm, down * pixel_mm, normal * pixel_mm, corner_lps])
    picture = tile(scan.resample(ijk_to_lps, (1, pixels, pixels))[0], pixels, window)
    draw = ImageDraw.Draw(picture)
    for axis_lps in (axes.long_axis_lps, axes.short_axis_lps) if axes else ():
        ends = (np.array(axis_lps) - corner_lps) @ np.column_stack([right, down]) / pixel_mm
        draw.line(np.rint(ends).ravel().tolist(), _MARK_COLOR, 1 + pixels // 400)
    middle, length = pixels // 2, pixels // 10
    for start in (0, pixels - length) if ticks else ():
        draw.line((start, middle, start + length, middle), _MARK_COLOR, 2)
        draw.line((middle, start, middle, start + length), _MARK_COLOR, 2)
    bar = (8, pixels - 8, 8 + round(_SCALE_BAR_MM / pixel_mm), pixels - 8)
    draw.line(bar, "black", 4)
    draw.line(bar, "white", 2)
    _caption(picture, (8, pixels - 12), f"{_SCALE_BAR_MM} mm", "ld")
    return picture


def png_bytes(picture: Image.Image) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, "PNG")
    return stream.getvalue()


def data_uri(picture: Image.Image) -> str:
    """Encode the picture as the `src` of an image in a self-contained page."""
    return "data:image/png;base64," + base64.b64encode(png_bytes(picture)).decode("ascii")


def _caption(picture: Image.Image, position: tuple[int, int], text: str, anchor: str) -> None:
    font = ImageFont.load_default(12)
    ImageDraw.Draw(picture).text(position, text, "white", font, anchor, stroke_width=1, stroke_fill="black")
