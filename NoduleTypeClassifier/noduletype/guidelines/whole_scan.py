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

    ranked = [(names[index], leads[index]) for index in sorted(range(len(leads)), key=rank, reverse=True)]
    first = max(range(len(leads)), key=rank)
    advice = leads[first]
    if len(leads) > 1:
        advice = _with_longer_follow_up(_with_doubts_of_all(ranked), ranked).with_notes(*_count_notes(assessments))
    unassessed = tuple(index for index, lead in enumerate(leads) if lead.applies and not lead.given)
    return ScanAdvice(first, advice, unassessed, max(lead.last_ct_months for lead in leads))


def _with_doubts_of_all(ranked: list[tuple[str, Advice]]) -> Advice:
    """Return the first nodule's advice, with only those doubts of any nodule that would change the scan's."""
    first_name, advice = ranked[0]
    rest = most_demanding(*(lead for _, lead in ranked[1:]))
    if_confirmed = most_demanding(advice.if_confirmed, rest) if advice.if_confirmed else None
    cases = [(first_name, case, most_demanding(other, rest)) for case, other in advice.alternatives]
    for name, lead in ranked[1:]:
        doubts = list(lead.alternatives)
        if lead.if_confirmed:
            doubts.append(("confirming the type", lead.if_confirmed))
        cases += [(name, case, other) for case, other in doubts if other.urgency > advice.urgency]
    changes = [(f"for {name}, {case}", other) for name, case, other in cases if not advice.includes(other)]
    changes.sort(key=lambda change: change[1].urgency, reverse=True)
    return replace(
        advice,
        provisional=any(lead.provisional for _, lead in ranked),
        if_confirmed=if_confirmed if if_confirmed and not if_confirmed.is_same_care(advice) else None,
        alternatives=tuple(changes[:MOST_DOUBTS]),
    )


def _with_longer_follow_up(advice: Advice, ranked: list[tuple[str, Advice]]) -> Advice:
    """Add the follow-up of the nodule that needs it longest, if that goes on after the deciding nodule's has ended."""
    name, longest = max(ranked, key=lambda named: named[1].last_ct_months)
    # Within a year every patient is seen again anyway, and is then assessed anew.
    if longest.last_ct_months <= max(advice.last_ct_months, 12) or longest.is_same_care(advice):
        return advice
    last_month = max(follow_up.schedule[-1].to_month for follow_up in longest.follow_ups if follow_up.schedule)
    return advice.with_caveat(f"The follow-up of {name} continues to year {last_month / 12:g}. {longest.text}")


def _count_notes(assessments: Sequence[Assessment]) -> list[str]:
    marked = sum(assessment.facts.nodule.type is not NoduleType.CALCIFIED for assessment in assessments)
    count = assessments[0].facts.patient.count
    if count is not None and marked > count:
        return [f"The nodule count is {count}, but {marked} non-calcified ones are marked."]
    return []
