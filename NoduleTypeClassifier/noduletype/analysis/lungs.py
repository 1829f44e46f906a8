"""Finds the two lungs in a CT, with the nodules and masses in them. docs/lungs.md describes the method."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..base.geometry import Point, apply, grid_to_lps
from ..imaging.masks import AXIAL_AXES, between, bounding_box, closed, dilated, eroded, onward
from ..imaging.scan import Scan
from ..location import Side
from .aeration import VOXEL_MM, AeratedLungs, find_aerated_lungs, parenchyma_per_slice
from .coarse import coarse_hu
from .region import Region

_MIN_EXTENT_MM = (150.0, 120.0, 80.0)  # a smaller scan is a crop
_MAX_EXTENT_MM = (1000.0, 1000.0, 2500.0)  # a larger one has a wrong voxel size
_CHEST_LENGTH_MM = 480.0  # of a longer scan, only this much is segmented
_DENT_MM = 30.0  # the radius of the dents that are filled anywhere on a lung
_MASS_MM = 60.0  # and of those that are filled away from the mediastinum and diaphragm
_BULGE_MM = 30.0
_MEDIASTINUM_REACH_MM = 30.0  # from the midline
_LIVER_RISE_MM = 21.0  # of the right diaphragm above the left
_LEFT_DROP_MM = 9.0
_BACK_WALL_MM = 36.0
_MARGIN_MM = 25.0  # around the chest, for a mass that grows out of it
_ONE_LUNG_MARGIN_MM = 35.0
_DISEASED_MARGIN_MM = 60.0
_DISEASED_HU = -550.0
_MIN_HEIGHT_MM = 130.0
_MAX_CUT_MM2 = 4000.0
_MIN_VOLUME_RATIO = 0.6  # of a lung to the other one
_ALONE_VOLUME_RATIO = 0.25


@dataclass(frozen=True, eq=False)
class Lungs:
    """The lungs as boolean masks on a grid of `VOXEL_MM` along the patient's axes. A missing lung's mask is empty."""

    left_kji: np.ndarray
    right_kji: np.ndarray
    chest_kji: np.ndarray  # wherever airless lung or a large mass could be, the mediastinum included
    body_kji: np.ndarray
    origin_lps: np.ndarray
    midline_x_mm: float
    margin_mm: float  # a point farther than this from the chest is clearly not in or on a lung
    whole_sides: frozenset[Side]  # lungs that are wholly in the scan, and neither shrunken nor alone

    @property
    def ijk_to_lps(self) -> np.ndarray:
        return grid_to_lps(self.origin_lps, VOXEL_MM)

    @cached_property
    def mask_kji(self) -> np.ndarray:
        """Both lungs."""
        return self.left_kji | self.right_kji

    @cached_property
    def bounds_lps(self) -> np.ndarray:
        """The lowest and the highest corner of the box around both lungs, with shape (2, 3)."""
        edges_ijk = np.array([(span.start, span.stop) for span in bounding_box(self.mask_kji)[::-1]]).T
        return apply(self.ijk_to_lps, edges_ijk - 0.5)

    @cached_property
    def by_side(self) -> dict[Side, Region]:
        return {Side.LEFT: self.region(self.left_kji), Side.RIGHT: self.region(self.right_kji)}

    @cached_property
    def chest(self) -> Region:
        return self.region(self.chest_kji)

    @cached_property
    def body(self) -> Region:
        """The patient, at the level of the lungs only."""
        return self.region(self.body_kji)

    def distance_mm(self, points_lps: np.ndarray | Point) -> np.ndarray:
        """Return how far each point of shape (..., 3) is from the lungs, and 0 inside them."""
        return self._both.distance_mm(points_lps)

    @cached_property
    def _both(self) -> Region:
        return self.region(self.mask_kji)

    def region(self, mask_kji: np.ndarray) -> Region:
        """Place a mask on the lungs' grid in the patient."""
        return Region(mask_kji, self.origin_lps, VOXEL_MM)


