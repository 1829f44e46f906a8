"""The views that the network saw, rotation by rotation, and the fissure where it found one."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from noduletype.finding import Finding
from noduletype.imaging.pictures import mosaic, tile
from noduletype.imaging.scan import Scan
from noduletype.imaging.views import FISSURE_VIEW_MM, fissure_view, views_of
from noduletype.nodule_type import TYPES

from ..widgets.bars import ProbabilityBars
from ..widgets.style import column, pixmapFromArray, plainLabel, row

_TILE_PIXELS = 100


class RotatedViews(qt.QWidget):
    def __init__(self, scan: Callable[[], Scan]) -> None:
        super().__init__()
        self._scan = scan
        self._finding: Finding | None = None
        self._views = np.empty(0)
        self.centerLabel = plainLabel(scale=0.92)
        self.planeLabels = [_caption(qt.Qt.AlignCenter) for _plane in range(3)]
        self.scaleLabels = [_caption(qt.Qt.AlignRight | qt.Qt.AlignVCenter) for _scale in range(3)]
        self.picture = qt.QLabel()
        self.picture.toolTip = _("Three planes at right angles through the nodule's centre, in a lung window.")
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.toolTip = _("The answer combines all rotations. The bars below are this rotation's own.")
        self.slider.pageStep = 1
        self.slider.tickPosition = qt.QSlider.TicksBelow
        self.slider.connect("valueChanged(int)", self._showRotation)
        self.rotationLabel = plainLabel(wrap=False)
        self.bars = ProbabilityBars(0.92)
        self.fissurePicture = qt.QLabel()
        self.fissureLabel = plainLabel(
            _("A fissure was found. It is seen edge-on here, from left to right, over {mm} mm.").format(
                mm=f"{FISSURE_VIEW_MM:g}"
            )
        )
        column(
            self,
            row(self.fissurePicture, self.fissureLabel, stretch=1),
            self._pictureGrid(),
            self.centerLabel,
            row(self.rotationLabel, self.slider, stretch=1),
            self.bars,
        )

    def display(self, finding: Finding, isNodule: bool) -> None:
        self.bars.visible = self.centerLabel.visible = isNodule  # "solid, 95%" would mislead where there is none
        # Only the upright triplet, which is always the first: the others can wait for the slider.
        upright = replace(finding, view_spec=replace(finding.view_spec, rotation_count=1))
        self._finding, self._views = finding, views_of(self._scan(), upright)
        offsetMm = math.dist(finding.click_lps, finding.center_lps)
        self.centerLabel.text = _("Centred on the cross in the slice views, {mm} mm from your point.").format(
            mm=f"{offsetMm:.1f}"
        )
        scales = finding.view_spec.scales_mm
        for index, label in enumerate(self.scaleLabels):
            label.text = f"{scales[index]:g} mm" if index < len(scales) else ""
            label.visible = index < len(scales)
        self.slider.blockSignals(True)
        self.slider.setRange(0, finding.view_spec.rotation_count - 1)
        self.slider.value = 0
        self.slider.blockSignals(False)
        self._showRotation(0)
        fissure = fissure_view(self._scan(), finding)
        self.fissurePicture.visible = self.fissureLabel.visible = fissure is not None
        if fissure is not None:
            self.fissurePicture.setPixmap(pixmapFromArray(np.asarray(tile(fissure, 120))))

    def _showRotation(self, index: int) -> None:
        finding = self._finding
        if finding is None:
            return
        if index >= len(self._views):
            self._views = views_of(self._scan(), finding)
        self.picture.setPixmap(pixmapFromArray(np.asarray(mosaic(self._views[index], pixels=_TILE_PIXELS))))
        self.bars.display(dict(zip(TYPES, finding.rotation_probabilities[index])))
        self.rotationLabel.text = _("Rotation {index} of {count}").format(
            index=index + 1, count=finding.view_spec.rotation_count
        )
        names = (_("Axial"), _("Coronal"), _("Sagittal")) if index == 0 else (_("Oblique"),) * 3
        for label, name in zip(self.planeLabels, names):
            label.text = name

    def _pictureGrid(self) -> Any:
        scales = qt.QVBoxLayout()
        for label in self.scaleLabels:
            scales.addWidget(label)
        grid = qt.QGridLayout()
        grid.setSpacing(3)
        grid.addLayout(row(*self.planeLabels), 0, 2)
        grid.addLayout(scales, 1, 1)
        grid.addWidget(self.picture, 1, 2)
        for side in (0, 3):
            grid.setColumnStretch(side, 1)
        return grid


def _caption(alignment: Any) -> Any:
    label = plainLabel(scale=0.85, wrap=False)
    label.alignment = alignment
    return label
