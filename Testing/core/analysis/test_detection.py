import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from noduletype import InputError, Scan
from noduletype.analysis import candidates
from noduletype.analysis.candidates import Candidate, look_closer, sweep
from noduletype.analysis.detection import Detector, one_for_each_lesion
from noduletype.analysis.lungs import find_lungs
from noduletype.analysis.search_grid import SearchGrid
from shapes import balls_scan, grid_lps, stored_otherwise

BALLS = [((-12.3, 8.6, 4.2), 9, 30), ((13, -10.5, -9), 12, -550)]
SCAN = balls_scan(*BALLS)


@pytest.fixture(scope="module")
def detector():
    return Detector(device="cpu")


def distances_mm(marks, center_lps):
    return np.array([np.linalg.norm(np.subtract(mark.point_lps, center_lps)) for mark in marks])


def assert_same_marks(marks, others, tolerance):
    assert len(marks) == len(others) > 0
    for mark, other in zip(marks, others):
        assert mark.point_lps == pytest.approx(other.point_lps, abs=10 * tolerance)
        assert mark.detection == pytest.approx(other.detection, abs=tolerance)


def test_each_of_the_phantoms_nodules_gets_one_mark(detector, phantom):
    calls = []
    marks = detector.detect(phantom.scan, find_lungs(phantom.scan), progress=lambda *call: calls.append(call))
    for nodule in phantom.nodules:
        away_mm = distances_mm(marks, nodule.center_lps)
        assert away_mm.min() < 2.5
        assert (away_mm < nodule.diameter_mm).sum() == 1
    detections = [mark.detection for mark in marks]
    assert detections == sorted(detections, reverse=True)
    assert detector.default_min_detection <= min(detections) <= max(detections) <= 1
    assert calls == sorted(calls)
    assert len(set(calls)) > 20
    assert calls[-1] == (100, 100)


def test_a_mass_on_the_pleura_gets_one_mark(detector, phantom):
    center_lps = (95, 15, -10)
    hu = phantom.scan.hu_kji.copy()
    inside = np.linalg.norm(grid_lps(phantom.scan.ijk_to_lps, hu.shape) - center_lps, axis=-1) < 33
    hu[inside & (hu < 0)] = 35
    scan = Scan(hu, phantom.scan.ijk_to_lps)
    away_mm = distances_mm(detector.detect(scan, find_lungs(scan)), center_lps)
    assert (away_mm < 36).sum() == 1
    assert away_mm.min() < 15


def test_a_crop_is_searched_whole(detector):
    marks = detector.detect(SCAN, None)
    assert len(marks) == 2
    assert all(distances_mm(marks, center_lps).min() < 1.5 for center_lps, *_ in BALLS)
    assert detector.detect(balls_scan(), None) == []


@pytest.mark.parametrize("shape_kji", [(1, 1, 1), (2, 90, 70), (70, 3, 5)])
def test_a_sliver_has_no_marks(detector, shape_kji):
    assert detector.detect(Scan(np.full(shape_kji, -850, np.int16), np.eye(4)), None) == []


@pytest.mark.parametrize(("order", "flips"), [((2, 0, 1), (1, 0, 1)), ((0, 1, 2), (1, 1, 0))])
def test_marks_do_not_depend_on_how_the_scan_is_stored(detector, order, flips):
    scan = Scan(SCAN.hu_kji, SCAN.ijk_to_lps @ np.diag([0.83, 0.83, 1.3, 1]))
    assert_same_marks(detector.detect(stored_otherwise(scan, order, flips), None), detector.detect(scan, None), 1e-3)


def test_marks_are_where_a_warped_scan_is_shown(detector):
    warp = vtkGeneralTransform()
    warp.Translate(100, 0, -20)
    marks = detector.detect(Scan(SCAN.hu_kji, SCAN.ijk_to_lps, warp), None)
    assert all(distances_mm(marks, np.subtract(center_lps, (100, 0, -20))).min() < 1.5 for center_lps, *_ in BALLS)


