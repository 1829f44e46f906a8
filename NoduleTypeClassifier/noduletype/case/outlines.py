"""Outlines cut to their voxels, compared, measured after an edit, and packed as JSON."""

from __future__ import annotations

import base64
import math
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.geometry import grid_to_lps
from ..finding import Outline, Size
from ..imaging.measure import OUTLINE_VOXEL_MM, measure
from ..imaging.scan import Scan

EMPTY = Outline(np.zeros((0, 0, 0), bool), np.eye(4))
MAX_VOXELS = 2**29  # a 400 mm cube of 0.5 mm voxels


def cropped(outline: Outline) -> Outline:
    """Return the outline on the smallest block of its grid that holds it."""
    mask = outline.mask_kji.astype(bool, copy=False)
    if not mask.any():
        return EMPTY
    k, j, i = (np.flatnonzero(mask.any(others)) for others in ((1, 2), (0, 2), (0, 1)))
    block = mask[k[0] : k[-1] + 1, j[0] : j[-1] + 1, i[0] : i[-1] + 1].copy()
    return Outline(block, outline.ijk_to_lps @ grid_to_lps((i[0], j[0], k[0]), 1.0))


def is_same(first: Outline, second: Outline) -> bool:
    """Tell whether two cropped outlines have the same voxels in the same place."""
    return np.array_equal(first.mask_kji, second.mask_kji) and np.allclose(
        first.ijk_to_lps, second.ijk_to_lps, rtol=0, atol=1e-3
    )


def measure_edit(scan: Scan, edited: Outline, model_outline: Outline, model_size: Size | None) -> Size | None:
    """Measure an outline that the reader has edited. Returns None if it is empty.

    The model's axes span a faint rim that its outline lacks. They are kept unless the edit shortens or outgrows them.
    """
    size, unedited = measure(scan, edited), measure(scan, model_outline)
    if not (size and unedited and model_size):
        return size
    for name in ("long_mm", "short_mm"):
        if not getattr(unedited, name) - OUTLINE_VOXEL_MM / 2 <= getattr(size, name) <= getattr(model_size, name):
            return size
    return replace(model_size, volume_mm3=size.volume_mm3, mean_hu=size.mean_hu, solid_mm=size.solid_mm)


def to_json(outline: Outline) -> dict[str, Any]:
    """Pack the voxels as bits, deflated, in Base64."""
    voxels = base64.b64encode(zlib.compress(np.packbits(outline.mask_kji).tobytes())).decode("ascii")
    return {"shape_kji": outline.mask_kji.shape, "ijk_to_lps": outline.ijk_to_lps.tolist(), "voxels": voxels}


def from_json(stored: dict[str, Any]) -> Outline:
    """Unpack what `to_json` gave. Raises ValueError if the voxels do not fit the stated shape."""
    count = math.prod(stored["shape_kji"])
    if count > MAX_VOXELS:
        raise ValueError(f"an outline has over {MAX_VOXELS:,} voxels")
    byte_count = math.ceil(count / 8)
    packed = zlib.decompressobj().decompress(base64.b64decode(stored["voxels"]), byte_count + 1)
    if len(packed) != byte_count:
        raise ValueError("an outline's voxels do not fit its shape")
    mask = np.unpackbits(np.frombuffer(packed, np.uint8), count=count).astype(bool)
    return Outline(mask.reshape(stored["shape_kji"]), np.array(stored["ijk_to_lps"]))
