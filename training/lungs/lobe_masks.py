"""Lobe masks that come without their CT, and a plain CT drawn around them for `find_lungs` to read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from noduletype.analysis.lungs import Lungs, find_lungs
from noduletype.base.geometry import apply
from noduletype.errors import InputError
from noduletype.imaging.masks import between, dilated
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_image
from noduletype.location import Lobe

LABELS = {1: Lobe.RIGHT_UPPER, 2: Lobe.RIGHT_MIDDLE, 3: Lobe.RIGHT_LOWER, 4: Lobe.LEFT_UPPER, 5: Lobe.LEFT_LOWER}
_WALL_VOXELS = 10
_POINTS = 2000


@dataclass(frozen=True, eq=False)
class LobePatient:
    """One patient's lobe mask, the lungs that the product finds for it, and points spread evenly through them."""

    name: str
    labels: Scan
    lungs: Lungs
    points_lps: np.ndarray
    lobes: list[Lobe]


def read_patient(path: Path) -> LobePatient:
    labels = read_image(path)
    lungs = find_lungs(_drawn_ct(labels))
    if lungs is None:
        raise InputError(f"{path}: No lungs were found in this mask.")
    kji = np.random.default_rng(0).choice(np.argwhere(labels.hu_kji), _POINTS)
    lobes = [LABELS[label] for label in labels.hu_kji[tuple(kji.T)]]
    return LobePatient(path.name.split(".")[0], labels, lungs, apply(labels.ijk_to_lps, kji[:, ::-1]), lobes)


def _drawn_ct(labels: Scan) -> Scan:
    """Return air in the lobes, with a thin line where the lungs meet, inside a column of tissue."""
    room = _WALL_VOXELS + 4
    padded = np.pad(labels.hu_kji, ((0, 0), (room, room), (room, room)))
    left, right = padded > 3, (padded > 0) & (padded <= 3)
    trunk = dilated(between((left | right).max(0, keepdims=True), 2), _WALL_VOXELS)
    hu_kji = np.broadcast_to(np.where(trunk, 30, -1000), padded.shape).astype(np.int16)
    hu_kji[left | right] = -860
    hu_kji[left & dilated(right)] = -600
    ijk_to_lps = labels.ijk_to_lps.copy()
    ijk_to_lps[:3, 3] = apply(labels.ijk_to_lps, (-room, -room, 0))
    return Scan(hu_kji, ijk_to_lps)
