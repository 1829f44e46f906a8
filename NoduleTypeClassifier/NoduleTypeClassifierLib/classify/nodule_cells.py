"""What the table says of one nodule, column by column."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from slicer.i18n import tr as _

from noduletype.case import Decision, Nodule, Review
from noduletype.case.comparison import Match
from noduletype.guidelines import Assessment, Urgency
from noduletype.guidelines.growth import has_ever_grown
from noduletype.location import Lobe
from noduletype.nodule_type import TYPES

from ..widgets.style import typeName

COLUMNS = NAME, LOBE, TYPE, SIZE, CATEGORY, GROWTH, DOUBLING, STATUS = range(8)


class TableCell(NamedTuple):
    text: str
    rank: Any = None  # the lowest is sorted first
    toolTip: str = ""


_EMPTY = TableCell("–")


def headings() -> list[str]:
    return [_("Name"), _("Lobe"), _("Type"), _("Size, mm"), _("Category"), _("Growth"), _("VDT"), ""]


def widestTexts() -> dict[int, list[str]]:
    """Return what each column must have room for. The name gets the rest."""
    return {
        LOBE: ["RML?"],
        TYPE: [typeName(kind) for kind in TYPES],
        SIZE: ["88.8×88.8"],
        CATEGORY: list(_followUps().values()),
        GROWTH: [_("Smaller"), "+888%"],
        DOUBLING: ["888 d"],
        STATUS: ["✓"],
    }


def cellsOf(nodule: Nodule, assessment: Assessment | None, guideline: str, couldChangeAdvice: bool) -> list[TableCell]:
    review = nodule.review
    return [
        TableCell(review.name),
        _lobe(review) if review.is_reported else _EMPTY,
        _type(nodule),
        _size(review) if review.is_nodule else _EMPTY,
        _category(assessment, guideline) if assessment and not assessment.refusal else _EMPTY,
        _growth(review, assessment) if assessment else _EMPTY,
        _doubling(review, assessment) if assessment else _EMPTY,
        _status(nodule, couldChangeAdvice),
    ]


def _lobe(review: Review) -> TableCell:
    location = review.location
    if lobe := review.values.get("lobe"):
        return TableCell(lobe.abbreviation, list(Lobe).index(lobe), lobe.words)
    if location and location.candidates:
        likelier = location.candidates[0]
        return TableCell(f"{likelier.abbreviation}?", list(Lobe).index(likelier), location.words)
    return TableCell(location.side.value[0].upper(), len(Lobe), location.words) if location else _EMPTY


def _type(nodule: Nodule) -> TableCell:
    review = nodule.review
    if review.is_missing:
        return TableCell(_("Not seen"))
    if review.type is None:
        return TableCell(_("Error") if nodule.problem else _("No nodule") if review.finding else "–")
    isOpen = not review.confirmed and review.finding and (review.finding.is_close_call or review.insisted)
    return TableCell(typeName(review.type) + ("?" if isOpen else ""), TYPES.index(review.type))


def _size(review: Review) -> TableCell:
    values = review.values
    axesMm = [values[name] for name in ("long_mm", "short_mm") if name in values]
    return TableCell("×".join(f"{mm:.1f}" for mm in axesMm), -sum(axesMm) / len(axesMm)) if axesMm else _EMPTY


def _followUps() -> dict[Urgency, str]:
    return {
        Urgency.NONE: _("None"),
        Urgency.OPTIONAL_CT: _("Optional"),
        Urgency.CT_12_MONTHS: _("12 mo"),
        Urgency.CT_6_TO_12_MONTHS: _("6–12 mo"),
        Urgency.CT_6_MONTHS: _("6 mo"),
        Urgency.CT_3_TO_6_MONTHS: _("3–6 mo"),
        Urgency.CT_3_MONTHS: _("3 mo"),
        Urgency.WORK_UP: _("Work-up"),
        Urgency.WORK_UP_SUSPICIOUS: _("Work-up"),
    }


def _category(assessment: Assessment, guideline: str) -> TableCell:
    """Return the Lung-RADS category or, for a guideline without categories, the next step."""
    advice = assessment.lead(guideline)
    if not advice.given:
        return TableCell("?", -math.inf, advice.line) if advice.applies else _EMPTY
    return TableCell(advice.category or _followUps()[advice.urgency], -advice.urgency, advice.line)


def _growth(review: Review, assessment: Assessment) -> TableCell:
    """Return the change since the earlier CT, as that was measured in a comparison or typed."""
    earlier, growth, change = assessment.facts.earlier, assessment.growth, review.change
    details = review.comparison_text or (growth.text if growth else "")
    if earlier.new:
        return TableCell(_("New"), (0, 0), details)
    if review.match is Match.UNSURE and growth is None:
        return TableCell(_("Unsure"), (2, 0), details)
    if earlier.resolved:
        return TableCell(_("Gone?") if isToConfirm(review) else _("Gone"), (5, 0), details)
    if growth is None:
        return _EMPTY
    ratio = float(growth.ratio)
    if growth.grew_by_any_measure or (change and change.has_grown):
        return TableCell(f"{ratio - 1:+.0%}" if growth.is_significant else _("Grown"), (1, -ratio), details)
    if has_ever_grown(assessment.facts):
        return TableCell(_("Slow"), (1, -ratio), f"{details} {sinceBaselineText(review)}".strip())
    return (
        TableCell(_("Smaller"), (4, -ratio), details)
        if growth.is_smaller
        else TableCell(_("Stable"), (3, -ratio), details)
    )


def _doubling(review: Review, assessment: Assessment) -> TableCell:
    growth, change = assessment.growth, None if review.has_typed_comparison else review.change
    days = change.doubling_days if change else growth.doubling_days if growth and growth.volume_grew else None
    if not days:
        return _EMPTY
    text = _("{days:.0f} d").format(days=days) if days < 999.5 else _("{years:.1f} y").format(years=days / 365.25)
    details = change.doubling_text if change else _("{days:.0f} days").format(days=days)
    return TableCell(text, days, _("Volume doubling time {time}").format(time=details))


def sinceBaselineText(review: Review) -> str:
    """Return a sentence on growth since the first CT with the nodule, which the last interval alone can hide."""
    change = review.change_since_baseline
    return _("Since the first CT: {change}").format(change=change.text) if change and change.has_grown else ""


def isToConfirm(review: Review) -> bool:
    """Tell whether a nodule is no longer seen, and the reader has yet to agree that it has resolved."""
    return review.is_missing and review.comparison is not None and not review.comparison.last.by_reader


def _status(nodule: Nodule, couldChangeAdvice: bool) -> TableCell:
    word = statusOf(nodule)
    if couldChangeAdvice:
        return TableCell("!", 0, _("{status}. It could change the advice for the scan.").format(status=word))
    isSettled = nodule.review.confirmed or (nodule.review.is_missing and not isToConfirm(nodule.review))
    return TableCell("✓", 2, word) if isSettled else TableCell("", 1, word)


def statusOf(nodule: Nodule) -> str:
    review = nodule.review
    if nodule.status is Decision.PROPOSED:
        return _("Doubtful") if review.insisted else _("Proposed")
    if review.confirmed:
        return _("Confirmed") if review.model_type in (None, review.chosen_type) else _("Overruled")
    if review.is_missing:
        return _("Not seen today") if isToConfirm(review) else _("Resolved")
    if review.finding is None:
        return _("Error") if nodule.problem else _("No type yet")
    if not review.is_nodule:
        return _("No nodule")
    return _("Close call") if review.finding.is_close_call else _("Provisional")
