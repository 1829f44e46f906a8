"""ACR Lung-RADS v2022, for nodules on screening CT. Airway nodules and atypical cysts are not covered."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from ..nodule_type import NoduleType
from .advice import Advice, Guideline, Limit
from .appearance import (
    LYMPH_NODE_BELOW,
    LYMPH_NODE_NOTE,
    attenuation,
    benign_sign,
    benign_sign_notes,
    has_benign_look,
    is_mass,
    looks_like_lymph_node,
    spiculation,
)
from .facts import ADULT_AGE, Category, Facts, Incomplete, Setting
from .follow_up import Action, FollowUp, ct_at
from .growth import (
    MEASURABLE_MM,
    Growth,
    growth_of,
    has_ever_grown,
    has_grown,
    is_long_stable,
    solid_part_growth,
    solid_part_mm,
    stability_months,
)
from .lung_rads_table import NO_OFFICIAL_ROW, URGENCY, Course, by_size, in_category, in_range
from .sizes import TENTH, RuleSize, mean_diameter, whole_volume

ONE, TWO, THREE, FOUR_A, FOUR_B, FOUR_X = Category
SOLID, PART_SOLID, NON_SOLID = NoduleType.SOLID, NoduleType.PART_SOLID, NoduleType.NON_SOLID

GROWTH_FROM_MM = Decimal("1.6")  # more than 1.5, in tenths
STEP_DOWN = {THREE: (6, TWO), FOUR_A: (3, THREE)}  # once it has not grown for that many months
CATEGORY_0 = {
    Incomplete.EARLIER_CT_AWAITED: (FollowUp(Action.COMPARE), "earlier CT awaited"),
    Incomplete.LUNG_NOT_ASSESSED: (FollowUp(Action.COMPLETE_THE_SCAN), "lung not assessed"),
    Incomplete.INFECTION: (FollowUp(Action.LOW_DOSE_CT, (ct_at(1, 3),)), "infection"),
}


def advise(facts: Facts) -> Advice:
    advice = _with_suspicious_features(_categorise(facts), facts)
    if is_mass(facts.nodule):
        advice = advice.with_notes("At over 30 mm it is a mass.")
    grew_before = has_ever_grown(facts) and not has_grown(facts)
    if grew_before and facts.nodule.type is not NON_SOLID and advice.urgency < URGENCY[FOUR_B]:
        advice = advice.with_notes("It is larger than on the baseline CT. Slow growth over several screens is 4B.")
    return _for_study(advice, facts)


def _for_study(advice: Advice, facts: Facts) -> Advice:
    """Apply category 0 and the S modifier."""
    if facts.patient.incomplete:
        advice = _incomplete_study(advice, facts.patient.incomplete)
    if facts.patient.other_finding and advice.category:
        advice = replace(advice, category=f"{advice.category}S")
        advice = advice.with_notes("S: the other finding needs its own follow-up.")
    return advice


def _incomplete_study(nodule_advice: Advice, reason: Incomplete) -> Advice:
    follow_up, words = CATEGORY_0[reason]
    advice = Advice.of(follow_up, f"incomplete study ({words})", category="0")
    remark = f"The nodule itself: {nodule_advice.summary}"
    if nodule_advice.urgency > advice.urgency:
        return replace(advice, urgency=nodule_advice.urgency).with_caveat(remark)
    return advice.with_notes(remark)


def _categorise(facts: Facts) -> Advice:
    nodule, earlier = facts.nodule, facts.earlier
    kind, growth = attenuation(nodule), growth_of(facts)
    size = _size(facts, growth)
    if advice := _grown(facts, size, growth):
        if has_benign_look(nodule) and not has_ever_grown(facts):  # by the other guidelines' measures it has not grown
            advice = advice.with_notes("Growth of over 1.5 mm outweighs its benign look.")
        return _at_least_earlier_category(advice, facts, "grown since")
    if sign := benign_sign(facts):
        return in_category(ONE, sign).with_notes(*benign_sign_notes(nodule))
    if looks_like_lymph_node(facts) and size.is_below(LYMPH_NODE_BELOW):
        return in_category(TWO, f"juxtapleural, < 10 mm ({size})").with_notes(LYMPH_NODE_NOTE)
    if earlier.new:
        return by_size(kind, Course.NEW, size, nodule.solid_mm)
    volume_grew_fast = growth is not None and growth.volume_grew_fast
    if earlier.proven_benign and not volume_grew_fast:
        return in_category(TWO, "proven benign by work-up")
    if earlier.slow_growth and not volume_grew_fast:
        return in_category(TWO, "non-solid, growing slowly")

    as_baseline = by_size(kind, Course.SIZE_ALONE if growth else Course.BASELINE, size, nodule.solid_mm)
    if growth is None or not as_baseline.given:
        return _at_least_earlier_category(as_baseline, facts, "not shown to be unchanged since")
    if volume_grew_fast:
        advice = _at_least_earlier_category(as_baseline, facts, "volume growing fast since")
        return advice.with_notes("It does not step down while its volume doubles in 400 days or less.")
    if kind is PART_SOLID and earlier.earlier_solid_mm is None:
        advice = _at_least_earlier_category(as_baseline, facts, "solid part not compared since")
        return advice.with_missing("earlier_solid_mm").with_caveat("At least 4A if the solid part is new or has grown.")
    return _not_grown(facts, size, as_baseline, growth)


def _size(facts: Facts, growth: Growth | None) -> RuleSize:
    """Return the mean diameter, unless only the volume is known or only volumes can be compared."""
    nodule = facts.nodule
    if nodule.long_mm and (growth is None or growth.mean_change_mm is not None):
        return mean_diameter(nodule.long_mm, nodule.short_mm, TENTH)
    return whole_volume(nodule.volume_mm3 or 0)


def _grown(facts: Facts, size: RuleSize, growth: Growth | None) -> Advice | None:
    """Categorise a nodule that has grown as Lung-RADS defines it. Returns None for any other."""
    kind, earlier = attenuation(facts.nodule), facts.earlier
    if kind is not NON_SOLID and _grows_slowly(facts):
        return in_category(FOUR_B, f"{kind}, growing slowly over several screens")
    if change := solid_part_growth(facts, GROWTH_FROM_MM):
        advice = by_size(PART_SOLID, Course.SOLID_PART_GROWING, size, solid_part_mm(facts))
        return advice if kind is PART_SOLID else replace(advice, rule=f"subsolid turned solid: {change} ({size})")
    if growth is None:
        return None
    if size.by_volume and not growth.volume_grew:
        return None  # in a large nodule, 1.5 mm is within the error of its volume
    change_mm = growth.sphere_change_mm if size.by_volume else growth.mean_change_mm
    if (change_mm or 0) < GROWTH_FROM_MM or (earlier.slow_growth and growth.took_over_a_year):
        return None
    if kind is PART_SOLID:
        advice = by_size(kind, Course.SIZE_ALONE, size, facts.nodule.solid_mm)
        if unknown := facts.unknown("solid_mm", "earlier_solid_mm"):
            return advice.with_missing(*unknown).with_caveat("It has grown: at least 4A if the solid part has.")
        return advice.with_notes(f"Only the ground-glass part has grown. {NO_OFFICIAL_ROW}")
    advice = by_size(kind, Course.GROWING, size)
    if kind is SOLID and growth.took_over_a_year:
        return advice.with_notes("The growth took over 12 months. Slow growth over several screens is 4B.")
    return advice


def _grows_slowly(facts: Facts) -> bool:
    """Take the reader's word. Without it, look for two increases of at most 1.5 mm that add up to more."""
    if facts.earlier.slow_growth is not None or not facts.has_baseline:
        return bool(facts.earlier.slow_growth)
    since_last, since_baseline = growth_of(facts), growth_of(facts.compared_with_baseline())
    if not (since_last and since_last.mean_change_mm and since_baseline and since_baseline.mean_change_mm):
        return False
    steps_mm = (since_baseline.mean_change_mm - since_last.mean_change_mm, since_last.mean_change_mm)
    return all(0 < step < GROWTH_FROM_MM for step in steps_mm) and sum(steps_mm) >= GROWTH_FROM_MM


