"""The unknown inputs that are worth asking for, because the answer could change the advice for the whole scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .advice import Advice, Guideline, most_demanding
from .assessment import GUIDELINES, Assessment, advice_of
from .brock import MOST_COUNT
from .facts import INPUTS, Facts
from .inputs import Group, Kind
from .whole_scan import ScanAdvice

_PARTS = {Group.PATIENT: "patient", Group.NODULE: "nodule", Group.EARLIER: "earlier"}
# For any other input about the patient, a nodule's advice already allows for the most demanding answer.
_CAN_ADD_FOLLOW_UP = ("known_cancer",)


@dataclass(frozen=True)
class Question:
    name: str  # of the input
    nodules: tuple[int, ...] = ()  # for an input of a nodule, those in which it matters, the most demanding first


def open_questions(assessments: Sequence[Assessment], scan: ScanAdvice, preferred: str | None = None) -> list[Question]:
    """List what to ask, given what `scan_advice` made of the same nodules. The guideline's scope comes last."""
    guideline = next(each for each in GUIDELINES.values() if each.title == scan.advice.guideline)
    ranked = [(index, assessments[index].facts, assessments[index].lead(preferred)) for index in scan.order]
    missing = {name for _, _, lead in ranked for name in lead.missing}
    scope = [limit.name for limit in guideline.scope if limit.name in missing and limit.condition]
    questions = []
    for name in INPUTS:
        if name not in missing or name in scope:
            continue
        if INPUTS[name].group is Group.PATIENT:
            if _matters_for_patient(name, guideline, ranked):
                questions.append(Question(name))
        elif nodules := _nodules_where_it_matters(name, guideline, ranked):
            questions.append(Question(name, nodules))
    # The setting chooses the guideline, and so decides which other questions there are.
    first = [Question(name) for name in scope if name == "setting"]
    return [*first, *questions, *(Question(name) for name in scope if name != "setting")]


def _matters_for_patient(name: str, guideline: Guideline, ranked: list[tuple[int, Facts, Advice]]) -> bool:
    _, facts, deciding = ranked[0]
    if any(name in lead.missing and _is_open(lead, lead is deciding) for _, _, lead in ranked):
        return True
    answers = _answers(name, facts)
    if not answers:
        return name in deciding.missing
    outcomes = []
    for answer in answers:
        outcome = None
        for _, facts, lead in ranked:
            if outcome and lead.demand <= outcome.demand and name not in _CAN_ADD_FOLLOW_UP:
                break
            answered = advice_of(guideline, _answered(facts, name, answer)) if name in lead.missing else lead
            outcome = most_demanding(outcome, answered)
        outcomes.append(outcome)
    return _differ(outcomes)


def _nodules_where_it_matters(
    name: str, guideline: Guideline, ranked: list[tuple[int, Facts, Advice]]
) -> tuple[int, ...]:
    found = []
    for position, (index, facts, lead) in enumerate(ranked):
        if name not in lead.missing:
            continue
        answers = _answers(name, facts)
        if _is_open(lead, position == 0) or (not answers and (position == 0 or lead.caveats)):
            found.append(index)
            continue
        rest = next((other for _, _, other in ranked if other is not lead), None)
        if _differ([most_demanding(rest, advice_of(guideline, _answered(facts, name, each))) for each in answers]):
            found.append(index)
    return tuple(found)


def _is_open(lead: Advice, is_deciding: bool) -> bool:
    """Whether a nodule has no advice, or leaves the scan with several follow-ups. It may take all answers to settle."""
    return not lead.given or (is_deciding and len(lead.follow_ups) > 1)


def _answers(name: str, facts: Facts) -> tuple[Any, ...]:
    """Return answers that span what an input can do to the advice, or none if it has too many to try."""
    if INPUTS[name].kind is Kind.YES_NO:
        return (False, True)
    if name == "count":
        return (facts.least_count, facts.least_count + MOST_COUNT)
    if name == "solid_mm" and facts.nodule.long_mm:
        return (0, facts.nodule.long_mm)
    return INPUTS[name].choices


def _answered(facts: Facts, name: str, answer: Any) -> Facts:
    part = _PARTS[INPUTS[name].group]
    return replace(facts, **{part: replace(getattr(facts, part), **{name: answer})})


def _differ(outcomes: Sequence[Advice | None]) -> bool:
    found = [outcome for outcome in outcomes if outcome]
    return any(each.category != found[0].category or not each.is_same_care(found[0]) for each in found[1:])
