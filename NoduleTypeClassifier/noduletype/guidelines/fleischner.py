"""The Fleischner Society's 2017 guidelines, for nodules found incidentally. Intervals run from the baseline CT."""

from __future__ import annotations

from dataclasses import replace

from ..nodule_type import NoduleType
from .advice import Advice, Guideline, Limit, most_demanding
from .appearance import (
    LYMPH_NODE_BELOW,
    LYMPH_NODE_NOTE,
    MASS_ADVICE,
    attenuation,
    benign_sign,
    benign_sign_notes,
    is_mass,
    is_worrying,
    looks_like_lymph_node,
)
from .facts import Facts, RiskLevel, Setting
from .follow_up import Action, FollowUp, PlannedCt, ct_at
from .growth import (
    MEASURABLE_MM,
    Growth,
    growth_of,
    is_long_stable,
    least_after_growth,
    solid_part_growth,
    stability_months,
)
from .sizes import WHOLE, CutOff, RuleSize, mean_diameter, rounded, whole_volume

SOLID, PART_SOLID, NON_SOLID = NoduleType.SOLID, NoduleType.PART_SOLID, NoduleType.NON_SOLID

# Sizes are rounded to whole millimetres or whole cubic millimetres first.
FOLLOWED_FROM = CutOff(mm=6, mm3=100)
LARGE_FROM = CutOff(mm=9, mm3=251)
DOMINANT_FROM = CutOff(mm=15, mm3=1767)
SUSPICIOUS_SOLID_PART_FROM_MM = 6
LARGE_SOLID_PART_FROM_MM = 9
THIN_SECTIONS_MM = 1.5
SINGLE, MULTIPLE = "single", "multiple"  # the conditions of the two rows that an unknown count leaves

NO_FOLLOW_UP = FollowUp(Action.NO_ROUTINE_FOLLOW_UP)
COMPLETE = FollowUp(Action.NO_FURTHER_FOLLOW_UP)
LARGE_SOLID = FollowUp(Action.CT_PET_OR_SAMPLING)
SOLID_PART_WORK_UP = FollowUp(Action.PET_BIOPSY_OR_RESECTION)
AT_2_AND_4_YEARS = (ct_at(24, optional=True), ct_at(48, optional=True))
EVERY_2_YEARS = (ct_at(36), ct_at(60))
EVERY_YEAR = (ct_at(12), ct_at(24), ct_at(36), ct_at(48), ct_at(60))


def advise(facts: Facts) -> Advice:
    advice = _advise(facts)
    if round(facts.patient.slice_mm or 0, 2) > THIN_SECTIONS_MM:
        return advice.with_notes(f"The sections are thicker than the {THIN_SECTIONS_MM} mm that it asks for measuring.")
    return advice


def _advise(facts: Facts) -> Advice:
    nodule, growth = facts.nodule, growth_of(facts)
    if is_mass(nodule):
        return MASS_ADVICE
    if sign := benign_sign(facts):
        return Advice.of(NO_FOLLOW_UP, sign).with_notes(*benign_sign_notes(nodule))
    if nodule.long_mm:
        size = mean_diameter(nodule.long_mm, nodule.short_mm, WHOLE)
    else:
        size = whole_volume(nodule.volume_mm3 or 0)

    if change := solid_part_growth(facts):
        return Advice.of(SOLID_PART_WORK_UP, change)
    if facts.earlier.slow_growth or (growth and _has_grown(growth, size)):
        advice = Advice.of(FollowUp(Action.REVIEW_GROWTH), f"grown ({size})")
        return advice.with_notes("The guideline's table has no row for growth; this is a cautious reading.")
    if looks_like_lymph_node(facts) and size.is_below(LYMPH_NODE_BELOW):
        advice = Advice.of(NO_FOLLOW_UP, f"typical perifissural nodule ({size})")
        return advice.with_notes(LYMPH_NODE_NOTE, "If it displaces the fissure, consider CT at 6–12 months.")

    if growth and is_long_stable(facts):
        years = stability_months(facts) // 12
        advice = Advice.of(COMPLETE, f"{attenuation(nodule)}, {growth.trend} at {years} years or more")
    else:
        advice = most_demanding(
            _by_solid_part(facts, growth) or _by_table(facts, size, growth),
            _atypical_lymph_node(facts, size, growth),
            least_after_growth(facts),
        )
    if growth and nodule.type is PART_SOLID and (unknown := facts.unknown("solid_mm", "earlier_solid_mm")):
        return advice.with_missing(*unknown).with_caveat("A new or larger solid part would need work-up.")
    return advice


def _has_grown(growth: Growth, size: RuleSize) -> bool:
    """The diameter decides. Without one the volume does, unless it has grown by too little to be sure."""
    if growth.mean_change_mm is not None:
        return growth.mean_change_mm >= MEASURABLE_MM
    if size.is_below(FOLLOWED_FROM) or growth.volume_grew_slowly:
        return (growth.sphere_change_mm or 0) >= MEASURABLE_MM
    return growth.volume_grew