def _at_least_earlier_category(advice: Advice, facts: Facts, reason: str) -> Advice:
    """Keep the earlier category if it is higher. Only a nodule that is shown not to have grown steps down."""
    before = facts.earlier.earlier_category
    if before is None or URGENCY[before] <= advice.urgency:
        return advice
    return in_category(before, f"{reason} category {before.value}").with_notes(*advice.notes)


def _not_grown(facts: Facts, size: RuleSize, as_baseline: Advice, growth: Growth) -> Advice:
    """Step down from the earlier category, unless a small change has crossed into a higher size class."""
    kind, earlier = attenuation(facts.nodule), facts.earlier
    if size.by_volume:
        size_before = whole_volume(earlier.earlier_volume_mm3 or 0)
    else:
        size_before = replace(size, value=size.value - (growth.mean_change_mm or 0))
    class_before = by_size(kind, Course.BASELINE, size_before, earlier.earlier_solid_mm)
    if class_before.urgency < as_baseline.urgency:
        crossed = replace(as_baseline, rule=f"not growing, but now in a higher size class: {as_baseline.rule}")
        if earlier.earlier_category is None:
            return crossed
        return max(crossed, _stepped_down(facts, earlier.earlier_category, growth), key=lambda each: each.urgency)

    if earlier.earlier_category is None and kind is NON_SOLID and growth.spans(6):
        return in_category(TWO, f"non-solid, {growth.trend}")
    if earlier.earlier_category is None:
        return _without_earlier_category(facts, as_baseline, growth)
    if earlier.earlier_category is ONE:  # it was thought benign, or was not seen
        return as_baseline
    return _stepped_down(facts, earlier.earlier_category, growth)


