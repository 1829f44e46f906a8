"""The British Thoracic Society's 2015 guidelines, for adults in any setting. Intervals run from the baseline CT."""

from __future__ import annotations

from dataclasses import replace

from ..nodule_type import NoduleType
from .advice import Advice, Guideline, Limit, most_demanding
from .appearance import (
    LYMPH_NODE_BELOW,
    LYMPH_NODE_NOTE,
    MASS_ADVICE,
    SUBSOLID,
    benign_sign,
    benign_sign_notes,
    is_mass,
    is_worrying,
    looks_like_lymph_node,
)
from .brock import brock
from .facts import ADULT_AGE, Facts
from .follow_up import Action, FollowUp, Urgency, ct_at
from .growth import (
    FAST_DOUBLING_DAYS,
    MEASURABLE_MM,
    SLOW_DOUBLING_DAYS,
    Growth,
    growth_of,
    least_after_growth,
    solid_part_growth,
)
from .sizes import CutOff, RuleSize, exact

FOLLOWED_FROM = CutOff(mm=5, mm3=80)
THREE_MONTHS_FROM = CutOff(mm=6, mm3=80)
BROCK_FROM = CutOff(mm=8, mm3=300)
BROCK_THRESHOLD = 0.10
VOLUMETRY_SLICE_MM = 2.5  # volumes from thicker slices discharge nobody

NO_FOLLOW_UP = FollowUp(Action.NO_FOLLOW_UP)
DISCHARGE = FollowUp(Action.DISCHARGE)
CT_AT_12 = FollowUp(Action.CT, (ct_at(12),))
CT_AT_3_AND_12 = FollowUp(Action.CT, (ct_at(3), ct_at(12)))
NEW_AND_SMALL = replace(CT_AT_12, proviso="this is despite its size, if it is new within 2 years")
NODE_WITH_CANCER = FollowUp(Action.CT, (ct_at(6, 12),))
PET = FollowUp(Action.PET)
WORK_UP = FollowUp(Action.WORK_UP_AND_TREATMENT)
BIOPSY_OR_CT = FollowUp(Action.BIOPSY_OR_CT)
SUBSOLID_REPEAT = FollowUp(Action.THIN_SECTION_CT, (ct_at(3),), proviso="discharge if resolved")
SUBSOLID_SURVEILLANCE = FollowUp(Action.CT, (ct_at(12), ct_at(24), ct_at(48)))
SUBSOLID_DISCUSS = FollowUp(Action.DISCUSS)
SUBSOLID_RESECT = FollowUp(Action.RESECTION)

HERDER_NOTE = "Herder < 10%: CT surveillance. 10–70%: consider biopsy. > 70%: consider excision or other treatment."


def advise(facts: Facts) -> Advice:
    if is_mass(facts.nodule):
        return MASS_ADVICE
    if sign := benign_sign(facts):
        return Advice.of(NO_FOLLOW_UP, sign).with_notes(*benign_sign_notes(facts.nodule))
    growth = growth_of(facts)
    return most_demanding(
        _grown(facts, growth) or _not_grown(facts, growth),
        least_after_growth(facts),
        _slow_growth_seen(facts),
        _lymph_node_with_cancer(facts, growth),
    )


def _long_axis_or_volume(facts: Facts) -> RuleSize:
    if facts.nodule.long_mm:
        return RuleSize(exact(facts.nodule.long_mm), False, "long axis")
    return RuleSize(exact(facts.nodule.volume_mm3 or 0), True, "volume")


def _size(facts: Facts) -> RuleSize:
    """Return the size that BTS prefers: the volume of a solid nodule, and the long axis of a subsolid one."""
    if facts.nodule.volume_mm3 and facts.nodule.type not in SUBSOLID:
        return RuleSize(exact(facts.nodule.volume_mm3), True, "volume")
    return _long_axis_or_volume(facts)


def _has_thick_slices(facts: Facts) -> bool:
    return round(facts.patient.slice_mm or 0, 2) > VOLUMETRY_SLICE_MM


def _grown(facts: Facts, growth: Growth | None) -> Advice | None:
    """Advise on a nodule that has grown as BTS defines it. Returns None for any other."""
    is_subsolid = facts.nodule.type in SUBSOLID
    if change := solid_part_growth(facts):
        return Advice.of(SUBSOLID_RESECT if is_subsolid else WORK_UP, change)
    if growth is None:
        return None
    size = _size(facts)
    diameter_change_mm = growth.sphere_change_mm if growth.long_change_mm is None else growth.long_change_mm
    if size.is_below(FOLLOWED_FROM) and (diameter_change_mm or 0) < MEASURABLE_MM:
        return None  # in so small a nodule, 25% of the volume is within measuring error
    if not is_subsolid:
        return _by_doubling_time(facts, growth) if growth.is_significant else None
    # The outline of ground glass is too uncertain for 25% of its volume to send a patient to surgery.
    if (diameter_change_mm or 0) >= MEASURABLE_MM and growth.grew_by_any_measure:
        return Advice.of(SUBSOLID_RESECT, f"subsolid, larger than before ({size})")
    return None


