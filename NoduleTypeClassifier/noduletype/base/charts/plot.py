"""A pair of axes, and the marks that can be drawn between them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..page import Html, tag
from ..statistics import format_number

# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#8a939c"
INK = "currentColor"  # the page's, in its light or dark theme; black in a file
FONT_PX = 12
_LETTER_PX = 6.6  # a little over the mean width of a letter
_LINE_PX = 16
_LONGEST_NAME = 56
_MOST_TICKS = 7
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Stroke(NamedTuple):
    color: str = COLORS[0]
    width: float = 1.5
    dashes: str | None = None  # SVG's pattern, such as "5 3"
    opacity: float = 1.0


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def spanning(cls, label: str, *values: ArrayLike, percent: bool = False) -> Axis:
        """Make an axis with round ticks that takes in all the finite values."""
        finite = np.concatenate([np.ravel(each) for each in values]).astype(float)
        finite = finite[np.isfinite(finite)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        if high - low <= 1e-9 * max(abs(high), 1):
            low, high = low - max(abs(low), 1) / 10, high + max(abs(high), 1) / 10
        rough = (high - low) / (_MOST_TICKS - 1)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))
        places = step * np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9) - 2 * percent)
        form = f".{decimals}{'%' if percent else 'f'}"
        ticks = [(place, format_number(place, form).replace("-", "−")) for place in places]
        return cls(label, places[0], places[-1], ticks)

    @classmethod
    def named(cls, label: str, names: Sequence[str], downwards: bool = False) -> Axis:
        """Make an axis with the names at 0, 1, 2 and so on."""
        ends = (-0.5, max(len(names), 1) - 0.5)
        return cls(label, ends[downwards], ends[not downwards], list(enumerate(map(_shortened, names))))


class Plot:
    """A chart whose axes span `size` pixels. The picture grows to hold their labels, the notes and the legend."""

    def __init__(self, title: str, x: Axis, y: Axis, size: tuple[float, float] = (340, 260)) -> None:
        self._title, self.x, self.y = title, x, y
        self._width, self._height = size
        self._marks: list[Html] = []
        self._legend: list[tuple[str, Stroke]] = []
        self._right = 18.0

    def line(self, x: ArrayLike, y: ArrayLike, stroke: Stroke | None = None, name: str = "") -> None:
        """Join the points. With a name, the line enters the legend."""
        stroke = stroke or Stroke()
        self._marks.append(_path("M" + "L".join(self._places(x, y)), stroke))
        if name:
            self._legend.append((_shortened(name), stroke))

    def dots(
        self, x: ArrayLike, y: ArrayLike, color: str = COLORS[0], radius: float = 2.5, opacity: float = 1.0
    ) -> None:
        """Mark the points. Those that coincide are drawn once."""
        places = (place.split() for place in dict.fromkeys(self._places(x, y)))
        circles = Html("".join(f'<circle cx="{left}" cy="{top}" r="{radius}"/>' for left, top in places))
        self._marks.append(tag("g", circles, fill=color, fill_opacity=opacity))

    def box(self, x: tuple[float, float], y: tuple[float, float], color: str = COLORS[0], opacity: float = 1.0) -> None:
        corners = self._places([x[0], x[1], x[1], x[0]], [y[0], y[0], y[1], y[1]])
        self._marks.append(tag("path", d=f"M{'L'.join(corners)}Z", fill=color, fill_opacity=round(opacity, 3)))

    def text(self, x: float, y: float, text: str, color: str = INK) -> None:
        """Write text that is centred on a point."""
        self._marks.append(_text(text, self._left(x), self._top(y), fill=color))

    def note(self, y: float, text: str, bold: bool = False) -> None:
        """Write text to the right of the axes."""
        self._marks.append(_text(text, self._width + 8, self._top(y), "start", font_weight="bold" if bold else None))
        self._right = max(self._right, 14 + _text_px([text]))

    def svg(self) -> Html:
        x_names, y_names = ([name for _, name in axis.ticks] for axis in (self.x, self.y))
        slanted = _text_px(x_names) * len(x_names) > self._width * 1.15
        y_label_at = 14 + _text_px(y_names) + _LINE_PX / 2
        left = max(y_label_at + (_LINE_PX if self.y.label else 0), (_text_px([self.x.label]) - self._width) / 2)
        x_label_at = self._height + 36 + (0.6 * _text_px(x_names) if slanted else 0)
        legend_at = x_label_at + (1.4 * _LINE_PX if self.x.label else 0)
        legend_px = 32 + _text_px([name for name, _ in self._legend])
        reach = max(self._width + self._right, legend_px, (self._width + _text_px([self.x.label])) / 2)
        width, height = math.ceil(left + reach), math.ceil(legend_at + _LINE_PX * len(self._legend) + 10)
        parts = [
            self._axes(slanted),
            _text(self.x.label, self._width / 2, x_label_at),
            _text(self.y.label, -self._height / 2, -y_label_at, transform="rotate(-90)"),
            self._marks,
        ]
        for place, (name, stroke) in enumerate(self._legend):
            top = legend_at + place * _LINE_PX
            parts.append([_path(f"M0 {top:.1f}h24", stroke), _text(name, 30, top, "start")])
        return tag(
            "svg",
            tag("title", _NOT_IN_XML.sub("", self._title)),
            tag("g", parts, transform=f"translate({left:.0f} 12)"),
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width} {height}",
            width=width,
            height=height,
            role="img",
            fill=INK,
            font_family="Helvetica, Arial, sans-serif",
            font_size=FONT_PX,
        )

    def _axes(self, slanted: bool) -> list[Html]:
        lines, names = f"M0 0V{self._height}H{self._width}", []
        for value, name in self.x.ticks:
            left, top = self._left(value), self._height + 14
            lines += f"M{left:.1f} {self._height}v4"
            turn = f"rotate(-35 {left:.1f} {top})" if slanted else None
            names.append(_text(name, left, top, "end" if slanted else "middle", transform=turn))
        for value, name in self.y.ticks:
            lines += f"M0 {self._top(value):.1f}h-4" if name else ""
            names.append(_text(name, -8, self._top(value), "end"))
        return [_path(lines, Stroke(INK, 1)), *names]

    def _left(self, x: float) -> float:
        return (x - self.x.low) / (self.x.high - self.x.low) * self._width

    def _top(self, y: float) -> float:
        return (self.y.high - y) / (self.y.high - self.y.low) * self._height

    def _places(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        """Write the finite points as pixels, for a path."""
        points = zip(*(np.ravel(each).tolist() for each in np.broadcast_arrays(x, y)))
        return [f"{self._left(x):.1f} {self._top(y):.1f}" for x, y in points if math.isfinite(x + y)]


def _path(commands: str, stroke: Stroke) -> Html:
    if commands == "M":
        return Html()
    style = {"stroke_width": stroke.width, "stroke_dasharray": stroke.dashes, "stroke_opacity": stroke.opacity}
    return tag("path", d=commands, fill="none", stroke=stroke.color, stroke_linejoin="round", **style)


def _text(text: str, left: float, top: float, anchor: str = "middle", **style: object) -> Html:
    # The baseline is set here because drawing programs ignore dominant-baseline.
    place = {"x": f"{left:.1f}", "y": f"{top + 0.35 * FONT_PX:.1f}"}
    return tag("text", _NOT_IN_XML.sub("", text), **place, text_anchor=anchor, **style) if text else Html()


def _text_px(texts: Sequence[str]) -> float:
    return _LETTER_PX * max(map(len, texts), default=0)


def _shortened(name: str) -> str:
    """Drop the middle of a long name. Its end often holds a figure."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
