"""What the model is doing, shown only while that is worth knowing: missing, loading, broken or busy."""

from __future__ import annotations

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..installer import TorchInstaller
from ..scene.job import Job
from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..widgets.job_bar import JobBar
from ..widgets.style import Notice, Tone, button, column, row


class ModelStatus(qt.QWidget):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__()
        self._logic = logic
        self.notice = Notice()
        self.resumeButton = button(_("Go on"), _("Analyse the remaining points."), self._resume)
        self.jobBar = JobBar(self._onJobEnd)
        self.installer: Any = None
        self._column = column(self, row(self.notice, self.resumeButton, stretch=0), self.jobBar)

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
        isPaused = model.state is ModelState.READY and self._logic.isPaused and pendingCount > 0
        if model.state is ModelState.NOT_LOADED:
            self.notice.display(_("Loading the model…"))
        elif model.state is ModelState.BAD_WEIGHTS:
            self.notice.display(model.problem + " " + _("Choose other weights under Point list and model."), Tone.ERROR)
        elif isPaused:
            self.notice.display(_("Points not analysed: {count}.").format(count=pendingCount))
        else:
            self.notice.display("")
        self.resumeButton.visible = isPaused
        self.jobBar.follow(self._logic.job)
        self.visible = isPaused or self._logic.job is not None or model.state is not ModelState.READY

    def cleanup(self) -> None:
        self.jobBar.abandon()
        if self.installer is not None:
            self.installer.cleanup()

    def _resume(self) -> None:
        self._logic.isPaused = False
        self._logic.onChange()

    def _onJobEnd(self, _job: Job, error: Exception | None) -> None:
        self._logic.onChange()
        if error:
            self._logic.isPaused = True  # or the same work would start again at once
            with slicer.util.tryWithErrorDisplay(_("The work could not be finished.")):
                raise error
