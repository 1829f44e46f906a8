"""The organiser's list of questions: built-in ones, their own, or those of a file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.study.own_questions import MAX_NAME_LENGTH, TypedQuestion, read_questions
from noduletype.study.questions import BUILT_IN, TYPE, QuestionKind, StudyQuestion

from ..widgets.fields import errorsIn
from ..widgets.style import Card, ComboBox, Notice, button, column, plainLabel, row
from .wording import questionTitle


class QuestionForm(qt.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.cards: list[QuestionCard] = []
        self._offers = {
            **{questionTitle(question): TypedQuestion(name) for name, question in BUILT_IN.items()},
            _("Your own choice"): TypedQuestion("", QuestionKind.CHOICE.value),
            _("Your own ordered scale"): TypedQuestion("", QuestionKind.SCALE.value),
            _("Your own rating, 0 to 100"): TypedQuestion("", QuestionKind.RATING.value),
            _("Your own diameter"): TypedQuestion("", QuestionKind.DIAMETER.value),
        }
        entries = [_("Add a question…"), *self._offers, _("Those of a file…")]
        self.addBox = ComboBox(_("Readers get the questions in this order."), entries, self._onChosen)
        self.addBox.maxVisibleItems = len(entries)
        self.notice = Notice()
        self._column = column(self, self.addBox, self.notice, spacing=4)
        self._add(TypedQuestion(TYPE.name))

    def questions(self) -> list[StudyQuestion]:
        return [card.typed().question() for card in self.cards]

    def _onChosen(self, index: int) -> None:
        self.addBox.currentIndex = 0
        self.notice.display("")
        if index > len(self._offers):
            self._addFromFile()
        elif index:
            self._add(list(self._offers.values())[index - 1])

    def _addFromFile(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self, _("Choose the questions"), "", _("Lists (*.csv *.tsv *.txt)")):
            with errorsIn(self.notice):
                for typed in read_questions(path):
                    self._add(typed)

    def _add(self, typed: TypedQuestion) -> None:
        """Add a question at the end. One of the same name makes way for it."""
        card = QuestionCard(typed, self._remove)
        for same in [each for each in self.cards if card.builtIn and each.builtIn == card.builtIn]:
            self._remove(same)
        self._column.insertWidget(len(self.cards), card)
        self.cards.append(card)

    def _remove(self, card: QuestionCard) -> None:
        self.cards.remove(card)
        self._column.removeWidget(card)
        card.visible = False
        card.deleteLater()


class QuestionCard(Card):
    """One question. A built-in one takes a single line until its Edit button is pressed."""

    def __init__(self, typed: TypedQuestion, onRemove: Callable[[QuestionCard], None]) -> None:
        super().__init__()
        self._typed = typed
        question = None if typed.kind else typed.question()
        self.builtIn = question.name if question else ""
        kind = question.kind if question else QuestionKind(typed.kind.strip().lower())
        self.nameEdit = _field(typed.name, _("Name"), _("Names its column, in your list and in the report."))
        self.nameEdit.maxLength = MAX_NAME_LENGTH
        self.textEdit = _field(typed.text, question.text if question else _("Question"), _("What readers are asked."))
        self.optionsEdit = qt.QPlainTextEdit()
        self.optionsEdit.plainText = _optionLines(question) if question else typed.options.replace("|", "\n")
        self.optionsEdit.placeholderText = _("One option a line, perhaps as option: definition")
        self.optionsEdit.toolTip = _("A definition follows its option, after a colon. A scale begins with the lowest.")
        self.optionsEdit.tabChangesFocus = True
        self.optionsEdit.setFixedHeight(6 * self.fontMetrics().height())
        self.positiveEdit = _field(
            typed.positive_from, _("Lowest positive answer (optional)"), _("For sensitivity and specificity.")
        )
        self.requiredCheck = qt.QCheckBox(_("Required"))
        self.requiredCheck.toolTip = _("A case cannot be saved without this answer.")
        self.requiredCheck.checked = typed.required
        self.details = qt.QWidget()
        column(self.details, self.textEdit, self.optionsEdit, self.positiveEdit, spacing=3)
        self.editButton = _smallButton("✎", _("Edit its text and definitions."), self._toggleDetails)
        self.removeButton = _smallButton("✕", _("Remove this question."), lambda: onRemove(self))
        title = plainLabel(questionTitle(question), bold=True) if question else self.nameEdit
        header = row(title, self.requiredCheck, self.editButton, self.removeButton, stretch=0)
        column(self, header, self.details, margin=4, spacing=3)
        self.optionsEdit.visible = kind.has_options
        self.positiveEdit.visible = kind in (QuestionKind.SCALE, QuestionKind.RATING)
        self.details.visible = not typed.name

    def typed(self) -> TypedQuestion:
        return self._typed._replace(
            name=self.nameEdit.text,
            text=self.textEdit.text,
            options=self.optionsEdit.plainText,
            required=self.requiredCheck.checked,
            positive_from=self.positiveEdit.text,
        )

    def _toggleDetails(self) -> None:
        self.details.visible = not self.details.visible


def _optionLines(question: StudyQuestion) -> str:
    return "\n".join(f"{option}: {definition}" for option, definition in zip(question.options, question.definitions))


def _field(text: str, placeholder: str, toolTip: str) -> Any:
    field = qt.QLineEdit()
    field.text, field.placeholderText, field.toolTip = text, placeholder, toolTip
    return field


def _smallButton(symbol: str, toolTip: str, onClick: Callable[[], None]) -> Any:
    widget = button(symbol, toolTip, onClick)
    widget.accessibleName = toolTip
    widget.setFixedWidth(2 * widget.fontMetrics().height())
    return widget
