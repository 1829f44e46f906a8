"""What the advice and the reports make of a found lobe, and what they say of the search."""

import pytest

from core.report.findings import finding
from noduletype import NoduleType
from noduletype.location import Lobe, Location, Side
from noduletype.report import Review, report_html, report_text
from noduletype.report.result_rows import result_row

UPPER = Location(Side.RIGHT, Lobe.RIGHT_UPPER)
NOT_UPPER = Location(Side.RIGHT, candidates=(Lobe.RIGHT_MIDDLE, Lobe.RIGHT_LOWER))
EITHER = Location(Side.LEFT, candidates=(Lobe.LEFT_LOWER, Lobe.LEFT_UPPER))
PATIENT = {"age": 62, "sex": "male", "family_history": False, "emphysema": False, "count": 1, "setting": "screening"}
both_reports = pytest.mark.parametrize("report", [report_text, report_html])


def review(location=None, lobe=None, **changes):
    typed = {"lobe": lobe, "spiculated": False}
    return Review(finding(location=location, **changes), NoduleType.SOLID, typed=typed)


def brock(*arguments):
    risk = review(*arguments).assess(PATIENT).brock
    return risk.low, risk.high


def test_a_found_lobe_feeds_brock_until_one_is_typed():
    upper, lower = brock(None, Lobe.RIGHT_UPPER), brock(None, Lobe.RIGHT_LOWER)
    assert lower[0] == lower[1] < upper[0] == upper[1]
    assert brock(UPPER) == upper
    assert brock(UPPER, Lobe.RIGHT_LOWER) == brock(NOT_UPPER) == lower
    assert brock(NOT_UPPER, Lobe.RIGHT_UPPER) == upper
    assert brock(EITHER) == brock(Location(Side.LEFT)) == (lower[0], upper[0])
    assert "lobe" not in review(NOT_UPPER).values


@pytest.mark.parametrize(
    ("location", "words", "source"),
    [
        (UPPER, "right upper lobe", "Lobe"),
        (NOT_UPPER, "right middle/lower lobe", "Lobe"),
        (Location(Side.LEFT, candidates=(Lobe.LINGULA, Lobe.LEFT_LOWER)), "lingula/left lower lobe", "Lobe"),
        (Location(Side.LEFT), "left lung", "Side"),
    ],
)
def test_a_found_place_is_marked_as_unconfirmed(location, words, source):
    reviews = [review(location, series_number=3, image_number=0)]
    text, html = report_text(reviews, PATIENT), report_html(reviews, PATIENT)
    assert all(f"nodule, {words} (series 3, image 0), 9.0" in each for each in (text, html))
    assert "Unconfirmed: lobe." in text and f"{source} suggested by the model; not confirmed." in html


def test_a_typed_lobe_is_the_readers_and_is_queried_on_the_wrong_side():
    same_side = report_html([review(UPPER, Lobe.RIGHT_LOWER)], PATIENT)
    assert "right lower lobe" in same_side and "suggested" not in same_side and "Check" not in same_side
    query = "Check the side: the lingula was entered, but the point is in the right lung."
    assert query in report_html([review(UPPER, Lobe.LINGULA)], PATIENT)


@pytest.mark.parametrize("reviews", [[], [review(UPPER)]])
def test_the_page_says_whether_the_scan_was_searched(reviews):
    assert "The software has not searched the scan" in report_html(reviews, PATIENT)
    searched = report_html(reviews, PATIENT, searched=True)
    assert "It can miss nodules" in searched and "not searched" not in searched and "Not final" not in searched
    assert "2 possible nodules await review" in report_html(reviews, PATIENT, unreviewed=2)


def test_a_row_has_the_place_and_says_why_a_point_is_outside():
    row = result_row("a", finding(location=NOT_UPPER, is_nodule=False, series_number=3, image_number=7))
    assert list(row.values())[-8:-3] == ["right", None, "right-middle or right-lower", 3, 7]
    outside = finding(is_nodule=False, outside_lungs="The point is outside the body.")
    assert result_row("a", outside)["message"] == "No nodule was found here. The point is outside the body."
    assert "outside the body" in result_row("a", outside, insist=True)["message"]
    assert "outside the body" in report_html([Review(outside, insisted=True)], PATIENT)


@both_reports
def test_a_point_that_could_not_be_analysed_is_an_error_and_no_nodule(report):
    outside = Review(name="2", problem="The point is outside the scan.")
    text = report([review(), outside], PATIENT)
    assert "Nodule 2 could not be analysed: The point is outside the scan." in text and "Not final" in text
    assert "not measured" not in text and "2 nodules" not in text
    assert "Not final: 1 point could not be analysed." in report([outside], PATIENT)
    by_hand = Review(chosen_type=NoduleType.SOLID, typed={"long_mm": 7}, problem="The analysis failed.")
    assert "Category 3" in report([by_hand], PATIENT)


@both_reports
def test_a_child_gets_no_advice(report):
    assert "No advice: the guidelines are for adults" in report([review()], {"age": 16})
