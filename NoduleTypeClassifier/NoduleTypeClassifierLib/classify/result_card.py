"""The selected nodule at a glance: type, size, the six probabilities, what speaks for the type, and the score."""

from __future__ import annotations

from collections.abc import Callable

from slicer.i18n import tr as _

from noduletype.case import Change, Match, Origin, Review
from noduletype.case.nodule import Nodule
from noduletype.finding import score_text
from noduletype.guidelines.growth import percent_change
from noduletype.location import Lobe
from noduletype.nodule_type import TYPES, NoduleType

from ..widgets.bars import ProbabilityBars, percent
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
from .location_row import LocationRow
from .nodule_cells import isToConfirm, sinceBaselineText


class ResultCard(Card):
    def __init__(
        self,
        onConfirm: Callable[[], None],
        onChooseType: Callable[[NoduleType | None], None],
        onInsist: Callable[[], None],
        onChooseLobe: Callable[[Lobe], None],
        onShowSolidPart: Callable[[], None],
    ) -> None:
        super().__init__()
        self.title = plainLabel(scale=1.45, bold=True)
        self.subtitle = plainLabel(scale=0.92)
        self.sizeLabel = plainLabel()
        self.solidButton = button(
            _("Show solid part"), _("Zoom to the solid part's slice, to drag its line's ends."), onShowSolidPart
        )
        setTextSize(self.solidButton, 0.92)
        self.reasons = plainLabel(scale=0.92)
        self.reasons.toolTip = _("What the model estimates and measures. Check it on the images.")
        self.location = LocationRow(onChooseLobe)
        self.scoreLabel = plainLabel(scale=0.92)
        self.bars = ProbabilityBars(0.92, columns=2)
        self.bars.toolTip = _(
            "The model's probability for each type. It learnt perifissural from model-labelled nodules."
        )
        self.notice = Notice(0.92)
        self.confirmButton = button(
            _("Confirm type (C)"), _("Agree with the model. The advice is provisional until you do."), onConfirm
        )
        self.insistButton = button(_("It is a nodule"), _("Type and measure this point all the same."), onInsist)
        self.typeBox = ComboBox(
            _("Your own answer; keys 1 to 6 give it too. The model's answer is kept beside it."),
            [_("Your type: none yet"), *(f"{key}   {typeName(kind)}" for key, kind in enumerate(TYPES, 1))],
            lambda index: onChooseType(TYPES[index - 1] if index else None),
        )
        actions = row(self.confirmButton, self.insistButton, self.typeBox)
        column(
            self,
            *(self.title, self.subtitle, row(self.sizeLabel, self.solidButton, stretch=0), self.location),
            *(self.bars, self.reasons, self.scoreLabel, self.notice, actions),
            margin=7,
            spacing=3,
        )

    def display(self, nodule: Nodule, *, isWaiting: bool, bearsOnAdvice: bool) -> None:
        """`isWaiting`: the model will answer shortly. `bearsOnAdvice`: the scan's advice rests on this nodule."""
        review = nodule.review
        finding = review.finding
        isCloseCall = bool(finding and review.is_nodule and finding.is_close_call)
        title, origin = _heading(nodule, isWaiting)
        self.title.text = title
        self.subtitle.text = f"{review.name} · {origin}" if review.name else origin
        showText(self.sizeLabel, _sizeText(review) if review.is_nodule else "")
        showText(self.scoreLabel, _scoreText(review) if finding and review.is_nodule else "")
        self.scoreLabel.toolTip = review.score.reason or _("A ranking from 0 to 100, not the probability of cancer.")
        self.solidButton.visible = nodule.axes["solid_mm"] is not None
        showText(self.reasons, _unbroken(finding.reasons) if finding and review.is_nodule else "")
        self.location.display(review)
        self.bars.visible = review.model_type is not None
        if finding:
            self.bars.display(finding.probabilities, finding.ranking[: 1 + isCloseCall])
        if nodule.problem:
            self.notice.display(nodule.problem, Tone.ERROR)
        else:
            isAmber = bearsOnAdvice or nodule.was_replaced or review.lobe_query
            self.notice.display("\n".join(_cautions(nodule)), Tone.CAUTION if isAmber else Tone.QUIET)
        self.confirmButton.visible = review.model_type is not None or review.is_missing
        self.confirmButton.enabled = isToConfirm(review) if review.is_missing else not review.confirmed
        if review.is_missing:
            self.confirmButton.text = _("Confirm resolved (C)")
        elif review.model_type:
            self.confirmButton.text = _("Confirm {type} (C)").format(type=typeName(review.model_type).lower())
        self.insistButton.visible = not review.is_nodule
        self.typeBox.visible = review.is_nodule
        self.typeBox.currentIndex = TYPES.index(review.chosen_type) + 1 if review.chosen_type else 0