def _stepped_down(facts: Facts, before: Category, growth: Growth) -> Advice:
    if before in (FOUR_B, FOUR_X):
        return _after_work_up_category(facts, before, growth)
    if before not in STEP_DOWN:
        return in_category(before, f"{growth.trend} since category {before.value}")
    months, after = STEP_DOWN[before]
    if growth.spans(months):
        return in_category(after, f"category {before.value}, {growth.trend} at {months} months or more")
    advice = in_category(before, f"category {before.value}, {growth.trend}, but not yet for {months} months")
    return advice.with_missing(*facts.unknown("scan_date", "earlier_date"))


def _after_work_up_category(facts: Facts, before: Category, growth: Growth) -> Advice:
    """Keep a 4B or 4X, unless the nodule has been stable for years or has shrunk out of the size of a 4B."""
    since_first_ct = facts.compared_with_baseline() if facts.has_baseline else facts
    if not has_ever_grown(facts) and (is_long_stable(facts) or is_long_stable(since_first_ct)):
        rule = f"category {before.value}, {growth.trend} at {stability_months(facts) // 12} years or more"
        return in_category(TWO, rule).with_notes(NO_OFFICIAL_ROW)
    by_its_size = by_size(attenuation(facts.nodule), Course.BASELINE, _size(facts, growth), facts.nodule.solid_mm)
    has_shrunk = growth.is_smaller and (growth.mean_change_mm or 0) <= -MEASURABLE_MM
    if has_shrunk and by_its_size.urgency < URGENCY[FOUR_B]:
        return in_category(FOUR_A, f"smaller since category {before.value}").with_notes(NO_OFFICIAL_ROW)
    advice = in_category(before, f"{growth.trend} since category {before.value}")
    return advice.with_notes("It becomes category 2 once its work-up has proven it benign.")


def _without_earlier_category(facts: Facts, as_baseline: Advice, growth: Growth) -> Advice:
    """Give the range from the lowest category that it could step down to, up to that which its size has at baseline."""
    highest = _with_suspicious_features(as_baseline, facts).category
    if highest == TWO.value:
        advice = in_category(TWO, f"{growth.trend}, and category 2 by its size")
        return advice.with_missing("earlier_category")
    possible = [category for category in (TWO, THREE, FOUR_A, FOUR_B) if URGENCY[category] <= as_baseline.urgency]
    reason = f"It is {growth.trend}, so its earlier category decides"
    return in_range([*possible, Category(highest)], reason, "earlier_category")


def _with_suspicious_features(advice: Advice, facts: Facts) -> Advice:
    """Make a category 3 or 4 a 4X if the reader has confirmed a suspicious feature. 1 and 2 never become 4X."""
    nodule = facts.nodule
    if advice.urgency < URGENCY[THREE] or advice.category == FOUR_X.value or "earlier_category" in advice.missing:
        return advice
    is_spiculated = spiculation(nodule) if facts.confirmed else nodule.spiculated
    if is_spiculated or nodule.suspicious:
        feature = "spiculation" if is_spiculated else "suspicious features"
        if not advice.given:
            return in_category(FOUR_X, f"category 3 or 4 with {feature}")
        return in_category(FOUR_X, f"category {advice.category} with {feature}; {advice.rule}")
    growth = growth_of(facts)
    if nodule.type is NON_SOLID and growth and growth.doubling_days and growth.doubling_days <= 365:
        advice = advice.with_notes("A non-solid nodule that doubles within a year is a reason for 4X.")
    if is_spiculated is None:
        return advice.with_missing("spiculated").with_notes("4X if spiculated.")
    return advice


LUNG_RADS = Guideline(
    key="lung_rads",
    title="Lung-RADS v2022",
    source="Christensen et al., Chest 2024;165:738",
    scope=(
        Limit("setting", lambda setting: setting is Setting.SCREENING, "screening CT", "it is for screening CT"),
        Limit("age", lambda age: age >= ADULT_AGE, "", f"it is not for patients under {ADULT_AGE}"),
    ),
    advise=advise,
    when_resolved=in_category(ONE, "resolved"),
    for_study=_for_study,
)
