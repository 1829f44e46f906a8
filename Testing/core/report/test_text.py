"""The text that a radiologist signs and the patient reads."""

import bz2
import csv
import re
from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.case.test_comparison import ball, compared, seen
from core.report.findings import finding, record_of, size
from noduletype import InputError, NoduleType
from noduletype.case import Decision, EarlierScan, Match, Nodule, Place, Review, ScanRecord
from noduletype.case.proposals import propose
from noduletype.guidelines import GUIDELINES, Action, Advice, FollowUp, ct_at, parse_values
from noduletype.imaging.source import ScanSource
from noduletype.io.images import read_scan
from noduletype.location import Lobe, Location, Side
from noduletype.report import ScanSummary, file_stem, report_text, scan_text
from noduletype.report.due_date import due_dates, due_sentence

SOLID = NoduleType.SOLID
SCREENING = {"setting": "screening", "age": 64, "scan_date": date(2025, 6, 1), "slice_mm": 1.25}
INCIDENTAL = {**SCREENING, "setting": "incidental", "known_cancer": False, "immunosuppressed": False}
MODEL_TALK = re.compile(r"model|score|suspicion|probab|reader|If single|\d% to \d", re.IGNORECASE)
# Beside the nine that three or four of its radiologists outlined, the three that fewer did.
MORE_NODULES_OF_0012 = [(-77.5, -92.0, -190.2), (81.2, -60.2, -162.2), (-74.1, 58.7, -147.6)]


def nodule(mm, lobe=Lobe.LEFT_UPPER, image=50, kind=SOLID, **typed):
    place = {"location": Location(Side.of(lobe), lobe), "series_number": 3, "image_number": image}
    found = finding(kind, "solid" if kind is not SOLID else "spiculated", size=size(mm, mm), **place)
    return Review(found, kind, typed=parse_values({"lobe": lobe, **typed}))


def impression(text):
    return text.split("\n\n")[0].splitlines()[1:]


def findings(text):
    return text.split("\n\n")[2].splitlines()[1:]


def test_the_text_to_paste():
    reviews = [
        nodule(4, image=61),
        nodule(9, Lobe.RIGHT_LOWER, 140),
        nodule(5, image=20),
        nodule(7, Lobe.RIGHT_UPPER, 33),
        nodule(5.5, image=61),
        nodule(4, Lobe.LINGULA, 90, NoduleType.CALCIFIED),
        replace(nodule(12, image=77, kind=NoduleType.NON_SOLID), chosen_type=None),
    ]
    assert report_text(reviews, SCREENING).splitlines() == [
        "IMPRESSION",
        "Lung-RADS v2022 (provisional): Category 4A. Low-dose CT in 3 months; PET/CT is an option.",
        "7 nodules; based on Nodule 2: 9.0 mm solid nodule, right lower lobe.",
        "Next CT due 2025-09-01.",
        "",
        "TECHNIQUE: CT of 2025-06-01, 1.25 mm slices.",
        "COMPARISON: None.",
        "",
        "FINDINGS",
        "Nodule 2: Solid nodule, right lower lobe (series 3, image 140), 9.0 × 9.0 mm (mean 9.0 mm).",
        "Nodule 7: Non-solid nodule, left upper lobe (series 3, image 77), mean 12.0 mm.",
        "Small nodules (series 3):",
        "4 solid, 4.0–7.0 mm: right upper lobe (image 33), left upper lobe (images 20, 61 ×2).",
        "1 calcified, 4.0 mm: lingula (image 90).",
        "",
        "Research software, not a medical device, assisted. Unconfirmed: type of Nodule 7.",
    ]


