"""Cases that the guidelines' tables leave open. docs/guidelines.md gives the choice for each."""

from datetime import timedelta

import pytest

from core.guidelines.cases import LOW_BROCK, TODAY, case
from noduletype import InputError
from noduletype.guidelines import Action, Urgency, ct_at, scan_advice

YEAR = 365
HIGH_BROCK = {**LOW_BROCK, "age": 75, "sex": "female", "emphysema": True, "lobe": "left-upper"}


def actions(advice):
    return [follow_up.action for follow_up in advice.follow_ups]


def needs_work_up(found):
    return [advice.urgency >= Urgency.WORK_UP for advice in found.advice.values()]


@pytest.mark.parametrize("count", [None, 1, 2])
@pytest.mark.parametrize(("kind", "mm", "more"), [("solid", 60, {"short_mm": 50}), ("part-solid", 30.1, {})])
def test_a_mass_is_referred_whatever_the_count(kind, mm, more, count):
    found = case(kind, mm, count=count, **more)
    assert actions(found.advice["fleischner"]) == actions(found.advice["bts"]) == [Action.REFER_MASS]
    assert found.brock.text == "not given for a mass"


def test_30_mm_and_ground_glass_are_no_mass():
    assert case("solid", 30).brock.high and case("non-solid", 40).brock.high


@pytest.mark.parametrize("count", [None, 4])
@pytest.mark.parametrize(("kind", "mm"), [("spiculated", 26), ("spiculated", 9), ("solid", 15)])
def test_a_dominant_nodule_gets_what_it_would_get_alone(kind, mm, count):
    assert actions(case(kind, mm, count=count).advice["fleischner"]) == [Action.CT_PET_OR_SAMPLING]


@pytest.mark.parametrize(("before", "now"), [(15, 35), (6, 9)])
@pytest.mark.parametrize(("kind", "fat"), [("calcified", None), ("solid", True), ("perifissural", None)])
def test_growth_outweighs_a_benign_sign(kind, fat, before, now):
    found = case(kind, now, fat=fat, earlier_long_mm=before, days=182)
    assert all(needs_work_up(found))
    assert all("Growth outweighs" in " ".join(advice.notes) for advice in found.advice.values())


@pytest.mark.parametrize("earlier", [{"earlier_solid_mm": 0}, {"earlier_solid_mm": 4}])
def test_ground_glass_that_turns_solid_has_grown_though_it_is_smaller(earlier):
    found = case("solid", 10, short_mm=9, earlier_long_mm=12, earlier_category="2", days=YEAR, **earlier)
    assert found.advice["lung_rads"].category == "4B"
    assert all(needs_work_up(found))
    assert found.growth.text.startswith("Growth: the solid part")


def test_a_part_solid_nodule_that_was_ground_glass_has_grown_before_its_solid_part_is_measured():
    assert all(needs_work_up(case("part-solid", 12, earlier_long_mm=12, earlier_solid_mm=0, days=YEAR)))


@pytest.mark.parametrize(("before", "now", "action"), [(3, 3.3, Action.NO_FOLLOW_UP), (5, 5.5, Action.CT)])
def test_a_change_within_measuring_error_is_no_growth(before, now, action):
    found = case("solid", now, earlier_long_mm=before, days=92)
    assert actions(found.advice["bts"]) == [action]
    assert "no measurable growth" in found.growth.text and found.growth.doubling_days is None


def test_a_large_nodule_needs_25_percent_to_grow_by_volume():
    found = case("calcified", volume_mm3=25800, earlier_volume_mm3=22000, days=92)
    assert found.advice["lung_rads"].category == "1"


def test_a_growing_volume_under_the_size_floor_is_watched_and_not_worked_up():
    found = case("solid", 3.3, volume_mm3=19, earlier_long_mm=3, earlier_volume_mm3=14, days=92)
    assert not any(needs_work_up(found))
    assert found.advice["bts"].urgency is Urgency.CT_3_MONTHS


def test_volume_and_diameter_that_disagree_are_named_and_end_nothing():
    values = {"volume_mm3": 230, "earlier_volume_mm3": 119, "earlier_category": "3", "days": 184}
    advice = case("solid", 7.6, earlier_long_mm=6.1, **values).advice["lung_rads"]
    assert advice.category == "3" and "disagree" in " ".join(advice.notes)
    by_diameter = case("solid", 14, earlier_long_mm=8, volume_mm3=300, earlier_volume_mm3=290, days=YEAR)
    assert by_diameter.advice["bts"].urgency is Urgency.CT_3_MONTHS