def _by_doubling_time(facts: Facts, growth: Growth) -> Advice:
    days = growth.doubling_days
    if days is None:
        text = f"It has grown; the doubling time needs both dates. If {FAST_DOUBLING_DAYS} days or less: "
        advice = replace(Advice.of(WORK_UP, ""), text=text + WORK_UP.sentence, given=False)
        return advice.with_missing(*facts.unknown("scan_date", "earlier_date"))
    seen = f"(estimated {days:.0f} days)" if growth.estimated else f"({days:.0f} days)"
    if days <= FAST_DOUBLING_DAYS:
        return Advice.of(WORK_UP, f"growing, volume doubling time ≤ {FAST_DOUBLING_DAYS} days {seen}")
    next_ct = _next_yearly_ct(growth)
    if not growth.spans(12):
        rule = f"before 12 months, volume doubling time > {FAST_DOUBLING_DAYS} days {seen}"
        return _unless_high_risk(facts, next_ct, rule)
    if days <= SLOW_DOUBLING_DAYS:
        rule = f"volume doubling time of {FAST_DOUBLING_DAYS} to {SLOW_DOUBLING_DAYS} days {seen}"
        return Advice.of(BIOPSY_OR_CT, rule)
    rule = f"volume doubling time > {SLOW_DOUBLING_DAYS} days {seen}"
    if growth.estimated or _has_thick_slices(facts):
        return _unless_high_risk(facts, replace(next_ct, proviso="discharge needs volumetry on thin sections"), rule)
    return _unless_high_risk(facts, replace(next_ct, action=Action.DISCHARGE_OR_CT), rule)


def _unless_high_risk(facts: Facts, surveillance: FollowUp, rule: str) -> Advice:
    """Watch a growing nodule only if it would be watched on a first CT. BTS's rows for surveillance presume that."""
    if _size(facts).is_below(BROCK_FROM):
        return Advice.of(surveillance, rule)
    return _pet_by_brock(facts, surveillance, rule)


def _next_yearly_ct(growth: Growth) -> FollowUp:
    """Plan the next yearly CT: at 12 or 24 months from baseline, and after those a year from today."""
    for month in (12, 24):
        if follow_up := FollowUp(Action.CT, (ct_at(month),)).after(growth.days or 0):
            return follow_up
    return CT_AT_12


def _not_grown(facts: Facts, growth: Growth | None) -> Advice:
    longest = _long_axis_or_volume(facts)
    if looks_like_lymph_node(facts) and longest.is_below(LYMPH_NODE_BELOW):
        advice = Advice.of(NO_FOLLOW_UP, f"typical perifissural nodule, < 10 mm ({longest})")
        return advice.with_notes(LYMPH_NODE_NOTE).with_missing(*facts.unknown("known_cancer"))
    size = _size(facts)
    advice = _by_size(facts, size, growth)
    if not (size.by_volume and _has_thick_slices(facts)):
        return advice
    if not longest.by_volume:
        advice = most_demanding(advice, _by_size(facts, longest, growth))
    elif advice.urgency is Urgency.NONE:
        advice = Advice.of(FollowUp(Action.THIN_SECTION_CT, (ct_at(12),)), advice.rule).with_missing("long_mm")
    return advice.with_notes(f"A volume from slices over {VOLUMETRY_SLICE_MM} mm does not discharge a patient.")


def _by_size(facts: Facts, size: RuleSize, growth: Growth | None) -> Advice:
    is_subsolid = facts.nodule.type in SUBSOLID
    if size.is_below(FOLLOWED_FROM):
        small = f"< {size.limit(FOLLOWED_FROM)} {size.unit} ({size})"
        if facts.earlier.new:
            return Advice.of(NEW_AND_SMALL, f"new, {small}")
        return Advice.of(NO_FOLLOW_UP, f"{growth.trend}, {small}" if growth else small)
    if growth and growth.spans(3):
        return _subsolid_on_follow_up(facts, growth) if is_subsolid else _solid_on_follow_up(facts, growth)
    first = Advice.of(SUBSOLID_REPEAT, f"subsolid, first CT ({size})") if is_subsolid else _first_solid(facts, size)
    if growth is None:
        return first
    first = first.with_missing(*facts.unknown("scan_date", "earlier_date"))
    return first.with_notes(f"It is {growth.trend}, but not yet shown to be so for 3 months.")


