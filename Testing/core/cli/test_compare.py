"""`nodule-type compare`, and the column `earlier_image` of `batch`."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from noduletype import Scan
from noduletype.case import Case
from noduletype.io.images import write_scan
from noduletype.phantom import earlier_point
from noduletype.phantom.nodules import NODULES, RESOLVED

SOLID = NODULES[0].center_lps


@pytest.fixture
def folder(phantom, earlier_phantom, tmp_path, monkeypatch):
    """Holds crops round the solid nodule, which has grown, and a list with its point and one outside."""
    for name, scan, point_lps in (("now", phantom.scan, SOLID), ("then", earlier_phantom.scan, earlier_point(SOLID))):
        cube = scan.cube(point_lps, 40)
        write_scan(tmp_path / f"{name}.nrrd", Scan(cube.hu_kji, cube.ijk_to_lps))
    (tmp_path / "points.csv").write_text("id,x,y,z\nfar,900,0,0\nA,{},{},{}\n".format(*SOLID))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_points_give_a_list_in_their_order(command, folder):
    words = ("compare", "then.nrrd", "now.nrrd", "--points", "points.csv", "--days", 200)
    status, out, _ = command(*words, "--json", "--guideline", "bts", "--case", "case.json", "--report", "report.txt")
    outside, row = json.loads(out)
    assert (status, outside["status"], outside["match"], outside.keys()) == (1, "error", None, row.keys())
    assert (row["match"], row["change"], row["point_lps"]) == ("matched", "grown", list(SOLID))
    assert row["earlier_point_lps"] == pytest.approx(earlier_point(SOLID), abs=1)
    assert row["volume_ratio"] == pytest.approx(row["volume_mm3"] / row["earlier_volume_mm3"], abs=0.001)
    assert row["doubling_days"] == pytest.approx(200 / np.log2(row["volume_ratio"]), abs=0.5)
    assert row["doubling_days_low"] < row["doubling_days"] < row["doubling_days_high"]
    assert row["advice"].startswith("BTS") and "Work-up" in row["advice"]
    assert f"{row['doubling_days']:.0f} days" in (folder / "report.txt").read_text("utf-8")
    assert Case.load("case.json").scans[-1].accepted[1].review.change.days == 200
    assert "Grown in 200 days" in command(*words, "--case", "case.json")[1]

    report = ("report", "case.json", "--out", "page.html", "--scan", "now.nrrd", "--earlier")
    assert command(*report, "then.nrrd")[0] == 0 and 'alt="200 days earlier' in (folder / "page.html").read_text(
        "utf-8"
    )
    assert "not one of the scans that this one was compared with" in command(*report, "now.nrrd")[2]


def test_without_points_both_scans_are_searched(command, phantom, earlier_phantom, folder):
    """On the left lung, which has a new, two unchanged and a resolved nodule."""
    for name, scan in (("now", phantom.scan), ("then", earlier_phantom.scan)):
        corner = np.eye(4)
        corner[:3, 3] = (245, 70, 50)
        write_scan(
            f"{name}.nrrd",
            replace(scan, hu_kji=scan.hu_kji[50:160, 70:220, 245:330], ijk_to_lps=scan.ijk_to_lps @ corner),
        )
    status, out, _ = command("compare", "then.nrrd", "now.nrrd", "--days", 365, "--json")
    rows = json.loads(out)
    expected = [(NODULES[1], "new"), (NODULES[3], "matched"), (NODULES[4], "matched"), (RESOLVED, "resolved")]
    for nodule, match in expected:
        near = [row["match"] for row in rows if np.allclose(row["center_lps"], nodule.center_lps, atol=4)]
        assert (status, near) == (0, [match])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--days N"),
        (("--days", "0"), "whole number from 1"),
        (("--days", "1.5"), "whole number from 1"),
        (("--days", "3", "--days", "4"), "once for each"),
        (("--days", "3", "--age", "old"), "--age"),
        (("--days", "3", "--report", "then.nrrd"), "then.nrrd"),
    ],
)
def test_bad_options_are_named(command, folder, options, cause):
    status, out, err = command("compare", "then.nrrd", "now.nrrd", *options)
    assert (status, out) == (2, "") and cause in err


def test_batch_compares_the_rows_that_name_an_earlier_scan(command, folder):
    point = ",".join(map(str, SOLID))
    ends = ("then.nrrd,200,,", ",,,", "absent.nrrd,200,,", "then.nrrd,,2024-01-01,2024-07-19", "then.nrrd,,,")
    lines = ["image,x,y,z,Earlier Image,days,earlier_date,scan_date", *(f"now.nrrd,{point},{end}" for end in ends)]
    (folder / "list.csv").write_text("\n".join(lines))
    assert command("batch", "list.csv", "--out", "results.csv")[0] == 1
    by_days, first, absent, by_dates, undated = csv.DictReader((folder / "results.csv").read_text("utf-8").splitlines())
    out = command("compare", "then.nrrd", "now.nrrd", "--points", "points.csv", "--days", 200, "--json")[1]
    for name in ("match", "change", "volume_ratio", "earlier_volume_mm3", "doubling_days", "bts"):
        assert by_days[name] == by_dates[name] == str(json.loads(out)[1][name])
    assert (first["status"], first["match"], absent["status"]) == ("ok", "", "error")
    assert "absent.nrrd" in absent["message"]
    assert (undated["change"], undated["doubling_days"]) == ("grown", "")
    assert command("batch", "list.csv", "--out", "then.nrrd")[0] == 2
