"""The outline network trains again where a search from the background ends, but never on a marked nodule."""

import numpy as np

from noduletype.analysis.crop_prediction import CropPrediction
from noduletype.base.geometry import grid_to_lps
from training.data.chests import TrainingChest
from training.data.marks import ReferenceMark
from training.networks.false_lesions import FalseLesions
from training.networks.sites import Site, Sites
from training.networks.specification import new_specification


def test_a_false_lesion_is_followed_to_its_centre_unless_it_is_marked():
    voxels, mark = np.zeros((80, 80, 80), np.int16), ReferenceMark(np.array([62.0, 60, 60]), 6.0, "nodule")
    false_lesions = FalseLesions(Sites([], [TrainingChest("", "", 0, voxels, voxels, np.zeros(3), {}, [mark])]))
    logits = np.full((24, 24, 24), -8.0)
    logits[9:15, 9:15, 11:17] = 8  # 6 mm wide, and 2 mm along x from the middle
    outputs = {"outline_logits": logits, "presence_logit": np.array(3.0)}
    crop = CropPrediction(logits, grid_to_lps([-11.5] * 3, 1), outputs, (0, 0, 0), new_specification("compact").search)
    rng = np.random.default_rng(0)
    for middle in [(20, 30, 40), (60, 60, 60)] * 60:
        false_lesions.follow(0, crop, grid_to_lps(middle, 1), rng)
    assert len(false_lesions.waiting) > 45 and np.allclose(false_lesions.waiting, [0, 22, 30, 40, 6])
    fresh = Site(0, np.zeros(3), 10)
    assert {false_lesions.instead_of(fresh, rng).long_mm for _ in range(10)} == {6, 10}