def _first_solid(facts: Facts, size: RuleSize) -> Advice:
    if size.is_below(THREE_MONTHS_FROM):
        return Advice.of(CT_AT_12, f"solid, first CT, 5 to < 6 mm ({size})")
    large = f"{size.limit(BROCK_FROM)} {size.unit}"
    if size.is_below(BROCK_FROM):
        return Advice.of(CT_AT_3_AND_12, f"solid, first CT, {size.limit(THREE_MONTHS_FROM)} to < {large} ({size})")
    return _pet_by_brock(facts, CT_AT_3_AND_12, f"solid, first CT, ≥ {large} ({size})")


def _pet_by_brock(facts: Facts, surveillance: FollowUp, rule: str) -> Advice:
    advice = _by_brock(facts, surveillance, PET, rule)
    return advice.with_notes(HERDER_NOTE) if advice.urgency is PET.urgency else advice


def _by_brock(facts: Facts, below: FollowUp, above: FollowUp, rule: str) -> Advice:
    risk = brock(facts)
    if risk.high is not None and risk.high < BROCK_THRESHOLD:
        return Advice.of(below, f"{rule}, Brock < 10%")
    if risk.low is not None and risk.low >= BROCK_THRESHOLD:
        return Advice.of(above, f"{rule}, Brock ≥ 10%")
    return Advice.depending_on({"Brock < 10%": below, "Brock ≥ 10%": above}, rule).with_missing(*risk.missing)


def _solid_on_follow_up(facts: Facts, growth: Growth) -> Advice:
    next_ct = _next_yearly_ct(growth)
    if not growth.spans(12) or growth.grew_by_any_measure:
        return Advice.of(next_ct, f"solid, {growth.trend} after {growth.days} days")
    if not growth.estimated and not _has_thick_slices(facts):
        return Advice.of(DISCHARGE, f"solid, {growth.trend} by volume at 12 months or more")
    if growth.long_change_mm is None:
        advice = Advice.of(next_ct, f"solid, {growth.trend}, but only by a volume from thick slices")
        return advice.with_missing(*facts.unknown("long_mm", "earlier_long_mm"))
    if growth.spans(24):
        return Advice.of(DISCHARGE, f"solid, {growth.trend} by diameter at 24 months or more")
    next_ct = replace(next_ct, proviso="discharge if it has not grown by then")
    return Advice.of(next_ct, f"solid, {growth.trend} by diameter only at 12 months")


def _subsolid_on_follow_up(facts: Facts, growth: Growth) -> Advice:
    surveillance = SUBSOLID_SURVEILLANCE.after(growth.days or 0)
    if surveillance is None:
        advice = Advice.of(DISCHARGE, f"subsolid, {growth.trend} at 4 years or more")
    elif is_worrying(facts.nodule):
        advice = Advice.of(SUBSOLID_DISCUSS, f"subsolid, {growth.trend}, worrying morphology")
    else:
        advice = _by_brock(facts, surveillance, SUBSOLID_DISCUSS, f"subsolid, {growth.trend} at 3 months or more")
    if facts.nodule.type is NoduleType.PART_SOLID and (unknown := facts.unknown("solid_mm", "earlier_solid_mm")):
        return advice.with_missing(*unknown).with_caveat("A new or larger solid part would favour resection.")
    return advice.with_notes("A change in form, such as a new or larger solid part, favours resection.")


def _slow_growth_seen(facts: Facts) -> Advice | None:
    """Growth that the reader has seen over several scans cannot be judged from the last two."""
    if not facts.earlier.slow_growth or facts.has_baseline:
        return None
    text = "No discharge: it grows slowly, so the doubling time since the baseline CT decides. Enter that CT."
    missing = ("baseline_date", "baseline_long_mm", "baseline_volume_mm3")
    return Advice(text, urgency=Urgency.WORK_UP, given=False, missing=facts.unknown(*missing))


def _lymph_node_with_cancer(facts: Facts, growth: Growth | None) -> Advice | None:
    """Fleischner does not apply with a known cancer, so its exception for perifissural nodules has to stand here."""
    if facts.nodule.type is not NoduleType.PERIFISSURAL or not facts.patient.known_cancer:
        return None
    if growth and growth.spans(6):
        return None
    advice = Advice.of(NODE_WITH_CANCER, "perifissural nodule with a known cancer")
    return advice.with_notes("The exception for a known cancer is from Fleischner 2017.")


BTS = Guideline(
    key="bts",
    title="BTS 2015",
    source="Callister et al., Thorax 2015;70 Suppl 2:ii1",
    scope=(Limit("age", lambda age: age >= ADULT_AGE, "adult", f"it is not for patients under {ADULT_AGE}"),),
    advise=advise,
    counts_from_baseline=True,
    when_resolved=Advice.of(DISCHARGE, "resolved"),
    when_proven_benign=Advice.of(DISCHARGE, "proven benign by work-up"),
)
