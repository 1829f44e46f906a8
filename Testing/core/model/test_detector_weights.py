from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from noduletype import InputError
from noduletype.analysis.detection import Detector
from noduletype.model import detector_weights
from noduletype.model.detector_weights import BUNDLED_DETECTOR, load_detector_weights, save_detector_weights
from noduletype.model.weights import BUNDLED
from shapes import balls_scan

WEIGHTS = load_detector_weights(BUNDLED_DETECTOR)
NAME, ARRAYS = next(iter(WEIGHTS.parameters.items()))


def test_all_bundled_weights_stay_within_8_mb():
    assert sum(path.stat().st_size for path in BUNDLED.parent.iterdir()) < 8e6


def test_the_file_decides_the_threshold_and_the_windows(tmp_path):
    scan, path = balls_scan(((0, 0, 0), 9, 30)), tmp_path / "detector.npz"
    save_detector_weights(path, replace(WEIGHTS, min_detection=0.25))
    assert Detector(path).default_min_detection == 0.25
    assert Detector(path).weights_id != Detector().weights_id
    assert Detector(path).detect(scan, None, 0.5) == Detector().detect(scan, None, 0.5) != []
    save_detector_weights(path, replace(WEIGHTS, inputs=WEIGHTS.inputs._replace(windows_hu=((500, 600), (600, 700)))))
    assert Detector(path).detect(scan, None) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameters": {}}, "no network"),
        ({"parameters": {NAME: {**ARRAYS, "head.bias": np.zeros(2)}}}, "do not fit"),
        ({"parameters": {NAME: {**ARRAYS, "head.bias": np.full(5, np.nan)}}}, "NaN"),
        ({"min_detection": 2}, "threshold"),
        ({"inputs": WEIGHTS.inputs._replace(mass_voxel_mm=0)}, "masses"),
        ({"inputs": WEIGHTS.inputs._replace(windows_hu=((0, 0), (0, 1)))}, "window"),
    ],
)
def test_damaged_weights_are_refused(tmp_path, change, message):
    save_detector_weights(tmp_path / "detector.npz", replace(WEIGHTS, **change))
    with pytest.raises(InputError, match=message):
        Detector(tmp_path / "detector.npz")


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "cut.npz").write_bytes(BUNDLED_DETECTOR.read_bytes()[:5000])
    with mock.patch.object(detector_weights, "FORMAT_VERSION", 99):
        save_detector_weights(tmp_path / "newer.npz", WEIGHTS)
    for path, message in [
        (BUNDLED, "does not hold a detector"),
        (tmp_path / "absent.npz", "Cannot read"),
        (tmp_path / "cut.npz", "damaged"),
        (tmp_path / "newer.npz", "newer"),
    ]:
        with pytest.raises(InputError, match=message):
            Detector(path)
