"""What is seldom changed: the point list and the weights."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from noduletype.errors import InputError

from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..widgets import settings
from ..widgets.keys import Keyboard
from ..widgets.node_selector import NodeSelector
from ..widgets.style import Notice, Tone, button, column, plainLabel, row


class Options(qt.QWidget):
    def __init__(self, logic: NoduleLogic, keyboard: Keyboard) -> None:
        super().__init__()
        self._logic, self._keyboard = logic, keyboard
        self.points = NodeSelector(
            "vtkMRMLMarkupsFiducialNode",
            _("Choose a point list"),
            _("Copy the points of a list into this CT's nodules, and analyse them. The list stays as it is."),
            self._addPoints,
        )
        self.notice = Notice()
        self.modelLabel = plainLabel(scale=0.92)
        self.weightsButton = button(_("Choose weights…"), _("Use a network that you trained."), self._browse)
        self.bundledButton = button(
            _("Use bundled"), _("Go back to the weights that come with the module."), lambda: self._useWeights(None)
        )
        self.againButton = button(
            _("Analyse again"),
            _("Run the model on every point of this CT. Your own answers and edits stay."),
            lambda: self._useWeights(logic.model.weightsPath),
        )
        column(
            self,
            row(plainLabel(_("Add points from"), wrap=False), self.points.box, stretch=1),
            self.notice,
            self.modelLabel,
            row(self.weightsButton, self.bundledButton, self.againButton),
        )

    def display(self) -> None:
        model = self._logic.model
        self.points.display(None)
        self.points.box.enabled = self._logic.current is not None
        weights = model.weightsPath.name if model.weightsPath else _("bundled")
        lines = [_("Weights: {name}").format(name=weights)]
        if model.analyzer:
            lines[0] += f" ({model.analyzer.weights_id})"
            lines.append(_("Runs on: {device}").format(device=model.analyzer.device_name))
        self.modelLabel.text = "\n".join(lines)
        self.bundledButton.enabled = model.weightsPath is not None
        self.againButton.enabled = model.state is not ModelState.NO_TORCH

    def _addPoints(self, pointsNode: Any) -> None:
        self.notice.display("")
        if pointsNode and self._logic.current:
            try:
                self._logic.current.addPointsFrom(pointsNode)
            except InputError as error:
                self.notice.display(str(error), Tone.ERROR)
        self._keyboard.focusViews()
        self._logic.onChange()

    def _browse(self) -> None:
        chosen = qt.QFileDialog.getOpenFileName(self, _("Choose weights"), "", _("Weights (*.npz)"))
        if chosen:
            self._useWeights(Path(chosen))

    def _useWeights(self, path: Path | None) -> None:
        with slicer.util.WaitCursor():
            self._logic.setWeights(path)
        if not self._logic.model.problem:
            settings.remember(settings.WEIGHTS, str(path or ""))
