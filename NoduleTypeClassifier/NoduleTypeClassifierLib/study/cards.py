"""What a reader is told beside the questions: the instructions, the definitions, and the model's answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.finding import score_text
from noduletype.nodule_type import NoduleType
from noduletype.study.definition import Verdict
from noduletype.study.protocol import ReadingProtocol
from noduletype.study.questions import StudyQuestion

from ..widgets.bars import ProbabilityBars
from ..widgets.style import Card, Notice, Tone, column, plainLabel, showText
from .wording import answerText, labelName, questionTitle


class CasePane(qt.QWidget):
    """What stands beside the slices, so that it is in sight however many questions fill the panel."""

    def __init__(self, protocol: ReadingProtocol) -> None:
        super().__init__()
        self.suggestionCard, self.feedback, self.definitions = SuggestionCard(protocol), Notice(), plainLabel()
        self.definitions.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Ignored)  # it never enlarges the window
        self.definitions.alignment = qt.Qt.AlignTop
        column(self, self.suggestionCard, self.feedback, self.definitions, spacing=10).setStretch(2, 1)

    def define(self, question: StudyQuestion | None) -> None:
        """Show the definitions of a question's options, or none."""
        self.definitions.text = "\n\n".join(_definitions(question)) if question else ""


class SuggestionCard(Card):
    """The model's answer with its cautions. Without one it is hidden, and keeps nothing of the last.

    A study that asks only for the type shows no size or score.
    """

    def __init__(self, protocol: ReadingProtocol) -> None:
        super().__init__()
        self._showsNumbers = not all(question.is_type for question in protocol.questions)
        self.title, self.numbers, self.cautions = plainLabel("", 1.15, bold=True), plainLabel(), Notice()
        self.bars = ProbabilityBars(columns=2)
        column(self, self.title, self.cautions, self.numbers, self.bars, margin=8, spacing=4)
        self.display(None)

    def display(self, suggestion: Verdict | None) -> None:
        self.visible = suggestion is not None
        self.title.text = _("The model: {label}").format(label=labelName(suggestion.label)) if suggestion else ""
        self.cautions.display("\n".join(suggestion.cautions) if suggestion else "", Tone.CAUTION)
        showText(self.numbers, "\n".join(_numbers(suggestion)) if suggestion and self._showsNumbers else "")
        self.bars.visible = suggestion is not None and suggestion.probability is not None
        self.bars.display(suggestion.probabilities if suggestion else dict.fromkeys(NoduleType, 0.0))


def _numbers(verdict: Verdict) -> Iterator[str]:
    if verdict.long_mm is not None:
        size = _("{long:.1f} × {short:.1f} mm (axial), {volume:,.0f} mm³")
        yield size.format(long=verdict.long_mm, short=verdict.short_mm, volume=verdict.volume_mm3)
    if verdict.score is not None:
        yield f"{verdict.score_name}: {score_text(verdict.score)}"
    elif verdict.long_mm is not None:
        yield verdict.no_score_reason


def _definitions(question: StudyQuestion) -> list[str]:
    defined = zip(question.options, question.definitions)
    return [f"{answerText(question, option)}: {definition}" for option, definition in defined if definition]


def instructionsCard(protocol: ReadingProtocol) -> Any:
    """Return the organiser's instructions and the definition of every option, in a box that scrolls."""
    parts = [protocol.instructions] if protocol.instructions else []
    for question in protocol.questions:
        lines = [f"• {definition}" for definition in _definitions(question)]
        parts.append("\n".join([f"{questionTitle(question).upper()}: {question.text}", *lines]))
    box = qt.QPlainTextEdit()
    box.plainText = "\n\n".join(parts)
    box.readOnly = True
    box.focusPolicy = qt.Qt.NoFocus
    box.accessibleName = _("Instructions")
    box.setFixedHeight(24 * box.fontMetrics().height())
    return box