@pytest.mark.parametrize("scan", ["", "earlier_", "baseline_"])
@pytest.mark.parametrize(("mm", "mm3", "words"), [(20, 4.2, "mL"), (2, 4200, "cm")])
def test_a_volume_that_cannot_belong_to_the_axes_is_refused(scan, mm, mm3, words):
    with pytest.raises(InputError, match=words):
        case(**{f"{scan}long_mm": mm, f"{scan}short_mm": mm, f"{scan}volume_mm3": mm3})


def test_a_flat_nodule_passes():
    assert case("perifissural", 9, short_mm=9, volume_mm3=42).lead().given  # 1 mm thick


def test_a_smaller_or_resolved_nodule_is_called_that():
    found = case("solid", 5, earlier_long_mm=20, earlier_category="4A", days=92)
    assert all("smaller" in text for text in (found.growth.text, *(each.rule for each in found.advice.values())))
    gone = case(None, resolved=True, earlier_long_mm=20)
    assert {(each.rule, each.urgency) for each in gone.advice.values()} == {("resolved", Urgency.NONE)}


@pytest.mark.parametrize(
    ("kind", "mm", "days", "text"),
    [
        ("solid", 7, 200, "CT at 18–24 months from baseline."),
        ("solid", 12, 92, "CT at 6–12 months, then at 18–24 months from baseline."),
        ("solid", 12, 560, "Optional CT at 24 months from baseline."),
        ("solid", 12, 2 * YEAR, "No further follow-up."),
        ("solid", 12, 4 * YEAR, "No further follow-up."),
        ("spiculated", 20, 92, "Consider CT at 3 months, PET/CT or tissue sampling."),
        ("non-solid", 10, YEAR, "CT at 3 and 5 years from baseline; stop if it resolves."),
        ("non-solid", 10, 4 * YEAR, "CT at 5 years from baseline; stop if it resolves."),
        ("non-solid", 10, 5 * YEAR, "No further follow-up."),
    ],
)
def test_fleischner_gives_the_next_ct_that_is_due_and_then_ends(kind, mm, days, text):
    assert case(kind, mm, earlier_long_mm=mm, days=days, count=1, risk_level="high").lead().text == text


def test_bts_ends_the_surveillance_of_a_subsolid_nodule_at_4_years():
    found = [case("non-solid", 20, earlier_long_mm=20, days=years * YEAR, **HIGH_BROCK) for years in (3, 4)]
    assert [actions(each.advice["bts"]) for each in found] == [[Action.DISCUSS], [Action.DISCHARGE]]


def test_an_unchanged_nodule_without_its_earlier_category_gets_the_range():
    advice = case("solid", 16, earlier_long_mm=16, days=4 * YEAR).advice["lung_rads"]
    assert "category 2 to 4B" in advice.text and "earlier_category" in advice.missing
    assert "baseline" not in " ".join((advice.text, *advice.details))


def test_an_earlier_category_holds_until_the_nodule_is_shown_not_to_have_grown():
    assert case("solid", 7, earlier_category="4A").advice["lung_rads"].category == "4A"


def test_a_scan_takes_the_soonest_step_and_the_latest_end():
    nodules = [case(kind, mm, count=2, risk_level="high") for kind, mm in (("solid", 9), ("non-solid", 10))]
    decisive = scan_advice(nodules)
    assert decisive.advice.follow_ups[0].schedule == (ct_at(3, 6), ct_at(18, 24))
    assert decisive.last_ct_months == 60 and "continues to year 5" in decisive.advice.summary


def test_an_unmeasured_nodule_keeps_a_scan_from_having_no_follow_up():
    decisive = scan_advice([case("solid", 4, risk_level="high"), case("solid")])
    assert (decisive.index, decisive.advice.text) == (1, "Needs a size.")


def test_with_a_known_cancer_the_oncology_protocol_governs():
    advice = case("solid", 4, known_cancer=True).to_json()
    assert all("oncology protocol" in advice[key]["advice"] for key in ("lung_rads", "bts"))


@pytest.mark.parametrize(
    "values",
    [
        {"long_mm": 7, "volume_mm3": 150, "earlier_long_mm": 7, "earlier_volume_mm3": 150, "days": YEAR},
        {"volume_mm3": 150, "earlier_volume_mm3": 150, "days": 3 * YEAR},
        {"long_mm": 6, "volume_mm3": 70},
        {"volume_mm3": 70},
    ],
)
def test_a_volume_from_thick_slices_discharges_nobody(values):
    thin, thick = (case("solid", slice_mm=mm, **values).advice["bts"] for mm in (2.5, 5))
    assert thin.urgency is Urgency.NONE and thick.urgency > Urgency.OPTIONAL_CT


