import numpy as np
import pytest

from noduletype.analysis.features.axial_slices import axial_features
from shapes import balls_scan, grid_lps

BALL = balls_scan(((0, 0, 0), 12, 20), half_mm=12)
X, Y, Z = np.moveaxis(grid_lps(BALL.ijk_to_lps, BALL.hu_kji.shape), -1, 0)
RADIUS_MM = np.sqrt(X**2 + Y**2 + Z**2)
INSIDE = np.clip(6.5 - RADIUS_MM, 0, 1)


def features_of(hu_kji, inside=INSIDE):
    return axial_features(hu_kji.astype(float), inside, inside > 0.3, -860)


def test_spicules_make_the_edge_ragged_and_leave_streaks():
    spicules = (np.cos(9 * np.arctan2(Y, X)) > 0.3) & (RADIUS_MM < 10)
    smooth, spiculated = features_of(BALL.hu_kji), features_of(np.maximum(BALL.hu_kji, np.where(spicules, -300, -1000)))
    assert spiculated["ragged_edge"] > smooth["ragged_edge"] + 0.7
    assert spiculated["streaks"] > 5 * smooth["streaks"]


def test_a_solid_core_spreads_the_density_of_ground_glass():
    glass = balls_scan(((0, 0, 0), 12, -600), half_mm=12).hu_kji
    assert features_of(np.where(RADIUS_MM < 3, 20, glass))["density_spread"] > 2 * features_of(glass)["density_spread"]


def test_mirroring_and_turning_a_nodule_changes_nothing():
    def turned(values):
        return np.flip(values, 0).swapaxes(1, 2)

    assert features_of(turned(BALL.hu_kji), turned(INSIDE)) == pytest.approx(features_of(BALL.hu_kji))


def test_a_lesion_that_fills_the_crop_has_finite_features():
    assert np.isfinite(list(features_of(np.full(X.shape, 30), np.ones(X.shape)).values())).all()