def find_lungs(scan: Scan) -> Lungs | None:
    """Find the lungs, with the nodules and masses in them. Return None for a crop, or a scan without lungs."""
    extent_mm = np.ptp(scan.bounds_lps, axis=0)
    if (extent_mm < _MIN_EXTENT_MM).any() or (extent_mm > _MAX_EXTENT_MM).any():
        return None
    bounds_lps = _chest_bounds(scan)
    hu_kji = coarse_hu(scan, bounds_lps, VOXEL_MM)
    aerated = find_aerated_lungs(hu_kji)
    if aerated is None:
        return None
    dome_k = _dome_level(aerated.left_kji | aerated.right_kji)
    left = _with_masses(aerated, Side.LEFT, dome_k)
    right = _with_masses(aerated, Side.RIGHT, dome_k) & ~left
    whole_sides, margin_mm = _condition(aerated, hu_kji, {Side.LEFT: left, Side.RIGHT: right})
    return Lungs(
        left_kji=left,
        right_kji=right,
        chest_kji=_chest(left, right, aerated, dome_k),
        body_kji=aerated.body_kji | left | right,
        origin_lps=bounds_lps[0],
        midline_x_mm=float(bounds_lps[0, 0] + aerated.midline_i * VOXEL_MM),
        margin_mm=margin_mm,
        whole_sides=whole_sides,
    )


def _chest_bounds(scan: Scan) -> np.ndarray:
    """Return the scan's box, cut down in a long scan to the stretch around the lungs."""
    bounds_lps = scan.bounds_lps.copy()
    bottom_mm, top_mm = bounds_lps[:, 2]
    if top_mm - bottom_mm > _CHEST_LENGTH_MM:
        step_mm = 2 * VOXEL_MM
        per_slice = parenchyma_per_slice(coarse_hu(scan, bounds_lps, step_mm)).astype(float)
        center_k = ndimage.gaussian_filter1d(per_slice, 60 / step_mm, mode="constant").argmax()
        center_mm = bottom_mm + center_k * step_mm
        bounds_lps[:, 2] = np.clip(center_mm + np.array([-0.5, 0.5]) * _CHEST_LENGTH_MM, bottom_mm, top_mm)
    return bounds_lps


def _dome_level(lungs_kji: np.ndarray) -> int:
    """Return the slice near the top of the diaphragm, from the undersides of the lungs' taller columns."""
    heights = lungs_kji.sum(0)
    return int(np.percentile(lungs_kji.argmax(0)[heights >= 0.6 * heights.max()], 80))


def _with_masses(aerated: AeratedLungs, side: Side, dome_k: int) -> np.ndarray:
    """Fill a lung's holes and dents, where its vessels, nodules and masses are."""
    own, other = aerated.left_kji, aerated.right_kji
    if side is Side.RIGHT:
        own, other = other, own
    if not own.any():
        return own
    lung = closed(own, _voxels(_DENT_MM))
    mirrored = _mirrored(other, aerated.midline_i) & aerated.body_kji
    allowed = _away_from_mediastinum(lung, mirrored, side, aerated.midline_i)
    # Lung both above and below never encloses the diaphragm, however large a mass on the pleura is.
    dents = between(lung, 0)
    dents[dome_k:] |= closed(lung, _voxels(_MASS_MM))[dome_k:]
    dents &= allowed & ~dilated(lung)
    # A filled dent ends flat, and the mass goes on to the curved chest wall, which the other lung shows.
    up_to_wall = dilated(dents, _voxels(_BULGE_MM)) & mirrored & allowed
    up_to_wall[:dome_k] = False
    return closed(lung | dents | up_to_wall, 2) & ~other


