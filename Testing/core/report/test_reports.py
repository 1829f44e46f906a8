import base64
import io
import re
from datetime import date

import numpy as np
import pytest
from PIL import Image

from core.report.findings import SCORE_NAME, finding, size
from noduletype import InputError, NoduleType, Scan
from noduletype.base.page import figure, page, table, tag
from noduletype.guidelines import parse_values
from noduletype.report import Review, report_html, report_text

PATIENT = {
    "setting": "screening",
    "age": 64,
    "sex": "female",
    "count": 2,
    "emphysema": True,
    "family_history": False,
    "scan_date": date(2025, 6, 1),
}
MARKUP = '<img src=x onerror="alert(1)">'


def test_the_text_to_paste():
    typed = parse_values({"lobe": "RUL", "spiculated": "no", "earlier_long_mm": 7, "earlier_date": "2024-06-01"})
    text = report_text([Review(finding(), NoduleType.SOLID, typed=typed)], PATIENT)
    assert text.splitlines()[:5] == [
        "FINDINGS",
        "Nodule 1: Solid nodule in the right upper lobe, 9.0 × 7.0 mm (mean 8.0 mm), 222 mm³. Compared with "
        "2024-06-01: Long axis +2.0 mm in 365 days (volume about +113%); estimated volume doubling time 336 days. "
        "Type confirmed by the reader. Lung-RADS v2022 category 4B. Brock risk of cancer: 10%. "
        f"{SCORE_NAME}: 60 of 100.",
        "",
        "RECOMMENDATION",
        "Lung-RADS v2022: Category 4B. Diagnostic chest CT, PET/CT if the solid part is 8 mm or more, tissue "
        "sampling and/or referral.",
    ]


@pytest.mark.parametrize("report", [report_text, report_html])
def test_doubts_and_gaps_are_in_both_reports(report):
    reviews = [
        Review(finding(size=None)),
        Review(finding("calcified", "solid", 0.55, cautions=("The slices are thick.",)), name="Left base"),
        Review(finding(is_nodule=False)),
        Review(finding("part-solid", size=size(5, 5, 2)), NoduleType.NON_SOLID),
    ]
    text = report(reviews, PATIENT)
    for words in (
        "(provisional, as if solid)",
        "Once the type is confirmed: Category 2",
        "most suspicious of 3 nodules: Left base.",
        "able to change this: Nodule 1.",
        "no nodule there: Nodule 3.",
        "a close call with solid; not confirmed.",
        "the model said part-solid.",
        "The slices are thick.",
        "not a medical device",
    ):
        assert words in text


@pytest.mark.parametrize("report", [report_text, report_html])
def test_no_marks_is_not_a_negative_study(report):
    text = report([], PATIENT)
    assert "No nodule is marked" in text and "Category" not in text


def test_a_contradiction_names_its_nodule():
    with pytest.raises(InputError, match=r"^Nodule 2: The earlier date"):
        report_text([Review(), Review(typed={"earlier_date": date(2026, 1, 1)})], PATIENT)


def test_the_page_holds_pictures_of_the_nodule_and_fetches_nothing():
    hu = np.full((100, 100, 100), -900, np.int16)
    hu[66:75, 26:35, 46:55] = 30
    reviews = [Review(finding(center=(50.0, 30.0, 70.0)), name=MARKUP), Review(chosen_type=NoduleType.SOLID)]
    html = report_html(reviews, {}, scan=Scan(hu, np.eye(4)))
    sources = re.findall(r'<[^>]* (?:src|href)="([^"]*)"', html)
    assert len(sources) == 3 and all(source.startswith("data:image/png;base64,") for source in sources)
    lung = Image.open(io.BytesIO(base64.b64decode(sources[0].split(",")[1]))).convert("L")
    assert lung.getpixel((lung.width // 2 + 6, lung.height // 2 + 6)) > 200 > 100 > lung.getpixel((40, 40))
    assert MARKUP not in html and "&lt;img src=x" in html


def test_text_stays_text_everywhere_in_a_page():
    html = page(MARKUP, table([MARKUP], [[MARKUP]], MARKUP), tag("p", [MARKUP], title=MARKUP), figure("data:,", MARKUP))
    assert html.count("<img") == 1 and 'onerror="' not in html


def test_only_the_columns_named_as_numbers_are_set_to_the_right():
    html = table(["reader", "κ"], [["1", "0.53 (0.41 to 0.66)"], ["2", None]], numbers=slice(1, None))
    assert re.findall(r"<td([^>]*)>", html) == ["", ' class="number"'] * 2
