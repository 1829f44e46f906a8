"""What the model is doing, shown only while that is worth knowing: missing, loading, broken or busy."""

from __future__ import annotations

from typing import Any

import qt
from slicer.i18n import tr as _

from ..installer import TorchInstaller
from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..widgets.style import Notice, Tone, button, column, row


class ModelStatus(qt.QWidget):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__()
        self._logic = logic
        self.notice = Notice()
        self.pauseButton = button("", _("Points that are not analysed stay in the table."), self._togglePause)
        self.installer: Any = None
        self._column = column(self, row(self.notice, self.pauseButton, stretch=0))

    def display(self, pendingCount: int) -> None:
        model = self._logic.model
        needsInstaller = model.state in (ModelState.NO_TORCH, ModelState.BROKEN_TORCH)
        if needsInstaller and self.installer is None:
            self.installer = TorchInstaller(lambda: self._logic.setWeights(model.weightsPath))
            self._column.addWidget(self.installer)
            if model.problem:
                self.installer.showBroken(model.problem)
        if self.installer is not None:
            self.installer.visible = needsInstaller
        isBusy = model.state is ModelState.READY and pendingCount > 0
        if model.state is ModelState.NOT_LOADED:
            self.notice.display(_("Loading the model…"))
        elif model.state is ModelState.BAD_WEIGHTS:
            self.notice.display(model.problem + " " + _("Choose other weights under Point list and model."), Tone.ERROR)
        elif isBusy:
            wording = _("Points not analysed: {count}.") if self._logic.isPaused else _("Analysing: {count} to go…")
            self.notice.display(wording.format(count=pendingCount))
            self.pauseButton.text = _("Go on") if self._logic.isPaused else _("Stop")
        self.notice.visible = not needsInstaller
        self.pauseButton.visible = isBusy
        self.visible = isBusy or model.state is not ModelState.READY

    def cleanup(self) -> None:
        if self.installer is not None:
            self.installer.cleanup()

    def _togglePause(self) -> None:
        self._logic.isPaused = not self._logic.isPaused
        self._logic.onChange()