def test_a_threshold_only_leaves_marks_out(detector):
    everything = detector.detect(SCAN, None, 0)
    assert detector.detect(SCAN, None, everything[0].detection) == everything[:1]
    for wrong in (-0.1, 50, float("nan")):
        with pytest.raises(InputError, match="from 0 to 1"):
            detector.detect(SCAN, None, wrong)


def test_progress_can_cancel(detector):
    def cancel(done, total):
        if done > total / 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        detector.detect(SCAN, None, progress=cancel)


def test_a_scan_of_impossible_size_is_refused(detector):
    with pytest.raises(InputError, match="Check its voxel size"):
        detector.detect(Scan(SCAN.hu_kji, np.diag([700.0, 700, 700, 1])), None)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_marks_as_the_cpu_does(detector):
    assert_same_marks(Detector(device="cuda").detect(SCAN, None), detector.detect(SCAN, None), 1e-3)


def brightest_voxels(hu):
    """Stands in for a network: every cell points at its own brightest voxel."""
    n, k, j, i = np.array(hu.shape) // (1, 4, 4, 4)
    cells = hu.reshape(n, k, 4, j, 4, i, 4).transpose(0, 1, 3, 5, 2, 4, 6).reshape(n, k, j, i, 64)
    offset_kji = np.stack(np.unravel_index(cells.argmax(-1), (4, 4, 4)), -1) - 1.5
    return {"logit": cells.max(-1), "offset_kji": offset_kji, "log_diameter": np.zeros((n, k, j, i))}


@given(st.tuples(*[st.integers(0, side - 2) for side in (45, 70, 38)]))
def test_tiles_and_mirrored_views_give_each_peak_once_and_in_its_place(point_kji):
    grid = SearchGrid(np.zeros((45, 70, 38), np.int16), np.array([5.0, -7, 100]), 3.0)
    grid.hu_kji[point_kji] = 9
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(candidates, "_TILE_VOXELS", (16, 24, 100))
        (found,) = sweep(brightest_voxels, grid, min_logit=1)
    assert found.center_lps == pytest.approx(grid.to_lps(point_kji))
    if min(point_kji) > 0:  # or else the voxel repeats beyond the grid
        beside = found._replace(center_lps=found.center_lps + np.array([2.0, -2, 0.5]))
        examined = look_closer([brightest_voxels] * 3, grid, beside)
        assert examined.center_lps == pytest.approx(found.center_lps)
        assert examined.logit == 9


@given(st.tuples(*[st.integers(-12, 12)] * 3), st.integers(1, 12))
def test_a_block_repeats_the_grids_edge(low_kji, side):
    grid = SearchGrid(np.arange(120).reshape(4, 5, 6), np.zeros(3), 1.0)
    expected = np.pad(grid.hu_kji, 30, mode="edge")[tuple(slice(30 + low, 30 + low + side) for low in low_kji)]
    np.testing.assert_array_equal(grid.block(np.array(low_kji), side), expected)


def test_a_coarser_grid_stays_in_place():
    fine = SearchGrid((np.indices((10, 13, 9)).T @ (100, 10, 1)).T, np.array([1.0, 2, 3]), 1.0)
    coarse = fine.coarser(3)
    assert coarse.hu_kji[2, 3, 1] == fine.to_kji(coarse.to_lps((2, 3, 1))) @ (100, 10, 1)


def test_a_sure_mass_takes_over_its_lobules_and_a_doubtful_one_hides_no_nodule():
    def at(x_mm, diameter_mm, logit):
        return Candidate(np.array([x_mm, 0, 0]), diameter_mm, logit)

    def joined(*found):
        return [(each.center_lps[0], each.logit) for each in one_for_each_lesion(found)]

    assert joined(at(-20, 12, 4), at(0, 50, 2), at(22, 10, 3), at(45, 6, 1)) == [(0, 4), (45, 1)]
    assert joined(at(-20, 12, 4), at(0, 50, -1), at(22, 10, 3)) == [(-20, 4), (22, 3)]
    assert joined(at(0, 5, 1), at(3, 5, 2), at(11, 5, 0)) == [(3, 2), (11, 0)]
