"""Shows the questions of a case: a line for each with its answer, and the controls of the current one."""

from __future__ import annotations

import html
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.study.answer_sheet import AnswerSheet
from noduletype.study.questions import MAX_RATING, QuestionKind, StudyQuestion

from ..widgets.style import button, column, plainLabel, row, setTextSize
from .wording import answerText, questionTitle

FillIn = Callable[[Callable[[AnswerSheet], Any]], None]
_MOST_LETTERS_SIDE_BY_SIDE = 18


class QuestionView(qt.QWidget):
    """`fillIn` makes a change to the sheet, and `onType` gets the text of a number's field as it is edited."""

    def __init__(self, questions: tuple[StudyQuestion, ...], fillIn: FillIn, onType: Callable[[str], None]) -> None:
        super().__init__()
        self.titles = [_titleButton(place, question, fillIn) for place, question in enumerate(questions)]
        self.answers = [plainLabel(wrap=False) for _question in questions]
        overview, grid = qt.QWidget(), qt.QGridLayout()
        grid.setVerticalSpacing(1)
        for line, widgets in enumerate(zip(self.titles, self.answers)):
            for place, widget in enumerate(widgets):
                _neverWiden(widget)
                grid.addWidget(widget, line, place)
                grid.setColumnStretch(place, 1)
        column(overview, grid)
        self.editors: list[Any] = [
            OptionButtons(question, fillIn) if question.options else NumberField(question, fillIn, onType)
            for question in questions
        ]
        self._stack = qt.QStackedWidget()  # as high as the highest, so that nothing moves under the mouse
        for editor in self.editors:
            self._stack.addWidget(editor)
        self._stack.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Fixed)
        self.text = plainLabel("", 1.05, bold=True)
        column(self, overview, self.text, self._stack)
        overview.visible = len(questions) > 1

    def display(self, sheet: AnswerSheet) -> None:
        for place, question in enumerate(sheet.questions):
            value = sheet.values.get(question.name)
            self.titles[place].checked = place == sheet.position
            setTextSize(self.titles[place], bold=place == sheet.position)
            unanswered = "–" if question.needs_answer(sheet.values) else _("optional")
            self.answers[place].text = unanswered if value is None else answerText(question, value)
        self.text.text = sheet.question.text
        self._stack.currentIndex = sheet.position
        self.editors[sheet.position].display(sheet)


