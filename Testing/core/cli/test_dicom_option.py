"""`--dicom` on the commands, with the real model on the phantom as a DICOM series."""

import json

import pydicom
import pytest

from dicom_samples import write_series
from noduletype import read_scan
from noduletype.case import Case, Decision
from noduletype.pacs import read_review
from noduletype.phantom import earlier_point
from noduletype.phantom.nodules import NODULES, RESOLVED


@pytest.fixture(scope="module")
def series(phantom, tmp_path_factory):
    return write_series(tmp_path_factory.mktemp("Félix 肺") / "ct", phantom.scan)


def test_classify_exports_what_it_prints(command, phantom, series, tmp_path):
    point = phantom.nodules[0].center_lps
    status, out, _ = command("classify", series, "--lps", *point, "--json", "--dicom", tmp_path / "new" / "pacs")
    objects = {each.Modality: each for each in map(pydicom.dcmread, (tmp_path / "new" / "pacs").iterdir())}
    assert (status, sorted(objects), objects["SR"].PreliminaryFlag) == (0, ["KO", "OT", "SEG", "SR"], "PRELIMINARY")
    (row,), (nodule,) = json.loads(out), read_review(tmp_path, read_scan(series)).accepted
    assert (nodule.review.values["long_mm"], nodule.review.confirmed) == (
        pytest.approx(row["long_mm"], abs=0.06),
        False,
    )


def test_find_exports_its_marks_as_unreviewed(command, series, tmp_path):
    status, out, _ = command("find", series, "--json", "--dicom", tmp_path)
    record = read_review(tmp_path, read_scan(series))
    assert (status, record.accepted) == (0, [])
    assert len(record.with_status(Decision.PROPOSED)) == len(json.loads(out)) > 0


def test_a_scan_that_is_not_dicom_is_refused_before_any_work(command, phantom_file, tmp_path):
    status, out, err = command("find", phantom_file, "--dicom", tmp_path / "pacs")
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert "did not come from DICOM" in err


def test_last_years_results_are_this_years_earlier_review(command, earlier_phantom, series, tmp_path):
    then = write_series(tmp_path / "then", earlier_phantom.scan, StudyDate="20230315")
    points = {"grown": earlier_point(NODULES[0].center_lps), "gone": earlier_point(RESOLVED.center_lps)}
    (tmp_path / "then.csv").write_text(
        "id,x,y,z\n" + "".join(f"{name},{x},{y},{z}\n" for name, (x, y, z) in points.items())
    )
    command("classify", then, "--points", tmp_path / "then.csv", "--guideline", "lung_rads", "--dicom", then)
    before = {each.name: each for each in read_review(then, read_scan(then)).accepted}
    write_series(then / "another series", earlier_phantom.scan, lambda z_mm: z_mm > 0, SeriesNumber=3)

    (tmp_path / "now.csv").write_text("id,x,y,z\nA,{},{},{}\n".format(*NODULES[0].center_lps))
    words = ("compare", then, series, "--points", tmp_path / "now.csv")
    status, out, err = command(*words, "--json", "--dicom", tmp_path / "out", "--case", tmp_path / "case.json")
    assert (status, [(row["id"], row["match"]) for row in json.loads(out)]) == (
        0,
        [("A", "matched"), ("gone", "resolved")],
    )
    assert "Earlier review: 2 nodules" in err
    after = {each.name: each for each in read_review(tmp_path / "out", read_scan(series)).accepted}
    assert [after[name].tracking_uid for name in ("A", "gone")] == [before[name].tracking_uid for name in points]
    sighting = Case.load(tmp_path / "case.json").scans[-1].accepted[0].review.comparison.last
    assert sighting.category is before["grown"].reported_category is not None

    status, _, err = command(*words, "--earlier-series", 2, "--earlier-results", tmp_path / "out")
    assert status == 2 and "about another series" in err
