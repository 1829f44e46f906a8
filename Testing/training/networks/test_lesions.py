"""Painted lesions are where, as large and as dense as their labels say."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from noduletype.nodule_type import NoduleType
from training.networks.lesions import paint, random_lesion
from training.networks.sampling import lattice

POINTS = lattice(40, torch.device("cpu")).movedim(-1, 0)[None]
LUNG = torch.full((1, 40, 40, 40), -880.0)


def painted(kind, seed, hu=LUNG):
    torch.manual_seed(seed)
    return paint(hu, torch.ones_like(hu), POINTS, [random_lesion(np.random.default_rng(seed), kind, 20.0)])


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([NoduleType.SOLID, NoduleType.PART_SOLID, NoduleType.NON_SOLID]))
def test_the_outline_holds_a_lesion_of_the_asked_size_and_kind(seed, kind):
    hu, outline, core, visible = painted(kind, seed)
    assert 0.3 < outline.sum() / (np.pi / 6 * 20**3) < 1.4 and visible > 0.99
    assert bool(core.any()) == (kind is NoduleType.PART_SOLID)
    if kind is NoduleType.NON_SOLID:
        assert -800 < hu[outline > 0.9].median() < -400
    else:
        assert hu[outline > 0.9].quantile(0.999) > -350
    assert hu[outline == 0].median() == pytest.approx(-880, abs=20)


def test_a_mass_stops_at_the_chest_wall_and_leaves_no_seam():
    chest = LUNG.clone()
    chest[..., 23:] = 60
    hu, outline, _, visible = painted(NoduleType.SOLID, 1, chest)
    assert not outline[..., 23:].any() and 0.5 < visible < 0.95
    assert hu[0, 19, 19, 18:30].min() > -150
