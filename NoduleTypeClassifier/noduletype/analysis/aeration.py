"""Tells aerated lung from the other air in a coarse CT, and the left lung from the right.

Arrays are indexed [k, j, i], which run toward the head, the back and the patient's left.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..imaging.masks import AXIAL_AXES, between, bounding_box, dilated, eroded, largest_piece

VOXEL_MM = 3.0
VOXEL_ML = VOXEL_MM**3 / 1000

_AERATED_HU = -320  # ground glass is below it, and fat well above
_GAS_HU = -955  # with its vessels, even an emphysematous lung is denser on average
_BONE_HU = 150
_MIN_LUNG_ML = 80.0  # of the largest piece, without its outermost voxels
_MIN_PIECE_ML = 10.0
_MAX_AIRWAY_MM2 = 700.0
_AIRWAY_REACH_MM = 33.0  # from the midline
_SPINE_WIDTH_MM = 33.0
_MIN_SPINE_SHARE = 0.2  # of bone in a column of that width
_JUNCTION_REACH_MM = 60.0  # from the midline


@dataclass(frozen=True, eq=False)
class AeratedLungs:
    """The air-filled part of each lung, and the body around them."""

    left_kji: np.ndarray
    right_kji: np.ndarray
    body_kji: np.ndarray
    midline_i: int


def find_aerated_lungs(hu_kji: np.ndarray) -> AeratedLungs | None:
    """Segment a CT with voxels of `VOXEL_MM`. Return None if it has no lung, or nothing that tells its side."""
    aerated = hu_kji < _AERATED_HU
    trunk = _trunk(aerated)
    front_to_back, side_to_side = between(trunk, 1), between(trunk, 2)
    body = front_to_back & side_to_side
    # Where the field of view cuts a lung, the chest wall encloses it one way only, or not at all.
    air = aerated & (front_to_back | side_to_side | _thick_parenchyma(hu_kji, aerated))
    # Eroding parts the lungs from bowel gas, and from most of the airways.
    core = _lung_pieces(eroded(air), hu_kji, body, front_to_back)
    if core is None:
        return None
    midline_i = _midline(hu_kji, trunk, core)
    if midline_i is None:
        return None
    airways = _airways(core, midline_i)
    core &= ~airways
    if not core.any():
        return None
    left = _left_part(core, hu_kji, midline_i)
    right = core & ~left
    air &= ~dilated(airways)
    for _ in range(3):
        left, right = left | (dilated(left) & air & ~right), right | (dilated(right) & air & ~left)
        right &= ~left
    return AeratedLungs(left, right, dilated(body, 1, AXIAL_AXES), midline_i)


def parenchyma_per_slice(hu_kji: np.ndarray) -> np.ndarray:
    """Count the voxels like lung in each axial slice, which is enough to find the chest in a long scan."""
    aerated = hu_kji < _AERATED_HU
    inner_air = eroded(aerated & between(_trunk(aerated), 1))
    return np.count_nonzero(inner_air & (hu_kji > _GAS_HU), axis=(1, 2))


def _trunk(aerated: np.ndarray) -> np.ndarray:
    """Return the patient's tissue, without thin things such as the table's shell, blankets and cables."""
    return largest_piece(eroded(~aerated, 1, AXIAL_AXES))


def _thick_parenchyma(hu_kji: np.ndarray, aerated: np.ndarray) -> np.ndarray:
    """Return air that is denser than gas throughout, as the thin blurred layer on the skin is not."""
    denser = ndimage.uniform_filter(hu_kji, (1, 3, 3)) > _GAS_HU
    return dilated(eroded(aerated & denser, 2, AXIAL_AXES), 2, AXIAL_AXES)


def _lung_pieces(
    core: np.ndarray, hu_kji: np.ndarray, body: np.ndarray, front_to_back: np.ndarray
) -> np.ndarray | None:
    """Keep the largest piece of parenchyma in the body, and those level with it."""
    labels, _ = ndimage.label(core)
    piece = labels[core]
    voxels = np.maximum(np.bincount(piece, minlength=1), 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(piece, values, minlength=1) / voxels

    is_parenchyma = (mean(hu_kji[core]) > _GAS_HU) & (voxels * VOXEL_ML >= _MIN_PIECE_ML)
    enclosed_ml = np.where(is_parenchyma, mean(body[core]) * voxels * VOXEL_ML, 0)
    main = enclosed_ml.argmax()
    if enclosed_ml[main] == 0 or voxels[main] * VOXEL_ML < _MIN_LUNG_ML:
        return None
    k, j, _ = np.nonzero(core)
    main_k, main_j = k[piece == main], j[piece == main]
    # Bowel lies below most of the lung, the sinuses above it, a mattress behind it and bedding beside the body.
    is_level = (mean(k) > np.percentile(main_k, 12)) & (mean(k) < main_k.max() + 30 / VOXEL_MM)
    is_large = voxels > 0.5 * voxels[main]  # a lung, even if bullae or a pneumothorax make it as dark as gas
    is_enclosed = mean(front_to_back[core]) > np.where(is_large, 0.2, 0.5)
    is_lung = (is_parenchyma | is_large) & is_level & is_enclosed & (mean(j) < main_j.max())
    is_lung[main] = True
    return is_lung[labels]


def _midline(hu_kji: np.ndarray, trunk: np.ndarray, core: np.ndarray) -> int | None:
    """Return the column of the spine, or else of the middle of a trunk that is wholly in view."""
    levels, rows, _ = bounding_box(core)
    tissue_per_column = trunk[levels].sum((0, 1))
    columns = np.arange(len(tissue_per_column))
    middle_i = np.average(columns, weights=tissue_per_column)
    bone_share = ndimage.uniform_filter((hu_kji[levels] > _BONE_HU).mean(0), round(_SPINE_WIDTH_MM / VOXEL_MM))
    bone_share = bone_share[(rows.start + rows.stop) // 2 :].max(0)  # behind a heart full of contrast
    # The weight favours the spine over an arm beside the body.
    spine_i = int((bone_share * np.exp(-0.5 * ((columns - middle_i) * VOXEL_MM / 80) ** 2)).argmax())
    if bone_share[spine_i] >= _MIN_SPINE_SHARE:
        return spine_i
    is_wholly_in_view = not tissue_per_column[[1, -2]].any()
    return round(middle_i) if is_wholly_in_view else None


def _airways(core: np.ndarray, midline_i: int) -> np.ndarray:
    """Return what is small and central in its axial slice: the trachea, main bronchi and oesophagus."""
    within_slices = np.zeros((3, 3, 3), bool)
    within_slices[1] = ndimage.generate_binary_structure(2, 1)
    labels, _ = ndimage.label(core, within_slices)
    piece = labels[core]
    voxels = np.maximum(np.bincount(piece), 1)
    offset_mm = (np.bincount(piece, np.nonzero(core)[2]) / voxels - midline_i) * VOXEL_MM
    is_airway = (voxels * VOXEL_MM**2 < _MAX_AIRWAY_MM2) & (np.abs(offset_mm) < _AIRWAY_REACH_MM)
    return core & is_airway[labels]


def _left_part(core: np.ndarray, hu_kji: np.ndarray, midline_i: int) -> np.ndarray:
    """Give each piece to the side that holds most of it, and cut one that is both lungs along their junction.

    A single lung that has grown across the midline thus stays in one piece.
    """
    labels, _ = ndimage.label(core)
    piece = labels[core]
    left_of_junction = np.arange(core.shape[2]) > _junction(core, hu_kji, midline_i)[..., None]
    left_share = np.bincount(piece, left_of_junction[core]) / np.maximum(np.bincount(piece), 1)
    is_both = (left_share > 0.08) & (left_share < 0.92)
    return core & np.where(is_both[labels], left_of_junction, (left_share > 0.5)[labels])


def _junction(core: np.ndarray, hu_kji: np.ndarray, midline_i: int) -> np.ndarray:
    """Return the column [k, j] of the path from front to back that crosses least lung near the midline."""
    reach = round(_JUNCTION_REACH_MM / VOXEL_MM)
    columns = np.arange(max(midline_i - reach, 0), min(midline_i + reach + 1, core.shape[2]))
    darkness = np.clip(hu_kji[..., columns] / -1000, 0, 1) ** 2 * dilated(core[..., columns])
    cost = darkness + 0.25 * ((columns - midline_i) / reach) ** 2
    for j in range(1, cost.shape[1]):
        cost[:, j] += ndimage.minimum_filter1d(cost[:, j - 1], 3, mode="nearest")
    path = np.empty(cost.shape[:2], int)
    path[:, -1] = cost[:, -1].argmin(1)
    for j in range(cost.shape[1] - 2, -1, -1):
        is_next = np.abs(np.arange(len(columns)) - path[:, j + 1, None]) <= 1
        path[:, j] = np.where(is_next, cost[:, j], np.inf).argmin(1)
    return columns[path]
