from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noduletype.base.geometry import grid_to_lps, rotation_about
from noduletype.case.outlines import measure_edit
from noduletype.finding import Outline
from noduletype.imaging.measure import measure
from noduletype.imaging.scan import Scan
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


@pytest.mark.parametrize(
    ("diameters_mm", "plane", "normal"), [((12, 8, 18), "coronal", 1), ((8, 12, 18), "sagittal", 0)]
)
def test_the_guidelines_axes_are_in_the_plane_in_which_the_nodule_is_largest(diameters_mm, plane, normal):
    size = measure(LUNG, ellipsoid(diameters_mm))
    axes = size.guideline_axes
    assert (size.long_mm, size.short_mm) == pytest.approx((12, 8), abs=0.6)
    assert axes.plane == plane
    assert (axes.long_mm, axes.short_mm) == pytest.approx((18, 12), abs=0.6)
    ends = np.array([*axes.long_axis_lps, *axes.short_axis_lps])
    assert ends[:, normal] == pytest.approx([0] * 4, abs=1)
    assert np.ptp(ends[:2, 2]) == pytest.approx(18, abs=0.6)


@pytest.mark.parametrize(("slice_mm", "plane"), [(1, "coronal"), (2.5, "coronal"), (5, "axial")])
def test_a_height_that_the_slices_blur_explains_stays_axial(slice_mm, plane):
    size = measure(replace(LUNG, thickness_mm=slice_mm), ellipsoid((10, 9, 15)))
    assert size.guideline_axes.plane == plane


def test_the_cores_density_leaves_out_the_rim():
    size = measure(balls_scan(((0, 0, 0), 9, 50)), ellipsoid((10, 10, 10)))
    assert size.mean_hu < -100
    assert size.core_hu == pytest.approx(50, abs=10)


def ground_glass_with(is_dense):
    scan = balls_scan(((0, 0, 0), 20, -600))
    x, y, z = np.moveaxis(grid_lps(scan.ijk_to_lps, scan.hu_kji.shape), -1, 0)
    return Scan(np.where(is_dense(x, y, z), 30, scan.hu_kji), scan.ijk_to_lps)


def test_a_vessel_through_the_core_is_not_solid_part():
    scan = ground_glass_with(lambda x, y, z: (x**2 + y**2 + z**2 < 3.5**2) | (np.hypot(y - 0.5, z - 0.5) < 1))
    size = measure(scan, ellipsoid((20, 20, 20)))
    assert size.solid_mm == pytest.approx(7, abs=2)  # with the vessel, 20
    assert np.linalg.norm(np.subtract(*size.solid_axis_lps)) == pytest.approx(size.solid_mm)


def test_a_flat_core_that_reaches_the_surface_stays_whole():
    scan = ground_glass_with(lambda x, y, z: (np.hypot(x - 5, y) < 5) & (abs(z - 0.5) < 1))
    assert measure(scan, ellipsoid((20, 20, 20))).solid_mm == pytest.approx(10, abs=1)


def edit(diameters_mm, keeps):
    """The model's size of an ellipsoid with a rim of 1 mm, and the size after erasing all that `keeps` does not."""
    outline = ellipsoid(diameters_mm)
    before = measure(LUNG, replace(outline, extent_kji=ellipsoid(np.add(diameters_mm, 2)).mask_kji))
    kept = keeps(*np.moveaxis(grid_lps(outline.ijk_to_lps, outline.mask_kji.shape), -1, 0))
    return before, measure_edit(LUNG, Outline(outline.mask_kji & kept, outline.ijk_to_lps), outline, before)


def test_an_edit_across_one_axis_leaves_the_other_as_long_as_it_was():
    before, after = edit((20, 12, 10), lambda x, y, z: y < 3)
    assert after.long_mm == before.long_mm
    assert after.short_mm < 11
    assert np.linalg.norm(np.subtract(*after.long_axis_lps)) == pytest.approx(after.long_mm)
    before, after = edit((20, 12, 10), lambda x, y, z: abs(x) < 8)
    assert (after.long_mm, after.short_mm) == (pytest.approx(17.5, abs=1), before.short_mm)


def test_an_untouched_short_axis_keeps_its_length_when_it_becomes_the_long_one():
    before, after = edit((20, 16, 10), lambda x, y, z: abs(x) < 3)
    assert after.long_mm == before.short_mm


def test_an_edit_beside_coronal_axes_leaves_them_alone():
    before, after = edit((12, 8, 20), lambda x, y, z: y < 2)
    assert before.larger_plane and after.larger_plane == before.larger_plane