def _by_solid_part(facts: Facts, growth: Growth | None) -> Advice | None:
    """Advise on a part-solid nodule whose solid part calls for work-up. Returns None for any other."""
    if facts.nodule.type is not PART_SOLID or facts.nodule.solid_mm is None:
        return None
    solid_mm = rounded(facts.nodule.solid_mm, WHOLE)
    if solid_mm >= LARGE_SOLID_PART_FROM_MM:
        return Advice.of(SOLID_PART_WORK_UP, f"part-solid, solid part > 8 mm ({solid_mm} mm)")
    if solid_mm >= SUSPICIOUS_SOLID_PART_FROM_MM and growth and growth.spans(3):
        advice = Advice.of(SOLID_PART_WORK_UP, f"part-solid, persistent solid part ≥ 6 mm ({solid_mm} mm)")
        return advice.with_notes("Such a solid part is highly suspicious.")
    return None


def _atypical_lymph_node(facts: Facts, size: RuleSize, growth: Growth | None) -> Advice | None:
    if facts.nodule.type is not NoduleType.PERIFISSURAL or not is_worrying(facts.nodule):
        return None
    if growth and growth.spans(6):
        return None
    return Advice.of(FollowUp(Action.CT, (ct_at(6, 12),)), f"perifissural nodule with suspicious features ({size})")


def _by_table(facts: Facts, size: RuleSize, growth: Growth | None) -> Advice:
    nodule = facts.nodule
    single = _still_due(facts, size, growth, multiple=False)
    multiple = _still_due(facts, size, growth, multiple=True)
    possible = {SINGLE: single, MULTIPLE: multiple}
    if facts.is_multiple is not None or single == multiple:
        possible = {"": multiple if facts.is_multiple else single}
    missing = ["count"] if len(possible) > 1 else []
    if facts.patient.risk_level is None and _depends_on_risk_level(facts, size):
        missing.append("risk_level")
    if _may_have_large_solid_part(facts, growth):
        possible["the solid part is > 8 mm, or ≥ 6 mm and persistent"] = SOLID_PART_WORK_UP
    if nodule.type is PART_SOLID and nodule.solid_mm is None and (len(possible) > 1 or _is_followed(size)):
        missing.append("solid_mm")
    if growth:
        missing.extend(facts.unknown("scan_date", "earlier_date"))
    advice = Advice.depending_on(possible, _table_rule(facts, size, growth))
    return advice.with_missing(*missing).with_notes(*_table_notes(facts, size))


def _still_due(facts: Facts, size: RuleSize, growth: Growth | None, multiple: bool) -> FollowUp:
    """Return the table's follow-up without the CTs that have been done."""
    if attenuation(facts.nodule) is SOLID:
        follow_up = _solid_row(facts, size, multiple)
    else:
        follow_up = _subsolid_row(facts, size, multiple)
    if growth is None or growth.days is None or not growth.spans(3):
        return follow_up
    if follow_up == LARGE_SOLID and not _is_dominant(facts, size) and not growth.volume_grew_fast:
        follow_up = FollowUp(Action.CT, (ct_at(6, 12), ct_at(18, 24)))  # the CT at 3 months has been done
    if not follow_up.schedule:
        return follow_up
    if remaining := follow_up.after(growth.days):
        return remaining
    if attenuation(facts.nodule) is SOLID and _is_followed(size):
        return FollowUp(Action.CT, (ct_at(stability_months(facts), optional=True),)).after(growth.days) or COMPLETE
    return COMPLETE


def _solid_row(facts: Facts, size: RuleSize, multiple: bool) -> FollowUp:
    risk_level = facts.patient.risk_level
    if not _is_followed(size):
        if risk_level is RiskLevel.LOW:
            return NO_FOLLOW_UP
        proviso = "no routine follow-up if low risk" if risk_level is None else ""
        return FollowUp(Action.CT, (ct_at(12, optional=True),), proviso=proviso)
    if _is_dominant(facts, size) or (not multiple and not size.is_below(LARGE_FROM)):
        return LARGE_SOLID
    first = ct_at(3, 6) if multiple else ct_at(6, 12)
    second = ct_at(18, 24, optional=risk_level is RiskLevel.LOW)
    proviso = "the CT at 18–24 months is optional if low risk" if risk_level is None else ""
    return FollowUp(Action.CT, (first, second), proviso=proviso)


