"""The advice for a whole scan, from that of its nodules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..nodule_type import NoduleType
from .advice import Advice, most_demanding
from .assessment import Assessment
from .follow_up import Urgency

MOST_DOUBTS = 3  # the most demanding ones are kept; each nodule keeps all of its own


@dataclass(frozen=True)
class ScanAdvice:
    index: int  # of the nodule that decides the next step
    advice: Advice
    unassessed: tuple[int, ...]  # nodules that lack what their advice needs, and could still change it
    last_ct_months: float  # when the longest follow-up of any nodule ends, in months from today
    order: tuple[int, ...]  # of all the nodules, the most demanding first
    prolonging: int | None  # a nodule whose follow-up goes on after that of the deciding one has ended
    doubts: dict[int, tuple[str, ...]]  # by nodule, sentences on each of its doubts that would change the scan's advice


def scan_advice(
    assessments: Sequence[Assessment], preferred: str | None = None, names: Sequence[str] = ()
) -> ScanAdvice | None:
    """Combine the nodules of one scan. The next step is the soonest that any needs, and the end is the latest."""
    if not assessments:
        return None
    leads = [assessment.lead(preferred) for assessment in assessments]
    names = names or [f"nodule {number}" for number in range(1, len(leads) + 1)]

    def rank(index: int) -> tuple[object, ...]:
        lead = leads[index]
        # A nodule without advice comes before any that would let the patient go.
        keeps_patient = lead.urgency > Urgency.CT_12_MONTHS or (lead.applies and not lead.given)
        return keeps_patient, lead.demand, lead.given, assessments[index].brock.high or 0

    order = tuple(sorted(range(len(leads)), key=rank, reverse=True))
    advice, prolonging = leads[order[0]], _prolonging(leads, order)
    if len(leads) == 1:
        doubts = {0: _merged(advice).doubts} if advice.doubts else {}
    else:
        advice, doubts = _with_doubts_of_all(leads, order, names)
        advice = advice.with_notes(*_count_notes(assessments))
    if prolonging is not None:
        longest = leads[prolonging]
        advice = advice.with_caveat(f"{continuation(names[prolonging], longest)} {longest.text}")
    unassessed = tuple(index for index, lead in enumerate(leads) if lead.applies and not lead.given)
    last_ct_months = max(lead.last_ct_months for lead in leads)
    return ScanAdvice(order[0], advice, unassessed, last_ct_months, order, prolonging, doubts)


def continuation(name: str, advice: Advice) -> str:
    """Return the sentence on how long a nodule's follow-up lasts."""
    return f"The follow-up of {name} continues {duration(advice)}."


def duration(advice: Advice) -> str:
    """Write "to year 5", with the type that it rests on if confirming the nodule's own would end it sooner."""
    if_confirmed = advice.if_confirmed
    rests_on_type = advice.assumed_type and if_confirmed and if_confirmed.last_month < advice.last_month
    return f"to year {advice.last_month / 12:g}" + (f" if {advice.assumed_type}" if rests_on_type else "")


def _with_doubts_of_all(
    leads: list[Advice], order: tuple[int, ...], names: Sequence[str]
) -> tuple[Advice, dict[int, tuple[str, ...]]]:
    """Return the first nodule's advice with only the doubts that would change the scan's, and whose they are."""
    first, *others = order
    advice, rest = leads[first], most_demanding(*(leads[index] for index in others))
    if_confirmed = most_demanding(advice.if_confirmed, rest) if advice.if_confirmed else None
    if if_confirmed and if_confirmed.is_same_care(advice):
        if_confirmed = None
    cases = [(first, case, most_demanding(other, rest)) for case, other in advice.alternatives]
    for index in others:
        lead = leads[index]
        own = [*lead.alternatives, *([("confirming the type", lead.if_confirmed)] if lead.if_confirmed else [])]
        cases += [(index, case, other) for case, other in own if other.urgency > advice.urgency]
    changes = [(index, case, other) for index, case, other in cases if not advice.includes(other)]
    changes.sort(key=lambda change: change[2].urgency, reverse=True)

    doubts = {}
    for index in order:
        own = [(case, other) for changed, case, other in changes if changed == index]
        in_doubt = replace(advice, if_confirmed=if_confirmed if index == first else None, alternatives=tuple(own))
        if sentences := _merged(in_doubt).doubts:
            doubts[index] = sentences
    named = tuple((f"for {names[index]}, {case}", other) for index, case, other in changes[:MOST_DOUBTS])
    provisional = any(lead.provisional for lead in leads)
    return replace(advice, provisional=provisional, if_confirmed=if_confirmed, alternatives=named), doubts


def _merged(advice: Advice) -> Advice:
    """Join the alternatives that lead to the same advice, so that it is stated once."""
    by_summary: dict[str, tuple[str, Advice]] = {}
    for case, other in advice.alternatives:
        known = by_summary.get(other.summary)
        by_summary[other.summary] = (f"{known[0]} or {case}" if known else case, other)
    return replace(advice, alternatives=tuple(by_summary.values()))


def _prolonging(leads: list[Advice], order: tuple[int, ...]) -> int | None:
    """Find the nodule that needs follow-up longest, if that goes on after the deciding nodule's has ended."""
    index = max(order, key=lambda index: leads[index].last_ct_months)
    advice, longest = leads[order[0]], leads[index]
    # Within a year every patient is seen again anyway, and is then assessed anew.
    if longest.last_ct_months <= max(advice.last_ct_months, 12) or longest.is_same_care(advice):
        return None
    return index


def _count_notes(assessments: Sequence[Assessment]) -> list[str]:
    marked = sum(assessment.facts.nodule.type is not NoduleType.CALCIFIED for assessment in assessments)
    count = assessments[0].facts.patient.count
    if count is not None and marked > count:
        return [f"The nodule count is {count}, but {marked} non-calcified ones are marked."]
    return []
