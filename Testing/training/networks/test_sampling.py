import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from noduletype.analysis.locate import cut_crop
from noduletype.base.geometry import grid_to_lps
from noduletype.imaging.scan import Cube, Scan
from noduletype.imaging.views import cut_close_ups, cut_triplets
from noduletype.model.networks.tensors import to_numpy, to_torch
from training.data.simulate import CONDITIONS, low_dose, sharp_kernel, thick_slices
from training.networks.sampling import random_rotation, sample_close_up, sample_crop, sample_triplet
from training.networks.specification import new_specification, published_views

SPEC = new_specification("compact")
TEXTURE = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 2000, (51, 51, 51)), 1.2).astype(np.float32)


@pytest.mark.parametrize(("spec", "share"), [(SPEC.triplets.views, 1e-4), (published_views(3), 0.03)])
@settings(max_examples=6)
@given(st.tuples(*[st.floats(24, 26)] * 3), st.integers(0, 5))
def test_torch_cuts_the_planes_that_vtk_does(spec, share, center, index):
    expected = cut_triplets(Cube(TEXTURE, np.zeros(3)), center, spec)[index]
    sampled = to_numpy(sample_triplet(to_torch(TEXTURE), np.array(center), spec.rotations()[index], spec))
    assert np.abs(sampled - expected).mean() < share * TEXTURE.std()


@settings(max_examples=6)
@given(st.tuples(*[st.floats(24, 26)] * 3), st.floats(16, 48))
def test_torch_cuts_the_close_up_that_vtk_does(center, width_mm):
    expected = cut_close_ups(Cube(TEXTURE, np.zeros(3)), center, width_mm, SPEC.close_up)[0]
    sampled = to_numpy(sample_close_up(to_torch(TEXTURE), np.array(center), np.eye(3), width_mm, SPEC.close_up))
    assert np.abs(sampled - expected).mean() < 1e-4 * TEXTURE.std()


@settings(max_examples=12)
@given(st.tuples(*[st.integers(2300, 2700)] * 3), st.sampled_from([1.0, 1.15, 1.15**4, 1.15**7]))
def test_torch_cuts_the_3d_crop_that_a_click_does(center_hundredths, voxel_mm):
    center, hu_kji = np.array(center_hundredths) / 100, TEXTURE.clip(-1024)  # a training cube is clamped as a scan is
    expected, _ = cut_crop(Scan(hu_kji, grid_to_lps((0, 0, 0), 1.0)), center, voxel_mm, SPEC.crop.voxels)
    sampled = to_numpy(sample_crop(to_torch(hu_kji)[None], center, np.eye(3) * voxel_mm, SPEC.crop.voxels))[0]
    assert np.abs(sampled - expected).max() < 1e-3 * TEXTURE.std()


@given(st.integers(0, 10**6))
def test_random_rotations_keep_lengths(seed):
    frame = random_rotation(np.random.default_rng(seed))
    np.testing.assert_allclose(frame @ frame.T, np.eye(3), atol=1e-9)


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
