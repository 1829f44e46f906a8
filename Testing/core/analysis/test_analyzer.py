"""What a click yields, with the bundled weights."""

import csv
import json
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from noduletype import Finding, InputError, NoduleType, Scan, read_scan
from noduletype.analysis.crop_prediction import CropPrediction
from noduletype.base.geometry import apply
from noduletype.imaging.views import fissure_view, views_of
from shapes import balls_scan, stored_otherwise

ORIGIN = (0, 0, 0)
SOLID = balls_scan((ORIGIN, 10, 30))


@pytest.mark.parametrize(("hu", "kind"), [(30, "solid"), (-650, "non-solid"), (900, "calcified")])
def test_a_ball_is_typed_by_its_density_and_measured(analyzer, hu, kind):
    finding = analyzer.analyze(balls_scan((ORIGIN, 10, hu)), (2, -1, 1))
    assert finding.type == kind
    assert finding.center_lps == pytest.approx(ORIGIN, abs=0.6)
    assert finding.size.long_mm == pytest.approx(10.5, abs=1.5)
    assert np.mean(finding.rotation_probabilities, 0) == pytest.approx(list(finding.probabilities.values()))
    assert sum(finding.probabilities.values()) == pytest.approx(1)


def test_storage_order_does_not_change_the_answer(analyzer, phantom):
    other = stored_otherwise(phantom.scan, (2, 0, 1), (True, False, True))
    for nodule in phantom.nodules:
        first, second = (analyzer.analyze(scan, nodule.center_lps) for scan in (phantom.scan, other))
        assert second.probabilities == pytest.approx(first.probabilities, abs=0.002)


def test_a_click_stays_on_its_own_nodule(analyzer):
    scan = balls_scan((ORIGIN, 6, 30), ((13, 0, 0), 14, 30))
    finding = analyzer.analyze(scan, (1.5, 0, 0))
    assert finding.center_lps == pytest.approx(ORIGIN, abs=1)
    assert finding.size.long_mm < 8


def test_a_click_on_lung_beside_a_nodule_is_no_nodule(analyzer):
    finding = analyzer.analyze(SOLID, (11, 0, 0))
    assert finding.type is None and finding.center_lps == pytest.approx((11, 0, 0), abs=4)
    assert sum(finding.probabilities.values()) == pytest.approx(1)
    assert finding.score().value is None


def test_the_inside_of_a_solid_organ_is_no_nodule(analyzer):
    assert not analyzer.analyze(balls_scan((ORIGIN, 500, 50), half_mm=50), ORIGIN).is_nodule


@pytest.mark.parametrize("diameter_mm", [34, 50])
def test_a_mass_is_measured_whole_and_flagged(analyzer, diameter_mm):
    finding = analyzer.analyze(balls_scan((ORIGIN, diameter_mm, 30), half_mm=50), (5, 0, 0))
    assert finding.is_nodule
    assert finding.size.long_mm == pytest.approx(diameter_mm, rel=0.12)
    assert any("mass" in caution for caution in finding.cautions)


@pytest.mark.parametrize(("diameter_mm", "hu"), [(8, 30), (22, -620), (26, 30), (60, 30)])
def test_clicks_anywhere_in_a_lesion_give_one_volume(analyzer, diameter_mm, hu):
    scan = balls_scan((ORIGIN, diameter_mm, hu), half_mm=55)
    directions = np.random.default_rng(0).normal(size=(5, 3))
    points = [ORIGIN, *(0.42 * diameter_mm * directions / np.linalg.norm(directions, axis=1, keepdims=True))]
    findings = [analyzer.analyze(scan, point) for point in points]
    assert all(finding.is_nodule for finding in findings)
    assert [finding.size.volume_mm3 for finding in findings] == pytest.approx(
        [findings[0].size.volume_mm3] * 6, rel=0.1
    )


def test_a_click_in_a_cavity_outlines_its_wall(analyzer):
    finding = analyzer.analyze(balls_scan((ORIGIN, 26, 30), (ORIGIN, 12, -950), half_mm=40), ORIGIN)
    assert finding.is_nodule and finding.size.long_mm == pytest.approx(26, abs=3)


@pytest.mark.parametrize("diameter_mm", [6, 8, 12])
def test_sharp_ground_glass_in_very_dark_lung_is_non_solid(analyzer, diameter_mm):
    scan = balls_scan((ORIGIN, 900, -990), (ORIGIN, diameter_mm, -600))
    assert analyzer.analyze(scan, ORIGIN).type is NoduleType.NON_SOLID


