"""A large outline needs more evidence than a small one, unless it is too bulky to be normal."""

from types import SimpleNamespace

import numpy as np
import pytest

from noduletype.analysis.presence import central_handicap, is_bulky_mass, is_near_miss, presence_logit
from noduletype.base.geometry import grid_to_lps
from noduletype.finding import Outline

FEATURES = {"triplets.presence": np.array([1.0, 3.0]), "densenet.presence": 1.0}


def test_the_same_evidence_counts_for_less_in_a_large_outline():
    small, large = (presence_logit(FEATURES, SimpleNamespace(long_mm=mm)) for mm in (6, 30))
    assert (small, large) == (1.5, 0.5)
    assert is_near_miss({**FEATURES, "presence": large})
    assert not is_near_miss({**FEATURES, "densenet.presence": -5.0, "presence": large})


@pytest.mark.parametrize(
    ("middle_lps", "volume_mm3", "is_mass"),
    [((-75, 20, 0), 60_000, True), ((-75, 20, 0), 20_000, False), ((0, 0, 0), 60_000, False)],
)
def test_only_a_bulky_outline_within_the_lungs_is_a_mass(analyzer, phantom, middle_lps, volume_mm3, is_mass):
    outline = Outline(np.ones((60, 60, 60), bool), grid_to_lps(np.subtract(middle_lps, 15), 0.5))
    size = SimpleNamespace(volume_mm3=volume_mm3)
    assert is_bulky_mass(FEATURES, size, outline, analyzer.lungs(phantom.scan)) == is_mass


@pytest.mark.parametrize(
    ("center_lps", "long_mm", "is_handicapped"),
    [((-45, 5, 0), 20, True), ((0, 0, 0), 20, True), ((-45, 5, 0), 7, False), ((-88, 50, -38), 20, False)],
)
def test_a_large_outline_needs_more_near_the_hilum(analyzer, phantom, center_lps, long_mm, is_handicapped):
    size = SimpleNamespace(long_mm=long_mm)
    assert (central_handicap(center_lps, size, analyzer.lungs(phantom.scan)) > 0) == is_handicapped
    assert central_handicap(center_lps, size, None) == 0
