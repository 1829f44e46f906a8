import pytest

from core.guidelines.cases import LOW_BROCK, case
from noduletype.guidelines import Risk, bts

CT_AT_12_FROM_BASELINE = "CT at 12 months from baseline."
CT_AT_24_FROM_BASELINE = "CT at 24 months from baseline; discharge if it has not grown by then."


def advice(*arguments, **values):
    return case(*arguments, **{**LOW_BROCK, **values}).advice["bts"]


@pytest.mark.parametrize(
    ("kind", "mm", "mm3", "row"),
    [
        ("solid", 4.9, None, bts.NO_FOLLOW_UP.sentence),
        ("solid", 5, None, bts.CT_AT_12.sentence),
        ("solid", 5.9, None, bts.CT_AT_12.sentence),
        ("solid", 6, None, bts.CT_AT_3_AND_12.sentence),
        ("solid", 8, None, bts.CT_AT_3_AND_12.sentence),
        ("solid", 25, None, bts.PET.sentence),
        ("solid", 7, 79.9, bts.NO_FOLLOW_UP.sentence),
        ("solid", 4.5, 80, bts.CT_AT_3_AND_12.sentence),
        ("solid", 25, 299.9, bts.CT_AT_3_AND_12.sentence),
        ("solid", 25, 300, bts.PET.sentence),
        ("calcified", 25, None, bts.NO_FOLLOW_UP.sentence),
        ("perifissural", 9.9, 400, bts.NO_FOLLOW_UP.sentence),
        ("perifissural", 10, 400, bts.CT_AT_3_AND_12.sentence),
        ("non-solid", 4.9, None, bts.NO_FOLLOW_UP.sentence),
        ("non-solid", 5, 60, bts.SUBSOLID_REPEAT.sentence),
        ("part-solid", 25, None, bts.SUBSOLID_REPEAT.sentence),
    ],
)
def test_first_ct(kind, mm, mm3, row):
    assert advice(kind, mm, volume_mm3=mm3).text == row


def test_brock_counts_from_8_mm():
    high = {"age": 75, "sex": "female", "emphysema": True, "lobe": "left-upper", "spiculated": True}
    texts = [advice("solid", mm, **high).text for mm in (7.9, 8)]
    assert texts == ["CT at 3 months, then at 12 months.", "PET-CT, then the Herder model."]


def test_a_brock_risk_of_exactly_ten_percent_is_high(monkeypatch):
    monkeypatch.setattr(bts, "brock", lambda facts: Risk(0.1, 0.1))
    assert advice("solid", 9).text == bts.PET.sentence


def test_unknowns_matter_only_if_they_can_cross_the_threshold():
    assert advice("solid", 9, emphysema=None).missing == ()
    found = advice("solid", 17, emphysema=None)
    assert found.missing == ("emphysema",)
    assert bts.PET.sentence in found.text and bts.CT_AT_3_AND_12.sentence in found.text


def test_a_small_new_nodule_is_followed():
    assert advice("solid", 4, new=True).text == bts.NEW_AND_SMALL.sentence


@pytest.mark.parametrize(
    ("before", "now", "days", "doubling_days", "row"),
    [
        (100, 200, 365, 365.0, bts.WORK_UP.sentence),
        (100, 125, 90, 279.6, bts.WORK_UP.sentence),
        (100, 124.9, 90, 280.6, CT_AT_12_FROM_BASELINE),
        (200, 330, 365, 505.2, bts.BIOPSY_OR_CT.sentence),
        (100, 130, 365, 964.3, "Consider discharge, or continue with CT at 24 months from baseline."),
        (100, 110, 90, 654.5, CT_AT_12_FROM_BASELINE),
        (100, 130, 180, 475.5, CT_AT_12_FROM_BASELINE),
        (100, 110, 365, 2654.5, bts.DISCHARGE.sentence),
        (100, 200, 400, 400.0, bts.WORK_UP.sentence),
        (100, 200, 401, 401.0, bts.BIOPSY_OR_CT.sentence),
        (100, 200, 600, 600.0, bts.BIOPSY_OR_CT.sentence),
        (100, 200, 601, 601.0, "Consider discharge, or continue with CT at 24 months from baseline."),
    ],
)
def test_follow_up_by_volume(before, now, days, doubling_days, row):
    found = case("solid", volume_mm3=now, earlier_volume_mm3=before, days=days)
    assert found.growth.doubling_days == pytest.approx(doubling_days, abs=0.05)
    assert (found.advice["bts"].text, found.growth.estimated) == (row, False)


