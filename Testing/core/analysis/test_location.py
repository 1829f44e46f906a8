import bz2
import csv
import json

import numpy as np
import pytest

from noduletype.analysis.lobes import LOBE_RULE
from noduletype.analysis.location import location_in_lobe_map, location_in_lungs, why_outside
from noduletype.analysis.lungs import find_lungs
from noduletype.base.geometry import apply, as_point
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan
from noduletype.location import Lobe, Location, Side
from noduletype.phantom import anatomy
from training.lungs.lobe_figures import fit_rule
from training.lungs.lobe_masks import read_patient

LOBES = {10: Lobe.LEFT_UPPER, 11: Lobe.LEFT_LOWER}
MAP_TO_LPS = np.array([[0, -1.0, 0, 90], [1.5, 0, 0, -20], [0, 0, 2, 7], [0, 0, 0, 1]])


def phantom_lobe(point_lps):
    x, y, z = np.array(point_lps)
    if anatomy.oblique_fissure(x, y, z) < 0:
        return Lobe.LEFT_LOWER if x > 2 else Lobe.RIGHT_LOWER
    if x > 2:
        return Lobe.LEFT_UPPER
    return Lobe.RIGHT_MIDDLE if anatomy.horizontal_fissure(x, y, z) < 0 else Lobe.RIGHT_UPPER


def test_the_phantoms_nodules_are_in_their_lobes(phantom, phantom_lungs):
    for nodule in phantom.nodules:
        location = location_in_lungs(phantom_lungs, nodule.center_lps, phantom.scan)
        assert phantom_lobe(nodule.center_lps) in ((location.lobe,) if location.lobe else location.candidates)


def test_a_visible_fissure_names_more_lobes_and_names_them_rightly(phantom, phantom_lungs):
    points_lps = np.random.default_rng(0).uniform(*phantom_lungs.bounds_lps, (900, 3))
    points_lps = map(as_point, points_lps[anatomy.lung(*points_lps.T) < -2])
    left_open = [point for point in points_lps if location_in_lungs(phantom_lungs, point).lobe is None]
    lobes = {point: location_in_lungs(phantom_lungs, point, phantom.scan).lobe for point in left_open}
    named = {point: lobe for point, lobe in lobes.items() if lobe}
    assert len(named) > 0.3 * len(left_open)
    assert named == {point: phantom_lobe(point) for point in named}
    assert Lobe.RIGHT_MIDDLE in named.values()


def test_noise_is_no_fissure(phantom, phantom_lungs):
    noise = Scan(np.random.default_rng(0).normal(-850, 40, (90, 90, 90)), np.diag([1.0, 1, 1, 1]))
    noise.ijk_to_lps[:3, 3] = (35, -35, -55)
    for z in range(-16, -4, 2):
        location = location_in_lungs(phantom_lungs, (80.0, 10.0, z), noise)
        assert location.lobe is None
        assert set(location.candidates) == {Lobe.LEFT_UPPER, Lobe.LEFT_LOWER}


def test_a_cut_lung_has_candidates_only(phantom):
    lungs = find_lungs(Scan(phantom.scan.hu_kji[: len(phantom.scan.hu_kji) // 2], phantom.scan.ijk_to_lps))
    assert location_in_lungs(lungs, (86, 48, -52)) == Location(Side.LEFT, None, (Lobe.LEFT_LOWER, Lobe.LEFT_UPPER))


def test_a_point_outside_says_why(phantom_lungs):
    assert why_outside(phantom_lungs, (150, -110, 0)) == "The point is outside the body."
    assert why_outside(phantom_lungs, (-60, 0, 320)) in {f"The point is {cm} cm from the lungs." for cm in (20, 21)}
    assert location_in_lungs(phantom_lungs, (-58, -16, -125)) is None  # the liver
    assert location_in_lungs(phantom_lungs, (-132, 0, -40)).side is Side.RIGHT  # on the pleura


@pytest.mark.parametrize(
    "location", [Location(Side.LEFT), Location(Side.LEFT, Lobe.LINGULA), Location(Side.LEFT, None, (*LOBES.values(),))]
)
def test_a_location_survives_json(location):
    assert Location.from_json(json.loads(json.dumps(location.to_json()))) == location


@pytest.mark.parametrize(
    ("hole_ijk", "hole_mm", "expected"),
    [
        ((30, 40, 45), 0, Location(Side.LEFT, Lobe.LEFT_UPPER)),
        ((30, 40, 12), 6, Location(Side.LEFT, Lobe.LEFT_LOWER)),
        ((30, 40, 45), 22, Location(Side.LEFT, Lobe.LEFT_UPPER)),
        ((30, -6, 45), 0, Location(Side.LEFT, Lobe.LEFT_UPPER)),
        ((30, 40, 29.6), 6, Location(Side.LEFT, None, (Lobe.LEFT_UPPER, Lobe.LEFT_LOWER))),
        ((30, -20, 45), 0, None),
        ((900, 40, 45), 0, None),
    ],
    ids=["labelled", "hole", "mass", "beyond the surface", "hole in the fissure", "too far", "off the map"],
)
def test_a_lobe_map_gives_the_location(hole_ijk, hole_mm, expected):
    labels_kji = np.full((60, 80, 60), 11, np.uint8)
    labels_kji[30:] = 10
    point_lps = apply(MAP_TO_LPS, hole_ijk)
    voxels_lps = apply(MAP_TO_LPS, np.moveaxis(np.indices(labels_kji.shape)[::-1], 0, -1))
    labels_kji[np.linalg.norm(voxels_lps - point_lps, axis=-1) < hole_mm] = 99
    assert location_in_lobe_map(labels_kji, MAP_TO_LPS, LOBES, as_point(point_lps), hole_mm) == expected


@pytest.mark.parametrize("name", ["4D-Lung-113", "Lung_Dx-A0001_soft"])
def test_no_click_in_a_real_large_tumour_is_refused(shared, tmp_path, name):
    path = tmp_path / "scan.nrrd"
    path.write_bytes(bz2.decompress((shared / "data" / "whole" / f"{name}.nrrd.bz2").read_bytes()))
    lungs = find_lungs(read_scan(path))
    with (shared / "data" / "marks.csv").open() as file:
        mark = next(row for row in csv.DictReader(file) if row["image"] == name and row["kind"] == "tumour")
    center_lps = np.array([float(mark[axis]) for axis in "xyz"])
    assert lungs.distance_mm(center_lps) == 0
    directions = np.random.default_rng(0).normal(size=(100, 3))
    offsets_mm = directions / np.linalg.norm(directions, axis=1, keepdims=True) * float(mark["diameter_mm"]) / 2
    assert not any(why_outside(lungs, as_point(center_lps + offset_mm)) for offset_mm in offsets_mm)


def test_the_bundled_rule_is_near_a_fit_to_some_of_the_masks(shared):
    rule = fit_rule([read_patient(path) for path in sorted((shared / "data" / "lobes").glob("*.nrrd"))[::4]])
    for fissure, plane in rule.planes.items():
        bundled = LOBE_RULE.planes[fissure]
        assert np.dot(plane, bundled) / np.linalg.norm(plane) / np.linalg.norm(bundled) > 0.97
