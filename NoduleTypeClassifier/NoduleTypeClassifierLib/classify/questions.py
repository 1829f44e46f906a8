"""The facts that could change the scan's advice, each answered with one press where that is possible."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.case import Nodule
from noduletype.guidelines import INPUTS, Kind, Question

from ..widgets.form import optionText
from ..widgets.style import button, column, listed, plainLabel, row, setTextSize
from .outlook import Outlook

_SHOWN_COUNT = 3  # the others move up as these are answered
_BUTTON_COUNT = 2

Answer = Callable[[str, object, Sequence[Nodule]], None]
FillIn = Callable[[str, Sequence[Nodule]], None]


class QuestionRow(qt.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.inputName = ""
        self.label = plainLabel(scale=0.92)
        self.buttons = [button("", _("Answer."), partial(self._press, index)) for index in range(_BUTTON_COUNT)]
        self._actions: list[Callable[[], None]] = []
        for widget in self.buttons:
            setTextSize(widget, 0.92)
            widget.setFixedHeight(self.fontMetrics().height() + 5)
        column(self, row(self.label, *self.buttons, stretch=0))

    def display(self, name: str, text: str, offers: dict[str, Callable[[], None]]) -> None:
        self.inputName, self.label.text, self._actions = name, text, list(offers.values())
        for index, widget in enumerate(self.buttons):
            widget.visible, widget.toolTip = index < len(offers), INPUTS[name].help
        for widget, title in zip(self.buttons, offers):
            widget.text = title

    def _press(self, index: int) -> None:
        self._actions[index]()


class Questions(qt.QWidget):
    def __init__(self, onAnswer: Answer, onFillIn: FillIn) -> None:
        """Both get the input's name and the nodules that it is about, which are none for a fact about the patient."""
        super().__init__()
        self._onAnswer, self._onFillIn = onAnswer, onFillIn
        self.rows = [QuestionRow() for _row in range(_SHOWN_COUNT)]
        column(self, *self.rows, spacing=2)

    def display(self, outlook: Outlook, selected: Nodule | None, markedCount: int) -> None:
        self.visible = bool(outlook.questions)
        for index, line in enumerate(self.rows):
            line.visible = index < len(outlook.questions)
        for line, question in zip(self.rows, outlook.questions):
            nodules, label = [outlook.nodules[index] for index in question.nodules], INPUTS[question.name].label
            text = f"{label}: {listed([nodule.name for nodule in nodules])}?" if nodules else f"{label}?"
            line.display(question.name, text, self._offers(question, nodules, selected, markedCount))

    def _offers(
        self, question: Question, nodules: list[Nodule], selected: Nodule | None, markedCount: int
    ) -> dict[str, Callable[[], None]]:
        """Return what each button does, by its text."""
        item = INPUTS[question.name]
        fillIn: dict[str, Callable[[], None]] = {_("Fill in…"): partial(self._onFillIn, item.name, nodules)}

        def answer(value: Any, about: Sequence[Nodule] = nodules) -> Callable[[], None]:
            return partial(self._onAnswer, item.name, value, about)

        if item.name == "count" and markedCount:
            return {_("{count}, as marked").format(count=markedCount): answer(markedCount), **fillIn}
        if item.kind is Kind.YES_NO and len(nodules) > 1:
            if selected and selected in nodules:
                fillIn = {_("Yes, this one"): answer(True, [selected])}
            return {**fillIn, _("In none"): answer(False)}
        options = (True, False) if item.kind is Kind.YES_NO else item.choices
        if len(options) == _BUTTON_COUNT and len(nodules) <= 1:
            return {optionText(item, option): answer(option) for option in options}
        return fillIn
