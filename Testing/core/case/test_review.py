import json
from dataclasses import replace
from datetime import date

import pytest

from core.report.findings import finding, size
from noduletype import InputError, NoduleType
from noduletype.location import Lobe
from noduletype.report import Review, report_html, report_text

SCREENING = {"setting": "screening"}


def test_the_model_fills_in_type_and_size():
    review = Review(finding())
    assert review.values == {"type": "solid", "long_mm": 9.0, "short_mm": 7.0, "volume_mm3": 221.5}
    assert review.score == review.finding.score()
    assert review.assess(SCREENING).provisional


def test_overruling_keeps_both_answers_and_moves_all_that_depends_on_the_type():
    review = Review(finding(), chosen_type=NoduleType.CALCIFIED)
    assert (review.type, review.model_type, review.score.value) == ("calcified", "solid", None)
    assert review.assess(SCREENING).lead().line.startswith("Lung-RADS v2022: Category 1.")


def test_a_typed_axis_moves_the_score_and_every_guideline():
    measured = Review(finding())
    typed = replace(measured, typed={"long_mm": 4.0})
    assert typed.values == {"type": "solid", "long_mm": 4.0, "short_mm": 4.0}
    assert (measured.score.value > 0, typed.score.value) == (True, None)
    before, after = (review.assess({}).advice for review in (measured, typed))
    assert all(after[key].urgency < before[key].urgency for key in before)


def test_an_edited_outline_replaces_the_model_s():
    review = Review(finding(), outline_size=size(16, 15))
    assert review.assess(SCREENING).lead().category == "4B"
    assert review.score.value > review.finding.score().value


def test_a_short_axis_drawn_past_the_long_one_becomes_it():
    review = Review(finding(), typed={"short_mm": 12.0})
    assert (review.values["long_mm"], review.values["short_mm"]) == (12, 9)
    assert review.score == review.finding.score(long_mm=12)


def test_a_solid_part_that_was_not_found_is_unknown():
    assert Review(finding("part-solid")).values["solid_mm"] == 4
    assert "solid_mm" in Review(finding("part-solid", size=size(solid_mm=0))).assess(SCREENING).lead().missing


def test_the_reader_can_insist():
    review = Review(finding(is_nodule=False))
    assert (review.is_nodule, review.values, review.score.value) == (False, {}, None)
    insisted = replace(review, insisted=True)
    assert (insisted.type, insisted.confirmed, insisted.score.value > 0) == ("solid", False, True)


def test_without_an_outline_the_type_stands_and_a_size_can_be_typed():
    review = Review(finding(size=None))
    assert (review.type, review.assess({}).lead().text) == ("solid", "Needs a size.")
    assert replace(review, typed={"long_mm": 7.0}).assess(SCREENING).lead().category == "3"


def test_it_works_without_the_model():
    review = Review(chosen_type=NoduleType.SOLID, typed={"long_mm": 7.0})
    assert (review.assess(SCREENING).lead().category, review.score.value) == ("3", None)


@pytest.mark.parametrize(("lead", "named"), [(0.99, False), (0.9, True)])
def test_only_a_plausible_type_is_named(lead, named):
    assert ("spiculated" in " ".join(Review(finding(lead=lead)).assess(SCREENING).lead().doubts)) == named


def test_4x_leads_only_once_the_reader_has_confirmed_spiculation():
    review = Review(finding("spiculated", "solid", 0.52))
    offered = review.assess(SCREENING).lead()
    assert (offered.category, offered.if_confirmed.category) == ("4A", "4X")
    assert replace(review, chosen_type=NoduleType.SPICULATED).assess(SCREENING).lead().category == "4X"
    assert replace(review, typed={"spiculated": True}).assess(SCREENING).lead().category == "4X"
    overruled = replace(review, chosen_type=NoduleType.SOLID).assess(SCREENING)
    assert overruled.facts.nodule.spiculated is False
    assert "4X" not in " ".join(overruled.lead().details)


