"""What a comparison says of a nodule, and what it tells the guidelines."""

import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype.base.geometry import ViewSpec
from noduletype.case import Change, Comparison, Match, Measurement, Registration, Review, Sighting, SizeChange
from noduletype.finding import Finding, Size
from noduletype.guidelines import Urgency
from noduletype.guidelines.facts import Category
from noduletype.nodule_type import TYPES, NoduleType

TODAY = date(2025, 6, 1)
SCREENING = {"setting": "screening", "scan_date": TODAY, "age": 65}
SOLID, PART_SOLID, NON_SOLID = NoduleType.SOLID, NoduleType.PART_SOLID, NoduleType.NON_SOLID


def ball(mm, kind=SOLID, solid_mm=None, hu=-100, is_nodule=True):
    """The review of a round nodule that nobody has corrected."""
    axis = ((0.0, 0.0, 0.0), (mm, 0.0, 0.0))
    size = Size(mm, mm, np.pi / 6 * mm**3, hu, mm if solid_mm is None else solid_mm, axis, axis)
    probabilities = {**dict.fromkeys(TYPES, 0.0), kind: 1.0}
    view_spec = ViewSpec((10.0,), 32, 1, "spread", False)
    return Review(Finding(axis[0], axis[0], is_nodule, probabilities, (), view_spec, "test", size))


def seen(days, review=None, match=Match.MATCHED, **more):
    then = TODAY - timedelta(days)
    return Sighting("scan", match, (0.0, 0.0, 0.0), then, days, measured=review and review.measurement, **more)


def compared(review, *sightings):
    return replace(review, comparison=Comparison(sightings))


def test_growth_has_a_doubling_time_with_a_range():
    change = SizeChange(Measurement(volume_mm3=100), Measurement(volume_mm3=200), 365, 0.25)
    assert (change.change, change.doubling_days) == (Change.GROWN, 365)
    assert change.doubling_text == "365 days (276 to 538)"


@given(st.floats(0.3, 3), st.floats(0.25, 1))
def test_the_table_and_the_guidelines_agree_on_what_is_growth(ratio, error):
    review = compared(ball(8 * ratio ** (1 / 3)), seen(100, ball(8), error=round(error, 2)))
    growth = review.assess(SCREENING).growth
    assert growth.volume_grew == review.change.volume_grew
    assert review.change.change is Change.GROWN or not growth.grew_by_any_measure
    assert growth.doubling_days == pytest.approx(review.change.doubling_days)


def test_a_new_nodule_is_not_taken_for_a_baseline_one():
    assert ball(7).assess(SCREENING).lead().category == "3"
    assert compared(ball(7), seen(365, match=Match.NEW)).assess(SCREENING).lead().category == "4A"


def test_a_stable_nodule_steps_down_from_its_earlier_category():
    review = compared(ball(7), seen(190, ball(7), category=Category.THREE))
    assert review.assess(SCREENING).lead().category == "2"


def test_bts_compares_with_the_baseline_and_lung_rads_with_the_last_scan():
    review = compared(ball(7.6), seen(365, ball(6.2)), seen(100, ball(7.4), category=Category.TWO))
    advice = review.assess(SCREENING).advice
    assert (review.change.change, review.change_since_baseline.change) == (Change.STABLE, Change.GROWN)
    assert advice["bts"].urgency >= Urgency.WORK_UP and advice["lung_rads"].category == "2"


def test_slow_growth_is_seen_over_four_scans_but_not_in_one_jump():
    def category(*diameters_mm):
        sightings = [seen(365 * (3 - year), ball(mm), category=Category.TWO) for year, mm in enumerate(diameters_mm)]
        return compared(ball(7.5), *sightings).assess(SCREENING).lead().category

    assert (category(5, 6, 7), category(5, 7.4, 7.4)) == ("4B", "2")


def test_an_interval_serves_where_there_are_no_dates():
    assessment = compared(ball(10), replace(seen(120, ball(8)), date=None)).assess({})
    assert assessment.advice["bts"].urgency >= Urgency.WORK_UP
    assert not {"scan_date", "earlier_date"} & set(assessment.missing)