def _heading(nodule: Nodule, isWaiting: bool) -> tuple[str, str]:
    """The answer, and whose it is."""
    review, finding = nodule.review, nodule.review.finding
    if finding is None:
        if review.chosen_type:
            return typeName(review.chosen_type), _("your answer")
        if nodule.problem:
            return _("Not analysed"), _("drag the point or delete it")
        if isWaiting:
            return _("Analysing…"), _("waiting for the model")
        return _("Choose the type"), _("without the model, you give the type and the size")
    if isToConfirm(review):
        title = _("Resolved?") if review.match is Match.RESOLVED else _("Not found today")
        return title, _("it keeps its follow-up until you confirm; if you see it, drag the point onto it")
    if review.is_missing:
        return _("Resolved"), _("confirmed by you")
    if not review.is_nodule:
        return _("No nodule here"), _("drag the point onto the nodule, or insist")
    first, second = finding.ranking[:2]
    words = {
        "first": typeName(first).lower(),
        "second": typeName(second).lower(),
        "p": percent(finding.probabilities[first]),
        "q": percent(finding.probabilities[second]),
    }
    if review.chosen_type is first:
        return typeName(first), _("confirmed by you; the model gave it {p}").format(**words)
    if review.chosen_type:
        return typeName(review.chosen_type), _("your answer; the model said {first}, {p}").format(**words)
    if finding.is_close_call:
        title = _("{first} or {second}?").format(first=typeName(first), second=words["second"])
        return title, _("a close call, {p} against {q}: you decide").format(**words)
    return typeName(first), _("the model's suggestion, {p}").format(**words)


def _sizeText(review: Review) -> str:
    values = review.values
    axes = " × ".join(f"{values[name]:.1f}" for name in ("long_mm", "short_mm") if name in values)
    parts = [f"{axes} mm"] if axes else []
    if review.larger_plane:
        parts[0] += f" {_(review.larger_plane)}"
    if "volume_mm3" in values:
        parts.append(f"{values['volume_mm3']:.0f} mm³")
    lines = [" · ".join(parts)] if parts else []
    if review.larger_plane and (size := review.size):
        lines.append(_("Axial {axes} mm").format(axes=f"{size.long_mm:.1f} × {size.short_mm:.1f}"))
    if "solid_mm" in values:
        wording = _("Solid part {mm} mm") if "solid_mm" in review.typed else _("Solid part {mm} mm (check its line)")
        lines.append(wording.format(mm=f"{values['solid_mm']:.1f}"))
    if changeText := _changeText(review):
        lines.append(changeText)
    return "\n".join(lines)


def _changeText(review: Review) -> str:
    """Sum up the comparison in one line. The card beside the views has the rest."""
    change = review.change
    if review.match is None or review.has_typed_comparison:
        return ""
    if review.match is Match.UNSURE:
        return _("The match is unsure: check it")
    if change is None or change.change is None:
        return review.comparison_text.removesuffix(".")
    parts = [{Change.GROWN: _("Grown"), Change.STABLE: _("Stable"), Change.SMALLER: _("Smaller")}[change.change]]
    if change.volume_ratio:
        parts.append(_("volume {change}").format(change=percent_change(change.volume_ratio)))
    if change.doubling_days:
        parts.append(_("doubles in {days:.0f} days").format(days=change.doubling_days))
    if not change.has_grown and sinceBaselineText(review):
        parts.append(_("grown since the first CT"))
    return " · ".join(parts)


def _unbroken(phrases: list[str]) -> str:
    """Join phrases so that a line ends only between two of them."""
    return "\N{NO-BREAK SPACE}· ".join(phrase.replace(" ", "\N{NO-BREAK SPACE}") for phrase in phrases)


def _scoreText(review: Review) -> str:
    score = review.score
    if score.value is None:
        return _("No score")
    return f"{score.name}: {score_text(score.value)}"


def _cautions(nodule: Nodule) -> list[str]:
    review, finding = nodule.review, nodule.review.finding
    cautions = list(finding.cautions) if finding else []
    if finding and finding.outside_lungs and finding.outside_lungs not in cautions:
        cautions.insert(0, finding.outside_lungs)
    if review.size_withheld and review.is_nodule:
        cautions.insert(0, review.size_withheld)
    if nodule.was_replaced:
        cautions.insert(0, _("The CT has changed under this point, so your earlier answers are set aside."))
    if finding and review.is_nodule:
        if review.lobe_query:
            cautions.insert(0, review.lobe_query)
        if not finding.is_nodule and nodule.origin is Origin.FOUND:
            cautions.insert(0, _("The search marked this, but the classifier sees no nodule here."))
        elif not finding.is_nodule:
            cautions.insert(0, _("The model found no nodule here. It is typed because you insisted."))
        if "long_mm" not in review.values and not review.size_withheld:
            cautions.append(_("There is no outline. Type the size below, under Size."))
        elif nodule.reader_outline and review.outline_size is None:
            cautions.append(_("Your outline is empty, so its sizes are still the model's."))
    return cautions
