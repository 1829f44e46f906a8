"""The report as a page, and the builder under it."""

import base64
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from core.case.test_comparison import SCREENING, ball, compared, seen
from core.report.findings import SCORE_NAME, finding, record_of, size
from noduletype import NoduleType, Scan
from noduletype.analysis.lungs import find_lungs
from noduletype.base.page import figure, page, table, tag
from noduletype.case import Match
from noduletype.report import Review, report_html, scan_html
from noduletype.report.lung_map import MapMark, lung_map

MARKUP = '<img src=x onerror="alert(1)">'


def scan_with_cube(x, y, z):
    hu = np.full((100, 100, 100), -900, np.int16)
    hu[z - 4 : z + 5, y - 4 : y + 5, x - 4 : x + 5] = 30
    return Scan(hu, np.eye(4))


def shows_nodule(data_uri):
    picture = Image.open(io.BytesIO(base64.b64decode(data_uri.split(",")[1]))).convert("L")
    return picture.getpixel((picture.width // 2 + 6, picture.height // 2 + 6)) > 200 > 100 > picture.getpixel((40, 40))


def test_the_page_keeps_the_detail_that_the_text_leaves_out():
    reviews = [
        Review(finding(size=None)),
        Review(finding("calcified", "solid", 0.55, cautions=("The slices are thick.",)), name="Left base"),
        Review(finding(is_nodule=False)),
        Review(finding("part-solid", size=size(5, 5, 2)), NoduleType.NON_SOLID),
        Review(finding(size=size(7, 7))),
    ]
    html = report_html(reviews, SCREENING)
    for words in (
        "(provisional, as if solid)",
        "Once the type is confirmed: Category 3",
        "4 nodules; based on Left base",
        "Next CT due 2025-09-01.",
        "long axis of Nodule 1 not known",
        "no nodule there: Nodule 3.",
        "a close call with solid; not confirmed.",
        "the model said part-solid.",
        "The slices are thick.",
        "Brock risk",
        SCORE_NAME,
        "not a medical device",
    ):
        assert words in html


def test_a_caution_on_every_nodule_is_given_once():
    reviews = [Review(finding(cautions=("Thick.", *more))) for more in ((), ("Tiny.",), ("Tiny.",))]
    html = report_html(reviews, SCREENING)
    assert (html.count("Thick."), html.count("Tiny.")) == (1, 2)


def test_the_page_holds_pictures_of_the_nodule_and_fetches_nothing():
    reviews = [Review(finding(center=(50.0, 30.0, 70.0)), name=MARKUP), Review(chosen_type=NoduleType.SOLID)]
    html = report_html(reviews, {}, scan=scan_with_cube(50, 30, 70))
    sources = re.findall(r'<[^>]* (?:src|href)="([^"]*)"', html)
    assert len(sources) == 3 and all(source.startswith("data:image/png;base64,") for source in sources)
    assert shows_nodule(sources[0])
    assert MARKUP not in html and "&lt;img src=x" in html


@pytest.mark.parametrize(
    ("match", "then", "now"),
    [(Match.MATCHED, "8.0 mm", "9.0 mm"), (Match.NEW, "not there", "9.0 mm"), (Match.RESOLVED, "8.0 mm", "not seen")],
)
def test_then_and_now_are_pictured_each_at_its_own_place(match, then, now):
    today = Review(finding(center=(50.0, 30.0, 70.0), size=size(9, 9), is_nodule=match is not Match.RESOLVED))
    sighting = replace(seen(365, None if match is Match.NEW else ball(8), match), point_lps=(30.0, 60.0, 40.0))
    record = record_of([compared(today, sighting)], SCREENING)
    scans = {record.id: scan_with_cube(50, 30, 70), sighting.scan_id: scan_with_cube(30, 60, 40)}
    pairs = re.findall(r'src="([^"]*)" alt="((?:Then|Now)[^"]*)"', scan_html(record, scans=scans))
    assert [caption for _, caption in pairs] == [f"Then, 2024-06-01: {then}.", f"Now, 2025-06-01: {now}."]
    assert all(shows_nodule(source) for source, _ in pairs)
    assert "Then," not in scan_html(record, scans={record.id: scans[record.id]})


@pytest.fixture(scope="module")
def lungs(phantom):
    return find_lungs(phantom.scan)


def test_the_map_shows_the_patients_right_on_the_left_and_the_head_up(lungs):
    marks = [MapMark("R", (-80, -30, 50), 10, "deciding"), MapMark("L", (80, 40, -30), 20, "gone")]
    drawing = ElementTree.fromstring(lung_map(lungs, marks))
    views = [[float(image.get(name)) for name in ("x", "y", "width", "height")] for image in drawing.iter("image")]

    def shares(css_class):
        """For each view that has the mark: how far across and down it is."""
        dots = [
            (float(dot.get("cx")), float(dot.get("cy"))) for dot in drawing.iterfind(f".//circle[@class='{css_class}']")
        ]
        return {
            index: ((x - left) / width, (y - top) / height)
            for index, (left, top, width, height) in enumerate(views)
            for x, y in dots
            if left < x < left + width
        }

    right, left = shares("deciding"), shares("gone")
    assert (list(right), list(left)) == ([0, 1], [1, 2])
    assert right[1][0] < 0.5 < left[1][0] and right[1][1] < left[1][1] and right[0][0] < left[2][0]


def test_the_labels_of_a_crowd_do_not_overlap(lungs):
    drawing = ElementTree.fromstring(lung_map(lungs, [MapMark(f"N{n}", (80, 0, n / 9), 5) for n in range(60)]))
    labels = {text.text: float(text.get("y")) for text in drawing.iter("text") if text.text.startswith("N")}
    heights = sorted(labels.values())
    assert "N0" in labels and len(labels) > 8 and min(np.diff(heights)) > 14
    assert heights[0] > 0 and heights[-1] < float(drawing.find("svg").get("viewBox").split()[3])
    assert len(list(drawing.iter("circle"))) == 120


def test_a_scan_without_nodules_has_a_page_with_its_lungs(phantom):
    html = report_html([], SCREENING, scan=phantom.scan)
    assert "No lung nodule. Lung-RADS v2022: Category 1." in html and "<svg" in html and "<circle" not in html


def test_text_stays_text_everywhere_in_a_page():
    html = page(MARKUP, table([MARKUP], [[MARKUP]], MARKUP), tag("p", [MARKUP], title=MARKUP), figure("data:,", MARKUP))
    assert html.count("<img") == 1 and 'onerror="' not in html


def test_only_the_columns_named_as_numbers_are_set_to_the_right():
    html = table(["reader", "κ"], [["1", "0.53 (0.41 to 0.66)"], ["2", None]], numbers=slice(1, None))
    assert re.findall(r"<td([^>]*)>", html) == ["", ' class="number"'] * 2
