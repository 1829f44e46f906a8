"""Shows a reader the session and takes their answers, by mouse or key."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from noduletype.study.answer_sheet import AnswerSheet
from noduletype.study.answers import CONFIDENCES, MAX_COMMENT_LENGTH
from noduletype.study.questions import DIGITS

from ..widgets.fields import errorsIn, form
from ..widgets.keys import Keyboard
from ..widgets.reading_layout import ReadingLayout
from ..widgets.style import ComboBox, Notice, Tone, button, column, delayedCall, plainLabel, row, showText
from .cards import CasePane, instructionsCard
from .question_view import QuestionView
from .session import StudySession
from .wording import feedbackText, headingText, promptText


class ReadingView(qt.QWidget):
    """The controls for reading a case.

    Its keys are free in Slicer's slice views, which use the arrows, F, B, R, G, T, V, S and the brackets.
    """

    def __init__(self, session: StudySession, onClose: Callable[[], None]) -> None:
        super().__init__()
        self.session, self._onClose = session, onClose
        reading, protocol = session.reading, session.reading.pack.protocol
        self._keyboard = Keyboard()
        self._isActive = self._hasBegun = self._showsInstructions = False
        self._caliperTimer = delayedCall(self, 0, self._readCaliper)
        session.caliper.onChange = lambda: self._caliperTimer.start()
        self.heading = plainLabel("", 1.35, bold=True, wrap=False)
        self.readerLabel = plainLabel(reading.reader, wrap=False)
        self.readerLabel.alignment = qt.Qt.AlignRight | qt.Qt.AlignVCenter
        self.readerLabel.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
        self.progressBar = self._progressBar()
        self.prompt, self.casePart = plainLabel(), qt.QWidget()
        self.notice, self.greeting = Notice(), Notice()
        self.instructions = instructionsCard(protocol)
        self.questionView = QuestionView(protocol.questions, self._fillIn, self._onTyped)
        self.pane = CasePane(protocol)
        self.suggestionCard, self.feedback = self.pane.suggestionCard, self.pane.feedback
        self.readingLayout = ReadingLayout(self.pane)
        self._layoutTimer = delayedCall(self, 0, self._placePane)
        self._observers = slicer.util.VTKObservationMixin()
        for layoutNode in slicer.util.getNodesByClass("vtkMRMLLayoutNode"):
            self._observers.addObserver(layoutNode, vtk.vtkCommand.ModifiedEvent, lambda *_: self._layoutTimer.start())
        self.enterButton = _control("", _("The same as the Enter key."), self._enter)
        self.backButton = _control(_("Back (Backspace)"), _("Take back a digit, a question or a case."), self._back)
        self.forwardButton = _control("", _("Move on. A skipped case comes back at the end."), self._forward)
        self.instructionsButton = _control("", _("The instructions and the definitions."), self._toggleInstructions)
        self.closeButton = button(
            _("Stop reading"), _("Each answered case is saved. You can go on later."), self._close
        )
        answering = (self.questionView, self.enterButton, self.readingLayout.fallback)
        column(self.casePart, *answering, self._noteForm(), self._viewRow())
        header = (row(self.heading, self.readerLabel, stretch=1), self.progressBar)
        moves = row(self.backButton, self.forwardButton), row(self.instructionsButton, self.closeButton)
        column(self, *header, self.notice, self.instructions, self.casePart, self.prompt, *moves, self.greeting)
        self._bindKeys()

    def begin(self) -> None:
        """Display the first case or, to a reader who has not answered yet, the organiser's instructions."""
        self._isActive = True
        self._keyboard.setActive(True)
        self.readingLayout.show()
        slicer.app.processEvents()  # the views need their size before they are zoomed
        reading = self.session.reading
        self._showsInstructions = bool(reading.pack.protocol.instructions) and not reading.done_count
        self._act(self._displayFirstCase)
        if reading.case and not self.session.problem:
            fresh = _("No answers were found under this name, so you start at the beginning.")
            isBack = reading.done_count or reading.last_answer or reading.session > 1
            self.greeting.display(_("Welcome back. You go on where you stopped.") if isBack else fresh)

    def setActive(self, isActive: bool) -> None:
        """Switch the keys, the layout, the caliper and the case's clock on, or off while another module is shown."""
        self._isActive = isActive
        self._keyboard.setActive(isActive)
        if not isActive:
            self.session.reading.hidden()
            self.readingLayout.giveBack()
        elif self.session.isShowingCase:
            self.session.reading.shown()
        self._refresh()

    def cleanup(self) -> None:
        self._observers.removeObservers()
        self.setActive(False)
        self.readingLayout.cleanup()
        self.session.close()

    def _progressBar(self) -> Any:
        reading, bar = self.session.reading, qt.QProgressBar()
        bar.setRange(0, len(reading.order))
        inSession = _("Session {number} of 2: %v of %m answered").format(number=reading.session)
        bar.format = inSession if reading.pack.protocol.sessions > 1 else _("%v of %m answered")
        return bar

    def _noteForm(self) -> Any:
        words = (_("a guess"), _("unsure"), _("fairly sure"), _("sure"), _("certain"))
        entries = [_("Not given"), *(f"{level}: {word}" for level, word in zip(CONFIDENCES, words))]
        self.confidenceBox = ComboBox(
            _("Optional. Set it before you answer. Key: K"), entries, lambda _index: self._keyboard.focusViews()
        )
        self.commentEdit = qt.QLineEdit()
        self.commentEdit.maxLength = MAX_COMMENT_LENGTH
        self.commentEdit.placeholderText = _("Optional: C to type, Enter to leave")
        self.commentEdit.toolTip = _("Saved with your answer. The answer keys are off while you type here.")
        self.commentEdit.connect("returnPressed()", self._keyboard.focusViews)
        return form((_("Confidence (K)"), self.confidenceBox), (_("Comment (C)"), self.commentEdit))

    def _viewRow(self) -> Any:
        self.markButton = _control(_("Hide mark (H)"), _("Hide or show the box."), self._toggleMark)
        self.windowButton = _control(
            _("Mediastinal (M)"), _("Switch between the lung and the mediastinal window."), self._toggleWindow
        )
        self.centerButton = _control(_("Centre (Z)"), _("Bring the views back to the mark."), self._recenter)
        self.markButton.checkable = self.windowButton.checkable = True
        return row(self.markButton, self.windowButton, self.centerButton)

    def _bindKeys(self) -> None:
        """Bind each key to the widget that has to be shown and enabled for it."""
        bind = self._keyboard.bind
        for key in (*DIGITS, ".", ","):
            bind(self.questionView, key, partial(self._press, key))
        for key in ("Return", "Enter"):
            bind(self, key, self._onEnterKey)
        bind(self.questionView, "Del", lambda: self._fillIn(AnswerSheet.clear))
        bind(self.questionView, "D", self._measureAgain)
        bind(self.confidenceBox, "K", self._nextConfidence)
        bind(self.commentEdit, "C", lambda: self.commentEdit.setFocus())
        bind(self.markButton, "H", self._toggleMark)
        bind(self.windowButton, "M", self._toggleWindow)
        bind(self.centerButton, "Z", self._recenter)
        bind(self.backButton, "Backspace", self._back)
        bind(self.forwardButton, "N", self._forward)
        bind(self.instructionsButton, "I", self._toggleInstructions)

    def _displayFirstCase(self) -> None:
        if not self._hasBegun and not self._showsInstructions:
            self._hasBegun = True
            self.session.display()

    def _press(self, key: str) -> None:
        self._fillIn(lambda sheet: sheet.press(key))

    def _fillIn(self, change: Callable[[AnswerSheet], Any]) -> None:
        self._act(lambda: self.session.fillIn(change))

    def _onTyped(self, text: str) -> None:
        self.session.sheet.clear()
        self.session.sheet.typed = text
        self._drawCaliper()

    def _onEnterKey(self) -> None:
        if self.commentEdit.hasFocus():
            self._keyboard.focusViews()
        elif self._showsInstructions:
            self._toggleInstructions()
        else:
            self._enter()

    def _enter(self) -> None:
        self._fillIn(AnswerSheet.confirm)

    def _measureAgain(self) -> None:
        if self.session.asksForDiameter:
            self.session.caliper.show(None)
            self._fillIn(AnswerSheet.clear)

    def _readCaliper(self) -> None:
        """It leaves the focus alone and shows no wait cursor, since the mouse may be dragging."""
        isChanged = True
        with errorsIn(self.notice, waitCursor=False):
            if isChanged := self.session.readCaliper():
                self.notice.display("")
        if isChanged:
            self._refresh()

    def _drawCaliper(self) -> None:
        if self._isActive and not self._showsInstructions:
            self.session.drawCaliper()
        else:
            self._caliperTimer.stop()
            self.session.caliper.show(None)

    def _nextConfidence(self) -> None:
        self.confidenceBox.currentIndex = (self.confidenceBox.currentIndex + 1) % self.confidenceBox.count

    def _forward(self) -> None:
        if self.session.reading.awaits_revision and not self.session.problem:
            self._fillIn(AnswerSheet.finish)
        else:
            self._act(self.session.forward)

    def _back(self) -> None:
        def stepBack() -> None:
            if not self.session.sheet.step_back():
                self.session.back()

        self._act(stepBack)

    def _close(self) -> None:
        self._takeNote()
        with errorsIn(self.notice):
            self.session.keepSheet()
            self._onClose()

    def _toggleInstructions(self) -> None:
        self._showsInstructions = not self._showsInstructions
        self._act(self._displayFirstCase)

    def _toggleMark(self) -> None:
        self.session.viewer.setMarkVisible(not self.session.viewer.isMarkVisible)
        self._refresh()

    def _toggleWindow(self) -> None:
        self.session.viewer.setMediastinal(not self.session.viewer.isMediastinal)
        self._refresh()

    def _recenter(self) -> None:
        self.session.viewer.recenter()

    def _takeNote(self) -> None:
        sheet = self.session.sheet
        sheet.confidence, sheet.comment = self.confidenceBox.currentIndex or None, self.commentEdit.text

    def _act(self, action: Callable[[], None]) -> None:
        """Run an action and show the result."""
        self._takeNote()
        with errorsIn(self.notice):
            action()
            advice = _("This case cannot be shown. Skip it, and ask the organiser for its scan.")
            self.notice.display(f"{advice}\n{self.session.problem}" if self.session.problem else "", Tone.ERROR)
        sheet = self.session.sheet
        self.confidenceBox.currentIndex, self.commentEdit.text = sheet.confidence or 0, sheet.comment
        self.greeting.display("")
        self._keyboard.focusViews()
        self._refresh()

    def _refresh(self) -> None:
        session, reading, sheet = self.session, self.session.reading, self.session.sheet
        isReading = not self._showsInstructions
        self.heading.text = headingText(reading) if isReading else _("Instructions")
        self.progressBar.value = reading.done_count
        self.instructions.visible = not isReading
        self.instructionsButton.text = _("Instructions (I)") if isReading else _("Go to the cases (Enter)")
        showText(self.prompt, promptText(reading) if isReading else "")
        self.casePart.visible = self.forwardButton.visible = isReading and reading.case is not None
        self.casePart.enabled = not session.problem
        self.questionView.display(sheet)
        self.enterButton.visible = len(sheet.questions) > 1 or not sheet.question.options
        self.enterButton.text = _("Save (Enter)") if sheet.is_on_last_question else _("Next question (Enter)")
        self.markButton.checked = not session.viewer.isMarkVisible and not session.problem
        self.windowButton.checked = session.viewer.isMediastinal
        self.backButton.visible = isReading
        self.backButton.enabled = reading.can_go_back or bool(sheet.position or sheet.typed)
        self.forwardButton.text = f"{self._forwardText()} (N)"
        self.suggestionCard.display(reading.suggestion if session.isShowingCase else None)
        self._placePane()
        self.feedback.display(feedbackText(reading))
        self._drawCaliper()

    def _placePane(self) -> None:
        """Keep the pane beside the slices or, in another layout or with a view enlarged, in the panel."""
        if self._isActive:
            self.readingLayout.show()
        hasRoom = self.readingLayout.isShown and self.session.isShowingCase
        self.pane.define(self.session.sheet.question if hasRoom else None)

    def _forwardText(self) -> str:
        if self.session.reading.awaits_revision and not self.session.problem:
            return _("Keep my answer") if len(self.session.sheet.questions) == 1 else _("Keep these answers")
        return _("Next") if self.session.reading.is_done else _("Skip")


def _control(text: str, toolTip: str, action: Callable[[], None]) -> Any:
    widget = button(text, toolTip, action)
    widget.focusPolicy = qt.Qt.NoFocus
    return widget
