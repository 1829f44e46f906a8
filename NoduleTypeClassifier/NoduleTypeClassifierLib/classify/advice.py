"""Follow-up advice: the scan's, and every guideline side by side for one nodule. The wording is the core's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import qt
from slicer.i18n import tr as _

from noduletype.case import Decision, Nodule, ScanRecord
from noduletype.guidelines import GUIDELINES, Assessment, Urgency

from ..widgets.style import Card, ComboBox, Notice, Tone, button, column, listed, plainLabel, row, showText
from .outlook import Outlook
from .questions import Questions


class AdviceCard(Card):
    """The advice for the whole scan, with what could still change it."""

    def __init__(
        self, onGuideline: Callable[[str], None], onConfirmAll: Callable[[], None], questions: Questions
    ) -> None:
        super().__init__()
        self.guidelineBox = ComboBox(
            _("Your guideline. Lung-RADS takes the CT for a screening one, Fleischner for an incidental one."),
            (guideline.title for guideline in GUIDELINES.values()),
            lambda index: onGuideline(list(GUIDELINES)[index]),
        )
        self.guidelineBox.setFixedWidth(150)
        self.confirmAllButton = button(
            _("Confirm all"),
            _("Agree with every accepted nodule's type and lobe in the table (Shift+C)."),
            onConfirmAll,
        )
        self.heading = plainLabel(scale=0.92)
        self.summary = plainLabel(bold=True)
        self.caveats = plainLabel()
        self.grounds = plainLabel(scale=0.92)
        self.doubts = Notice(0.92)
        self.questions = questions
        top = row(
            plainLabel(_("Follow-up"), bold=True, wrap=False), self.confirmAllButton, self.guidelineBox, stretch=0
        )
        column(
            self,
            top,
            self.summary,
            self.heading,
            self.caveats,
            self.doubts,
            questions,
            self.grounds,
            margin=7,
            spacing=3,
        )

    def display(self, record: ScanRecord, selected: Nodule | None, outlook: Outlook) -> None:
        self.guidelineBox.currentIndex = list(GUIDELINES).index(outlook.guideline)
        advice = outlook.scan.advice if outlook.scan and not outlook.refusal else None
        if advice and outlook.inConflict and advice.urgency <= Urgency.CT_12_MONTHS:
            advice = None  # the nodules that could be assessed must not let the patient go
        setting = record.facts.get("setting")
        heading = [advice.heading] if advice else []
        heading += [_("{setting} CT").format(setting=setting.value)] if setting else []
        showText(self.heading, " · ".join(heading))
        showText(self.summary, "\n".join(replace(advice, caveats=()).summary_lines) if advice else "")
        showText(self.caveats, "\n".join(advice.caveats) if advice else "")
        grounds = []
        if advice and outlook.deciding:
            if len(outlook.nodules) > 1:
                grounds.append(_("Follows {name}.").format(name=outlook.deciding.name))
            grounds += replace(advice, missing=()).grounds  # the questions name what is missing
        showText(self.grounds, " ".join([*grounds, *_openPoints(record, selected, outlook)]))
        if error := outlook.refusal or "\n".join(
            f"{each.name}: {record.conflict(each)}" for each in outlook.inConflict
        ):
            self.doubts.display(error, Tone.ERROR)
        else:
            self.doubts.display("\n".join(outlook.doubts.get(selected, ())) if selected else "", Tone.CAUTION)
        self.questions.display(outlook, selected, record.marked_count)


def _openPoints(record: ScanRecord, selected: Nodule | None, outlook: Outlook) -> list[str]:
    """Return sentences on what else could change the advice."""
    sentences = []
    others = [nodule.name for nodule in record.accepted if outlook.couldChangeAdvice(nodule) and nodule is not selected]
    if others:
        sentences.append(_("Could change with {names}.").format(names=listed(others)))
    if outlook.scan and record.with_status(Decision.PROPOSED):
        sentences.append(_("Proposals do not count yet."))
    return sentences


class RiskDetails(qt.QWidget):
    """Brock, growth and each guideline, in full."""

    def __init__(self) -> None:
        super().__init__()
        self.entries = {
            key: (plainLabel(bold=True), plainLabel(scale=0.92)) for key in ("brock", "growth", *GUIDELINES)
        }
        column(self, *(label for entry in self.entries.values() for label in entry), spacing=3)
        for _heading, text in self.entries.values():
            text.setContentsMargins(0, 0, 0, 6)
            text.textInteractionFlags = qt.Qt.TextSelectableByMouse

    def display(self, assessment: Assessment) -> None:
        risk, growth = assessment.brock, assessment.growth
        self._show("brock", _("Brock risk of cancer: {risk}").format(risk=risk.text), *risk.details)
        self._show("growth", *((_("Growth"), growth.text) if growth else ("",)))
        for key, advice in assessment.advice.items():
            self._show(key, advice.heading, advice.summary, *assessment.details(advice))

    def _show(self, key: str, heading: str, *sentences: str) -> None:
        for label, text in zip(self.entries[key], (heading, "\n".join(sentences))):
            showText(label, text)
