"""Outlines cut to their voxels, compared, measured after an edit, and packed as JSON."""

from __future__ import annotations

import base64
import math
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.geometry import grid_to_lps
from ..finding import AXIAL, Outline, PlaneAxes, Size
from ..imaging.axes import stretched
from ..imaging.measure import OUTLINE_VOXEL_MM, axes_by_plane, larger_plane, measure
from ..imaging.reslice import resample_mask
from ..imaging.scan import Scan

EMPTY = Outline(np.zeros((0, 0, 0), bool), np.eye(4))
MAX_VOXELS = 2**29  # a 400 mm cube of 0.5 mm voxels


def cropped(outline: Outline) -> Outline:
    """Return the outline on the smallest block of its grid that holds it."""
    mask = outline.mask_kji.astype(bool, copy=False)
    if not mask.any():
        return EMPTY
    k, j, i = (np.flatnonzero(mask.any(others)) for others in ((1, 2), (0, 2), (0, 1)))
    box = np.s_[k[0] : k[-1] + 1, j[0] : j[-1] + 1, i[0] : i[-1] + 1]
    vessels = None if outline.vessels_kji is None else outline.vessels_kji[box].copy()
    return Outline(mask[box].copy(), outline.ijk_to_lps @ grid_to_lps((i[0], j[0], k[0]), 1.0), vessels_kji=vessels)


def with_vessels_of(outline: Outline, model_outline: Outline) -> Outline:
    """Give an edited outline the model's vessels, so that an edit elsewhere leaves the solid part alone."""
    if model_outline.vessels_kji is None or not outline.mask_kji.size:
        return outline
    shares = resample_mask(
        model_outline.vessels_kji, model_outline.ijk_to_lps, outline.ijk_to_lps, outline.mask_kji.shape
    )
    return replace(outline, vessels_kji=shares > 0.5)


def is_same(first: Outline, second: Outline) -> bool:
    """Tell whether two cropped outlines have the same voxels in the same place."""
    return np.array_equal(first.mask_kji, second.mask_kji) and np.allclose(
        first.ijk_to_lps, second.ijk_to_lps, rtol=0, atol=1e-3
    )


def measure_edit(scan: Scan, edited: Outline, model_outline: Outline, model_size: Size | None) -> Size | None:
    """Measure an outline that the reader has edited. Returns None if it is empty.

    The model's axes span a faint rim that its outline lacks. Each keeps its length unless the edit shortens or
    outgrows it.
    """
    size = measure(scan, with_vessels_of(edited, model_outline))
    if not (size and model_size and model_outline.mask_kji.any()):
        return size
    planes, unedited = axes_by_plane(edited), axes_by_plane(model_outline)
    for model_axes in {model_size.axial_axes, model_size.guideline_axes}:
        plane = model_axes.plane
        planes[plane] = _with_rim(planes[plane], unedited[plane], model_axes)
    axial = planes.pop(AXIAL)
    return replace(
        size,
        long_mm=axial.long_mm,
        short_mm=axial.short_mm,
        long_axis_lps=axial.long_axis_lps,
        short_axis_lps=axial.short_axis_lps,
        larger_plane=larger_plane(axial, planes.values(), scan.slice_mm),
    )


def _with_rim(edited: PlaneAxes, unedited: PlaneAxes, model: PlaneAxes) -> PlaneAxes:
    """Give each axis of an edited outline the length that the model measured, if the edit left that axis alone."""

    def is_long_axis(length_mm: float) -> bool:
        return unedited.long_mm - OUTLINE_VOXEL_MM / 2 <= length_mm <= model.long_mm

    def is_short_axis(length_mm: float) -> bool:
        return unedited.short_mm - OUTLINE_VOXEL_MM / 2 <= length_mm <= max(model.short_mm, unedited.short_mm)

    if is_long_axis(edited.long_mm) and is_short_axis(edited.short_mm):
        return model
    # An edit can make the short axis the longer of the two.
    direction = np.subtract(*edited.long_axis_lps)
    along_long = abs(direction @ np.subtract(*unedited.long_axis_lps)) / unedited.long_mm
    along_short = abs(direction @ np.subtract(*unedited.short_axis_lps)) / unedited.short_mm
    have_traded_places = along_short > along_long

    long_mm, short_mm = edited.long_mm, edited.short_mm
    if is_long_axis(long_mm):
        long_mm = model.long_mm
    elif have_traded_places and is_short_axis(long_mm):
        long_mm = model.short_mm
    if is_short_axis(short_mm):
        short_mm = model.short_mm
    elif have_traded_places and is_long_axis(short_mm):
        short_mm = model.long_mm
    long_mm = max(long_mm, short_mm)
    lines = stretched(edited.long_axis_lps, long_mm), stretched(edited.short_axis_lps, short_mm)
    return PlaneAxes(edited.plane, long_mm, short_mm, *lines)


def to_json(outline: Outline) -> dict[str, Any]:
    """Pack the voxels as bits, deflated, in Base64."""
    stored = {"shape_kji": outline.mask_kji.shape, "ijk_to_lps": outline.ijk_to_lps.tolist()}
    masks = {"voxels": outline.mask_kji, "vessels": outline.vessels_kji}
    return {**stored, **{name: _packed(mask) for name, mask in masks.items() if mask is not None}}


def from_json(stored: dict[str, Any]) -> Outline:
    """Unpack what `to_json` gave. Raises ValueError if the voxels do not fit the stated shape."""
    shape_kji = stored["shape_kji"]
    vessels = _unpacked(stored["vessels"], shape_kji) if "vessels" in stored else None
    return Outline(_unpacked(stored["voxels"], shape_kji), np.array(stored["ijk_to_lps"]), vessels_kji=vessels)


def _packed(mask_kji: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(np.packbits(mask_kji).tobytes())).decode("ascii")


def _unpacked(text: str, shape_kji: list[int]) -> np.ndarray:
    count = math.prod(shape_kji)
    if count > MAX_VOXELS:
        raise ValueError(f"an outline has over {MAX_VOXELS:,} voxels")
    byte_count = math.ceil(count / 8)
    packed = zlib.decompressobj().decompress(base64.b64decode(text), byte_count + 1)
    if len(packed) != byte_count:
        raise ValueError("an outline's voxels do not fit its shape")
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=count).astype(bool).reshape(shape_kji)
