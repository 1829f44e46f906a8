"""Measures what the search for a visible fissure adds to position."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from noduletype.analysis.lobe_border import is_beyond_fissure
from noduletype.analysis.lobes import LOBE_RULE, LobeRule, position_in_lung
from noduletype.analysis.location import location_in_lungs
from noduletype.analysis.lungs import Lungs
from noduletype.base.geometry import apply, as_point, grid_to_lps
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan
from noduletype.io.tables import read_table
from noduletype.location import Side

from .lobe_masks import LABELS, LobePatient

_POINTS_PER_CUBE = 60
_POINTS_PER_SCAN = 200
_FAR_PROBABILITY = 0.002


def in_cubes(list_path: Path, patients: Sequence[LobePatient], rules: Mapping[str, LobeRule]) -> str:
    """Compare with the lobe masks, in the small cubes of CT that some of their patients have."""
    by_name = {patient.name: patient for patient in patients}
    rng = np.random.default_rng(1)
    left_open, named, correct, by_position, named_in = 0, 0, 0, 0, set()
    for row in read_table(list_path, ("image", "patient")):
        patient = by_name.get(row.text("patient"))
        if patient is None:
            continue
        cube = _in_tissue(read_scan(list_path.parent / row.text("image")))
        points_lps = cube.bounds_lps.mean(0) + rng.uniform(-12, 12, (_POINTS_PER_CUBE, 3))
        points_ijk = apply(np.linalg.inv(patient.labels.ijk_to_lps), points_lps)
        labels = ndimage.map_coordinates(patient.labels.hu_kji, points_ijk.T[::-1], order=0)
        for point_lps, label in zip(map(as_point, points_lps[labels > 0]), labels[labels > 0]):
            before = location_in_lungs(patient.lungs, point_lps, rule=rules[patient.name])
            if before is None or not before.candidates:
                continue
            left_open += 1
            after = location_in_lungs(patient.lungs, point_lps, cube, rules[patient.name])
            if after and after.lobe:
                named += 1
                correct += after.lobe is LABELS[label]
                by_position += before.candidates[0] is LABELS[label]
                named_in.add(patient.name)
    return (
        f"cubes: position leaves {left_open} points open; a fissure names {named}, in {len(named_in)} patients, "
        f"{correct} of them correctly; the likelier candidate was correct for {by_position}"
    )


def in_whole_scan(scan: Scan, lungs: Lungs) -> str:
    """Without lobe masks, count the lobes that a fissure adds, and the sheets seen where no fissure should be."""
    kji = np.random.default_rng(0).choice(np.argwhere(lungs.mask_kji), _POINTS_PER_SCAN)
    points_lps = list(map(as_point, apply(lungs.ijk_to_lps, kji[:, ::-1])))
    by_position = [location_in_lungs(lungs, point_lps) for point_lps in points_lps]
    start = time.process_time()
    with_fissures = [location_in_lungs(lungs, point_lps, scan) for point_lps in points_lps]
    click_ms = 1000 * (time.process_time() - start) / len(points_lps)
    before, after = (sum(bool(at and at.lobe) for at in locations) for locations in (by_position, with_fissures))
    far = []
    for point_lps in points_lps:
        side = Side.LEFT if lungs.by_side[Side.LEFT].contains(point_lps) else Side.RIGHT
        lung = lungs.by_side[side]
        for fissure, probability in LOBE_RULE.beyond(side, position_in_lung(lung, point_lps)).items():
            if min(probability, 1 - probability) < _FAR_PROBABILITY:
                far.append(is_beyond_fissure(scan, point_lps, lung, fissure, LOBE_RULE) is not None)
    return (
        f"of {len(points_lps)} points, position names {before} and with fissures {after}, at {click_ms:.1f} ms each; "
        f"a sheet in {sum(far)} of {len(far)} searches far from the fissure"
    )


def _in_tissue(cube: Scan) -> Scan:
    """Surround a cube with tissue, or its outermost voxels would repeat outward as streaks."""
    return Scan(np.pad(cube.hu_kji, 1), cube.ijk_to_lps @ grid_to_lps((-1, -1, -1), 1.0))
