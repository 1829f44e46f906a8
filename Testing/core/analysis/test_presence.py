"""What is answered as a nodule: large lesions are, and the vessels of a hilum are not."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest

from noduletype import read_scan
from noduletype.analysis.presence import NEAR_MISS, central_handicap, is_bulky_mass, is_near_miss, presence_logit
from noduletype.base.geometry import grid_to_lps
from noduletype.finding import Outline

FEATURES = {"triplets.presence": np.array([1.0, 3.0]), "densenet.presence": 1.0}


def test_each_network_has_half_of_the_say():
    assert presence_logit(FEATURES) == 1.5
    assert is_near_miss({**FEATURES, "presence": 1.5})
    assert not is_near_miss({**FEATURES, "densenet.presence": -5.0, "presence": -1.5})
    assert is_near_miss({"triplets.presence": -5.0, "densenet.presence": 3.0, "presence": -1.0})


@pytest.mark.parametrize(
    ("middle_lps", "volume_mm3", "is_mass"),
    [((-75, 20, 0), 60_000, True), ((-75, 20, 0), 20_000, False), ((0, 0, 0), 60_000, False)],
)
def test_only_a_bulky_outline_within_the_lungs_is_a_mass(analyzer, phantom, middle_lps, volume_mm3, is_mass):
    outline = Outline(np.ones((60, 60, 60), bool), grid_to_lps(np.subtract(middle_lps, 15), 0.5))
    size = SimpleNamespace(volume_mm3=volume_mm3)
    assert is_bulky_mass(FEATURES, size, outline, analyzer.lungs(phantom.scan)) == is_mass


@pytest.mark.parametrize(
    ("center_lps", "long_mm", "is_handicapped"),
    [((-45, 5, 0), 20, True), ((0, 0, 0), 20, True), ((-45, 5, 0), 7, False), ((-88, 50, -38), 20, False)],
)
def test_a_large_outline_needs_more_near_the_hilum(analyzer, phantom, center_lps, long_mm, is_handicapped):
    size = SimpleNamespace(long_mm=long_mm)
    assert (central_handicap(center_lps, size, analyzer.lungs(phantom.scan)) > 0) == is_handicapped
    assert central_handicap(center_lps, size, None) == 0


def test_no_large_nodule_of_the_held_out_folds_is_dismissed_without_a_caution(analyzer, shared):
    with (shared / "data" / "nodules.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["fold"]) >= 6 and float(row["long_mm"]) > 25]
    findings = {
        row["id"]: analyzer.analyze(read_scan(shared / "data" / row["image"]), [float(row[axis]) for axis in "xyz"])
        for row in rows
    }
    assert len(findings) > 10
    missed = [finding for finding in findings.values() if not finding.is_nodule]
    assert len(missed) <= 1 and all(NEAR_MISS in finding.cautions for finding in missed)


def test_the_arteries_of_a_hilum_are_no_nodules(analyzer, real_series):
    scan = read_scan(real_series["LIDC-IDRI-0003"])
    assert not any(
        analyzer.analyze(scan, point).is_nodule for point in ((28, 33, -193), (-58, 32, -223), (37, 27, -273))
    )
