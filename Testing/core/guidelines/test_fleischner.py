import pytest

from core.guidelines.cases import case
from noduletype.guidelines import Urgency

IN_SCOPE = {
    "setting": "incidental",
    "age": 60,
    "known_cancer": False,
    "immunosuppressed": False,
    "count": 1,
    "risk_level": "low",
}
NONE = "No routine follow-up."
MIDDLE = "CT at 6–12 months, then consider CT at 18–24 months."
LARGE = "Consider CT at 3 months, PET/CT or tissue sampling."
YEARLY = "CT at 3–6 months, then at 1, 2, 3, 4 and 5 years; this holds while the solid part stays < 6 mm."
WORK_UP = "PET/CT, biopsy or resection."


def advice(*arguments, **values):
    return case(*arguments, **{**IN_SCOPE, **values}).advice["fleischner"]


@pytest.mark.parametrize(("mm", "text"), [(5.4, NONE), (5.5, MIDDLE), (8.4, MIDDLE), (8.5, LARGE)])
def test_diameters_round_half_up(mm, text):
    found = advice("solid", mm)
    assert (found.text, found.missing, found.assumes) == (text, (), "")


def test_the_size_is_the_mean_of_the_axes():
    assert [advice("solid", 10.2, short_mm=short).text for short in (6.7, 6.8)] == [MIDDLE, LARGE]


@pytest.mark.parametrize(("mm3", "text"), [(99, NONE), (100, MIDDLE), (250, MIDDLE), (251, LARGE)])
def test_volumes(mm3, text):
    assert advice("solid", volume_mm3=mm3).text == text


@pytest.mark.parametrize(
    ("kind", "mm", "count", "level", "text"),
    [
        ("solid", 5, 1, "high", "Optional CT at 12 months."),
        ("solid", 7, 1, "high", "CT at 6–12 months, then at 18–24 months."),
        ("solid", 9, 1, "high", LARGE),
        ("solid", 5, 2, "low", NONE),
        ("solid", 5, 2, "high", "Optional CT at 12 months."),
        *(("solid", mm, 2, "low", "CT at 3–6 months, then consider CT at 18–24 months.") for mm in (7, 9)),
        *(("solid", mm, 2, "high", "CT at 3–6 months, then at 18–24 months.") for mm in (7, 9)),
        ("non-solid", 5, 1, None, "No routine follow-up; if suspicious, consider CT at 2 and 4 years."),
        ("non-solid", 6, 1, None, "CT at 6–12 months, then at 3 and 5 years; stop if it resolves."),
        ("part-solid", 5, 1, None, NONE),
        ("part-solid", 6, 1, None, YEARLY),
        *(
            (kind, 5, 2, None, "CT at 3–6 months, then consider CT at 2 and 4 years.")
            for kind in ("non-solid", "part-solid")
        ),
        ("non-solid", 6, 2, None, "CT at 3–6 months, then at 3 and 5 years; stop if it resolves."),
        ("part-solid", 6, 2, None, YEARLY),
        ("calcified", 12, 1, "high", NONE),
        ("perifissural", 9, 1, "high", NONE),
        ("perifissural", 10, 1, "high", LARGE),
    ],
)
def test_tables(kind, mm, count, level, text):
    found = advice(kind, mm, count=count, risk_level=level)
    assert (found.text, "risk_level" in found.missing) == (text, False)


@pytest.mark.parametrize(
    "exclusion", [{"age": 34}, {"setting": "screening"}, {"known_cancer": True}, {"immunosuppressed": True}]
)
def test_exclusions_give_the_reason_and_no_advice(exclusion):
    found = advice("solid", 7, **exclusion)
    assert (found.applies, found.given, found.text.startswith("Not applicable: it is not for")) == (False, False, True)


def test_it_applies_from_35():
    assert advice("solid", 7, age=35).text == MIDDLE


def test_an_unknown_risk_level_or_count_shows_both_rows():
    assert advice("solid", 5, risk_level=None).text == ("Optional CT at 12 months; no routine follow-up if low risk.")
    either = advice("solid", 7, count=None)
    multiple = "CT at 3–6 months, then consider CT at 18–24 months."
    assert (either.summary_lines, either.missing) == ((f"If single: {MIDDLE}", f"If multiple: {multiple}"), ("count",))
    assert advice("solid", 5, count=None).missing == ()


def test_the_solid_part():
    assert advice("part-solid", 15, solid_mm=8.5).text == WORK_UP
    assert advice("part-solid", 15, solid_mm=8.4).urgency is Urgency.CT_3_TO_6_MONTHS
    follow_up = {"earlier_long_mm": 15, "days": 120}
    assert advice("part-solid", 15, solid_mm=5, earlier_solid_mm=3, **follow_up).text == WORK_UP
    assert advice("part-solid", 15, solid_mm=6, earlier_solid_mm=6, **follow_up).text == WORK_UP
    assert advice("part-solid", 15, solid_mm=5, earlier_solid_mm=5, **follow_up).text.startswith("CT at 1, 2, 3")
    unknown = advice("part-solid", 15)
    assert (unknown.missing, WORK_UP in unknown.text) == (("solid_mm",), True)


@pytest.mark.parametrize("kind", ["solid", "perifissural", "non-solid"])
def test_growth_of_2_mm_ends_the_routine(kind):
    assert [advice(kind, mm, earlier_long_mm=3).text[:7] for mm in (4.9, 5)] == ["No rout", "Growing"]
    assert advice(kind, 4, slow_growth=True).urgency >= Urgency.WORK_UP


def test_a_spiculated_perifissural_nodule_is_followed():
    assert advice("perifissural", 4, spiculated=True).text == "CT at 6–12 months."


def test_a_large_nodule_among_several_is_pointed_out():
    assert LARGE in advice("solid", 14, count=3).notes[0]


def test_thick_sections_are_pointed_out():
    assert [len(advice("solid", 7, slice_mm=mm).notes) for mm in (1.5, 2)] == [0, 1]
