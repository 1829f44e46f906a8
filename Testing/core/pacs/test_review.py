"""Exported results, read back as a scan's review."""

import shutil
import sys
from pathlib import Path

import pytest

from core.pacs.exports import BIG, KnownModel, Reviewed, draw_scan, outline_of, told
from noduletype import InputError
from noduletype.case import Case, Decision, Origin
from noduletype.guidelines.facts import Category
from noduletype.imaging.measure import measure
from noduletype.location import Lobe
from noduletype.nodule_type import NoduleType
from noduletype.pacs import read_review, reviewed_series


def test_with_the_same_model_the_review_is_the_one_that_was_exported(reviewed):
    record = read_review(reviewed.export().folder, reviewed.scan, KnownModel())
    assert told(record) == told(reviewed.record)
    assert record.facts == reviewed.record.facts
    assert [each.reported_category for each in record.accepted] == [Category.FOUR_A, Category.TWO]
    assert not any(each.is_size_edited for each in record.accepted)
    assert told(Case.from_json(Case([record]).to_json()).scans[0]) == told(record)


def test_other_weights_measure_again_what_no_reader_measured(reviewed):
    reviewed.record.put(reviewed.nodule("2").with_value("short_mm", 9.5))
    big, small = read_review(reviewed.export().folder, reviewed.scan, KnownModel(scale=1.2)).accepted
    assert (big.review.typed, big.reported_category) == ({"short_mm": 9.5}, Category.FOUR_A)
    assert small.review.values["long_mm"] == pytest.approx(1.2 * reviewed.nodule("1").review.values["long_mm"], abs=0.6)
    assert not small.is_size_edited


def test_neither_highdicom_nor_the_model_is_needed_and_an_unconfirmed_type_stays_open(reviewed, monkeypatch):
    folder = reviewed.export().folder
    monkeypatch.setitem(sys.modules, "highdicom", None)
    big, small = read_review(folder, reviewed.scan).accepted
    assert big.review.values == reviewed.nodule("2").review.values
    assert (small.review.type, small.review.confirmed, small.is_pending) == (None, False, True)


def test_the_readers_work_comes_back(reviewed):
    taller = outline_of((BIG[0], (4, 5, 9)))
    edited = reviewed.nodule("2").with_outline(taller, measure(reviewed.scan, taller))
    assert edited.review.larger_plane == "sagittal"
    reviewed.record.put(edited.with_value("fat", False).with_value("lobe", Lobe.LINGULA))
    small = reviewed.nodule("1").reviewed(chosen_type=NoduleType.PART_SOLID, name="apex")
    reviewed.record.put(small.with_value("solid_mm", 3.5).with_value("long_mm", 8.4).with_value("new", True))
    reviewed.record.set_fact("emphysema", True)

    record = read_review(reviewed.export().folder, reviewed.scan, KnownModel())
    assert told(record) == told(reviewed.record)
    assert record.typed_facts == reviewed.record.typed_facts
    for nodule in record.accepted:
        assert record.assessment(nodule).advice == reviewed.record.assessment(reviewed.nodule(nodule.name)).advice


def test_an_unreviewed_mark_stays_a_proposal(reviewed):
    reviewed.change("1", status=Decision.PROPOSED, origin=Origin.FOUND)
    record = read_review(reviewed.export().folder, reviewed.scan, KnownModel())
    assert told(record) == told(reviewed.record)
    assert record.with_status(Decision.PROPOSED)[0].reported_category is None


def test_the_readers_last_export_counts_in_a_zip_of_the_whole_study(reviewed):
    reviewed.export("ct")
    draft = reviewed.record.copy()
    reviewed.record.nodules.clear()
    reviewed.export("ct")
    reviewed.record = draft
    reviewed.export("ct", draft=True)
    archive = shutil.make_archive(str(reviewed.root / "study"), "zip", reviewed.root / "ct")
    assert read_review(archive, reviewed.scan).nodules == {}


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda exported: exported.path("SR").unlink(), "no measurement report"),
        (lambda exported: exported.path("SEG").unlink(), r"outlines \(SEG\) are missing"),
        *((lambda exported, share=share: cut(exported.path("SR"), share), "damaged") for share in (0.2, 0.5, 0.8)),
        *((lambda exported, share=share: cut(exported.path("SEG"), share), "damaged") for share in (0.2, 0.98)),
    ],
)
def test_incomplete_results_are_refused(reviewed, spoil, cause):
    exported = reviewed.export()
    spoil(exported)
    with pytest.raises(InputError, match=cause):
        read_review(exported.folder, reviewed.scan)


def test_the_results_on_another_scan_are_refused(reviewed, tmp_path):
    folder = reviewed.export().folder
    with pytest.raises(InputError, match="about another series"):
        read_review(folder, Reviewed.make(tmp_path / "other").scan)
    with pytest.raises(InputError, match="did not come from one"):
        read_review(folder, draw_scan())


def test_the_results_of_release_0_4_0_open(tmp_path):
    frozen = Path(__file__).parents[2] / "frozen" / "dicom-results-0.4.0.zip"
    (series_uid,) = reviewed_series(frozen)
    record = read_review(frozen, Reviewed.make(tmp_path, SeriesInstanceUID=series_uid).scan)
    big, small = record.accepted
    assert (big.name, big.review.chosen_type, big.reported_category) == ("2", NoduleType.SOLID, Category.FOUR_B)
    assert (big.review.values["long_mm"], big.review.values["lobe"]) == (15, Lobe.RIGHT_UPPER)
    assert (big.review.typed["earlier_volume_mm3"], record.typed_facts["emphysema"]) == (400, True)
    assert big.review.size.volume_mm3 == pytest.approx(806, rel=0.05)
    assert (small.review.confirmed, small.tracking_uid) == (False, "2.25.1")