class OptionButtons(qt.QWidget):
    """A button for each option. A scale runs down one column, with its definitions."""

    def __init__(self, question: StudyQuestion, fillIn: FillIn) -> None:
        super().__init__()
        self.buttons, self._texts = {}, {}
        definitions = dict(zip(question.options, question.definitions))
        isScale = question.kind is QuestionKind.SCALE
        columns = 1 if isScale or max(map(len, question.options)) > _MOST_LETTERS_SIDE_BY_SIDE else 2
        grid = qt.QGridLayout()
        grid.setSpacing(2 if columns == 1 else 4)
        for place, (option, key) in enumerate(zip(question.options, question.keys)):
            name, definition = answerText(question, option), definitions.get(option, "")
            text = f"{name}: {definition}" if isScale and definition else name
            self._texts[option] = _withoutMnemonic(text if key == option else f"{text} ({key})")
            toolTip = f"{name}. {definition}\n{_('Key: {key}').format(key=key)}"
            widget = self.buttons[option] = _choiceButton(toolTip, _choosing(option, fillIn))
            widget.setMinimumHeight(round((2.3 if columns == 2 else 1.6) * self.fontMetrics().height()))
            _neverWiden(widget)
            span = columns - place % columns if place == len(question.options) - 1 else 1
            grid.addWidget(widget, place // columns, place % columns, 1, span)
        column(self, grid).addStretch(1)

    def display(self, sheet: AnswerSheet) -> None:
        for option, widget in self.buttons.items():
            isChosen = widget.checked = sheet.value == option
            widget.text = f"{'✓ ' if isChosen else ''}{self._texts[option]}"
            setTextSize(widget, 1.1, bold=isChosen)


class NumberField(qt.QWidget):
    """A rating with its slider, or a diameter with the button for its caliper."""

    def __init__(self, question: StudyQuestion, fillIn: FillIn, onType: Callable[[str], None]) -> None:
        super().__init__()
        self.edit = qt.QLineEdit()
        self.edit.maxLength = 8
        self.edit.accessibleName = question.text
        self.edit.toolTip = _("Digits go here wherever the focus is. Enter takes the number.")
        self.edit.alignment = qt.Qt.AlignRight
        self.edit.focusPolicy = qt.Qt.ClickFocus
        setTextSize(self.edit, 1.5)
        self.edit.setFixedWidth(6 * self.fontMetrics().height())
        self.edit.connect("textEdited(QString)", onType)
        self.edit.connect("returnPressed()", lambda: fillIn(AnswerSheet.confirm))
        self.slider = None
        if question.kind is QuestionKind.RATING:
            tool = self.slider = RatingSlider(lambda rating: fillIn(lambda sheet: sheet.set(rating)))
            unit, hint = _("of 100"), _("Type a number or click the scale, then press Enter.")
        else:
            tool = self.measureButton = button(
                _("Measure again (D)"),
                _("Remove the caliper, and click two new ends."),
                lambda: fillIn(AnswerSheet.clear),
            )
            unit = _("mm")
            hint = _("Click the two ends on one slice and drag them to adjust, or type a number. Then press Enter.")
        column(self, row(self.edit, plainLabel(unit), stretch=1), tool, plainLabel(hint)).addStretch(1)

    def display(self, sheet: AnswerSheet) -> None:
        self.edit.text = sheet.typed or ("" if sheet.value is None else f"{sheet.value:g}")
        if self.slider is not None:
            self.slider.value = round(float(sheet.value or 0))


class RatingSlider(qt.QSlider):
    """A slider that goes to where it is clicked, and that the wheel does not change."""

    def __init__(self, onRate: Callable[[int], None]) -> None:
        super().__init__()
        self._onRate = onRate
        self.orientation = qt.Qt.Horizontal
        self.focusPolicy = qt.Qt.NoFocus
        self.toolTip = _("From 0 on the left to 100 on the right.")
        self.setRange(0, MAX_RATING)
        self.tickInterval, self.tickPosition = MAX_RATING // 10, qt.QSlider.TicksBelow

    def mousePressEvent(self, event: Any) -> None:
        margin = self.fontMetrics().height() // 2  # about half the handle
        share = (event.pos().x() - margin) / (self.width - 2 * margin)
        self._onRate(round(MAX_RATING * min(max(share, 0), 1)))

    def mouseMoveEvent(self, event: Any) -> None:
        self.mousePressEvent(event)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


def _titleButton(place: int, question: StudyQuestion, fillIn: FillIn) -> Any:
    widget = _choiceButton(question.text, lambda: fillIn(lambda sheet: sheet.go_to(place)))
    widget.text = _withoutMnemonic(questionTitle(question))
    widget.setFixedHeight(round(1.45 * widget.fontMetrics().height()))
    return widget


def _choosing(option: str, fillIn: FillIn) -> Callable[[], None]:
    return lambda: fillIn(lambda sheet: sheet.choose(option))


def _choiceButton(toolTip: str, onClick: Callable[[], None]) -> Any:
    widget = button("", "".join(f"<p>{html.escape(line)}</p>" for line in toolTip.splitlines()), onClick)
    widget.checkable = True
    widget.focusPolicy = qt.Qt.NoFocus  # or the space bar would give the last answer again
    return widget


def _withoutMnemonic(text: str) -> str:
    return text.replace("&", "&&")


def _neverWiden(widget: Any) -> None:
    """Keep the organiser's text, however long, from widening the panel."""
    widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
