"""Every guideline's advice on one nodule, with its Brock risk and its growth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..nodule_type import NoduleType
from .advice import Advice, Guideline, most_demanding
from .appearance import LYMPH_NODE_BELOW, SUBSOLID, has_benign_look
from .brock import Risk
from .bts import BTS
from .doubts import advice_with_doubts, cautious_brock
from .facts import ADULT_AGE, INPUTS, Facts, store_values
from .fleischner import FLEISCHNER
from .follow_up import Urgency
from .growth import Growth, growth_of, has_ever_grown, has_grown, solid_part_growth
from .lung_rads import LUNG_RADS

# A guideline listed here appears in the panel, the reports, `risk` and `batch`. The first is the default.
GUIDELINES = {guideline.key: guideline for guideline in (FLEISCHNER, LUNG_RADS, BTS)}

ROW_COLUMNS = (
    *("brock", "brock_low", "brock_high", "doubling_days", "lung_rads_category"),
    *GUIDELINES,
    *("missing", "brock_text", "growth_text"),
)
KNOWN_CANCER_CAVEAT = "With a known cancer, the oncology protocol governs the follow-up."


@dataclass(frozen=True)
class Assessment:
    facts: Facts
    brock: Risk
    growth: Growth | None  # since the last earlier CT
    advice: dict[str, Advice]  # by the keys of GUIDELINES

    @property
    def provisional(self) -> bool:
        return not self.facts.confirmed

    @property
    def missing(self) -> tuple[str, ...]:
        """Names of the unknown inputs that could change anything here."""
        wanted = {*self.brock.missing, *(name for advice in self.advice.values() for name in advice.missing)}
        return tuple(name for name in INPUTS if name in wanted)

    @property
    def refusal(self) -> str:
        """A sentence if no rule is for this patient, so that there is no advice at all. Otherwise an empty string."""
        age = self.facts.patient.age
        if age is not None and age < ADULT_AGE:
            return f"The Brock model and the guidelines are for adults, from {ADULT_AGE} years."
        return ""

    def details(self, advice: Advice) -> tuple[str, ...]:
        """Return the details of an advice without those that the text on growth has, for showing both together."""
        return tuple(sentence for sentence in advice.details if not (self.growth and sentence in self.growth.text))

    def lead(self, preferred: str | None = None) -> Advice:
        """Return the preferred guideline's advice or, where that does not apply, that of the one that fits best."""
        first = self.advice.get(preferred or "") or next(iter(self.advice.values()))
        others = [advice for advice in self.advice.values() if advice.applies]
        if first.applies or not others:
            return first
        best = min(others, key=lambda advice: bool(advice.assumes))
        return best.with_notes(first.line) if preferred else best

    def to_json(self) -> dict[str, Any]:
        risk = self.brock
        return {
            "inputs": store_values(self.facts.values),
            "provisional": self.provisional,
            "brock": risk.value,
            "brock_range": None if risk.high is None else [risk.low, risk.high],
            "brock_missing": list(risk.missing),
            "brock_text": risk.full_text,
            "growth": self.growth.to_json() if self.growth else None,
            **{key: advice.to_json() for key, advice in self.advice.items()},
        }

    def to_row(self) -> dict[str, Any]:
        """Return a cell for each of `ROW_COLUMNS`, which is None where there is nothing to say."""
        return {
            "brock": _rounded(self.brock.value, 6),
            "brock_low": _rounded(self.brock.low, 6),
            "brock_high": _rounded(self.brock.high, 6),
            "doubling_days": _rounded(self.growth.doubling_days, 1) if self.growth else None,
            "lung_rads_category": self.advice[LUNG_RADS.key].category,
            **{key: " ".join((advice.line, *advice.details)) for key, advice in self.advice.items()},
            "missing": " ".join(self.missing) or None,
            "brock_text": self.brock.full_text,
            "growth_text": self.growth.text if self.growth else None,
        }


def assess(facts: Facts) -> Assessment:
    """Apply the Brock model and every guideline. Until the type is confirmed, they allow for each plausible one."""
    for_rules, type_notes = _with_consistent_type(facts)
    notes = (*type_notes, *_notes_on_inputs(for_rules))
    advice = {key: _advice(guideline, for_rules, notes) for key, guideline in GUIDELINES.items()}
    return Assessment(facts, cautious_brock(for_rules), growth_of(for_rules), advice)


def advice_of(guideline: Guideline, facts: Facts) -> Advice:
    """Apply one guideline, as `assess` does but for the notes on the inputs."""
    return _advice(guideline, _with_consistent_type(facts)[0], ())


