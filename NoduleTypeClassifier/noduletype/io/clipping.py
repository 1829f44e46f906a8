"""Whether a CT has been clipped to a display window that changes its nodules' types."""

from __future__ import annotations

import numpy as np

HIGHEST_FLOOR_HU = -950  # a clip above this erases lung, and then ground glass
LOWEST_CEILING_HU = 400  # a clip below this turns calcified nodules solid
_PADDING_GAP_HU = 100  # a lowest value that stands this far apart was added after any clip
_COARSEST_STEP_HU = 50  # to which a scan is rounded to save space
_SMALLEST_PILE = 6  # fewer voxels can share the extreme value by chance


def harmful_clip(hu: np.ndarray) -> str:
    """Describe the clip that these values have been through. It is empty if none does harm."""
    hu = hu.round()  # resampling after a clip leaves rounding errors
    levels, counts = np.unique(hu, return_counts=True)
    if levels.size > 2 and levels[0] <= HIGHEST_FLOOR_HU and levels[1] - levels[0] > _PADDING_GAP_HU:
        levels, counts = levels[1:], counts[1:]
    if levels.size < 2:
        return ""
    ends = []
    if levels[0] > HIGHEST_FLOOR_HU and _ends_in_pile(-levels[::-1], counts[::-1]):
        ends.append(f"below {levels[0]:.0f} HU, which hides ground glass")
    if levels[-1] < LOWEST_CEILING_HU and _ends_in_pile(levels, counts):
        ends.append(f"above {levels[-1]:.0f} HU, which hides calcium")
    if not ends or _is_drawn(hu):
        return ""
    return f"it is cut to a display window, {', and '.join(ends)}"


def commonest(values: np.ndarray) -> tuple[float, float]:
    """Return the commonest value, and its share of all."""
    levels, counts = np.unique(values, return_counts=True)
    return (float(levels[counts.argmax()]), counts.max() / values.size) if values.size else (np.nan, 0.0)


def _ends_in_pile(levels: np.ndarray, counts: np.ndarray) -> bool:
    """A CT's values thin out towards their extreme. A clip piles them up there."""
    # Uneven rounding also leaves more at some values than at the next, but then far more at the same step further in.
    most_nearby = counts[:-1][levels[:-1] >= levels[-1] - _COARSEST_STEP_HU].max(initial=0)
    return bool(counts[-1] >= _SMALLEST_PILE and counts[-1] > max(2 * counts[-2], most_nearby / 3))


def _is_drawn(hu: np.ndarray) -> bool:
    """Whether this is a drawn test object, whose flat values are no clip."""
    is_lung = hu < -400
    if is_lung.any() and np.unique(hu[~is_lung]).size == 1 and hu.max() >= -100:
        return True  # a CT has every value between lung and tissue, at their edges
    # No display window flattens both lung and soft tissue.
    return min(commonest(hu[is_lung])[1], commonest(hu[np.abs(hu) <= 100])[1]) > 0.7
