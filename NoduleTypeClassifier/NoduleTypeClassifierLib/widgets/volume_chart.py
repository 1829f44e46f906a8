"""A nodule's volume over time, small enough to stand beside a paragraph."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.case.comparison import VolumePoint

from .style import Tone, setTextSize

_WIDTH_IN_LETTERS = 26
_MARGIN, _DOT = 8, 3.0


class VolumeChart(qt.QWidget):
    """The axis starts at zero. An earlier volume's bar is its measuring error against today's."""

    def __init__(self) -> None:
        super().__init__()
        self.volumes: list[VolumePoint] = []
        self._today: datetime.date | None = None
        setTextSize(self, 0.8)
        self.setFixedWidth(_WIDTH_IN_LETTERS * self.fontMetrics().averageCharWidth() + 2 * _MARGIN)
        self.accessibleName = _("Volume over time")

    def display(self, volumes: Sequence[VolumePoint], today: datetime.date | None) -> None:
        self.volumes, self._today = list(volumes), today
        self.visible = len(volumes) > 1 and any(point.volume_mm3 for point in volumes)
        lines = [f"{self._when(point)}: {point.volume_mm3:.0f} mm³" for point in volumes]
        self.toolTip = "\n".join([_("Volume over time. The bars are the measuring error."), *lines])
        self.update()

    def paintEvent(self, _event: Any) -> None:
        points = self.volumes
        mostMm3 = max((point.volume_mm3 * (1 + point.error) for point in points), default=0)
        if len(points) < 2 or not mostMm3:
            return
        line = self.fontMetrics().height()
        top, bottom = line + _DOT, self.height - line - _DOT
        days = [point.days for point in points]
        ages = [float(age) for age in days if age is not None]
        if len(ages) < len(points) or not max(ages):  # without the intervals, at even steps
            ages = list(map(float, reversed(range(len(points)))))
        xs = [_MARGIN + (self.width - 2 * _MARGIN) * (1 - age / max(ages)) for age in ages]

        def at(x: float, volumeMm3: float) -> Any:
            return qt.QPointF(x, bottom - (bottom - top) * volumeMm3 / mostMm3)

        painter, color = qt.QPainter(self), qt.QColor(*Tone.INFO.value)
        painter.setRenderHint(qt.QPainter.Antialiasing)
        self._write(painter, 0, [f"{point.volume_mm3:.0f} mm³" for point in (points[0], points[-1])])
        self._write(painter, self.height - line, [self._when(point) for point in (points[0], points[-1])])
        painter.setPen(qt.QPen(qt.QColor(*Tone.QUIET.value)))
        painter.drawLine(at(0.0, 0), at(float(self.width), 0))
        for x, point in zip(xs, points):
            painter.drawLine(at(x, point.volume_mm3 / (1 + point.error)), at(x, point.volume_mm3 * (1 + point.error)))
        painter.setPen(qt.QPen(qt.QBrush(color), 1.5))
        painter.setBrush(qt.QBrush(color))
        dots = [at(x, point.volume_mm3) for x, point in zip(xs, points)]
        for start, end in zip(dots, dots[1:]):
            painter.drawLine(start, end)
        for dot in dots:
            painter.drawEllipse(qt.QRectF(dot.x() - _DOT, dot.y() - _DOT, 2 * _DOT, 2 * _DOT))
        painter.end()

    def _write(self, painter: Any, top: int, ends: Sequence[str]) -> None:
        box = qt.QRect(0, top, self.width, self.fontMetrics().height())
        for text, side in zip(ends, (qt.Qt.AlignLeft, qt.Qt.AlignRight)):
            painter.drawText(box, int(side), text)

    def _when(self, point: VolumePoint) -> str:
        if point.days == 0:
            return str(self._today) if self._today and self.volumes[0].date else _("now")
        if point.date:
            return str(point.date)
        return _("−{days} days").format(days=point.days) if point.days else _("then")
