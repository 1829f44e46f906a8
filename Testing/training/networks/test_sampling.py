import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from noduletype.analysis.crops import cut_crop
from noduletype.base.geometry import grid_to_lps
from noduletype.imaging.scan import Cube, Scan
from noduletype.imaging.views import cut_triplets
from noduletype.model.networks.tensors import to_numpy
from training.data.chests import TrainingChest
from training.data.simulate import CONDITIONS, low_dose, sharp_kernel, thick_slices
from training.networks.blocks import BlockCutter
from training.networks.sampling import sample_crops, sample_triplets
from training.networks.sites import Site, Sites
from training.networks.specification import new_specification, published_views

SPEC = new_specification("compact")
TEXTURE = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 2000, (51, 51, 51)), 1.2).astype(np.float32)


def block_at(hu_kji, click_ijk, step_mm=1):
    chest = TrainingChest("", "", 0, hu_kji, hu_kji < 0, np.zeros(3), {})
    cutter = BlockCutter(Sites([], [chest]), 48, "cpu")
    return cutter.blocks([Site(0, click_ijk, 8)], np.array([click_ijk]), np.array([step_mm]), None)


@pytest.mark.parametrize(("spec", "share"), [(SPEC.triplets.views_for(11), 1e-4), (published_views(3), 0.03)])
@settings(max_examples=6)
@given(st.tuples(*[st.floats(24.6, 25.4)] * 3), st.integers(0, 2))
def test_torch_cuts_the_planes_that_vtk_does(spec, share, center, index):
    hu_kji = TEXTURE.astype(np.int16)
    expected = cut_triplets(Cube(hu_kji, np.zeros(3)), center, spec)[index]
    block = block_at(hu_kji, np.array(center))
    sampled = to_numpy(sample_triplets(block.hu, block.clicks_ijk, spec.rotations()[[index]], [spec]))[0]
    assert np.abs(sampled - expected).mean() < share * TEXTURE.std()


@settings(max_examples=12)
@given(st.tuples(*[st.integers(2400, 2599)] * 3), st.sampled_from([1.0, 1.15, 1.15**2]))
def test_torch_cuts_the_3d_crop_that_a_click_does(center_hundredths, voxel_mm):
    center, hu_kji = np.array(center_hundredths) / 100, TEXTURE.clip(-1024).astype(np.int16)
    expected, _ = cut_crop(Scan(hu_kji, grid_to_lps((0, 0, 0), 1.0)), center, voxel_mm, SPEC.crop.voxels)
    sampled = to_numpy(sample_crops(block_at(hu_kji, center).hu[:, None], np.eye(3)[None] * voxel_mm, SPEC.crop.voxels))
    assert np.abs(sampled[0, 0] - expected).max() < 1e-3 * TEXTURE.std()


@settings(max_examples=12)
@given(st.tuples(*[st.floats(10, 40)] * 3), st.integers(1, 4))
def test_a_block_knows_where_its_click_is_at_any_step(click, step_mm):
    ramp = np.tensordot([100, 10, 1], np.indices((51, 51, 51)), 1).astype(np.int16)
    block = block_at(ramp, np.array(click), step_mm)
    at_click = ndimage.map_coordinates(to_numpy(block.hu[0]), block.clicks_ijk[:, ::-1].T, order=1)
    assert at_click == pytest.approx(np.dot(click, [1, 10, 100]), abs=0.01)


@pytest.mark.parametrize("name", CONDITIONS)
def test_simulations_keep_hounsfield_units(name):
    flat = np.full((51, 51, 51), -800, np.float32)
    assert CONDITIONS[name](flat, np.random.default_rng(0)).mean() == pytest.approx(-800, abs=2)


def test_simulations_do_what_they_say():
    rng = np.random.default_rng(0)
    thick = thick_slices(TEXTURE, rng, 5.0)
    assert np.diff(thick, axis=0).std() < 0.5 * np.diff(TEXTURE, axis=0).std()
    assert np.diff(sharp_kernel(TEXTURE, rng, 1.0), axis=2).std() > 1.15 * np.diff(TEXTURE, axis=2).std()
    assert (low_dose(TEXTURE, rng, 50.0) - TEXTURE).std() == pytest.approx(50, rel=0.05)