def _with_consistent_type(facts: Facts) -> tuple[Facts, tuple[str, ...]]:
    """Settle a conflict between the type and the reader's other values. Returns the facts, and a note if any."""
    nodule = facts.nodule
    if nodule.type is NoduleType.NON_SOLID and nodule.solid_mm:
        kind, note = NoduleType.PART_SOLID, "Taken as part-solid, because it has a solid part."
    elif nodule.type is NoduleType.SPICULATED and nodule.spiculated is False:
        if facts.confirmed:
            return facts, ("Taken as spiculated because of its type; choose solid if it is not.",)
        kind, note = NoduleType.SOLID, "Taken as solid, because it is said not to be spiculated."
    else:
        return facts, ()
    return replace(facts, nodule=replace(nodule, type=kind)), (note,)


def _advice(guideline: Guideline, facts: Facts, notes: tuple[str, ...]) -> Advice:
    known = vars(facts.patient)
    for limit in guideline.scope:
        if known[limit.name] is not None and not limit.holds(known[limit.name]):
            return Advice(f"Not applicable: {limit.refusal}.", given=False, guideline=guideline.title, applies=False)

    needed = {}
    if facts.nodule.type is None:
        needed["type"] = "a type"
    if not facts.nodule.is_measured:
        needed["long_mm"] = "a size"
    if facts.earlier.resolved and guideline.when_resolved:
        advice = _with_cancer_caveat(guideline.for_study(guideline.when_resolved, facts), facts)
    elif needed:
        advice = Advice(f"Needs {' and '.join(needed.values())}.", given=False, missing=tuple(needed))
    else:
        advice = advice_with_doubts(partial(_at_face_value, guideline), facts).with_notes(*notes)

    assumed = [limit for limit in guideline.scope if known[limit.name] is None and limit.condition]
    return replace(
        advice.with_missing(*(limit.name for limit in assumed)),
        assumes=", ".join(limit.condition for limit in assumed),
        guideline=guideline.title,
        provisional=not facts.confirmed,
    )


def _at_face_value(guideline: Guideline, facts: Facts) -> Advice:
    """Ask a guideline, comparing with the CT that its intervals run from. Growth since the last CT always counts."""
    earlier = facts.earlier
    if guideline.when_proven_benign and earlier.proven_benign and not earlier.new and not has_grown(facts):
        advice = guideline.when_proven_benign
    elif guideline.counts_from_baseline and facts.has_baseline:
        since_last = guideline.advise(facts) if has_grown(facts) else None
        advice = most_demanding(guideline.advise(facts.compared_with_baseline()), since_last)
        # Where the baseline stood in for the earlier CT, it is the baseline's value that is missing.
        missing = [name if since_last is advice else name.replace("earlier_", "baseline_") for name in advice.missing]
        advice = replace(advice, missing=facts.unknown(*missing))
    else:
        advice = guideline.advise(facts)
    return _with_cancer_caveat(replace(advice, guideline=guideline.title), facts)


def _with_cancer_caveat(advice: Advice, facts: Facts) -> Advice:
    if facts.patient.known_cancer and advice.urgency < Urgency.WORK_UP:
        return advice.with_caveat(KNOWN_CANCER_CAVEAT)
    return advice


def _notes_on_inputs(facts: Facts) -> Iterator[str]:
    """Point out inputs that disagree, or that the rules had to pass over."""
    nodule, earlier, growth = facts.nodule, facts.earlier, growth_of(facts)
    if growth and growth.conflict:
        yield growth.conflict
    if earlier.earlier_volume_mm3 and not nodule.volume_mm3:
        yield "The volumes cannot be compared, as there is none for this CT."
    has_earlier = (
        earlier.earlier_long_mm or earlier.earlier_volume_mm3 or earlier.earlier_category or earlier.earlier_date
    )
    if has_earlier and growth is None and not earlier.new and not solid_part_growth(facts):
        yield "Read as a baseline: comparing needs the long axis on both scans, or the volume on both."
    if facts.has_baseline and (since_baseline := growth_of(facts.compared_with_baseline())):
        yield f"Since the baseline CT: {since_baseline.text}"
    if has_benign_look(nodule) and has_ever_grown(facts):
        yield "Growth outweighs calcium, fat and a perifissural position, so the rows for solid nodules apply."
    if nodule.fat and nodule.type in SUBSOLID:
        yield "Fat counts only in a solid nodule: ground glass and its rim can have the density of fat."
    if nodule.solid_mm and nodule.type is not NoduleType.PART_SOLID:
        yield "The solid part was not used: that of a solid nodule is its whole size."
    if nodule.type is NoduleType.PERIFISSURAL and (nodule.long_mm or 0) >= LYMPH_NODE_BELOW.mm:
        yield f"A perifissural nodule counts as a lymph node only below {LYMPH_NODE_BELOW.mm} mm."


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else round(number, digits)
