"""Missing slices, and the sizes that they withhold."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from noduletype.base.geometry import apply, grid_to_lps, rotation_about
from noduletype.imaging.gaps import SliceGap, find_gaps

UP = np.array([0.0, 0.0, 1.0])


@given(st.sets(st.integers(1, 58), max_size=20), st.sampled_from([0.5, 0.625, 1.25, 5.0]), st.floats(-0.5, 0.5))
def test_exactly_the_missing_slices_are_found_in_rounded_and_tilted_stacks(missing, step_mm, tilt):
    present = np.array([k for k in range(60) if k not in missing])
    gaps = find_gaps((np.outer(present, (0, tilt, 1)) * step_mm).round(1), UP)
    lying_in_a_gap = {k for k in range(60) for gap in gaps if gap.crosses(np.array([[0, 0, k * step_mm]]), -0.1)}
    assert lying_in_a_gap == missing


@given(st.floats(-3, 3), st.floats(-20, 20))
def test_a_gap_moves_with_its_scan(angle_rad, height_mm):
    gap, points = SliceGap((0, 0, 0), (0, 0, 6), (0, 0, 1)), np.array([[5, -7, height_mm + 1e-3]])
    move = grid_to_lps((10, 20, 30), 1.0)
    move[:3, :3] = rotation_about(0, angle_rad)
    assert gap.moved(move).crosses(apply(move, points)) == gap.crosses(points)


def test_the_size_is_withheld_only_where_a_gap_crosses_the_nodule(analyzer, phantom):
    x, y, z = phantom.nodules[0].center_lps  # 9 mm across
    for low_mm, is_withheld in ((-2, True), (3, True), (8, False), (-14, False)):
        gap = SliceGap((0, 0, z + low_mm), (0, 0, z + low_mm + 4), (0, 0, 1))
        finding = analyzer.analyze(replace(phantom.scan, gaps=(gap,)), (x, y, z))
        assert (bool(finding.size_withheld), finding.size is None, finding.score().value is None) == (is_withheld,) * 3
