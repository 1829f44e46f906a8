import numpy as np
import pytest

from noduletype import Scan, read_scan
from noduletype.evaluation.contrast import blood_pool_hu, contrast_band
from noduletype.phantom import UNENHANCED_BLOOD_HU, make_phantom


def test_the_phantoms_blood_is_measured_with_and_without_contrast(phantom):
    assert blood_pool_hu(phantom.scan) == pytest.approx(UNENHANCED_BLOOD_HU, abs=10)
    assert blood_pool_hu(make_phantom(blood_hu=150).scan) == pytest.approx(150, abs=10)


def test_the_answer_does_not_depend_on_how_the_scan_is_stored(phantom):
    scan = phantom.scan
    last = len(scan.hu_kji) - 1
    flipped_and_swapped = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, last], [0, 0, 0, 1]])
    other = Scan(scan.hu_kji[::-1].transpose(0, 2, 1), scan.ijk_to_lps @ flipped_and_swapped)
    assert blood_pool_hu(other) == pytest.approx(blood_pool_hu(scan), abs=1)


def test_a_cube_or_a_scan_without_lungs_gets_no_answer(phantom):
    cube = phantom.scan.cube((17, -29, -42), 25)
    assert blood_pool_hu(Scan(cube.hu_kji, cube.ijk_to_lps)) is None
    assert blood_pool_hu(Scan(phantom.scan.hu_kji[:12], phantom.scan.ijk_to_lps)) is None


@pytest.mark.parametrize("name", ["LIDC-IDRI-0003", "LIDC-IDRI-0132"])
def test_both_real_scans_are_enhanced(real_series, name):
    # LIDC flags only the first, but the heart and aorta of the second are plainly opacified.
    assert contrast_band(blood_pool_hu(read_scan(real_series[name]))) == "80 to 300 HU"


def test_the_bands_include_their_upper_limits():
    assert list(map(contrast_band, (80, 81, 300, 301))) == ["up to 80 HU", *["80 to 300 HU"] * 2, "over 300 HU"]
