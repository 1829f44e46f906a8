"""Measurements of the edge and of the scan's blur, on shapes whose answer is known."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from noduletype.analysis.earlier_weights import load_earlier_weights
from noduletype.analysis.earlier_weights.blur import blur_features
from noduletype.analysis.earlier_weights.edge import edge_features
from noduletype.imaging.scan import Cube

SPEC = load_earlier_weights(Path(__file__).parents[2] / "frozen" / "weights-0.3.0.npz").specification
LUNG_HU = -850
Z, Y, X = np.indices((24, 24, 24)) - 11.5
RADIUS = np.sqrt(X**2 + Y**2 + Z**2)


def ball(radius, softness=1.5):
    return np.clip((radius - RADIUS) / softness + 0.5, 0, 1)


def measured(share, inside=None):
    inside = ball(6) if inside is None else inside
    return edge_features(LUNG_HU + 880 * share, inside, inside > 0.3, LUNG_HU, SPEC.edge)


def test_spicules_show_along_the_edge():
    spicules = ball(9) * (np.cos(7 * np.arctan2(Y, X)) > 0.3) * 0.5
    smooth, spiculated = measured(ball(6)), measured(np.maximum(ball(6), spicules))
    assert spiculated["axial.skirt_along"] > smooth["axial.skirt_along"] + 0.3


def test_a_part_solid_nodule_has_a_dense_core_and_a_faint_rim():
    solid, part_solid = measured(ball(6)), measured(np.maximum(ball(4.5), 0.3 * ball(6)))
    assert part_solid["axial.core_hu"] == pytest.approx(solid["axial.core_hu"], abs=1.5)
    assert part_solid["axial.rim_share"] < solid["axial.rim_share"] - 0.2
    assert part_solid["axial.above_-300"] < solid["axial.above_-300"] - 0.15


@given(st.floats(1, 25), st.integers(0, 10**6))
def test_any_outline_is_measured_alike_in_the_mirror(radius, seed):
    """From a speck to one that fills the crop."""
    share = ball(radius) + np.random.default_rng(seed).normal(0, 0.05, RADIUS.shape)
    found = measured(share, ball(radius))
    assert np.isfinite(list(found.values())).all()
    assert measured(share[::-1, :, ::-1].swapaxes(1, 2), ball(radius)) == pytest.approx(found, abs=1e-4)


def test_thick_slices_are_told_from_the_voxels_and_matter_most_for_small_nodules():
    def blur(hu_kji, short_mm):
        return blur_features(Cube(hu_kji, np.zeros(3)), short_mm, SPEC.blur)

    thin = np.random.default_rng(0).normal(LUNG_HU, 50, (51, 51, 51))
    thick = ndimage.uniform_filter1d(thin, 5, 0)
    assert blur(thin, 5)["slice_blur"] == pytest.approx(0, abs=0.05)
    assert blur(thick, 5)["partial_volume"] > 3 * blur(thick, 20)["partial_volume"] > 0.2
    assert set(blur(np.zeros((51, 51, 51)), 5).values()) == {0}
