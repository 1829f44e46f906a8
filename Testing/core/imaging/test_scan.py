import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from noduletype import InputError, Scan
from noduletype.base.geometry import AIR_HU, grid_to_lps, rotation_about
from shapes import grid_lps, stored_otherwise

IJK_TO_LPS = np.array([[0.7, 0, 0, -10.3], [0, 0.8, 0, 40.1], [0, 0, 2.5, -200], [0, 0, 0, 1]])
NOISE = Scan(np.random.default_rng(0).integers(-1000, 400, (14, 40, 44)).astype(np.int16), IJK_TO_LPS)
SLOPE = np.array([3.0, -2.0, 1.5])
points = st.tuples(st.floats(-8, 18), st.floats(42, 70), st.floats(-198, -170))


@given(points, st.permutations([0, 1, 2]), st.tuples(*[st.booleans()] * 3))
def test_a_cube_does_not_depend_on_how_the_scan_is_stored(point, order, flips):
    cube, other = NOISE.cube(point, 6), stored_otherwise(NOISE, order, flips).cube(point, 6)
    assert other.origin_lps == pytest.approx(cube.origin_lps)
    np.testing.assert_allclose(other.hu_kji, cube.hu_kji, atol=0.1)


@given(st.floats(0, 6.3), st.floats(0, 6.3))
def test_an_oblique_scan_is_sampled_in_patient_space(first_rad, second_rad):
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :3] = rotation_about(0, first_rad) @ rotation_about(2, second_rad) * [0.7, 0.9, 2.0]
    ijk_to_lps[:3, 3] = -ijk_to_lps[:3, :3] @ [15, 15, 15]
    cube = Scan(grid_lps(ijk_to_lps, (31, 31, 31)) @ SLOPE, ijk_to_lps).cube((0, 0, 0), 4)
    np.testing.assert_allclose(cube.hu_kji, grid_lps(cube.ijk_to_lps, (9, 9, 9)) @ SLOPE, atol=0.01)


def test_a_warp_moves_the_voxels_and_not_only_the_click():
    warp = vtkGeneralTransform()
    warp.Scale(2, 1, 0.5)
    ijk_to_lps = grid_to_lps((-20, -20, -20), 1.0)
    cube = Scan(grid_lps(ijk_to_lps, (41, 41, 41)) @ SLOPE, ijk_to_lps, warp).cube((1, 2, 3), 5)
    np.testing.assert_allclose(cube.hu_kji, grid_lps(cube.ijk_to_lps, (11, 11, 11)) * [2, 1, 0.5] @ SLOPE, atol=0.01)


def test_only_the_neighbourhood_is_touched():
    terabyte = np.broadcast_to(np.int16(-800), (8000, 8000, 8000))
    assert (Scan(terabyte, np.eye(4)).cube((4000, 4000, 4000), 25).hu_kji == -800).all()


def test_padding_is_clamped_before_interpolation_and_the_scan_is_left_alone():
    hu = np.zeros((4, 4, 4), np.float32)
    hu[..., :2] = -3024
    cube = Scan(hu, grid_to_lps((0, 0, 0), 2.0)).cube((3, 3, 3), 1)
    assert cube.hu_kji[1, 1].tolist() == [AIR_HU, AIR_HU / 2, 0]
    assert hu.min() == -3024


def test_the_edge_repeats_beyond_the_scan():
    hu_kji = NOISE.cube((0, 50, -200), 8).hu_kji
    np.testing.assert_allclose(hu_kji[0], hu_kji[8], atol=0.01)


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ((-5, -50, -180), "RAS and LPS"),
        ((20, 20, 7), "voxel indices"),
        ((0, 50, 900), "outside"),
        ((np.nan, 0, 0), "finite"),
    ],
)
def test_a_point_outside_is_explained(point, cause):
    with pytest.raises(InputError, match=cause):
        NOISE.require_inside(point)


def test_nan_near_the_point_is_refused():
    with pytest.raises(InputError, match="NaN"):
        Scan(np.full((5, 5, 5), np.nan), np.eye(4)).cube((2, 2, 2), 1)