def _subsolid_row(facts: Facts, size: RuleSize, multiple: bool) -> FollowUp:
    is_non_solid = facts.nodule.type is NON_SOLID
    if _is_followed(size):
        first: PlannedCt = ct_at(6, 12) if is_non_solid and not multiple else ct_at(3, 6)
        if is_non_solid:
            return FollowUp(Action.CT, (first, *EVERY_2_YEARS), proviso="stop if it resolves")
        return FollowUp(Action.CT, (first, *EVERY_YEAR), proviso="this holds while the solid part stays < 6 mm")
    if multiple:
        return FollowUp(Action.CT, (ct_at(3, 6), *AT_2_AND_4_YEARS))
    if is_worrying(facts.nodule):
        return FollowUp(Action.CT, AT_2_AND_4_YEARS)
    if is_non_solid:
        return replace(NO_FOLLOW_UP, proviso="if suspicious, consider CT at 2 and 4 years")
    return NO_FOLLOW_UP


def _is_followed(size: RuleSize) -> bool:
    return not size.is_below(FOLLOWED_FROM)


def _is_dominant(facts: Facts, size: RuleSize) -> bool:
    """Whether a solid nodule is so large or so suspicious that it is managed as a single one, whatever the count."""
    if attenuation(facts.nodule) is not SOLID:
        return False
    return not size.is_below(LARGE_FROM if is_worrying(facts.nodule) else DOMINANT_FROM)


def _depends_on_risk_level(facts: Facts, size: RuleSize) -> bool:
    if attenuation(facts.nodule) is not SOLID or _is_dominant(facts, size):
        return False
    return size.is_below(LARGE_FROM) or facts.patient.count != 1


def _may_have_large_solid_part(facts: Facts, growth: Growth | None) -> bool:
    """Whether a solid part that nobody has measured could call for work-up."""
    nodule = facts.nodule
    if nodule.type is not PART_SOLID or nodule.solid_mm is not None:
        return False
    if nodule.long_mm is None:
        return _is_followed(whole_volume(nodule.volume_mm3 or 0))
    is_persistent = growth is not None and growth.spans(3)
    least_mm = SUSPICIOUS_SOLID_PART_FROM_MM if is_persistent else LARGE_SOLID_PART_FROM_MM
    return rounded(nodule.long_mm, WHOLE) >= least_mm


def _table_rule(facts: Facts, size: RuleSize, growth: Growth | None) -> str:
    """Name the row of the table, as in "single solid, 6–8 mm, low risk (mean diameter 7 mm)"."""
    risk_level = facts.patient.risk_level
    kind = attenuation(facts.nodule).value
    if facts.is_multiple is not None:
        kind = f"multiple {kind}" if facts.is_multiple else f"single {kind}"
    if not _is_followed(size):
        band = "< 100 mm³" if size.by_volume else "< 6 mm"
    elif size.is_below(LARGE_FROM):
        band = "100–250 mm³" if size.by_volume else "6–8 mm"
    else:
        band = "> 250 mm³" if size.by_volume else "> 8 mm"
    parts = [kind, band]
    if facts.patient.count != 1 and _is_dominant(facts, size):
        parts.append("dominant and so managed as a single nodule")
    if risk_level and _depends_on_risk_level(facts, size):
        parts.append(f"{risk_level.value} risk")
    if growth:
        parts.append(f"{growth.trend} after {growth.days} days" if growth.days else growth.trend)
    return f"{', '.join(parts)} ({size})"


def _table_notes(facts: Facts, size: RuleSize) -> list[str]:
    nodule, notes = facts.nodule, []
    is_large_solid = attenuation(nodule) is SOLID and not size.is_below(LARGE_FROM)
    if is_large_solid and facts.is_multiple and not _is_dominant(facts, size):
        notes.append(f"The most suspicious nodule guides management. Alone, this one would get: {LARGE_SOLID.sentence}")
    if is_worrying(nodule) and _depends_on_risk_level(facts, size) and facts.patient.risk_level is not RiskLevel.HIGH:
        notes.append("Its appearance speaks for high risk.")
    if facts.earlier.new:
        notes.append("It is new, for which the guideline has no row of its own.")
    if nodule.type is PART_SOLID:
        if rounded(nodule.solid_mm or 0, WHOLE) >= SUSPICIOUS_SOLID_PART_FROM_MM:
            notes.append("A solid part of 6 mm or more is highly suspicious if it persists.")
        notes.append("If lobulated or cystic: PET/CT, biopsy or resection.")
    return notes


FLEISCHNER = Guideline(
    key="fleischner",
    title="Fleischner 2017",
    source="MacMahon et al., Radiology 2017;284:228",
    scope=(
        Limit("setting", lambda setting: setting is Setting.INCIDENTAL, "incidental", "it is not for screening CT"),
        Limit("age", lambda age: age >= 35, "aged 35 or more", "it is not for patients under 35"),
        Limit("known_cancer", lambda known: not known, "no known cancer", "it is not for patients with a known cancer"),
        Limit("immunosuppressed", lambda yes: not yes, "immunocompetent", "it is not for immunosuppressed patients"),
    ),
    advise=advise,
    counts_from_baseline=True,
    when_resolved=Advice.of(COMPLETE, "resolved"),
    when_proven_benign=Advice.of(COMPLETE, "proven benign by work-up"),
)
