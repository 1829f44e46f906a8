from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonTransforms import vtkThinPlateSplineTransform

from noduletype.analysis.lungs import find_lungs
from noduletype.analysis.region import Region
from noduletype.base.geometry import apply, grid_to_lps
from noduletype.imaging import masks
from noduletype.imaging.scan import Scan
from noduletype.location import Side
from noduletype.phantom import anatomy
from training.lungs.lung_figures import score
from training.lungs.variants import VARIANTS, Chest

SMALL_MASKS = arrays(bool, (5, 6, 7), elements=st.booleans())


@pytest.fixture(scope="module")
def chest(phantom, phantom_lungs):
    return Chest(phantom.scan, phantom_lungs)


def test_the_masks_are_the_phantoms_lungs(phantom, phantom_lungs):
    points_lps = np.random.default_rng(0).uniform(*phantom.scan.bounds_lps, (20_000, 3))
    in_lung = anatomy.lung(*points_lps.T) < 0
    for side, on_side in ((Side.LEFT, points_lps[:, 0] > 2), (Side.RIGHT, points_lps[:, 0] < 2)):
        found, true = phantom_lungs.by_side[side].contains(points_lps), in_lung & on_side
        assert found[true].mean() > 0.96
        assert true[found].mean() > 0.88
    assert phantom_lungs.whole_sides == set(Side)
    assert not phantom_lungs.distance_mm([nodule.center_lps for nodule in phantom.nodules]).any()
    true_bounds_lps = [points_lps[in_lung].min(0), points_lps[in_lung].max(0)]
    np.testing.assert_allclose(phantom_lungs.bounds_lps, true_bounds_lps, atol=10)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_hard_case_keeps_its_lungs_and_refuses_what_is_outside(chest, name):
    counts = score(VARIANTS[name](chest))
    assert counts["lung points"] > 10
    assert (counts["refused"], counts["wrong side"], counts["accepted"]) == (0, 0, 0)


@pytest.mark.parametrize("name", ["mass on the lateral pleura", "mass on the rear pleura", "head and abdomen"])
def test_the_mask_holds_a_pleural_mass_and_no_other_gas(chest, name):
    variant = VARIANTS[name](chest)
    lungs = find_lungs(variant.scan)
    assert (lungs.distance_mm(np.concatenate(list(variant.lung_lps.values()))) < 3).mean() > 0.9
    np.testing.assert_allclose(lungs.bounds_lps, chest.lungs.bounds_lps, atol=10)


@pytest.mark.parametrize("name", ["lower half", "small field, padded with air", "airless left lung"])
def test_a_lung_that_is_cut_or_alone_is_not_whole(chest, name):
    assert not find_lungs(VARIANTS[name](chest).scan).whole_sides


@pytest.mark.parametrize(
    ("order", "flipped"), [((0, 1, 2), (0,)), ((0, 1, 2), (1, 2)), ((2, 0, 1), (0, 1, 2))], ids=["feet", "prone", "sag"]
)
def test_storage_order_does_not_matter(phantom, phantom_lungs, order, flipped):
    hu_kji, matrix = phantom.scan.hu_kji, phantom.scan.ijk_to_lps.copy()
    for axis in flipped:
        matrix[:, 3] += matrix[:, 2 - axis] * (hu_kji.shape[axis] - 1)
        matrix[:, 2 - axis] *= -1
    columns = [*(2 - axis for axis in order[::-1]), 3]
    lungs = find_lungs(Scan(np.flip(hu_kji, flipped).transpose(order), matrix[:, columns]))
    np.testing.assert_allclose(lungs.origin_lps, phantom_lungs.origin_lps)
    for name in ("left_kji", "right_kji", "chest_kji"):
        np.testing.assert_array_equal(getattr(lungs, name), getattr(phantom_lungs, name))


def test_the_lungs_follow_a_warp(chest):
    shift_mm = np.array([150.0, -20, 30])
    source, target = vtkPoints(), vtkPoints()
    for point in [(0, 0, 0), *(200 * np.eye(3)), *(-200 * np.eye(3))]:
        source.InsertNextPoint(*(point + shift_mm))
        target.InsertNextPoint(*(point if np.any(point) else (3, 3, 3)))
    warp = vtkThinPlateSplineTransform()
    warp.SetBasisToR()
    warp.SetSourceLandmarks(source)
    warp.SetTargetLandmarks(target)
    lungs = find_lungs(Scan(chest.hu_kji, grid_to_lps(chest.origin_lps, 2.0), warp=warp))
    for side, points_lps in chest.lung_lps.items():
        assert lungs.by_side[side].distance_mm(points_lps + shift_mm).max() < 2


def test_nan_outside_the_body_is_air(chest):
    hu_kji = np.where(chest.hu_kji < -990, np.nan, chest.hu_kji)
    np.testing.assert_allclose(find_lungs(chest.variant(hu_kji).scan).bounds_lps, chest.lungs.bounds_lps, atol=4)


@pytest.mark.parametrize("side_mm", [51, 8000])
def test_a_crop_or_an_impossible_size_is_refused_without_reading_a_voxel(side_mm):
    assert find_lungs(Scan(SimpleNamespace(shape=(side_mm,) * 3), np.eye(4))) is None


@pytest.mark.parametrize("value_hu", [-1000, -850, 40])
def test_an_even_volume_has_no_lungs(value_hu):
    assert find_lungs(Scan(np.full((60, 60, 60), value_hu, np.int16), grid_to_lps((0, 0, 0), 4.0))) is None


def test_bowel_gas_is_no_lung():
    hu_kji = np.full((80, 80, 100), -1000, np.int16)
    hu_kji[:, 10:70, 10:90] = 30
    hu_kji[10:70, 20:40, 20:80] = -995
    assert find_lungs(Scan(hu_kji, grid_to_lps((0, 0, 0), 3.0))) is None


@given(SMALL_MASKS)
def test_morphology_agrees_with_scipy(mask):
    np.testing.assert_array_equal(masks.dilated(mask), ndimage.binary_dilation(mask))
    np.testing.assert_array_equal(masks.eroded(mask), ndimage.binary_erosion(mask, border_value=1))
    np.testing.assert_array_equal(masks.onward(mask, 1), np.cumsum(mask, 1) > 0)
    assert masks.closed(mask, 3)[mask].all()


@given(SMALL_MASKS)
def test_distance_is_to_the_nearest_voxel(mask):
    region = Region(mask, np.array([5.0, -7, 9]), 3.0)
    points_lps = np.random.default_rng(0).uniform(-20, 40, (4, 50, 3))
    centers_lps = apply(grid_to_lps(region.origin_lps, 3.0), np.argwhere(mask)[:, ::-1])
    offsets_mm = points_lps[..., None, :] - centers_lps
    inside = (np.abs(offsets_mm).max(-1) < 1.5).any(-1)
    expected_mm = np.where(inside, 0, np.linalg.norm(offsets_mm, axis=-1).min(-1, initial=np.inf) - 1.5)
    np.testing.assert_allclose(region.distance_mm(points_lps), expected_mm, atol=1e-9)
