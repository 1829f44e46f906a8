"""Shows a reader the session and takes their answers. It holds no state of its own but the unsaved note."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.nodule_type import NoduleType
from noduletype.study.answers import CONFIDENCES, MAX_COMMENT_LENGTH, Note
from noduletype.study.definition import Verdict
from noduletype.study.terms import LABELS, Label

from ..widgets.bars import ProbabilityBars
from ..widgets.fields import errorsIn, form
from ..widgets.keys import Keyboard
from ..widgets.style import (
    Card,
    ComboBox,
    Notice,
    Tone,
    button,
    column,
    plainLabel,
    row,
    setTextSize,
    showText,
    typeName,
)
from .session import StudySession


def labelName(label: Label) -> str:
    return _("Not a nodule") if label is Label.NOT_A_NODULE else typeName(NoduleType(label.value))


class ReadingView(qt.QWidget):
    """The controls for reading a case.

    Its keys are free in Slicer's slice views, which use the arrows, F, B, R, G, T, V, S and the brackets.
    """

    def __init__(self, session: StudySession, onClose: Callable[[], None]) -> None:
        super().__init__()
        self.session, self._onClose = session, onClose
        self._keyboard = Keyboard()
        self.heading = plainLabel("", 1.35, bold=True, wrap=False)
        self.readerLabel = plainLabel(session.reading.reader)
        self.readerLabel.alignment = qt.Qt.AlignRight | qt.Qt.AlignVCenter
        self.readerLabel.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
        self.progressBar = qt.QProgressBar()
        self.progressBar.setRange(0, len(session.reading.order))
        self.progressBar.format = _("%v of %m answered")
        self.prompt, self.casePart = plainLabel(), qt.QWidget()
        self.notice, self.greeting = Notice(), Notice()
        self.suggestionCard = SuggestionCard()
        column(self.casePart, self._answerGrid(), self.suggestionCard, self._noteForm(), self._viewRow())
        self.backButton = self._control(_("Back"), "Backspace", _("The previous case."), self._back)
        self.forwardButton = self._control("", "N", _("Move on. A skipped case comes back at the end."), self._forward)
        self.closeButton = button(_("Stop reading"), _("Every answer is saved. You can go on later."), self._close)
        header = row(self.heading, self.readerLabel, stretch=1)
        moves = row(self.backButton, self.forwardButton)
        parts = (header, self.progressBar, self.notice, self.prompt, self.casePart, moves)
        column(self, *parts, self.greeting, self.closeButton)

    def begin(self) -> None:
        """Display the first case, and say whether this name has read before."""
        self._keyboard.setActive(True)
        self._act(self.session.display)
        reading = self.session.reading
        if reading.case and not self.session.problem:
            fresh = _("No answers were found under this name, so you start at the beginning.")
            self.greeting.display(_("Welcome back. You go on where you stopped.") if reading.done_count else fresh)

    def setActive(self, isActive: bool) -> None:
        """Switch the keys and the case's clock on, or off while another module or tab is shown."""
        self._keyboard.setActive(isActive)
        if not isActive:
            self.session.reading.hidden()
        elif not self.session.problem:
            self.session.reading.shown()

    def typedNote(self) -> Note:
        return Note(self.confidenceBox.currentIndex or None, self.commentEdit.text.strip())

    def _answerGrid(self) -> Any:
        self.answerButtons = {label: self._answerButton(key, label) for key, label in enumerate(LABELS, 1)}
        grid = qt.QGridLayout()
        grid.setSpacing(4)
        for place, widget in enumerate(self.answerButtons.values()):
            grid.addWidget(widget, place // 2, place % 2, 1, 2 if place == len(LABELS) - 1 else 1)
        return grid

    def _answerButton(self, key: int, label: Label) -> Any:
        toolTip = _("Save this answer. Key: {key}").format(key=key)
        widget = button("", toolTip, lambda: self._answer(label))
        widget.checkable = True
        widget.focusPolicy = qt.Qt.NoFocus  # or the space bar would give the last answer again
        widget.setMinimumHeight(round(2.3 * self.fontMetrics().height()))
        self._keyboard.bind(self, str(key), lambda: self._answer(label))
        return widget

    def _noteForm(self) -> Any:
        words = (_("a guess"), _("unsure"), _("fairly sure"), _("sure"), _("certain"))
        entries = [_("Not given"), *(f"{level}: {word}" for level, word in zip(CONFIDENCES, words))]
        self.confidenceBox = ComboBox(
            _("Optional. Set it before you answer."), entries, lambda _index: self._keyboard.focusViews()
        )
        self.commentEdit = qt.QLineEdit()
        self.commentEdit.maxLength = MAX_COMMENT_LENGTH
        self.commentEdit.placeholderText = _("Optional: C to type, Enter to leave")
        self.commentEdit.toolTip = _("Saved with your answer. The answer keys are off while you type here.")
        self.commentEdit.connect("returnPressed()", self._keyboard.focusViews)
        self._keyboard.bind(self, "C", lambda: self.commentEdit.setFocus())
        return form((_("Confidence"), self.confidenceBox), (_("Comment"), self.commentEdit))

    def _viewRow(self) -> Any:
        viewer = self.session.viewer
        self.markButton = self._control(_("Hide mark"), "H", _("Hide or show the box."), self._toggleMark)
        self.windowButton = self._control(
            _("Mediastinal"), "M", _("Switch between the lung and the mediastinal window."), self._toggleWindow
        )
        self.centerButton = self._control(_("Centre"), "Z", _("Bring the views back to the mark."), viewer.recenter)
        self.markButton.checkable = self.windowButton.checkable = True
        return row(self.markButton, self.windowButton, self.centerButton)

    def _control(self, text: str, keys: str, toolTip: str, action: Callable[[], None]) -> Any:
        widget = button(f"{text} ({keys})", toolTip, action)
        widget.focusPolicy = qt.Qt.NoFocus
        self._keyboard.bind(widget, keys, action)
        return widget

    def _answer(self, label: Label) -> None:
        self._act(lambda: self.session.answer(label, self.typedNote()))

    def _forward(self) -> None:
        reading = self.session.reading
        if reading.last_answer and reading.last_answer.label and reading.awaits_revision and not self.session.problem:
            self._answer(reading.last_answer.label)
        else:
            self._act(lambda: self.session.forward(self.typedNote()))

    def _back(self) -> None:
        self._act(lambda: self.session.back(self.typedNote()))

    def _close(self) -> None:
        with errorsIn(self.notice):
            self.session.keepNote(self.typedNote())
            self._onClose()

    def _toggleMark(self) -> None:
        self.session.viewer.setMarkVisible(not self.session.viewer.isMarkVisible)
        self._refresh()

    def _toggleWindow(self) -> None:
        self.session.viewer.setMediastinal(not self.session.viewer.isMediastinal)
        self._refresh()

    def _act(self, action: Callable[[], bool | None]) -> None:
        """Run an action and show the result. One that fails, or returns False, leaves the note as it was typed."""
        with errorsIn(self.notice):
            if action() is not False:
                note, problem = self.session.note, self.session.problem
                self.confidenceBox.currentIndex, self.commentEdit.text = note.confidence or 0, note.comment
                advice = _("This case cannot be shown. Skip it, and ask the organiser for its scan.")
                self.notice.display(f"{advice}\n{problem}" if problem else "", Tone.ERROR)
        self.greeting.display("")
        self._keyboard.focusViews()
        self._refresh()

    def _refresh(self) -> None:
        session, reading = self.session, self.session.reading
        if reading.position is None:
            self.heading.text = _("Finished")
        else:
            self.heading.text = _("Case {number} of {total}").format(
                number=reading.position + 1, total=len(reading.order)
            )
        self.progressBar.value = reading.done_count
        showText(self.prompt, self._promptText())
        self.casePart.visible = self.forwardButton.visible = reading.case is not None
        self.casePart.enabled = not session.problem
        for key, (label, widget) in enumerate(self.answerButtons.items(), 1):
            isChosen = widget.checked = reading.last_answer is not None and reading.last_answer.label is label
            widget.text = f"{'✓ ' if isChosen else ''}{labelName(label)} ({key})"
            setTextSize(widget, 1.1, bold=isChosen)
        self.markButton.checked = not session.viewer.isMarkVisible and not session.problem
        self.windowButton.checked = session.viewer.isMediastinal
        self.backButton.enabled = reading.can_go_back
        self.forwardButton.text = f"{self._forwardText()} (N)"
        self.suggestionCard.display(None if session.problem else reading.suggestion)

    def _forwardText(self) -> str:
        if self.session.reading.awaits_revision and not self.session.problem:
            return _("Keep my answer")
        return _("Next") if self.session.reading.is_done else _("Skip")

    def _promptText(self) -> str:
        reading = self.session.reading
        if reading.case is None:
            done = _("Every case is answered and saved. Thank you. Give the organiser this file from the pack:")
            return f"{done}\n{reading.file.path.relative_to(reading.pack.folder)}"
        if reading.is_done:
            return _("Answered. Choose another to revise it.")
        if reading.awaits_revision:
            return _("Saved. Keep your answer, or choose another.")
        return _("What is at the centre of the box?")


class SuggestionCard(Card):
    """The model's answer. Without one it is hidden, and keeps nothing of the last."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.bars = plainLabel("", 1.15, bold=True), ProbabilityBars()
        column(self, self.title, self.bars, margin=8)
        self.display(None)

    def display(self, suggestion: Verdict | None) -> None:
        self.visible = suggestion is not None
        self.title.text = _("The model: {label}").format(label=labelName(suggestion.label)) if suggestion else ""
        self.bars.visible = suggestion is not None and suggestion.probability is not None
        self.bars.display(suggestion.probabilities if suggestion else dict.fromkeys(NoduleType, 0.0))