def test_ground_glass_with_a_solid_part_is_part_solid():
    assert case("non-solid", 20, solid_mm=9).advice["lung_rads"].category == "4B"


def test_bts_compares_with_the_baseline_and_lung_rads_with_the_last_scan():
    baseline = {"baseline_volume_mm3": 200, "baseline_date": TODAY - timedelta(YEAR)}
    found = case("solid", volume_mm3=330, earlier_volume_mm3=300, earlier_category="4A", days=92, **baseline)
    assert (actions(found.advice["bts"]), found.advice["lung_rads"].category) == ([Action.BIOPSY_OR_CT], "3")
    regrown = case("solid", volume_mm3=200, earlier_volume_mm3=100, days=92, **baseline)
    assert actions(regrown.advice["bts"]) == [Action.WORK_UP_AND_TREATMENT]
    alone = case("solid", volume_mm3=330, scan_date=TODAY, **baseline)
    assert alone.advice == case("solid", volume_mm3=330, earlier_volume_mm3=200, days=YEAR).advice


def test_growth_since_the_baseline_counts_though_each_step_was_small():
    steps = {"baseline_long_mm": 9, "earlier_long_mm": 10.2, "earlier_category": "2", "days": YEAR}
    for kind in ("solid", "calcified"):
        assert case(kind, 11.4, **steps).advice["lung_rads"].category == "4B"
    assert case("solid", 11.4, slow_growth=False, **steps).advice["lung_rads"].category == "2"
    assert case("calcified", 11.4, **steps).brock.high


def test_a_doubt_repeats_neither_the_actions_nor_the_caveats_of_the_advice():
    fleischner = case("solid", 12, confirmed=False, plausible=["spiculated"]).advice["fleischner"]
    assert Action.CT_PET_OR_SAMPLING in actions(fleischner) and fleischner.would_change == ()
    bts = case("solid", 4, known_cancer=True).advice["bts"]
    assert bts.would_change == ("Within measuring error, a larger size gives: CT at 12 months.",)


@pytest.mark.parametrize("mm", [18, 33])
def test_a_nodule_that_is_proven_benign_is_worked_up_again_only_if_it_grows(mm):
    assert not any(needs_work_up(case("solid", mm, proven_benign=True, earlier_long_mm=mm, days=120)))
    assert all(needs_work_up(case("solid", mm, proven_benign=True, earlier_long_mm=mm - 5, days=120)))


@pytest.mark.parametrize(
    ("now_mm", "earlier_mm", "days", "category"),
    [(18, 18, YEAR, "4B"), (18, 18, 4 * YEAR, "2"), (5, 20, 92, "4A"), (16, 20, 92, "4B"), (14.5, 15, 92, "4B")],
)
def test_a_4b_ends_once_it_is_stable_for_years_or_has_shrunk(now_mm, earlier_mm, days, category):
    found = case("solid", now_mm, earlier_long_mm=earlier_mm, earlier_category="4B", days=days)
    assert found.advice["lung_rads"].category == category


@pytest.mark.parametrize(("kind", "mm", "mm3"), [("solid", 4.2, 28), ("non-solid", 12, 540), ("non-solid", None, 540)])
def test_a_slow_rise_of_the_volume_alone_is_followed_but_not_for_good(kind, mm, mm3):
    sizes = {"earlier_long_mm": mm, "earlier_volume_mm3": mm3, "volume_mm3": 1.3 * mm3, **LOW_BROCK}
    for key in ("fleischner", "bts"):
        after_a_year = case(kind, mm, days=YEAR, **sizes).advice[key]
        assert Urgency.CT_12_MONTHS <= after_a_year.urgency < Urgency.WORK_UP_SUSPICIOUS
        assert case(kind, mm, days=6 * YEAR, **sizes).advice[key].urgency is Urgency.NONE


@pytest.mark.parametrize("kind", ["non-solid", "part-solid"])
def test_fat_does_not_clear_a_subsolid_nodule(kind):
    with_fat, without = case(kind, 20, fat=True), case(kind, 20)
    assert [each.text for each in with_fat.advice.values()] == [each.text for each in without.advice.values()]


def test_a_volume_in_ml_is_refused_beside_a_short_axis_alone():
    with pytest.raises(InputError, match="mL"):
        case("solid", short_mm=12, volume_mm3=1.1)
