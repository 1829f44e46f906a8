import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from noduletype.compare.correlation import best_shift, correlate
from noduletype.compare.measuring import volume_error

IMAGE = ndimage.gaussian_filter(np.random.default_rng(0).normal(-800, 2000, (22, 24, 26)), 1.5)


@settings(max_examples=15)
@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_a_block_is_found_to_a_fraction_of_a_voxel_whatever_its_contrast(shift_ijk):
    template = ndimage.shift(IMAGE, -np.array(shift_ijk[::-1]), mode="nearest")[5:-5, 5:-5, 5:-5]
    assert best_shift(correlate(0.5 * template + 100, IMAGE))[0] == pytest.approx(shift_ijk, abs=0.25)


def test_what_has_no_weight_does_not_count():
    template, weights = IMAGE[5:-5, 5:-5, 5:-5].copy(), np.ones((12, 14, 16))
    template[3:9, 3:9, 3:9], weights[3:9, 3:9, 3:9] = 50, 0
    assert correlate(template, IMAGE, weights)[5, 5, 5] == pytest.approx(1, abs=1e-3)
    assert correlate(template, IMAGE)[5, 5, 5] < 0.5


@given(st.floats(0, 60), st.floats(0, 10), st.floats(0.3, 10), st.floats(0, 5))
def test_the_error_never_rises_with_size_or_falls_with_thickness(diameter_mm, larger_mm, slice_mm, thicker_mm):
    error = volume_error(diameter_mm, slice_mm)
    assert 0.25 <= volume_error(diameter_mm + larger_mm, slice_mm) <= error
    assert error <= volume_error(diameter_mm, slice_mm + thicker_mm)
