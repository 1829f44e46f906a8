"""The Classify tab. Data flows one way: an action changes the logic, the logic asks for a step, the step redraws."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..scene.sample import loadPhantom
from ..widgets import settings
from ..widgets.style import Notice, Tone, button, column, plainLabel, shortcut
from .model_status import ModelStatus
from .nodule_table import NoduleTable
from .options import Options
from .review import ReviewArea
from .toolbar import Toolbar

_LOAD_DELAY_MS = 50  # long enough to paint "Loading" first


class ClassifyPanel(qt.QWidget):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__()
        self.logic = logic
        self._stepTimer = self._timer(0, self.step)
        self._loadTimer = self._timer(_LOAD_DELAY_MS, self._loadModel)
        self.toolbar = Toolbar(logic)
        self.notice = Notice()
        self.phantomButton = button(
            _("Try it on a phantom"), _("Generate a synthetic chest CT with six nodules."), self._loadPhantom
        )
        self.status = ModelStatus(logic)
        self.table = NoduleTable(self._select)
        self.review = ReviewArea(logic)
        self.options = Options(logic)
        self.optionsFold = settings.fold("options", _("Point list and model"), self.options)
        column(
            self,
            *(self.toolbar, self.notice, self.phantomButton, self.status, self.table, self.review, self.optionsFold),
            plainLabel(_("Research software, not a medical device."), 0.85),
            margin=4,
        ).addStretch(1)
        self._deleteKey = shortcut(self.table, "Del", lambda: self.toolbar.deleteButton.click())
        self._deleteKey.setContext(qt.Qt.WidgetShortcut)  # in a slice view, Slicer has its own use for it
        logic.onChange = self.requestStep
        logic.followsViews = False
        self._display()

    def enter(self) -> None:
        self.logic.followsViews = True
        self.requestStep()

    def exit(self) -> None:
        self.logic.followsViews = False
        self.toolbar.stopPlacing()

    def cleanup(self) -> None:
        self.logic.onChange = lambda: None
        self._stepTimer.stop()
        self._loadTimer.stop()
        self.status.cleanup()

    def requestStep(self) -> None:
        """However often it is asked, one step follows."""
        self._stepTimer.start()

    def _timer(self, delayMs: int, onTimeout: Callable[[], None]) -> Any:
        timer = qt.QTimer(self)
        timer.setSingleShot(True)
        timer.interval = delayMs
        timer.connect("timeout()", onTimeout)
        return timer

    def step(self) -> None:
        """Let the logic catch up, and redraw."""
        try:
            isMoreWaiting = self.logic.step()
        finally:
            self._display()
        if isMoreWaiting:
            self.requestStep()
        if self.logic.followsViews and self.logic.model.state is ModelState.NOT_LOADED and not self._loadTimer.active:
            self._loadTimer.start()

    def _select(self, noduleId: str) -> None:
        if self.logic.current:
            self.logic.current.select(noduleId)

    def _loadModel(self) -> None:
        with slicer.util.WaitCursor():
            self.logic.model.load()
        self.requestStep()

    def _loadPhantom(self) -> None:
        with slicer.util.WaitCursor():
            self.logic.setVolume(loadPhantom())

    def _display(self) -> None:
        logic, scan = self.logic, self.logic.current
        nodules = list(scan.case.nodules.values()) if scan else []
        self.toolbar.display()
        self.phantomButton.visible = logic.volumeNode is None
        if logic.refusal:
            self.notice.display(logic.refusal, Tone.ERROR)
        elif scan is None:
            self.notice.display(_("Load a chest CT, or choose one above."))
        else:
            self.notice.display(
                "" if nodules else _("Press Mark a nodule, then click on it. The answer follows at once.")
            )
        self.status.display(sum(nodule.isPending for nodule in nodules))
        self.table.display(nodules, scan.case.selected if scan else None)
        self.review.display()
        self.options.display()