@pytest.mark.parametrize("days", [200, 365])  # it doubles in 505 and in 921 days
def test_slow_growth_does_not_spare_a_nodule_the_pet_that_it_would_get_on_a_first_ct(days):
    grown = {"volume_mm3": 7900, "earlier_volume_mm3": 6000, "days": days}
    assert advice("spiculated", 25, **grown).text == bts.PET.sentence
    unknown_patient = case("spiculated", 25, **grown).advice["bts"]
    assert [each.condition for each in unknown_patient.follow_ups] == ["Brock < 10%", "Brock ≥ 10%"]
    assert advice("solid", 9, volume_mm3=395, earlier_volume_mm3=300, days=days).urgency < bts.PET.urgency


def test_a_doubling_time_from_diameters_is_called_an_estimate():
    found = case("solid", 8, earlier_long_mm=6, days=180)
    assert found.growth.doubling_days == pytest.approx(144.6, abs=0.05)
    assert "estimated volume doubling time 145 days" in found.growth.text
    assert found.advice["bts"].text == bts.WORK_UP.sentence


@pytest.mark.parametrize("now", [100, 90])
def test_no_growth_has_no_doubling_time(now):
    growth = case("solid", volume_mm3=now, earlier_volume_mm3=100, days=90).growth
    assert (growth.doubling_days, growth.text) == (None, "No growth in 90 days.")


@pytest.mark.parametrize(
    ("now", "days", "row"),
    [
        (7, 30, bts.CT_AT_3_AND_12.sentence),
        (7, 90, CT_AT_12_FROM_BASELINE),
        (7, 365, CT_AT_24_FROM_BASELINE),
        (7, 730, bts.DISCHARGE.sentence),
        (7.7, 730, bts.DISCHARGE.sentence),
        (9, 1000, "CT at 12 months; discharge needs volumetry on thin sections."),
    ],
)
def test_diameters_alone_discharge_only_after_two_stable_years(now, days, row):
    assert advice("solid", now, earlier_long_mm=7, days=days).text == row


def test_growth_without_dates_asks_for_them():
    found = advice("solid", 8, earlier_long_mm=6)
    assert (found.given, found.missing) == (False, ("scan_date", "earlier_date"))


def test_slow_growth_prevents_discharge():
    found = advice("solid", volume_mm3=110, earlier_volume_mm3=100, days=365, slow_growth=True)
    assert found.text.startswith("No discharge") and "baseline_date" in found.missing


@pytest.mark.parametrize(
    ("kind", "before", "now", "more", "row"),
    [
        ("non-solid", 8, 9.9, {}, "CT at 1, 2 and 4 years from baseline."),
        ("non-solid", 8, 10, {}, bts.SUBSOLID_RESECT.sentence),
        ("non-solid", 28, 28, {}, bts.SUBSOLID_DISCUSS.sentence),
        ("non-solid", 8, 8, {"spiculated": True}, bts.SUBSOLID_DISCUSS.sentence),
        ("part-solid", 8, 8, {"solid_mm": 2, "earlier_solid_mm": 0}, bts.SUBSOLID_RESECT.sentence),
        ("part-solid", 8, 9, {"volume_mm3": 350, "earlier_volume_mm3": 250}, "Repeat thin-section CT at 3 months."),
    ],
)
def test_subsolid_at_three_months(kind, before, now, more, row):
    assert advice(kind, now, earlier_long_mm=before, days=90, **more).text == row


def test_it_is_for_adults():
    assert [advice("solid", 7, age=age).applies for age in (17, 18)] == [False, True]


def test_a_known_cancer_keeps_a_perifissural_nodule_in_follow_up():
    assert advice("perifissural", 7, known_cancer=False).text == bts.NO_FOLLOW_UP.sentence
    assert "known_cancer" in advice("perifissural", 7).missing
    lead = case("perifissural", 7, known_cancer=True, setting="incidental").lead("fleischner")
    assert "CT at 6–12 months" in lead.text
