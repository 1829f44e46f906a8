"""Finds the solid part of a subsolid nodule, without the vessels that run through it."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .masks import bounding_box, dilated, eroded, largest_piece

SOLID_PART_HU = -300.0
_MOSTLY_SOLID_SHARE = 0.5  # of the outline; what is thin in such a nodule is its own edge
# These are in voxels of 0.5 mm, which sizes are measured on.
_BODY_RADIUS = 3  # a ball that is too wide for the vessels that are removed
_LEAST_VESSEL_LENGTH = 4
_SURFACE_DEPTH = 2


def solid_part(mask_kji: np.ndarray, hu_kji: np.ndarray, vessels_kji: np.ndarray | None = None) -> np.ndarray:
    """Mark the largest dense piece within an outline, less the vessels.

    Without `vessels_kji` from the outline network, they are told by their shape. A vessel is then a thin strand that
    runs from the piece's thick body, across ground glass, to the outline's surface. A piece with no thick body stays
    whole: by shape, a flat or patchy core cannot be told from vessels, and one that is measured too short would lighten
    the follow-up. The mask must not touch the array's edge.
    """
    if vessels_kji is not None:
        return largest_piece(mask_kji & (hu_kji > SOLID_PART_HU) & ~vessels_kji)
    dense = largest_piece(mask_kji & (hu_kji > SOLID_PART_HU))
    if not 0 < np.count_nonzero(dense) <= _MOSTLY_SOLID_SHARE * np.count_nonzero(mask_kji):
        return dense
    box = bounding_box(dense, margin=_SURFACE_DEPTH)
    piece = dense[box]
    centers = eroded(piece, _BODY_RADIUS)
    if not centers.any():
        return dense
    body = piece & dilated(centers, _BODY_RADIUS + 1)  # one step more gives back the corners that a ball misses
    strands, _ = ndimage.label(piece & ~body)
    exits = ~eroded(mask_kji[box], _SURFACE_DEPTH) & ~dilated(body, _LEAST_VESSEL_LENGTH)
    vessels = np.isin(strands, np.unique(strands[exits & piece]))
    dense[box] = largest_piece(piece & ~vessels)
    return dense