def test_the_reasons_name_what_a_reader_can_see(analyzer, phantom):
    reasons = {one.type.value: analyzer.analyze(phantom.scan, one.center_lps).reasons for one in phantom.nodules}
    assert reasons["solid"][0].startswith("Solid texture") and reasons["solid"][1].startswith("No spiculation")
    assert reasons["non-solid"][0].startswith("Ground-glass texture")
    assert "Benign calcium likely" in reasons["calcified"] and "Benign calcium unlikely" in reasons["solid"]
    assert not reasons["spiculated"][1].startswith("No")
    assert "On a fissure" in reasons["perifissural"] and "On a fissure" not in reasons["solid"]


def test_the_views_have_the_largest_vote(analyzer):
    votes = analyzer.runner.weights.heads.type.weights
    assert votes["triplets.solid"][0] > votes["densenet.solid"][0] > 0


def test_noise_does_not_raise_the_score(analyzer, shared):
    with (shared / "data" / "nodules.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["type"] == "solid" and 7 < float(row["long_mm"]) < 11]
    rng, shifts = np.random.default_rng(0), []
    for row in rows[:40]:
        scan, point = read_scan(shared / "data" / row["image"]), [float(row[axis]) for axis in "xyz"]
        noisy = replace(scan, hu_kji=scan.hu_kji + rng.normal(0, 50, scan.hu_kji.shape))
        before, after = (analyzer.analyze(each, point).score().value for each in (scan, noisy))
        if None not in (before, after):
            shifts.append(after - before)
    assert len(shifts) > 25 and abs(np.median(shifts)) <= 2


def test_thick_slices_and_the_edge_are_flagged(analyzer):
    assert analyzer.analyze(SOLID, ORIGIN).cautions == ()
    assert "5.0 mm thick" in analyzer.analyze(replace(SOLID, thickness_mm=5), ORIGIN).cautions[0]
    assert "edge" in analyzer.analyze(Scan(SOLID.hu_kji[:38], SOLID.ijk_to_lps), ORIGIN).cautions[0]


def test_the_type_stands_when_outlining_fails(analyzer):
    with mock.patch.object(CropPrediction, "outline", return_value=None):
        finding = analyzer.analyze(SOLID, ORIGIN)
    assert (finding.type, finding.size, finding.score().value) == (NoduleType.SOLID, None, None)
    assert "No outline" in finding.cautions[0]


def test_the_score_keeps_to_its_scope_and_follows_an_edited_size(analyzer):
    finding = analyzer.analyze(SOLID, ORIGIN)
    assert "suspicion" in finding.score().name
    assert 0 < finding.score(long_mm=6).value < finding.score().value < finding.score(long_mm=20).value < 100
    assert "under 6 mm" in finding.score(long_mm=5.9).reason
    assert finding.score(NoduleType.NON_SOLID).value is None


def test_a_finding_survives_json_and_refuses_a_newer_format(analyzer):
    finding = analyzer.analyze(SOLID, ORIGIN)
    stored = json.loads(json.dumps(finding.to_json()))
    assert Finding.from_json(stored) == finding
    with pytest.raises(InputError, match="newer"):
        Finding.from_json({**stored, "version": 2})


def test_the_views_shown_are_those_that_the_network_read(analyzer):
    with mock.patch.object(analyzer.runner, "triplets", wraps=analyzer.runner.triplets) as triplets:
        finding = analyzer.analyze(SOLID, (2, 1, 0))
    np.testing.assert_array_equal(views_of(SOLID, finding), triplets.call_args.args[0])
    assert fissure_view(SOLID, finding) is None


def test_the_phantoms_fissure_is_shown_edge_on(analyzer, phantom):
    nodule = next(nodule for nodule in phantom.nodules if nodule.type is NoduleType.PERIFISSURAL)
    view = fissure_view(phantom.scan, analyzer.analyze(phantom.scan, nodule.center_lps))
    assert abs(np.median(view, 1).argmax() - len(view) / 2) < len(view) / 8


def test_clicks_all_over_a_scan_that_no_weights_have_seen(analyzer, shared, real_series):
    scan, rng = read_scan(real_series["LIDC-IDRI-0132"]), np.random.default_rng(0)
    for low_hu, high_hu in ((-900, -750), (-100, 120), (300, 2000)):
        ijk = rng.choice(np.argwhere((scan.hu_kji[:, ::8, ::8] > low_hu) & (scan.hu_kji[:, ::8, ::8] < high_hu)), 20)
        points = apply(scan.ijk_to_lps, ijk[:, ::-1] * [8, 8, 1])
        assert sum(analyzer.analyze(scan, point).is_nodule for point in points) <= 2
    with (shared / "data" / "scans" / "nodules.csv").open() as file:
        agreed = [row for row in csv.DictReader(file) if row["scan"] == "LIDC-IDRI-0132" and row["readers"] == "4"]
    assert [analyzer.analyze(scan, [float(row[axis]) for axis in "xyz"]).is_nodule for row in agreed] == [True, True]
