import itertools

import numpy as np

from core.report.findings import finding, size
from noduletype.analysis.merging import merge_marks
from noduletype.base.geometry import grid_to_lps
from noduletype.finding import FoundNodule, Outline


def mark(x, diameter_mm, detection, is_nodule=True):
    """A mark on a ball, with its outline."""
    half = diameter_mm // 2 + 1
    mask = np.linalg.norm(np.indices((2 * half + 1,) * 3) - half, axis=0) <= diameter_mm / 2
    outline = Outline(mask, grid_to_lps((x - half, -half, -half), 1.0))
    ball = finding(center=(x, 0, 0), size=size(diameter_mm, diameter_mm), outline=outline, is_nodule=is_nodule)
    return FoundNodule(ball, detection)


def merged(*marks):
    """The centre and detection of what is left, which must not depend on the order of the marks."""
    (left,) = {
        tuple((each.finding.center_lps[0], each.detection) for each in merge_marks(order))
        for order in itertools.permutations(marks)
    }
    return list(left)


def test_a_mass_takes_in_its_lobules_and_their_better_detection():
    assert merged(mark(0, 40, 0.7), mark(16, 6, 0.99), mark(-16, 6, 0.8), mark(40, 6, 0.9)) == [(0, 0.99), (40, 0.9)]


def test_touching_nodules_stay_two():
    assert merged(mark(0, 8, 0.8), mark(8, 8, 0.9)) == [(8, 0.9), (0, 0.8)]


def test_of_two_answers_for_one_lesion_the_nodule_stays():
    assert merged(mark(0, 12, 0.9, is_nodule=False), mark(2, 10, 0.8)) == [(2, 0.9)]


def test_what_may_be_a_mass_and_a_nodule_within_it_both_stay():
    assert merged(mark(0, 40, 0.7, is_nodule=False), mark(16, 6, 0.9)) == [(16, 0.9), (0, 0.7)]


def test_marks_without_an_outline_merge_by_their_centres():
    marks = [FoundNodule(finding(center=(x, 0, 0), size=None), 0.9 - x / 8) for x in (0, 2, 6)]
    assert [each.finding.center_lps[0] for each in merge_marks(marks)] == [0, 6]
