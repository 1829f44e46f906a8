"""The Classify tab. Data flows one way: an action changes the logic, the logic asks for a step, the step redraws."""

from __future__ import annotations

from contextlib import suppress

import qt
import slicer
from slicer.i18n import tr as _

from noduletype.case import ScanRecord
from noduletype.errors import InputError

from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..scene.open_scan import OpenScan
from ..scene.sample import loadPhantom
from ..scene.volumes import isZoomedIn, zoomOut
from ..widgets import settings
from ..widgets.keys import Keyboard, shortcut
from ..widgets.reading_layout import THEN_AND_NOW, THREE_PLANES, ReadingLayout
from ..widgets.style import Notice, Tone, button, column, delayedCall, plainLabel
from .compare_row import CompareRow
from .guideline_choice import GuidelineChoice
from .model_status import ModelStatus
from .options import Options
from .outlook import Outlook
from .pane import Pane
from .proposals import ProposalsArea
from .review import ReviewArea
from .toolbar import Toolbar

_LOAD_DELAY_MS = 50  # long enough to paint "Loading" first
_PRESS_POLL_MS = 20
_LAYOUT_DELAY_MS = 100  # until the views have their new size
_CLOSE_UP_SHARE = 0.3  # of the scan; a view that has only lost half of its width shows more


class ClassifyPanel(qt.QWidget):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__()
        self.logic = logic
        self.keyboard = Keyboard()
        self._stepTimer = delayedCall(self, 0, self.step)
        self._afterPressTimer = delayedCall(self, _PRESS_POLL_MS, self.step)
        self._loadTimer = delayedCall(self, _LOAD_DELAY_MS, self._loadModel)
        self._fitTimer = delayedCall(self, _LAYOUT_DELAY_MS, self._fitViews)
        self._slices = THREE_PLANES
        self.toolbar = Toolbar(logic, self.keyboard)
        self.compareRow = CompareRow(logic, self.keyboard)
        self.notice = Notice()
        self.phantomButton = button(
            _("Try it on a phantom"), _("Generate a synthetic chest CT with six nodules."), self._loadPhantom
        )
        self.status = ModelStatus(logic)
        self.choice = GuidelineChoice()
        self.outlook = Outlook(ScanRecord(), self.choice.key)
        self._started: OpenScan | None = None
        self.pane = Pane(logic, self.keyboard)
        self.table = self.pane.table
        self.readingLayout = ReadingLayout(self.pane)
        self.proposals = ProposalsArea(logic, self.keyboard)
        self.review = ReviewArea(logic, self.keyboard, self.choice, self.readingLayout.fallback)
        self.options = Options(logic, self.keyboard)
        self.optionsFold = settings.fold("options", _("Point list and model"), self.options)
        column(
            self,
            *(self.toolbar, self.compareRow, self.notice, self.phantomButton, self.status, self.proposals),
            *(self.review, self.optionsFold),
            plainLabel(_("Research software, not a medical device."), 0.85),
            margin=4,
            spacing=4,
        ).addStretch(1)
        self._deleteKey = shortcut(self.table, "Del", lambda: self.toolbar.deleteButton.click())
        self._deleteKey.setContext(qt.Qt.WidgetShortcut)  # in a slice view, Slicer has its own use for it
        self._buttons = self.findChildren(qt.QAbstractButton)
        logic.onChange = self.requestStep
        logic.isShown = False
        self._display()
        self.requestStep()

    def enter(self) -> None:
        self.logic.isShown = True
        self.compareRow.forgetOffers()
        if self.logic.current:
            with suppress(InputError):  # the next step reports it
                self.logic.current.endOutlineEdit()
        self.keyboard.setActive(True)
        self.keyboard.focusViews()  # or Slicer's module selector would keep the keys
        self.requestStep()

    def exit(self) -> None:
        self.logic.isShown = False
        self.keyboard.setActive(False)
        self.toolbar.stopPlacing()
        self.readingLayout.giveBack()

    def cleanup(self) -> None:
        self.logic.onChange = lambda: None
        self.keyboard.setActive(False)
        for timer in (self._stepTimer, self._afterPressTimer, self._loadTimer, self._fitTimer):
            timer.stop()
        self.readingLayout.cleanup()
        self.review.cleanup()
        self.status.cleanup()

    def requestStep(self) -> None:
        """Ask for a step. However often it is asked, one follows."""
        self._stepTimer.start()

    def step(self) -> None:
        """Let the logic catch up, and redraw."""
        if any(widget.down for widget in self._buttons):
            # A press can enter a typed value. Redrawing now would move the button from under the mouse.
            self._afterPressTimer.start()
            return
        try:
            self.logic.step()
        finally:
            self._display()
        if self.logic.isShown and self.logic.model.state is ModelState.NOT_LOADED and not self._loadTimer.active:
            self._loadTimer.start()

    def leaveEvent(self, _event: object) -> None:
        """Hand the keys back once the mouse, having made a choice in a combo box, returns to the views."""
        isOutside = not self.rect.contains(self.mapFromGlobal(qt.QCursor.pos()))
        wasClicked = getattr(qt.QApplication.focusWidget(), "wasClicked", False)
        if wasClicked and isOutside and qt.QApplication.activePopupWidget() is None:
            self.keyboard.focusViews()

    def _loadModel(self) -> None:
        with slicer.util.WaitCursor():
            self.logic.model.load()
        self.requestStep()

    def _loadPhantom(self) -> None:
        with slicer.util.WaitCursor():
            self.logic.setVolume(loadPhantom())
        self.keyboard.focusViews()  # the button hides, and Qt would pass the focus on to a field

    def _showLayout(self, current: OpenScan) -> None:
        slices = THEN_AND_NOW if current.comparing.shown else THREE_PLANES
        if slices == THEN_AND_NOW != self._slices and not isZoomedIn(self.logic.volumeNode):
            self._fitTimer.start()
        self._slices = slices
        self.readingLayout.show(slices)

    def _fitViews(self) -> None:
        """Show the whole chest again. Slicer cuts off the sides of a view that makes room for the earlier scan."""
        current = self.logic.current
        if current and self.logic.volumeNode and not isZoomedIn(self.logic.volumeNode, _CLOSE_UP_SHARE):
            zoomOut(current.earlierViews.views)

    def _display(self) -> None:
        logic, current = self.logic, self.logic.current
        if current and current is not self._started:
            self.choice.startScan(current)
        self._started = current
        record = current.record if current else ScanRecord()
        nodules = record.accepted
        if not self.outlook.holdsFor(record, self.choice.key):
            self.outlook = Outlook(record, self.choice.key)
        if current is None:
            self.readingLayout.giveBack()
        elif logic.isShown and not slicer.mrmlScene.IsBatchProcessing():
            self._showLayout(current)
        self.toolbar.display()
        self.compareRow.display()
        self.phantomButton.visible = logic.volumeNode is None
        if logic.refusal:
            self.notice.display(logic.refusal, Tone.ERROR)
        elif current is None:
            self.notice.display(_("Load a chest CT, or choose one above."))
        elif not (nodules or current.record.search or logic.job):
            self.notice.display(_("Press Mark a nodule and click on one, or press Find nodules."))
        else:
            self.notice.display("")
        unmatched = current.comparing.unmatched if current else []
        self.status.display(sum(nodule.is_pending for nodule in nodules) + len(unmatched))
        self.pane.display(self.outlook, self.readingLayout.isShown)
        self.proposals.display()
        self.review.display(self.outlook)
        self.options.display()
