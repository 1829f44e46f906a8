"""Morphology on boolean volumes. Shifted slices are some ten times faster here than scipy's general filters."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

ALL_AXES = (0, 1, 2)
AXIAL_AXES = (1, 2)


def dilated(mask: np.ndarray, steps: int = 1, axes: tuple[int, ...] = ALL_AXES) -> np.ndarray:
    """Grow a mask by a rough ball of `steps` voxels, along the given axes only."""
    for step in range(steps):
        # Two steps to the faces' neighbours for each one to the corners' come close to a ball.
        to_corners = step % 3 == 1
        grown = mask.copy()
        for axis in axes:
            source = np.moveaxis(grown.copy() if to_corners else mask, axis, 0)
            target = np.moveaxis(grown, axis, 0)
            target[1:] |= source[:-1]
            target[:-1] |= source[1:]
        mask = grown
    return mask


def eroded(mask: np.ndarray, steps: int = 1, axes: tuple[int, ...] = ALL_AXES) -> np.ndarray:
    """Shrink a mask by a rough ball of `steps` voxels. The array's edge does not wear it away."""
    return ~dilated(~mask, steps, axes)


def closed(mask: np.ndarray, steps: int) -> np.ndarray:
    """Fill the holes and dents that a ball of `steps` voxels cannot enter."""
    result = np.zeros_like(mask)
    if mask.any():
        box = bounding_box(mask)
        padded = eroded(dilated(np.pad(mask[box], steps + 1), steps), steps)
        result[box] = padded[(slice(steps + 1, -steps - 1),) * 3]
    return result


def onward(mask: np.ndarray, axis: int, backward: bool = False) -> np.ndarray:
    """Mark every voxel from the mask's first one onward, along each line of one axis."""
    result = mask.copy()
    planes = np.moveaxis(result, axis, 0)[:: -1 if backward else 1]
    for previous, plane in zip(planes, planes[1:]):
        plane |= previous
    return result


def between(mask: np.ndarray, axis: int) -> np.ndarray:
    """Mark every voxel from the mask's first to its last, along each line of one axis."""
    return onward(mask, axis) & onward(mask, axis, backward=True)


def bounding_box(mask: np.ndarray, margin: int = 0) -> tuple[slice, ...]:
    """Return the slices that hold a mask that is not empty, with a margin where the array has room."""
    flat = np.asarray(mask.any(0))
    occupied = map(np.flatnonzero, (mask.any((1, 2)), flat.any(1), flat.any(0)))
    return tuple(slice(max(at[0] - margin, 0), at[-1] + margin + 1) for at in occupied)


def largest_piece(mask: np.ndarray) -> np.ndarray:
    """Keep the largest connected piece of a mask."""
    labels, count = ndimage.label(mask)
    return labels == np.bincount(labels[mask]).argmax() if count else mask