def _away_from_mediastinum(lung_kji: np.ndarray, mirrored_kji: np.ndarray, side: Side, midline_i: int) -> np.ndarray:
    """Return where a dent in a lung is not the heart or a great vessel."""
    away = onward(lung_kji, 2, backward=side is Side.RIGHT)  # from the lung outward
    levels, rows, _ = bounding_box(lung_kji)
    away[:, (rows.start + 2 * rows.stop) // 3 :] = True  # behind the heart
    if side is Side.RIGHT:
        away |= mirrored_kji  # the left lung leaves more room for the heart than the right one needs
    elif levels.stop < len(away):
        away[(levels.start + 3 * levels.stop) // 4 :] = True  # the apex
    return away & (np.abs(np.arange(away.shape[2]) - midline_i) * VOXEL_MM > _MEDIASTINUM_REACH_MM)


def _chest(left: np.ndarray, right: np.ndarray, aerated: AeratedLungs, dome_k: int) -> np.ndarray:
    """Return the lungs, their mirror images, what lies between them above the diaphragm, and what lies behind."""
    mirrored_left = _mirrored(left, aerated.midline_i)
    rise = _voxels(_LIVER_RISE_MM)
    mirrored_left[rise:] &= onward(mirrored_left, 0)[:-rise]
    chest = between(left | right | mirrored_left | _mirrored(right, aerated.midline_i), 0)
    chest[dome_k:] = between(chest[dome_k:], 2)
    # A mass on the diaphragm hides how low the lung reaches, and on the left no liver calls for a tight fit.
    drop = _voxels(_LEFT_DROP_MM)
    chest[:-drop, :, aerated.midline_i :] |= chest[drop:, :, aerated.midline_i :]
    # Fluid and airless lung gather at the back, down into the recess behind the diaphragm.
    behind = onward(chest, 1)
    behind[:dome_k] &= ~onward(chest.max(0), 0, backward=True)
    return chest | (behind & eroded(aerated.body_kji, _voxels(_BACK_WALL_MM), AXIAL_AXES))


def _condition(
    aerated: AeratedLungs, hu_kji: np.ndarray, masks: dict[Side, np.ndarray]
) -> tuple[frozenset[Side], float]:
    """Return which lungs are whole, and how far beyond the chest airless lung could reach."""
    both = aerated.left_kji | aerated.right_kji
    own_air = {Side.LEFT: aerated.left_kji, Side.RIGHT: aerated.right_kji}
    cut = {side for side in Side if _cut_mm2(own_air[side], aerated) > _MAX_CUT_MM2}
    voxels = {side: np.count_nonzero(mask) for side, mask in masks.items()}
    shrunken = {side for side in Side if voxels[side] < _MIN_VOLUME_RATIO * voxels[side.other]}
    # A lung that is alone has grown into the other's place, and its fissures have moved.
    alone = {side for side in Side if voxels[side.other] < _ALONE_VOLUME_RATIO * voxels[side]}
    if not cut and both.any((1, 2)).sum() * VOXEL_MM < _MIN_HEIGHT_MM:
        return frozenset(), _DISEASED_MARGIN_MM
    whole_sides = frozenset(set(Side) - cut - shrunken - alone)
    if np.median(hu_kji[both]) > _DISEASED_HU:
        return whole_sides, _DISEASED_MARGIN_MM
    return whole_sides, _ONE_LUNG_MARGIN_MM if shrunken else _MARGIN_MM


def _cut_mm2(lung_kji: np.ndarray, aerated: AeratedLungs) -> float:
    """Return the area over which a lung meets the edge of the scan or of its field of view."""
    covered = aerated.body_kji | aerated.left_kji | aerated.right_kji
    at_edge = ~eroded(np.pad(covered, 1))[1:-1, 1:-1, 1:-1]
    return np.count_nonzero(lung_kji & at_edge) * VOXEL_MM**2


def _mirrored(mask_kji: np.ndarray, midline_i: int) -> np.ndarray:
    source_i = 2 * midline_i - np.arange(mask_kji.shape[2])
    return mask_kji.take(source_i, 2, mode="clip") & (source_i >= 0) & (source_i < mask_kji.shape[2])


def _voxels(length_mm: float) -> int:
    return round(length_mm / VOXEL_MM)
