"""Follow-up advice: the selected nodule's, the scan's, and every guideline side by side. The wording is the core's."""

from __future__ import annotations

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from noduletype.case import Decision, Nodule, ScanRecord
from noduletype.guidelines import GUIDELINES, Advice, Assessment, Urgency, scan_advice

from ..widgets import settings
from ..widgets.style import Card, ComboBox, Notice, Tone, button, column, plainLabel, row, showText


class AdviceCard(Card):
    def __init__(self, onGuideline: Callable[[], None], onFillIn: Callable[[], None]) -> None:
        super().__init__()
        self._onGuideline = onGuideline
        stored = settings.recall(settings.GUIDELINE)
        self.guideline = stored if stored in GUIDELINES else next(iter(GUIDELINES))
        self.guidelineBox = ComboBox(
            _("The guideline that you prefer. Where it does not apply, one that does is shown."),
            (guideline.title for guideline in GUIDELINES.values()),
            self._choose,
        )
        self.guidelineBox.currentIndex = list(GUIDELINES).index(self.guideline)
        self.guidelineBox.setFixedWidth(150)
        self.heading = plainLabel(scale=0.92)
        self.summary = plainLabel(scale=1.05, bold=True)
        self.doubts = Notice(0.92)
        self.grounds = plainLabel(scale=0.92)
        self.fillInButton = button(_("Fill in…"), _("Go to the first fact that this advice lacks."), onFillIn)
        top = row(plainLabel(_("Follow-up"), bold=True, wrap=False), self.fillInButton, self.guidelineBox, stretch=0)
        column(self, top, self.heading, self.summary, self.doubts, self.grounds, margin=9, spacing=5)

    def display(self, assessment: Assessment | None, contradiction: str) -> None:
        contradiction = contradiction or (assessment.refusal if assessment else "")
        advice = assessment.lead(self.guideline) if assessment and not assessment.refusal else None
        showText(self.heading, advice.heading if advice else "")
        showText(self.summary, "\n".join(advice.summary_lines) if advice else "")
        self.fillInButton.visible = bool(advice and advice.missing)
        showText(self.grounds, " ".join(advice.grounds) if advice else "")
        if advice:
            self.doubts.display("\n".join(advice.doubts), Tone.CAUTION)
        else:
            self.doubts.display(contradiction, Tone.ERROR)

    def _choose(self, index: int) -> None:
        self.guideline = list(GUIDELINES)[index]
        settings.remember(settings.GUIDELINE, self.guideline)
        self._onGuideline()


class ScanCard(Card):
    """Shows the advice for the whole scan. It is hidden while the selected nodule is the only one."""

    def __init__(self) -> None:
        super().__init__()
        self.title = plainLabel(bold=True)
        self.heading = plainLabel(scale=0.92)
        self.summary = plainLabel()
        self.hint = plainLabel(_("Another type or size could change it; see the report."), 0.92)
        self.doubts = Notice(0.92)
        column(self, self.title, self.heading, self.summary, self.hint, self.doubts, margin=9, spacing=3)

    def display(self, record: ScanRecord, selected: Nodule, guideline: str, above: Advice | None) -> None:
        """Show the scan's advice, without repeating the advice `above`, which the panel already shows."""
        nodules = [nodule for nodule in record.accepted if nodule.review.is_nodule]
        assessed = {nodule: assessment for nodule in nodules if (assessment := record.assessment(nodule))}
        names = [nodule.review.name for nodule in assessed]
        overall = scan_advice(list(assessed.values()), guideline, names)
        self.visible = overall is not None and nodules != [selected]
        if overall is None:
            return
        self.title.text = _("Whole scan: follows {name}").format(name=names[overall.index])
        showText(self.heading, "" if above and above.heading == overall.advice.heading else overall.advice.heading)
        isRepeated = above is not None and above.summary == overall.advice.summary
        if len(assessed) < len(nodules) and overall.advice.urgency <= Urgency.CT_12_MONTHS:
            # The nodules that could be assessed must not let the patient go.
            self.summary.text = _("No advice until the values that contradict each other are corrected.")
        elif isRepeated:
            self.summary.text = _("The same advice as above.")
        else:
            self.summary.text = "\n".join(overall.advice.summary_lines)
        doubts = list(overall.advice.on_confirming)
        self.hint.visible = bool(overall.advice.would_change) and not (isRepeated and above and above.would_change)
        if unreviewed := len(record.with_status(Decision.PROPOSED)):
            doubts.append(_("Proposals not reviewed, which could change this: {count}.").format(count=unreviewed))
        if lacking := len(overall.unassessed) + len(nodules) - len(assessed):
            doubts.append(_("Nodules without advice, which could change this: {count}.").format(count=lacking))
        self.doubts.display("\n".join(doubts), Tone.CAUTION)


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
