"""Outlines cut to their voxels, compared, measured after an edit, and packed as text for the scene."""

from __future__ import annotations

import base64
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from noduletype.finding import Outline, Size
from noduletype.geometry import grid_to_lps
from noduletype.measure import OUTLINE_VOXEL_MM, measure
from noduletype.scan import Scan

EMPTY = Outline(np.zeros((0, 0, 0), bool), np.eye(4))


def cropped(outline: Outline) -> Outline:
    mask = outline.mask_kji.astype(bool, copy=False)
    if not mask.any():
        return EMPTY
    k, j, i = (np.flatnonzero(mask.any(others)) for others in ((1, 2), (0, 2), (0, 1)))
    block = mask[k[0] : k[-1] + 1, j[0] : j[-1] + 1, i[0] : i[-1] + 1].copy()
    return Outline(block, outline.ijk_to_lps @ grid_to_lps((i[0], j[0], k[0]), 1.0))


def isSame(first: Outline, second: Outline) -> bool:
    """Of two cropped outlines."""
    return np.array_equal(first.mask_kji, second.mask_kji) and np.allclose(
        first.ijk_to_lps, second.ijk_to_lps, rtol=0, atol=1e-3
    )


def measureEdit(scan: Scan, edited: Outline, modelOutline: Outline, modelSize: Size | None) -> Size | None:
    """The model's axes span a faint rim that its segment lacks. They stay unless the edit shortens or outgrows them."""
    size, unedited = measure(scan, edited), measure(scan, modelOutline)
    if not (size and unedited and modelSize) or not all(
        getattr(unedited, name) - OUTLINE_VOXEL_MM / 2 <= getattr(size, name) <= getattr(modelSize, name)
        for name in ("long_mm", "short_mm")
    ):
        return size
    return replace(modelSize, volume_mm3=size.volume_mm3, mean_hu=size.mean_hu, solid_mm=size.solid_mm)


def toJson(outline: Outline) -> dict[str, Any]:
    voxels = base64.b64encode(zlib.compress(np.packbits(outline.mask_kji).tobytes())).decode("ascii")
    return {"shape_kji": outline.mask_kji.shape, "ijk_to_lps": outline.ijk_to_lps.tolist(), "voxels": voxels}


def fromJson(stored: dict[str, Any]) -> Outline:
    packed = np.frombuffer(zlib.decompress(base64.b64decode(stored["voxels"])), np.uint8)
    mask = np.unpackbits(packed, count=int(np.prod(stored["shape_kji"]))).astype(bool)
    return Outline(mask.reshape(stored["shape_kji"]), np.array(stored["ijk_to_lps"]))
