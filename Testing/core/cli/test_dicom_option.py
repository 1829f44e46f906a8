"""`--dicom` on the commands, with the real model on the phantom as a DICOM series."""

import json

import pydicom
import pytest

from dicom_samples import write_series
from noduletype import read_scan
from noduletype.case import Decision
from noduletype.pacs import read_review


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
