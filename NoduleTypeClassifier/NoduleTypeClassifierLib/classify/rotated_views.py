"""The views that the network saw, rotation by rotation, and the fissure where it found one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from noduletype.base.geometry import ViewSpec
from noduletype.finding import Finding
from noduletype.imaging.pictures import to_gray
from noduletype.imaging.scan import Scan
from noduletype.imaging.views import FISSURE_VIEW_MM, fissure_view, views_of
from noduletype.nodule_type import TYPES

from ..widgets.bars import ProbabilityBars
from ..widgets.style import button, column, pixmapFromArray, plainLabel, row, setTextSize

_PICTURE_HEIGHT_IN_LINES = 15
_GAP_PIXELS = 2


class ViewGrid(qt.QWidget):
    """Square CT views in rows and columns, as large as they fit, with a caption on each row and each column."""

    def __init__(self) -> None:
        super().__init__()
        self.pixmaps: list[list[Any]] = []
        self.rowCaptions: Sequence[str] = ()
        self.columnCaptions: Sequence[str] = ()
        self.setFixedHeight(_PICTURE_HEIGHT_IN_LINES * self.fontMetrics().height())
        setTextSize(self, 0.85)

    def display(self, viewsHu: np.ndarray, rowCaptions: Sequence[str], columnCaptions: Sequence[str]) -> None:
        """Show views of shape (row, column, y, x), in a lung window."""
        self.pixmaps = [[pixmapFromArray(view) for view in line] for line in to_gray(viewsHu)]
        self.rowCaptions, self.columnCaptions = rowCaptions, columnCaptions
        self.update()

    def paintEvent(self, _event: Any) -> None:
        if not self.pixmaps:
            return
        rows, columns = len(self.pixmaps), len(self.pixmaps[0])
        step = min((self.width + _GAP_PIXELS) // columns, (self.height + _GAP_PIXELS) // rows)
        left, side = (self.width + _GAP_PIXELS - columns * step) // 2, step - _GAP_PIXELS
        painter = qt.QPainter(self)
        painter.setRenderHint(qt.QPainter.SmoothPixmapTransform)
        for line, place in np.ndindex(rows, columns):
            painter.drawPixmap(left + place * step, line * step, side, side, self.pixmaps[line][place])
        for place, text in enumerate(self.columnCaptions):
            _drawCaption(painter, left + place * step + 4, self.fontMetrics().ascent() + 2, text)
        for line, text in enumerate(self.rowCaptions):
            _drawCaption(painter, left + 4, line * step + side - 5, text)
        painter.end()


class RotatedViews(qt.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Scan, Finding] | None = None
        self._views = np.empty(0)
        self.picture = ViewGrid()
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.toolTip = _("The answer combines all rotations. The bars below are this rotation's own.")
        self.slider.pageStep = 1
        self.slider.tickPosition = qt.QSlider.TicksBelow
        self.slider.focusPolicy = qt.Qt.TabFocus  # so that the arrow keys go on scrolling the slices
        self.slider.connect("valueChanged(int)", self._showRotation)
        self.rotationLabel = plainLabel(scale=0.92, wrap=False)
        self.bars = ProbabilityBars(0.85, columns=2)
        self.fissureButton = button(
            _("Fissure"), _("Show the fissure that was found, edge-on and from left to right."), self._switchFissure
        )
        self.fissureButton.checkable = True
        setTextSize(self.fissureButton, 0.92)
        controls = row(self.rotationLabel, self.slider, self.fissureButton, stretch=1)
        column(self, self.picture, controls, self.bars, spacing=3).addStretch(1)

    def display(self, scan: Scan, finding: Finding, isNodule: bool) -> None:
        self.bars.visible = isNodule  # "solid, 95%" would mislead where there is none
        if self._shown and self._shown[1] is finding:
            return
        # Only the upright triplet, which is always the first: the others can wait for the slider.
        upright = replace(finding, view_spec=replace(finding.view_spec, rotation_count=1))
        self._shown, self._views = (scan, finding), views_of(scan, upright)
        self.picture.toolTip = _(
            "Three planes at right angles, centred on the cross in the slice views, {mm} mm from your point."
        ).format(mm=f"{math.dist(finding.click_lps, finding.center_lps):.1f}")
        self.fissureButton.visible = finding.fissure_normal_lps is not None
        self.slider.blockSignals(True)
        self.slider.setRange(0, finding.view_spec.rotation_count - 1)
        self.slider.value = 0
        self.slider.blockSignals(False)
        self._showRotation(0)

    def forget(self) -> None:
        """Let go of the scan, whose voxels would otherwise stay in memory."""
        self._shown = None

    def _showRotation(self, index: int) -> None:
        if self._shown is None:
            return
        scan, finding = self._shown
        spec = finding.view_spec
        if index >= len(self._views):
            self._views = views_of(scan, finding)
        self.picture.display(self._views[index], [f"{mm:.0f} mm" for mm in spec.scales_mm], _planeNames(spec, index))
        self.bars.display(dict(zip(TYPES, finding.rotation_probabilities[index])))
        self.rotationLabel.text = _("Rotation {index} of {count}").format(index=index + 1, count=spec.rotation_count)
        self.fissureButton.checked = False

    def _switchFissure(self) -> None:
        fissure = fissure_view(*self._shown) if self._shown and self.fissureButton.checked else None
        if fissure is None:
            self._showRotation(self.slider.value)
        else:
            self.picture.display(fissure[None, None], [f"{FISSURE_VIEW_MM:g} mm"], [_("Fissure, edge-on")])


def _planeNames(spec: ViewSpec, index: int) -> tuple[str, str, str]:
    if index == 0:
        return _("Axial"), _("Coronal"), _("Sagittal")
    keepsLongAxis = math.isclose(spec.rotations()[index][2, 2], 1)
    return _("Axial, turned") if keepsLongAxis else _("Oblique"), _("Oblique"), _("Oblique")


def _drawCaption(painter: Any, x: int, y: int, text: str) -> None:
    for shift, color in ((1, "black"), (0, "white")):  # the shadow keeps it legible on a white nodule
        painter.setPen(qt.QColor(color))
        painter.drawText(x + shift, y + shift, text)
