import numpy as np
import pytest

from noduletype.evaluation.measures import Bands, calibration_error


def test_calibration_error_weighs_each_bins_gap_by_its_count():
    confidence, right = np.array([1.0, 0.9, 0.95, 0.55]), np.array([1, 0, 1, 1])
    assert calibration_error(confidence, right) == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.45)


def test_a_band_includes_its_upper_limit_and_no_band_holds_the_unknown():
    masks = Bands((5, 7), "mm").masks(np.array([5, 5.1, 7, 7.1, np.nan]))
    found = {name: np.flatnonzero(mask).tolist() for name, mask in masks.items()}
    assert found == {"up to 5 mm": [0], "over 5 to 7 mm": [1, 2], "over 7 mm": [3]}