@pytest.fixture(scope="module")
def scan_0012(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "scan.nrrd"
    path.write_bytes(bz2.decompress((shared / "data" / "whole" / "LIDC-IDRI-0012.nrrd.bz2").read_bytes()))
    return read_scan(path)


@pytest.fixture(scope="module")
def twelve_nodules(shared, analyzer, scan_0012):
    """LIDC-IDRI-0012, with the numbers and the date that it would have as DICOM."""
    numbers = tuple(range(len(scan_0012.hu_kji), 0, -1))
    scan = replace(
        scan_0012, age_years=64, source=ScanSource(date(2025, 6, 1), series_number=3, instance_numbers=numbers)
    )
    with (shared / "data" / "marks.csv").open() as file:
        marks = [row for row in csv.DictReader(file) if (row["image"], row["kind"]) == ("LIDC-IDRI-0012", "nodule")]
    record = ScanRecord.of(scan)
    for number, point in enumerate([[float(row[axis]) for axis in "xyz"] for row in marks] + MORE_NODULES_OF_0012, 1):
        marked = Nodule(Place.in_scan(scan, point), Review(name=f"N{number}", insisted=True))
        record.put(marked.with_finding(analyzer.analyze(scan, point)))
    return record


@pytest.mark.parametrize("guideline", GUIDELINES)
@pytest.mark.parametrize("is_confirmed", [True, False])
def test_a_real_scan_with_twelve_nodules_takes_at_most_150_words(twelve_nodules, guideline, is_confirmed):
    record = replace(twelve_nodules, nodules={})
    for each in twelve_nodules.accepted:
        record.put(each.reviewed(chosen_type=each.review.type) if is_confirmed else each)
    text = scan_text(record, guideline)
    print(f"{guideline}, {'confirmed' if is_confirmed else 'unconfirmed'}: {len(text.split())} words")
    assert len(text.split()) <= 150, text
    (driver,) = re.findall(r"12 nodules; based on (N\d+):", text)
    assert driver == "N2" or not is_confirmed  # a doubt about another's type can outweigh the largest
    assert "due 2025-09-01" in text or not re.search(r"CT (at|in) 3", text)
    assert re.match(rf"{driver}: [\w -]+ nodule, [\w/ ]+ lobe \(series 3, image ", findings(text)[0])
    listed = set(re.findall(r"\d+", " ".join(re.findall(r"images? ([^)]*)", text))))
    assert {str(each.review.finding.image_number) for each in record.accepted} <= listed
    assert not MODEL_TALK.search(text.replace("Herder model", ""))


def test_a_searchs_draft_on_that_scan_takes_at_most_150_words_too(analyzer, scan_0012):
    record = ScanRecord.of(scan_0012)
    propose(record, scan_0012, analyzer.find(scan_0012), analyzer.detector_id)
    assert len(record.nodules) >= 12
    for guideline in GUIDELINES:
        text = scan_text(record, guideline, draft=True)
        print(f"{guideline}, draft with {len(record.nodules)} marks: {len(text.split())} words")
        assert len(text.split()) <= 150, text


@given(st.lists(st.tuples(st.sampled_from(NoduleType), st.integers(30, 200)), min_size=2, max_size=9))
def test_every_nodule_can_be_found_and_no_model_is_spoken_of(kinds_and_tenths):
    reviews = [nodule(tenths / 10, image=900 + n, kind=kind) for n, (kind, tenths) in enumerate(kinds_and_tenths)]
    text = report_text([replace(review, chosen_type=None) for review in reviews], {"setting": "screening"})
    assert sorted(re.findall(r"\b90\d\b", text)) == [str(900 + n) for n in range(len(reviews))]
    assert not MODEL_TALK.search(text)


def test_a_small_nodule_that_matters_has_a_line_of_its_own():
    small = [nodule(4, image=image) for image in range(4)]
    grown = nodule(5, earlier_long_mm=3, earlier_date="2024-06-01")
    text = report_text([*small, nodule(5, spiculated=True), grown, nodule(16)], SCREENING)
    assert [line.split(":")[0] for line in findings(text)[:3]] == ["Nodule 7", "Nodule 6", "Nodule 5"]
    assert findings(text)[4].startswith("4 solid, 4.0 mm")
    assert "Other nodules: 1 grown (Nodule 6)." in impression(text) and "COMPARISON: CT of 2024-06-01." in text


def test_a_nodule_that_the_findings_do_not_name_is_not_named_elsewhere():
    reviews = [nodule(9), *[nodule(4)] * 3, replace(nodule(4), chosen_type=None)]
    assert report_text(reviews, SCREENING).endswith("Unconfirmed: type of 1 nodule.\n")


def test_a_nodule_without_image_numbers_is_found_by_its_level():
    assert "Solid nodule (level -196 mm)" in report_text([Review(finding(center=(1.0, 2.0, -196.2)))], {})


def test_the_longest_follow_up_is_named_without_a_second_schedule():
    text = report_text([nodule(16), nodule(7, kind=NoduleType.NON_SOLID)], INCIDENTAL)
    assert impression(text) == [
        "Fleischner 2017: Consider CT at 3 months, PET/CT or tissue sampling. Nodule 2 needs follow-up to year 5.",
        "2 nodules; based on Nodule 1: 16.0 mm solid nodule, left upper lobe.",
        "Next CT, if chosen, due 2025-09-01.",
    ]


def test_a_follow_up_that_rests_on_another_plausible_type_says_so():
    reviews = [nodule(16), Review(finding("solid", "part-solid", 0.8, size=size(7, 7)))]
    assert "Nodule 2 needs follow-up to year 5 if part-solid." in report_text(reviews, INCIDENTAL)
    assert "continues to year 5 if part-solid." in ScanSummary.of(reviews, INCIDENTAL).advice.summary


def test_a_lone_nodule_gets_one_advice_with_its_condition():
    known = {**INCIDENTAL, "risk_level": "high"}
    assert impression(report_text([nodule(7)], known)) == [
        "Fleischner 2017: CT at 6–12 months, then at 18–24 months.",
        "Based on Nodule 1: 7.0 mm solid nodule, left upper lobe.",
        "Next CT due 2025-12-01 to 2026-06-01.",
        "Applies if solitary.",
    ]
    granuloma = nodule(4, kind=NoduleType.CALCIFIED)
    assert "Applies if solitary." in report_text([granuloma, nodule(7)], known)
    for count, months in ((1, "6–12"), (2, "3–6")):
        text = report_text([nodule(7)], {**known, "count": count})
        assert f"CT at {months} months" in text and "solitary" not in text
    assert "solitary" not in report_text([nodule(4)], known) + report_text([nodule(7)], SCREENING)


def test_no_nodule_is_taken_as_solitary_while_another_may_count():
    unconfirmed_granuloma = replace(nodule(4, kind=NoduleType.CALCIFIED), chosen_type=None)
    for text in (
        report_text([nodule(7)], INCIDENTAL, unreviewed=1),
        report_text([nodule(7), unconfirmed_granuloma], INCIDENTAL),
        report_text([nodule(7), Review(finding(is_nodule=False))], INCIDENTAL),
        scan_text(record_of([nodule(7)], INCIDENTAL, searched=True), draft=True),
    ):
        assert "If multiple: CT at 3–6 months" in text and "solitary" not in text


def test_what_the_guideline_assumes_is_stated():
    assert "Applies if screening CT." in impression(report_text([nodule(7)], {}, "lung_rads"))


@pytest.mark.parametrize(
    ("patient", "lines"),
    [
        (SCREENING, ["No lung nodule. Lung-RADS v2022: Category 1. Continue annual", "Next CT due 2026-06-01."]),
        ({**SCREENING, "incomplete": "lung-not-assessed"}, ["No lung nodule. Lung-RADS v2022: Category 0. Obtain"]),
        (INCIDENTAL, ["No lung nodule. No nodule follow-up is needed."]),
        ({**INCIDENTAL, "known_cancer": True}, ["No lung nodule. No nodule follow-up is needed. With a known cancer"]),
    ],
)
def test_a_scan_without_nodules_has_a_report(patient, lines):
    found = impression(report_text([], patient))
    assert len(found) == len(lines) and all(map(str.startswith, found, lines))


def test_only_a_reader_calls_a_scan_negative():
    for text in (
        report_text([], SCREENING, unreviewed=1),
        report_text([Review(finding(is_nodule=False))], SCREENING),
        report_text([Review(problem="The point is outside the scan.")], SCREENING),
        scan_text(record_of([], SCREENING), draft=True),
    ):
        assert "Not final" in impression(text)[0] and not re.search("Category|No lung nodule|follow-up", text)


def test_a_draft_has_the_marks_that_a_report_leaves_out():
    record = record_of([nodule(4), nodule(16), nodule(20)], SCREENING, searched=True)
    _, proposed, rejected = record.nodules.values()
    record.put(replace(proposed, status=Decision.PROPOSED))
    record.put(replace(rejected, status=Decision.REJECTED))
    assert re.search("Category 2.*Not final: 1 possible nodule awaits review.$", impression(scan_text(record))[0])
    draft = scan_text(record, draft=True)
    assert re.search("Category 4B.*Not final: not reviewed.$", impression(draft)[0])
    assert "16.0" in draft and "20.0" not in draft and draft.endswith("Unconfirmed: all findings.\n")
    assert len(record.accepted) == 1


def test_only_a_searchs_draft_abbreviates_the_lobes():
    either = Location(Side.RIGHT, None, (Lobe.RIGHT_LOWER, Lobe.RIGHT_MIDDLE))
    reviews = [nodule(9), *[nodule(4, Lobe.LINGULA)] * 3, Review(finding(size=size(4, 4), location=either))]
    record = record_of(reviews, SCREENING, searched=True)
    draft, signed = (" ".join(findings(scan_text(record, draft=is_draft))) for is_draft in (True, False))
    assert all(f" {lobe} (" in draft for lobe in ("LUL", "Ling", "RML/RLL"))
    assert all(f" {lobe} (" in signed for lobe in ("left upper lobe", "lingula", "right middle/lower lobe"))


def test_what_is_open_is_on_the_line_of_the_advice():
    wrong_side = replace(nodule(5), typed={"lobe": Lobe.RIGHT_UPPER})
    reviews = [nodule(9), Review(finding(size=None)), wrong_side, Review(problem="It is outside the scan.")]
    text = report_text([*reviews, Review(finding(is_nodule=False))], SCREENING)
    assert impression(text)[0].endswith(
        "Not final: 1 point could not be analysed; long axis of Nodule 2 not known; side of Nodule 3 to be checked."
    )
    assert "Nodule 4 could not be analysed: It is outside the scan." in findings(text)
    assert text.endswith("that there is no nodule at Nodule 5.\n")


def test_a_contradiction_names_its_nodule():
    with pytest.raises(InputError, match=r"^Nodule 2: The earlier date"):
        report_text([Review(), Review(typed={"earlier_date": date(2026, 1, 1)})], SCREENING)


def gone(**more):
    return compared(ball(3, is_nodule=False), seen(365, ball(7), Match.RESOLVED, **more))


@pytest.mark.parametrize(
    ("review", "headline", "change"),
    [
        (
            compared(ball(10), seen(365, ball(8))),
            "growing 10.0 mm",
            "Grown: was 8.0 mm, volume +95%, volume doubling time 378 days (283 to 567).",
        ),
        (compared(ball(8.2), seen(365, ball(8))), "stable 8.2 mm", "Stable: was 8.0 mm."),
        (compared(ball(6), seen(365, ball(8))), "shrinking 6.0 mm", "Smaller: was 8.0 mm, volume -58%."),
        (compared(ball(7), seen(365, match=Match.NEW)), "new 7.0 mm", "New."),
        (compared(ball(7), seen(365, match=Match.UNSURE)), "7.0 mm", "Match with the earlier CT uncertain."),
        (gone(by_reader=True), "resolved solid", "Resolved: was 7.0 mm."),
        (gone(), "previously seen solid", "Not found again: was 7.0 mm."),
        (
            compared(ball(7.6), seen(700, ball(6.2)), seen(365, ball(7.4))),
            "growing 7.6 mm",
            "Stable: was 7.4 mm. Grown since 2023-07-02: was 6.2 mm, volume doubling time 795 days.",
        ),
        (
            nodule(9, earlier_long_mm=7, earlier_date="2024-06-01"),
            "growing 9.0 mm",
            "Grown: was 7.0 mm, volume doubling time about 336 days.",
        ),
    ],
)
def test_change_is_stated_with_the_date_of_the_comparison(review, headline, change):
    text = report_text([review], SCREENING)
    assert f"Based on Nodule 1: {headline} " in text and findings(text)[0].endswith(f". {change}")
    assert "COMPARISON: CT of 2024-06-01" in text
    assert ("change in Nodule 1 uncertain" in text) == ("uncertain" in change or "Not found" in change)


def test_a_stable_nodule_asks_for_its_earlier_category():
    text = report_text([compared(ball(8), seen(365, ball(8)))], SCREENING)
    assert impression(text)[0].endswith("Not final: earlier Lung-RADS of Nodule 1 not known.")


def test_a_nodule_keeps_its_follow_up_until_a_reader_agrees_that_it_is_gone():
    assert "Category 3" in report_text([gone()], SCREENING)
    assert "Category 1" in report_text([gone(by_reader=True)], SCREENING)


@given(st.floats(4, 25), st.floats(-3, 3), st.sampled_from([0.25, 0.6]))
def test_advice_for_growth_never_stands_beside_stable(mm, change_mm, error):
    review = compared(ball(mm + change_mm), seen(200, ball(mm), error=error))
    rules = " ".join(advice.rule for advice in review.assess({**SCREENING, "setting": None}).advice.values())
    if re.search(r"(?<!not )grow(ing|n)", rules):
        assert ". Grown: was" in report_text([review], SCREENING)


def test_a_nodule_that_a_comparison_passed_over_is_not_taken_for_a_baseline_one():
    record = record_of([nodule(7)], SCREENING)
    record.earlier = (EarlierScan("scan", date(2024, 6, 1), 365, registration=None, samples=None),)
    text = scan_text(record)
    assert "Not compared with the earlier CT." in text and "Not final" in text and "CT of 2024-06-01" in text


def test_an_interval_is_stated_where_there_is_no_date():
    review = compared(ball(8), replace(seen(120, ball(8)), date=None))
    assert "COMPARISON: CT 120 days earlier." in report_text([review], {})


def test_the_due_date_counts_as_the_guideline_does():
    today = date(2023, 11, 30)
    assert due_dates(FollowUp(Action.CT, (ct_at(3, 6),)), today) == (date(2024, 2, 29), date(2024, 5, 30))
    since_baseline = FollowUp(Action.CT, (ct_at(3), ct_at(12))).after(91)
    assert due_dates(since_baseline, today) == (date(2024, 8, 31),) * 2
    assert due_dates(FollowUp(Action.PET), today) is None
    either = Advice.depending_on({"low": FollowUp(Action.CT, (ct_at(3),)), "high": FollowUp(Action.PET)}, "")
    assert (due_sentence(either, today), due_sentence(either, None)) == ("Next CT due 2024-02-29 if low.", "")


@given(st.dates(date(1990, 1, 1), date(2090, 1, 1)), st.integers(0, 900), st.integers(1, 60))
def test_a_due_date_is_the_months_after_the_baseline_and_never_past(today, days, months):
    first, last = due_dates(FollowUp(Action.CT, (ct_at(months),), days), today)
    expected = max(today + timedelta(round(months * 30.4375) - days), today)
    assert first == last >= today and abs((first - expected).days) <= 3


def test_the_files_of_two_scans_have_two_names_and_name_nobody():
    source = ScanSource(date(2025, 6, 1), patient_name="Doe^Jane", patient_id="X1")
    first, second = (ScanRecord(source=source, header_facts={"scan_date": source.date}) for _ in range(2))
    assert file_stem(first) == file_stem(ScanRecord.from_json(first.to_json())) != file_stem(second)
    assert re.fullmatch(r"2025-06-01-[0-9a-f]{8}", file_stem(first))
    assert re.fullmatch(r"[0-9a-f]{8}", file_stem(ScanRecord("../a")))