@pytest.mark.parametrize("solid_mm", [0, 3, 9.5])
def test_ground_glass_is_not_treated_as_solid_unless_that_is_plausible(solid_mm):
    glass = size(24, 22, solid_mm)
    advice = Review(finding("non-solid", "part-solid", 0.8, size=glass)).assess({}).advice
    assert not any("PET" in each.summary for each in advice.values())
    assert ("part-solid, gives: Category 4B" in " ".join(advice["lung_rads"].doubts)) == (solid_mm > 8)
    assert (advice["lung_rads"].category, advice["lung_rads"].assumed_type) == ("3", "part-solid")
    assert Review(finding("non-solid", "solid", 0.95, size=glass)).assess(SCREENING).lead().category == "4B"


def test_a_small_correction_of_an_axis_keeps_the_volume_and_the_growth():
    earlier = {"earlier_long_mm": 9.0, "earlier_volume_mm3": 168.0, "earlier_date": date(2025, 3, 1)}
    for long_mm in (None, 8.5, 9.5):
        found = Review(finding(), typed={**earlier, "long_mm": long_mm}).assess({"scan_date": date(2025, 6, 1)})
        assert found.growth.doubling_days == pytest.approx(231, abs=1)
        assert found.advice["bts"].text.startswith("Work-up")
    contradicted = Review(finding(), typed={**earlier, "long_mm": 6.0}).assess({})
    assert "volumes cannot be compared" in contradicted.growth.text


def test_a_measured_volume_is_never_refused():
    specks = Review(finding(size=replace(size(20, 20), volume_mm3=4.2)))
    assert specks.assess(SCREENING).lead().category == "4B"


@pytest.mark.parametrize(
    "typed", [{"long_mm": 5.0, "short_mm": 9.0}, {"long_mm": 5.0, "solid_mm": 6.0}, {"volume_mm3": 0.2}]
)
def test_typed_values_that_contradict_each_other_are_refused(typed):
    with pytest.raises(InputError, match=r"cannot exceed|mL"):
        Review.from_row(finding(), {"type": "solid", **typed}).assess({})


def test_a_row_of_a_table_gives_both_nodule_and_patient():
    row = {"id": "a", "type": "Spiculated", "lobe": "RUL", "age": "70", "setting": "screening", "count": ""}
    review = Review.from_row(finding(), row)
    assert (review.chosen_type, review.typed) == ("spiculated", {"lobe": Lobe.RIGHT_UPPER})
    assessment = review.assess(row)
    assert (assessment.facts.patient.age, assessment.lead().category) == (70, "4X")


@pytest.mark.parametrize(
    "review",
    [
        Review(),
        Review(
            finding(),
            NoduleType.PART_SOLID,
            True,
            size(12),
            {"lobe": Lobe.LINGULA, "earlier_date": date(2024, 1, 2)},
            "肺",
        ),
    ],
)
def test_it_survives_json(review):
    assert Review.from_json(json.loads(json.dumps(review.to_json()))) == review


def test_a_newer_format_is_refused():
    with pytest.raises(InputError, match="newer"):
        Review.from_json({**Review().to_json(), "version": 2})


WITHHELD = "Slices are missing through this nodule, so it is not measured."


@pytest.mark.parametrize("kind", [NoduleType.SOLID, NoduleType.CALCIFIED])
def test_a_withheld_size_gives_no_size_score_or_advice(kind):
    review = Review(finding(size=None, size_withheld=WITHHELD), kind, outline_size=size(4, 4))
    assert (review.size, review.values, review.score.reason) == (None, {"type": kind}, WITHHELD)
    assessment = review.assess({})
    for key, advice in assessment.advice.items():
        assert not advice.given and WITHHELD in assessment.to_row()[key]
    assert WITHHELD in report_text([review], {}) and WITHHELD in report_html([review], {})


def test_a_typed_size_stands_in_for_a_withheld_one():
    review = Review(finding(size=None, size_withheld=WITHHELD), NoduleType.SOLID, typed={"long_mm": 7.0})
    assert (review.assess(SCREENING).lead().category, review.score.value) == ("3", None)


def test_a_review_stored_without_size_withheld_opens():
    stored = Review(finding()).to_json()
    del stored["finding"]["size_withheld"]
    assert Review.from_json(stored) == Review(finding())
