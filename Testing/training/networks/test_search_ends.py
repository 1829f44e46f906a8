"""The view network trains where searches from the background end, but never on a marked nodule."""

import numpy as np
import pytest

from shapes import balls_scan
from training.data.chests import TrainingChest
from training.data.marks import ReferenceMark
from training.networks.search_ends import SearchEnds
from training.networks.sites import Site, Sites

FRESH = Site(0, np.zeros(3), 99)


def drawn_sites(analyzer, marks):
    """Draw background from a chest whose only background point lies off centre in a ball of 10 mm."""
    hu_kji = balls_scan(((5, 0, 0), 10, 20)).hu_kji
    background_ijk = {"vessel": np.array([[38.0, 30, 30]])}
    chest = TrainingChest("", "", 0, hu_kji, hu_kji < 0, np.full(3, -30.0), background_ijk, marks)
    ends, rng = SearchEnds(Sites([], [chest]), lambda: analyzer.runner, 2), np.random.default_rng(0)
    return [ends.instead_of(FRESH, rng) for _ in range(20)]


def test_most_of_the_background_becomes_the_centre_and_size_that_the_search_found(analyzer):
    ends = [site for site in drawn_sites(analyzer, []) if site is not FRESH]
    assert 5 < len(ends) < 20
    assert ends[0].is_background
    assert ends[0].center_ijk == pytest.approx((35, 30, 30), abs=0.5)
    assert ends[0].long_mm == pytest.approx(10, abs=1.5)


def test_a_search_that_ends_on_a_marked_nodule_is_not_background(analyzer):
    mark = ReferenceMark(np.array([5.0, 0, 0]), 10.0, "nodule")
    assert all(site is FRESH for site in drawn_sites(analyzer, [mark]))
