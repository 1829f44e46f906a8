"""The Brock (PanCan) model 2b: the full model with spiculation. McWilliams et al., NEJM 2013;369:910."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..location import Lobe
from ..nodule_type import NoduleType
from .advice import labels
from .appearance import LYMPH_NODE_BELOW, benign_sign, is_mass, looks_like_lymph_node, spiculation
from .facts import ADULT_AGE, Facts, Sex

TITLE = "Brock risk of cancer"
SOURCE = "McWilliams et al., NEJM 2013;369:910, full model with spiculation"
INTERCEPT = -6.7892
SIZE_WEIGHT, SIZE_CENTRE = -5.3854, 1.58113883
TYPE_WEIGHTS = {NoduleType.PART_SOLID: 0.3770, NoduleType.NON_SOLID: -0.1276}
UPPER_LOBES = (Lobe.RIGHT_UPPER, Lobe.LEFT_UPPER, Lobe.LINGULA)
MOST_COUNT = 20  # that an unknown count is taken to be
FITTED_AGES, FITTED_MM = (50, 75), (3, 30)


@dataclass(frozen=True)
class BrockTerm:
    name: str
    weight: float
    extremes: tuple[Any, Any] = (False, True)  # what an unknown value is taken to lie between
    predictor: Callable[[Any], float] = float


TERMS = (
    BrockTerm("age", 0.0287, (ADULT_AGE, 100), lambda age: age - 62),
    BrockTerm("sex", 0.6011, (Sex.MALE, Sex.FEMALE), lambda sex: sex is Sex.FEMALE),
    BrockTerm("family_history", 0.2961),
    BrockTerm("emphysema", 0.2953),
    BrockTerm("lobe", 0.6581, (Lobe.RIGHT_LOWER, Lobe.RIGHT_UPPER), lambda lobe: lobe in UPPER_LOBES),
    BrockTerm("count", -0.0824, (1, MOST_COUNT), lambda count: count - 4),
    BrockTerm("spiculated", 0.7729),
)


@dataclass(frozen=True)
class Risk:
    """A probability from 0 to 1, or the range that the unknown inputs leave, or neither with the reason."""

    low: float | None = None
    high: float | None = None
    missing: tuple[str, ...] = ()
    reason: str = ""
    notes: tuple[str, ...] = ()
    assumed_type: NoduleType | None = None  # a type of higher risk that stands in until the reader confirms one
    if_confirmed: Risk | None = None  # the lower risk that waits for the reader to confirm the type

    @property
    def value(self) -> float | None:
        return None if self.missing else self.high

    @property
    def text(self) -> str:
        """The risk in words, such as "4.5%", "1.2% to 18%" or "not given with a benign pattern of calcification"."""
        if self.low is None or self.high is None:
            return f"not given {self.reason}"
        return " to ".join(dict.fromkeys((_percent(self.low), _percent(self.high))))

    @property
    def details(self) -> tuple[str, ...]:
        lower = []
        if self.if_confirmed:
            lower.append(f"As if {self.assumed_type}. Once the type is confirmed: {self.if_confirmed.text}.")
        missing = [f"Not known: {labels(self.missing)}."] if self.missing else []
        return (*lower, *missing, *self.notes)

    @property
    def full_text(self) -> str:
        return " ".join([f"{self.text}.", *self.details])


def brock(facts: Facts) -> Risk:
    """Compute the Brock risk, taking the type at face value."""
    nodule = facts.nodule
    values = {**facts.values, "spiculated": spiculation(nodule)}
    if nodule.lobe is None and len({lobe in UPPER_LOBES for lobe in facts.possible_lobes}) == 1:
        values["lobe"] = facts.possible_lobes[0]  # the model only asks whether it is an upper lobe
    missing = tuple(term.name for term in TERMS if values.get(term.name) is None)
    if reason := _refusal(facts):
        return Risk(reason=reason)
    if nodule.type is None or nodule.long_mm is None:
        needed = facts.unknown("type", "long_mm")
        return Risk(missing=needed + missing, reason=f"without the {labels(needed).replace(', ', ' and the ')}")
    size_term = (nodule.long_mm / 10) ** -0.5 - SIZE_CENTRE
    low = high = INTERCEPT + SIZE_WEIGHT * size_term + TYPE_WEIGHTS.get(nodule.type, 0)
    for term in TERMS:
        possible = term.extremes if term.name in missing else (values[term.name],)
        if term.name == "count" and term.name in missing:
            possible = (min(facts.least_count, MOST_COUNT), MOST_COUNT)
        logits = [term.weight * term.predictor(value) for value in possible]
        low, high = low + min(logits), high + max(logits)
    return Risk(_probability(low), _probability(high), missing, notes=_notes(facts, nodule.long_mm))


def _refusal(facts: Facts) -> str:
    nodule = facts.nodule
    if facts.patient.age is not None and facts.patient.age < ADULT_AGE:
        return f"under the age of {ADULT_AGE}"
    if facts.earlier.resolved:
        return "for a nodule that has resolved"
    if is_mass(nodule):
        return "for a mass"
    if sign := benign_sign(facts):
        return f"with {sign}"
    if looks_like_lymph_node(facts) and nodule.long_mm and nodule.long_mm < LYMPH_NODE_BELOW.mm:
        return "for a typical perifissural nodule"
    return ""


def _notes(facts: Facts, long_mm: float) -> tuple[str, ...]:
    age, meant_for = facts.patient.age, []
    if age is not None and not FITTED_AGES[0] <= age <= FITTED_AGES[1]:
        meant_for.append(f"ages {FITTED_AGES[0]} to {FITTED_AGES[1]}")
    if not FITTED_MM[0] <= long_mm <= FITTED_MM[1]:
        meant_for.append(f"nodules of {FITTED_MM[0]} to {FITTED_MM[1]} mm")
    if facts.earlier.new:
        meant_for.append("nodules on a first CT, not new ones")
    return tuple(f"Outside the model's range: it is meant for {limit}." for limit in meant_for)


def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def _percent(probability: float) -> str:
    # Never "10%" for what the rules take as below 10%.
    if probability < 0.001:
        return "< 0.1%"
    return f"{min(probability, 0.099):.1%}" if probability < 0.1 else f"{min(probability, 0.99):.0%}"
