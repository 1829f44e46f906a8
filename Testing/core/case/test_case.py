"""The case model: what it stores, who gave each value, and what stays with which anatomy."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from noduletype.base.geometry import grid_to_lps
from noduletype.case import Case, Decision, Nodule, Place, Review, ScanRecord, ValueSource
from noduletype.errors import InputError
from noduletype.imaging.scan import Scan
from noduletype.imaging.source import ScanSource
from noduletype.nodule_type import NoduleType
from noduletype.report import report_text

SOURCE = ScanSource(date(2024, 3, 15), "Phantom^Chest", "PHANTOM-1", "1.2.3", "1.2.3.4", 2, instance_uids=("1", None))


def ball(diameter_mm, hu=40):
    distance_mm = np.linalg.norm(np.indices((61, 61, 61)) - 30, axis=0)
    return Scan(np.where(distance_mm < diameter_mm / 2, hu, -850), grid_to_lps((-30, -30, -30), 1.0))


def clicked(scan, point_lps=(0, 0, 0), **review):
    return Nodule(Place.in_scan(scan, point_lps), Review(name="N1", **review))


@pytest.fixture(scope="module")
def record(analyzer):
    scan = replace(ball(12), source=SOURCE, age_years=67, sex="female")
    record = ScanRecord.of(scan)
    nodule = clicked(scan).with_finding(analyzer.analyze(scan, (0, 0, 0)))
    record.put(nodule.with_axis("long_mm", ((0.0, 0.0, 0.0), (13.0, 0.0, 0.0))))
    record.put(replace(clicked(scan, (9, 9, 9)), status=Decision.REJECTED))
    record.set_fact("setting", "Screening")
    record.set_fact("sex", "")
    return record


def test_a_case_comes_back_from_its_file_whole(record, tmp_path):
    Case([record]).save(tmp_path / "case.json", identify=True)
    (loaded,) = Case.load(tmp_path / "case.json").scans
    assert json.dumps(loaded.to_json(identify=True)) == json.dumps(record.to_json(identify=True))
    assert loaded.source == SOURCE
    assert np.array_equal(loaded.accepted[0].outline.mask_kji, record.accepted[0].outline.mask_kji)
    assert report_text(loaded.reviews, loaded.facts) == report_text(record.reviews, record.facts)


def test_the_patients_name_and_id_are_left_out_unless_asked_for(record):
    text = json.dumps(Case([record]).to_json())
    assert "Phantom^Chest" not in text and "PHANTOM-1" not in text and SOURCE.series_uid in text


def test_each_value_knows_who_gave_it(record):
    dicom, reader, model = ValueSource.DICOM, ValueSource.READER, ValueSource.MODEL
    assert record.fact_sources == {"age": dicom, "scan_date": dicom, "slice_mm": dicom, "setting": reader}
    (nodule,) = record.accepted
    assert [nodule.value_sources[name] for name in ("long_mm", "short_mm", "type")] == [reader, model, model]
    assert nodule.reviewed(chosen_type=NoduleType.SOLID).value_sources["type"] is reader


def test_a_newer_case_is_refused(record):
    with pytest.raises(InputError, match="newer"):
        Case.from_json({**Case([record]).to_json(), "version": 4})


def test_a_nodules_history_follows_its_links_earliest_first():
    records, nodule = [], None
    for year in (2022, 2023, 2024):
        nodule = replace(clicked(ball(8)), earlier_id=nodule and nodule.id)
        records.append(ScanRecord(header_facts={"scan_date": date(year, 1, 1)}, nodules={nodule.id: nodule}))
    case = Case(records[::-1])
    assert case.scans_by_date == records
    assert [scan for scan, _ in case.history(nodule)] == records[:2]


@pytest.mark.parametrize("other", [ball(30, hu=900), ball(36), ball(0)], ids=["denser", "larger only", "gone"])
def test_the_readers_work_is_set_aside_on_other_voxels_and_returns_with_its_identity(other):
    scan = ball(30)
    nodule = clicked(scan, chosen_type=NoduleType.CALCIFIED, typed={"long_mm": 30.0})
    assert nodule.at(Place.in_scan(scan, (0, 0, 0)), scan) is nodule
    replaced = nodule.at(Place.in_scan(other, (0, 0, 0)), other)
    assert (replaced.review.chosen_type, replaced.review.typed, replaced.was_replaced) == (None, {}, True)
    assert replaced.id != nodule.id
    restored = replaced.at(Place.in_scan(scan, (3, 0, 0)), scan)
    assert (restored.id, restored.review.chosen_type) == (nodule.id, NoduleType.CALCIFIED)
