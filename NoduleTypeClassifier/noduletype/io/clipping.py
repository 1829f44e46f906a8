"""Tells whether a CT has been clipped to a display window that changes its nodules' types."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

HIGHEST_FLOOR_HU = -950  # a clip above this erases lung, and then ground glass
LOWEST_CEILING_HU = 400  # a clip below this turns calcified nodules solid
_PADDING_GAP_HU = 100  # a lowest value that stands this far apart was added after any clip
_COARSEST_STEP_HU = 50  # to which a scan is rounded to save space
_SMALLEST_PILE = 6  # fewer voxels can share the extreme value by chance
_LUNG_BELOW_HU = -600  # the voxels around a clipped calcification are all partly nodule, and so denser
_SOFT_TISSUE_HU = 100  # soft tissue lies within this of zero
_MOST_PAINTED = 20  # objects; in a coarse sample of a whole scan, a clip leaves hundreds with hard edges
_FLAT_SHARE = 0.7  # of a drawn tissue's voxels have one value; the others are its edges


def harmful_clip(hu_kji: np.ndarray, is_padding: np.ndarray) -> str:
    """Describe the clip that a volume has been through. The text is empty if there is none that does harm."""
    hu_kji = hu_kji.round()  # resampling after a clip leaves rounding errors
    levels, counts = np.unique(hu_kji[~is_padding], return_counts=True)
    if levels.size > 2 and levels[0] <= HIGHEST_FLOOR_HU and levels[1] - levels[0] > _PADDING_GAP_HU:
        levels, counts = levels[1:], counts[1:]
    ends = []
    if levels.size > 1 and levels[0] > HIGHEST_FLOOR_HU and _ends_in_pile(-levels[::-1], counts[::-1]):
        ends.append(f"below {levels[0]:.0f} HU, which hides ground glass")
    if levels.size > 1 and levels[-1] < LOWEST_CEILING_HU and _ends_in_pile(levels, counts) and not _is_painted(hu_kji):
        ends.append(f"above {levels[-1]:.0f} HU, which hides calcium")
    return f"it is cut to a display window, {', and '.join(ends)}" if ends and not _has_no_noise(hu_kji) else ""


def commonest(values: np.ndarray) -> tuple[float, float]:
    """Return the commonest value, and its share of all."""
    levels, counts = np.unique(values, return_counts=True)
    return (float(levels[counts.argmax()]), counts.max() / values.size) if values.size else (np.nan, 0.0)


def _ends_in_pile(levels: np.ndarray, counts: np.ndarray) -> bool:
    """Tell whether values pile up at the last level, as after a clip. A CT's own values thin out there."""
    # Uneven rounding also leaves up to twice as many at one value as at the next, but then far more further in.
    most_nearby = counts[:-1][levels[:-1] >= levels[-1] - _COARSEST_STEP_HU].max(initial=0)
    return bool(counts[-1] >= _SMALLEST_PILE and counts[-1] > max(2 * counts[-2], most_nearby / 3))


def _is_painted(hu_kji: np.ndarray) -> bool:
    """Tell whether the voxels of the highest value are a test object that was painted into lung."""
    is_highest = hu_kji == hu_kji.max()
    object_count = ndimage.label(is_highest)[1]
    if np.median(hu_kji[ndimage.binary_dilation(is_highest) & ~is_highest]) < _LUNG_BELOW_HU:
        return object_count <= _MOST_PAINTED  # no scanner draws so hard an edge
    # A clip as low as soft tissue also flattens the vessels, and so leaves more than one object.
    return bool(hu_kji.max() <= _SOFT_TISSUE_HU and object_count == 1)


def _has_no_noise(hu_kji: np.ndarray) -> bool:
    """Tell whether both lung and soft tissue are flat, as in a drawn phantom. No display window does that."""
    tissues = (hu_kji[hu_kji < _LUNG_BELOW_HU], hu_kji[np.abs(hu_kji) <= _SOFT_TISSUE_HU])
    return all(commonest(values)[1] > _FLAT_SHARE for values in tissues)
