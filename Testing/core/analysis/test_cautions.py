import numpy as np

from noduletype.analysis.cautions import left_out_vessels
from noduletype.finding import Outline
from noduletype.imaging.measure import measure
from shapes import balls_scan


def test_the_reader_is_told_when_much_of_a_solid_part_was_taken_for_vessels():
    scan = balls_scan(((0, 0, 0), 20, -600), ((0, 0, 0), 10, 30), noise_hu=0)
    mask = scan.hu_kji > -730
    beyond_middle = np.indices(mask.shape)[0] > len(mask) // 2 - 5
    for vessels, is_told in ((np.zeros_like(mask), False), (mask & beyond_middle, True)):
        outline = Outline(mask, scan.ijk_to_lps, vessels_kji=vessels)
        notes = left_out_vessels(scan, outline, measure(scan, outline))
        assert ["solid part is 1" in note for note in notes] == [True] * is_told
