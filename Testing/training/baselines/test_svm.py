from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from noduletype import InputError, Scan
from noduletype.base.geometry import grid_to_lps
from training.baselines.svm import METHODS, KMeansFeatures, SvmBaseline

CENTER = (25.0, 25.0, 25.0)
BALLS = {0: (0, 5), 1: (-600, 9), 3: (900, 2.5)}  # type: HU and radius


def ball(type_index, seed):
    value_hu, radius_mm = BALLS[type_index]
    inside = np.linalg.norm(np.indices((51,) * 3) - 25, axis=0) < radius_mm
    hu_kji = np.where(inside, value_hu, -850) + np.random.default_rng(seed).normal(0, 20, inside.shape)
    return SimpleNamespace(type_index=type_index, hu_kji=hu_kji, origin_lps=np.zeros(3), center_lps=CENTER)


@pytest.mark.parametrize("method", METHODS)
def test_a_baseline_learns_three_kinds_of_ball_and_votes_in_the_order_of_the_types(method):
    svm = SvmBaseline(method, [ball(kind, seed) for kind in BALLS for seed in range(3)], 120, seed=0, centroids=24)
    for kind in BALLS:
        votes = svm.votes(Scan(ball(kind, 9).hu_kji, grid_to_lps((0, 0, 0), 1.0)), CENTER)
        assert votes.argmax() == kind
        assert votes.shape == (6,) and votes.sum() == pytest.approx(1)


def test_one_type_is_refused():
    with pytest.raises(InputError, match="two types"):
        SvmBaseline(METHODS[0], [ball(0, 0)], 10, seed=0)


def test_kmeans_features_are_seeded_triangle_codes_summed_over_quadrants():
    patches = np.random.default_rng(0).integers(256, size=(4, 18, 18), dtype=np.uint8)
    features, again = (KMeansFeatures(patches, 5, np.random.default_rng(1)) for _ in range(2))
    assert np.array_equal(features(patches), again(patches))

    expected = np.zeros((2, 2, 5))
    for row, column in np.ndindex(4, 4):
        field = patches[0, 2 * row : 2 * row + 12, 2 * column : 2 * column + 12].ravel().astype(float)
        field = features._whitened((field - field.mean()) / np.sqrt(field.var() + 10))
        distances = cdist([field], features._centroids)[0]
        expected[row // 2, column // 2] += np.maximum(distances.mean() - distances, 0)
    assert features(patches)[0] == pytest.approx(expected.ravel(), abs=0.01)
