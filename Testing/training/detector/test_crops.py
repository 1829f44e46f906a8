import numpy as np
import pytest

from noduletype.analysis.search_grid import search_grid
from shapes import balls_scan
from training.data.marks import IRRELEVANT, NODULE, ReferenceMark
from training.detector.crops import CropMark, cut_crop, targets
from training.detector.synthetic import paint_ground_glass, paint_mass


def centroid_and_diameter(inside):
    return np.argwhere(inside).mean(0), (6 * inside.sum() / np.pi) ** (1 / 3)


@pytest.mark.parametrize("seed", range(12))
def test_a_mark_stays_on_its_nodule_however_the_crop_is_turned(seed):
    mark = ReferenceMark(np.array([3.0, -2, 1]), 10, NODULE)
    grid = search_grid(balls_scan((mark.center_lps, 10, 0), noise_hu=0), None)
    crop = cut_crop(grid, np.zeros(3), [mark], np.random.default_rng(seed))
    center_kji, diameter = centroid_and_diameter(crop.hu_kji > -430)
    assert crop.marks[0].center_kji == pytest.approx(center_kji, abs=0.3)
    assert crop.marks[0].diameter_voxels == pytest.approx(diameter, rel=0.05)


def test_an_irrelevant_finding_is_neither_nodule_nor_background():
    grid = search_grid(balls_scan(), None)
    crop = cut_crop(grid, np.zeros(3), [ReferenceMark(np.zeros(3), 10, IRRELEVANT)], np.random.default_rng(0))
    wanted = targets(crop.marks)
    assert not wanted.find_weight.any()
    assert 10 < (~wanted.is_background).sum() < 40


@pytest.mark.parametrize("diameter", [3, 30])
def test_a_nodule_weighs_one_whatever_its_size_and_its_cells_point_at_it(diameter):
    center_kji = np.array([19.5, 19.5, 15.5])  # as far from the middle of any cell as can be
    wanted = targets([CropMark(center_kji, diameter, True)])
    assert (wanted.find_weight.sum(), wanted.place_weight.sum()) == pytest.approx((1, 1))
    cells = np.flatnonzero(wanted.place_weight)
    middles_kji = 4 * np.transpose(np.unravel_index(cells, (10, 10, 10))) + 1.5
    np.testing.assert_allclose(middles_kji + wanted.offset_kji[cells] - center_kji, 0, atol=1e-9)
    assert not wanted.is_background[cells].any()


@pytest.mark.parametrize("seed", range(6))
def test_ground_glass_leaves_a_vessel_visible(seed):
    hu = np.full((40, 40, 40), -860, np.float32)
    hu[20, 20] = 40
    paint_ground_glass(hu, np.full(3, 20.0), np.random.default_rng(seed))
    assert (hu[20, 20] == 40).all()
    assert -780 < hu[19, 19:22, 19:22].mean() < 0
    assert hu[0, 0, 0] == -860


def test_a_mass_that_cannot_be_seen_is_not_painted():
    wall = np.full((40, 40, 40), -50, np.float32)
    assert paint_mass(wall, np.full(3, 20.0), np.random.default_rng(0)) is None
    assert (wall == -50).all()
