"""A nodule that is largest in another plane than the axial one, from its size to the advice and the reports."""

import json
from dataclasses import replace

import pytest

from noduletype.base.geometry import ViewSpec
from noduletype.case import Review
from noduletype.cli.printed_rows import details, row_text
from noduletype.finding import Finding, PlaneAxes, Size, Suspicion, score_text
from noduletype.nodule_type import TYPES, NoduleType
from noduletype.report import report_html, report_text
from noduletype.report.result_rows import result_row
from shapes import balls_scan

CORONAL = PlaneAxes("coronal", 17.3, 12.8, ((0, 0, -8.65), (0, 0, 8.65)), ((-6.4, 0, 0), (6.4, 0, 0)))
SIZE = Size(12.8, 10, 1100, -80, 0, ((-6.4, 0, 0), (6.4, 0, 0)), ((0, -5, 0), (0, 5, 0)), 50, None, CORONAL)
ODDS = {**dict.fromkeys(TYPES, 0.0), NoduleType.SOLID: 1.0}
VIEWS = ViewSpec((10.0, 20.0, 40.0), 32, 1, "spread", False)
TALL = Finding((0, 0, 0), (0, 0, 0), True, ODDS, (tuple(ODDS.values()),), VIEWS, "", SIZE, Suspicion(-5, 2, "Score"))


def test_the_advice_uses_the_larger_plane_and_the_score_the_axial_long_axis():
    review = Review(TALL, NoduleType.SOLID)
    assert review.assess({"setting": "screening"}).advice["lung_rads"].category == "4B"  # axially, 4A
    assert review.score.value == TALL.suspicion.at(12.8)
    assert replace(review, typed={"long_mm": 18.0}).score == review.score


def test_results_stay_axial_and_every_text_names_the_plane():
    row = result_row("1", TALL)
    assert (row["long_mm"], row["guideline_plane"], row["guideline_long_mm"]) == (12.8, "coronal", 17.3)
    assert "coronal plane, where the guidelines measure: 17.3 x" in row_text("Point", {**row, **details(TALL, False)})
    assert "17.3 × 12.8 mm (mean 15.1 mm) in the coronal plane" in report_text([Review(TALL)], {})
    assert "Coronal, lung window" in report_html([Review(TALL)], {}, None, balls_scan())


def test_a_readers_axial_lengths_keep_the_volume_and_are_not_called_coronal():
    review = Review(TALL, typed={"long_mm": 12.5, "short_mm": 10.0})
    assert (review.larger_plane, review.values["volume_mm3"]) == (None, 1100)
    assert Review.from_row(TALL, {"long_mm": "13"}).values["short_mm"] == 10


def test_a_comparison_asks_for_earlier_axes_in_the_same_plane():
    review = Review(TALL, typed={"earlier_long_mm": 12.8})
    assert "so the earlier ones must be too" in report_text([review], {})


def test_the_plane_is_stored_and_a_size_from_an_earlier_release_stays_axial():
    stored = json.loads(json.dumps(TALL.to_json()))
    assert Finding.from_json(stored) == TALL
    for name in ("core_hu", "solid_axis_lps", "larger_plane"):
        del stored["size"][name]
    assert Review(Finding.from_json(stored)).values["long_mm"] == 12.8


@pytest.mark.parametrize(
    ("value", "text"), [(99.97, "over 95"), (95.4, "95"), (62.2, "62"), (4.6, "5"), (0.2, "under 5")]
)
def test_a_score_is_never_shown_as_certain(value, text):
    assert score_text(value) == f"{text} of 100"
