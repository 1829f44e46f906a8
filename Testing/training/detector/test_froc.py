import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype.analysis.detection import Detection
from training.data.marks import IRRELEVANT, NODULE, ReferenceMark
from training.detector.froc import judge, sensitivities, threshold_at


def test_a_hit_is_within_the_radius_and_an_irrelevant_finding_counts_for_nothing():
    marks = [
        ReferenceMark(np.array([0, 0, 0]), 8, NODULE),
        ReferenceMark(np.array([1, 0, 0]), 4, IRRELEVANT),
        ReferenceMark(np.array([50, 0, 0]), 10, IRRELEVANT),
        ReferenceMark(np.array([90, 0, 0]), 6, NODULE),
    ]
    found = [Detection((x, 0, 0), value) for x, value in [(1, 0.9), (-3.9, 0.8), (4.1, 0.7), (54, 0.6), (56, 0.5)]]
    assert judge(found, marks) == ([[0.9, 0.8], []], [0.7, 0.5])


def test_sensitivity_is_read_at_each_rate_and_a_tie_with_a_false_mark_is_a_miss():
    false = [0.9, 0.7, 0.5, 0.3, 0.1]  # in two scans
    assert sensitivities(np.array([0.95, 0.9, 0.6, 0.2, 0]), false, 2) == pytest.approx(
        [0.2, 0.2, 0.4, 0.6, 0.8, 0.8, 0.8]
    )


@given(st.lists(st.floats(0.01, 1)), st.integers(1, 9), st.sampled_from([0.125, 1, 2]))
def test_a_threshold_is_the_lowest_that_keeps_to_the_rate(false, scan_count, rate):
    threshold = threshold_at(false, scan_count, rate)
    assert sum(value > threshold for value in false) <= rate * scan_count
    assert threshold == 0 or sum(value >= threshold for value in false) > rate * scan_count
