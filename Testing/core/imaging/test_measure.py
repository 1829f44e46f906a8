import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noduletype.base.geometry import grid_to_lps, rotation_about
from noduletype.finding import Outline
from noduletype.imaging.measure import measure
from shapes import balls_scan, grid_lps

LUNG = balls_scan()


def ellipsoid(diameters_mm, angle_rad=0.0, ijk_to_lps=None, shape=(70, 70, 70)):
    ijk_to_lps = grid_to_lps((-17.3,) * 3, 0.5) if ijk_to_lps is None else ijk_to_lps
    scaled = grid_lps(ijk_to_lps, shape) @ rotation_about(2, angle_rad) / np.divide(diameters_mm, 2)
    return Outline(np.linalg.norm(scaled, axis=-1) <= 1, ijk_to_lps)


@settings(max_examples=25)
@given(st.floats(6, 28), st.floats(0.5, 0.9), st.floats(6, 32), st.floats(0, 3.1))
def test_an_ellipsoid_gives_its_axial_axes_and_volume(long_mm, ratio, height_mm, angle_rad):
    size = measure(LUNG, ellipsoid((long_mm, long_mm * ratio, height_mm), angle_rad))
    assert size.long_mm == pytest.approx(long_mm, abs=0.55)
    assert size.short_mm == pytest.approx(long_mm * ratio, abs=0.9)
    assert size.volume_mm3 == pytest.approx(np.pi / 6 * long_mm**2 * ratio * height_mm, rel=0.05)
    long, short = (np.subtract(*ends) for ends in (size.long_axis_lps, size.short_axis_lps))
    assert (np.linalg.norm(long), long @ short, long[2]) == pytest.approx((size.long_mm, 0, 0), abs=1e-6)


def test_an_outline_on_a_sagittal_anisotropic_grid_is_still_measured_axially():
    ijk_to_lps = np.array([[0, 0, -1.25, 20], [0.7, 0, 0, -20], [0, -0.7, 0, 20], [0, 0, 0, 1]])
    size = measure(LUNG, ellipsoid((16, 10, 26), 0.4, ijk_to_lps, (33, 58, 58)))
    assert (size.long_mm, size.short_mm) == pytest.approx((16, 10), abs=1.25)  # one of its voxels
    assert size.volume_mm3 == pytest.approx(np.pi / 6 * 16 * 10 * 26, rel=0.04)


@pytest.mark.parametrize("core_mm", [0, 4, 6, 9])
def test_the_solid_core_of_a_part_solid_phantom(core_mm):
    scan = balls_scan(((0, 0, 0), 16, -600), *[((1, 0, 0), core_mm, 30)] * bool(core_mm))
    size = measure(scan, ellipsoid((16, 16, 16)))
    assert size.solid_mm == pytest.approx(core_mm, abs=0.7)
    assert size.mean_hu == pytest.approx(-600 + 630 * (core_mm / 16) ** 3, abs=30)


def test_an_empty_outline_has_no_size_and_one_voxel_has_one():
    mask = np.zeros((3, 3, 3), bool)
    assert measure(LUNG, Outline(mask, np.eye(4))) is None
    mask[1, 1, 1] = True
    assert measure(LUNG, Outline(mask, np.eye(4))).volume_mm3 == pytest.approx(1)
