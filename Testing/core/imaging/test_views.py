import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from noduletype.base.geometry import AIR_HU, ViewSpec, grid_to_lps, plane_axes, published_rotation
from noduletype.imaging.scan import Cube
from noduletype.imaging.views import cut_triplets
from shapes import grid_lps

SPEC = ViewSpec((10.0, 20.0, 40.0), 32, 6, "spread", cubic=False)


def ramp_cube(slope):
    origin = np.full(3, -25.0)
    return Cube(grid_lps(grid_to_lps(origin, 1.0), (51, 51, 51)) @ slope, origin)


@given(st.integers(1, 200), st.floats(0, 1))
def test_the_published_rotations_follow_the_formula(count, share):
    index = int(share * (count - 1))
    expected = Rotation.from_euler("xyz", [index * np.pi / (2 * count)] * 3).as_matrix()
    np.testing.assert_allclose(published_rotation(index, count), expected, atol=1e-12)


def test_every_triplet_is_three_orthogonal_planes():
    axes = plane_axes(SPEC.rotations())
    normals = np.cross(axes[:, :, 0], axes[:, :, 1])
    np.testing.assert_allclose(normals @ normals.transpose(0, 2, 1), np.tile(np.eye(3), (6, 1, 1)), atol=1e-12)


def test_the_first_triplet_hangs_as_radiologists_expect():
    views = cut_triplets(ramp_cube([1, 10, 20]), (0, 0, 0), SPEC)[0, 0] / (10 / 32)
    assert views[:, 0, 1] - views[:, 0, 0] == pytest.approx([1, 1, 10], abs=0.01)  # left, left, posterior
    assert views[:, 1, 0] - views[:, 0, 0] == pytest.approx([10, -20, -20], abs=0.01)  # posterior, inferior, inferior


@given(st.tuples(*[st.floats(-0.5, 0.5)] * 3))
def test_every_view_is_centred_on_the_point(point):
    views = cut_triplets(ramp_cube([3, -2, 5]), point, SPEC)
    np.testing.assert_allclose(views[..., 15:17, 15:17].mean((3, 4)), np.dot(point, [3, -2, 5]), atol=0.01)


def test_corners_that_leave_a_training_cube_are_blank():
    views = cut_triplets(ramp_cube([0, 0, 0]), (0, 0, 0), SPEC)
    assert (views[:, 2, :, 0, 0] == AIR_HU).all()
    assert not views[:, :2].any() and not views[:, 2, :, 16].any()
