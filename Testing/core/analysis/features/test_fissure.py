from types import SimpleNamespace

import numpy as np
import pytest

from noduletype.analysis.features.fissure import find_fissure, fissure_features
from noduletype.imaging.scan import Scan
from noduletype.model.weights import BUNDLED, load_weights
from shapes import balls_scan, grid_lps

SPEC = load_weights(BUNDLED).specification.fissure
SCAN = balls_scan(((0, 0, 0), 6, 20), noise_hu=30)
POINTS = grid_lps(SCAN.ijk_to_lps, SCAN.hu_kji.shape)


def plane_in(extra_hu):
    return find_fissure(Scan(SCAN.hu_kji + extra_hu, SCAN.ijk_to_lps).cube((0, 0, 0), 25), (0, 0, 0), 3, SPEC)


@pytest.mark.parametrize("seed", range(5))
def test_a_faint_plane_is_found_in_any_direction(seed):
    normal = np.random.default_rng(seed).standard_normal(3)
    normal /= np.linalg.norm(normal)
    plane = plane_in(70 * np.exp(-((POINTS @ normal - 2) ** 2)))
    assert abs(np.dot(plane.normal_lps, normal)) > np.cos(np.radians(6))
    assert plane.offset_mm * np.dot(plane.normal_lps, normal) == pytest.approx(2, abs=0.7)
    assert plane.contrast_hu > 25


def test_neither_a_vessel_nor_the_chest_wall_is_a_fissure():
    vessel, wall = np.hypot(POINTS[..., 0], POINTS[..., 1]) < 1.5, POINTS[..., 0] > 3
    assert plane_in(800 * vessel).contrast_hu < 12
    assert plane_in(900 * wall).contrast_hu < 12


def features_of(extra_hu):
    return fissure_features(plane_in(extra_hu), np.eye(3), SimpleNamespace(long_mm=6), SPEC)


def test_a_sheet_is_even_and_a_fan_of_vessels_in_one_plane_is_not():
    sheet = np.exp(-(POINTS[..., 2] ** 2))
    spokes = np.cos(8 * np.arctan2(POINTS[..., 1], POINTS[..., 0])) > 0.6
    fissure, fan = features_of(70 * sheet), features_of(400 * sheet * spokes)
    assert fan["fissure"] > 0.8  # twice the faintest contrast that counts
    assert fissure["fissure_evenness"] > 2 * fan["fissure_evenness"]


@pytest.mark.parametrize(("normal_lps", "slope"), [((0, -1, 1), 0.5), ((0, 1, 1), -0.5), ((0, 0, 1), 0)])
def test_the_slope_is_highest_for_a_plane_that_rises_toward_the_back(normal_lps, slope):
    sheet = np.exp(-((POINTS @ normal_lps / np.linalg.norm(normal_lps)) ** 2))
    assert features_of(70 * sheet)["fissure_slope"] == pytest.approx(slope, abs=0.08)