def test_an_interval_outranks_dates_that_are_made_up():
    assert compared(ball(10), replace(seen(120, ball(8)), date=TODAY)).assess(SCREENING).growth.days == 120


def test_typed_earlier_sizes_replace_all_the_measured_ones():
    review = replace(compared(ball(10), seen(120, ball(8))), typed={"earlier_long_mm": 4.0})
    earlier = review.assess(SCREENING).facts.earlier
    assert (earlier.earlier_long_mm, earlier.earlier_short_mm, earlier.earlier_volume_mm3) == (4, None, None)


def test_an_unsure_match_is_neither_new_nor_stable():
    review = compared(ball(7), seen(800, ball(7), Match.UNSURE))
    assessment = review.assess(SCREENING)
    assert (review.change, assessment.growth, assessment.facts.earlier.new) == (None, None, None)
    assert all("unsure" in advice.line for advice in assessment.advice.values() if advice.applies)


def test_only_the_reader_ends_the_follow_up_of_a_nodule_that_is_gone():
    gone = seen(100, ball(9), Match.RESOLVED)
    review = compared(ball(1, is_nodule=False), gone)
    assert review.is_missing and review.assess(SCREENING).lead().category == "4A"
    assert compared(review, replace(gone, by_reader=True)).assess(SCREENING).lead().category == "1"
    assert [point.volume_mm3 for point in review.volume_history] == [381.7, 0]


def test_another_type_from_the_model_is_no_new_solid_part():
    then = ball(12, NON_SOLID, solid_mm=0, hu=-600)
    same = compared(ball(12, PART_SOLID, solid_mm=3, hu=-595), seen(365, then))
    denser = compared(ball(12, PART_SOLID, solid_mm=3, hu=-595), seen(365, then, is_core_denser=True))
    assert (same.change.change, denser.change.change) == (Change.STABLE, Change.GROWN)
    assert ["resection" in each.assess({}).advice["fleischner"].text for each in (same, denser)] == [False, True]


def test_longer_axes_are_growth_only_if_the_volume_or_a_reader_bears_them_out():
    def category(review):
        return compared(review, seen(365, ball(20), category=Category.TWO)).assess(SCREENING).lead().category

    same = ball(20)
    strand = replace(same, finding=replace(same.finding, size=replace(same.size, long_mm=23.6)))
    assert [category(each) for each in (strand, ball(21.6), replace(same, typed={"long_mm": 23.6}))] == [
        "2",
        "4B",
        "4B",
    ]


def test_the_measuring_error_is_not_allowed_for_twice():
    review = compared(replace(ball(12.6), chosen_type=SOLID), seen(100, ball(12), category=Category.FOUR_A))
    assert [advice.alternatives for advice in review.assess(SCREENING).advice.values()] == [()] * 3


def test_a_comparison_comes_back_from_json():
    review = compared(ball(7), seen(700, match=Match.NEW), seen(190, ball(7), category=Category.THREE))
    assert Review.from_json(json.loads(json.dumps(review.to_json()))) == review


def test_a_registration_maps_both_ways():
    rng = np.random.default_rng(0)
    now_lps = rng.uniform(-120, 120, (200, 3))
    registration = Registration(now_lps, now_lps * 1.1 + 12 * np.sin(now_lps[:, ::-1] / 50) + (5, -300, 900))
    stored = Registration.from_json(json.loads(json.dumps(registration.to_json())))
    points_lps = rng.uniform(-120, 120, (50, 3))
    assert stored.to_earlier(now_lps[0]) == pytest.approx(registration.earlier_lps[0], abs=0.02)
    assert stored.to_now(stored.to_earlier(points_lps)) == pytest.approx(points_lps, abs=0.02)


def test_a_change_that_rounds_to_nothing_has_no_minus_sign():
    then, now = (Measurement(NoduleType.NON_SOLID, volume_mm3=size, mass_mg=size) for size in (1000, 999))
    assert SizeChange(then, now, 365, 0.25).text.endswith("volume +0% (measuring error 25%), mass +0%.")
