"""What the analyzer adds to a finding from the whole scan: its lobe and image, and the search."""

import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from vtkmodules.vtkCommonTransforms import vtkTransform

from core.report.findings import finding
from noduletype import Finding, Scan
from noduletype.analysis.detection import Detection
from noduletype.analysis.location import with_location
from noduletype.base.geometry import grid_to_lps
from noduletype.imaging.scan import LobeMap
from noduletype.imaging.source import ScanSource
from noduletype.location import Lobe, Location, Side
from shapes import balls_scan

BALL = balls_scan(((0, 0, 0), 8, 30))
RIGHT_LOWER, IN_THE_AIR = (-88, 50, -38), (-170, -124, 0)


def test_the_lungs_are_found_once_for_a_scan_and_freed_with_it(analyzer):
    scan = replace(BALL)
    with mock.patch("noduletype.analysis.analyzer.find_lungs", return_value=None) as find_lungs:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(analyzer.lungs, [scan] * 8))
        assert find_lungs.call_count == 1
        analyzer.lungs(replace(BALL))
        assert find_lungs.call_count == 2
        find_lungs.reset_mock()
    reference = weakref.ref(scan)
    del scan
    gc.collect()
    assert reference() is None


def test_a_finding_has_its_lobe_and_keeps_it_in_json(analyzer, phantom):
    found = analyzer.analyze(phantom.scan, RIGHT_LOWER)
    assert (found.location, found.outside_lungs) == (Location(Side.RIGHT, Lobe.RIGHT_LOWER), "")
    stored = json.loads(json.dumps(found.to_json()))
    assert Finding.from_json(stored) == found
    for name in ("location", "outside_lungs", "series_number", "image_number"):
        del stored[name]
    assert Finding.from_json(stored) == replace(found, location=None)


def test_a_point_outside_the_lungs_is_no_nodule_whatever_the_model_says(phantom, phantom_lungs):
    outside = with_location(finding(center=IN_THE_AIR), phantom.scan, phantom_lungs)
    assert (outside.type, outside.location, outside.outside_lungs) == (None, None, "The point is outside the body.")
    clicked_inside = replace(finding(center=IN_THE_AIR), click_lps=RIGHT_LOWER)
    assert with_location(clicked_inside, phantom.scan, phantom_lungs).is_nodule


def test_no_nodule_has_a_side_too(phantom, phantom_lungs):
    nothing = with_location(finding(center=RIGHT_LOWER, is_nodule=False), phantom.scan, phantom_lungs)
    assert (nothing.is_nodule, nothing.location.side) == (False, Side.RIGHT)


@pytest.mark.parametrize(("map_at", "lobe"), [(RIGHT_LOWER, Lobe.RIGHT_MIDDLE), ((80, 0, 0), Lobe.RIGHT_LOWER)])
def test_a_lobe_map_outranks_the_estimate_where_it_has_an_answer(phantom, phantom_lungs, map_at, lobe):
    lobe_map = LobeMap(np.full((3, 3, 3), 7), grid_to_lps(map_at, 1.0), {7: Lobe.RIGHT_MIDDLE})
    assert with_location(finding(center=RIGHT_LOWER), phantom.scan, phantom_lungs, lobe_map).location.lobe is lobe


def test_the_image_is_the_nearest_slice():
    source = ScanSource(series_number=3, instance_numbers=(40, 30, 20, 10))
    scan = Scan(np.zeros((4, 2, 2)), np.diag([1, 1, -2.0, 1]), source=source)
    assert [scan.series_and_image_number((0, 0, z))[1] for z in (5, -0.9, -1.1, -6, -50)] == [40, 40, 30, 10, 10]
    warp = vtkTransform()
    warp.Translate(0, 0, -4)
    assert replace(scan, warp=warp).series_and_image_number((0, 0, 0)) == (3, 20)
    assert replace(scan, hu_kji=scan.hu_kji[1:]).series_and_image_number((0, 0, 0)) == (None, None)
    multi_frame = replace(scan, source=replace(source, instance_numbers=(1,) * 4))
    assert multi_frame.series_and_image_number((0, 0, 0)) == (3, None)
    one_file = replace(multi_frame.source, instance_uids=("1.2",) * 4, frame_numbers=(4, 3, 2, 1))
    assert replace(scan, source=one_file).series_and_image_number((0, 0, -2)) == (3, 3)


def test_a_crop_is_searched_and_its_finding_has_an_image_but_no_location(analyzer):
    numbers = tuple(range(1, len(BALL.hu_kji) + 1))
    scan, steps = replace(BALL, source=ScanSource(series_number=2, instance_numbers=numbers)), []
    (mark,) = analyzer.find(scan, progress=lambda done, total: steps.append(done / total))
    assert np.linalg.norm(mark.finding.center_lps) < 1
    assert (mark.finding.location, mark.finding.series_number) == (None, 2)
    assert mark.finding.image_number == pytest.approx((len(numbers) + 1) / 2, abs=1)
    assert steps == sorted(steps) and (steps[0], steps[-1]) == (0, 1)


def test_marks_on_one_lesion_merge_and_one_on_no_nodule_stays(analyzer):
    marks = [Detection((15, 15, 15), 0.95), Detection((2, 0, 0), 0.9), Detection((-2, 0, 0), 0.8)]
    with mock.patch.object(analyzer.detector, "detect", return_value=marks):
        found = analyzer.find(BALL)
    assert [(each.detection, each.finding.is_nodule) for each in found] == [(0.95, False), (0.9, True)]


def test_progress_can_cancel_a_search(analyzer):
    with pytest.raises(KeyboardInterrupt):
        analyzer.find(BALL, progress=mock.Mock(side_effect=[None, KeyboardInterrupt]))


def test_no_nodule_beside_the_lung_has_a_side_but_no_lobe(phantom, phantom_lungs):
    below = ((RIGHT_LOWER[0], 0.0, z) for z in np.arange(RIGHT_LOWER[2], -200.0, -1))
    in_liver = next(point for point in below if phantom_lungs.distance_mm(point) > 15)
    drifted = replace(finding(center=RIGHT_LOWER, is_nodule=False), click_lps=in_liver)
    assert with_location(drifted, phantom.scan, phantom_lungs).location == Location(Side.RIGHT)
    in_lung = finding(center=RIGHT_LOWER, is_nodule=False)
    assert with_location(in_lung, phantom.scan, phantom_lungs).location.lobe is Lobe.RIGHT_LOWER
