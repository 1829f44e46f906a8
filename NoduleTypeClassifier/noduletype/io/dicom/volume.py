"""Assembles the slices of one series into a Scan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pydicom

from ...base.geometry import AIR_HU, MAX_HU
from ...errors import InputError
from ...imaging.scan import Scan
from ...imaging.source import header_text, source_from_headers
from ..clipping import HIGHEST_FLOOR_HU
from ..grid import check_shape
from ..patient import age_and_sex
from .image_kind import stated_thickness_mm
from .pixels import stored_values
from .slices import Slice
from .stacks import POSITION_ROUNDING_MM, SAME_PLACE_MM

_INT16 = np.iinfo(np.int16)


def stack(slices: list[Slice]) -> Scan:
    """Put the slices of one series in order, and read their pixels. InputError unless they are evenly spaced."""
    steps_lps = np.median([item.steps_lps for item in slices], axis=0)  # some may be rounded more than others
    normal = np.cross(*steps_lps)
    normal /= np.linalg.norm(normal)
    slices = sorted(slices, key=lambda item: item.origin_lps @ normal)
    origins_lps = np.array([item.origin_lps for item in slices])
    is_new = np.r_[True, np.diff(origins_lps @ normal) > SAME_PLACE_MM]
    shape_kji = (int(is_new.sum()), *slices[0].shape)
    check_shape(shape_kji[::-1])

    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :2] = steps_lps.T
    ijk_to_lps[:3, 2] = _even_step_lps(origins_lps[is_new], normal)  # with a tilted gantry, not along the normal
    ijk_to_lps[:3, 3] = origins_lps[0]
    hu_kji = _voxels(dict(zip(slices, np.cumsum(is_new) - 1)), shape_kji)
    thickness_mm, age_years, sex = details(slices[0])
    kept = [item for item, new in zip(slices, is_new) if new]
    source = source_from_headers([item.identity for item in kept], [item.frame for item in kept])
    return Scan(hu_kji, ijk_to_lps, thickness_mm=thickness_mm, age_years=age_years, sex=sex, source=source)


def slices_hu(items: list[Slice]) -> np.ndarray:
    """Read the Hounsfield units (slice, row, column) of some different slices of one size."""
    return _voxels({item: k for k, item in enumerate(items)}, (len(items), *items[0].shape))


def _even_step_lps(origins_lps: np.ndarray, normal: np.ndarray) -> np.ndarray:
    even_lps = np.linspace(origins_lps[0], origins_lps[-1], len(origins_lps))
    if np.linalg.norm(origins_lps - even_lps, axis=1).max() <= POSITION_ROUNDING_MM:
        return even_lps[1] - even_lps[0]
    gaps_mm = np.diff(origins_lps @ normal)
    if np.ptp(gaps_mm) < SAME_PLACE_MM:
        raise InputError("The slices are shifted unevenly within their plane. Export the original series.")
    steps = gaps_mm / gaps_mm.min()
    if np.abs(steps - steps.round()).max() < 0.2 and 0 < np.mean(steps > 1.5) < 0.3:
        axis = np.abs(normal).argmax()
        before, after = origins_lps[gaps_mm.argmax() :, axis][:2]
        raise InputError(
            f"Slices are missing or damaged: {int(steps.round().sum()) - len(steps)} in all, with the widest gap "
            f"between {'xyz'[axis]} = {before:.1f} and {after:.1f} mm. Export the whole series again."
        )
    raise InputError(
        f"The slice spacing is uneven, from {gaps_mm.min():.2f} to {gaps_mm.max():.2f} mm, or slices are missing. "
        "Export one evenly spaced reconstruction."
    )


def _voxels(levels: dict[Slice, int], shape_kji: tuple[int, ...]) -> np.ndarray:
    is_whole = all(item.slope.is_integer() and item.intercept.is_integer() for item in levels)
    hu_kji = np.empty(shape_kji, np.int16 if is_whole else np.float32)
    filled: dict[int, Slice] = {}
    for item, stored in _planes(list(levels)):
        first = filled.setdefault(levels[item], item)
        hu = hu_kji[levels[item]] if first is item else np.empty_like(hu_kji[0])
        _rescale(item, stored, hu)
        if item.padding:
            _padding_to_air(item, item.padding, stored, hu)
        if first is not item and not np.array_equal(hu, hu_kji[levels[item]]):  # a mere copy of a file does no harm
            raise InputError(
                f"Duplicate slices: {first.file.path.name} and {item.file.path.name} are different images of the same "
                "position. Export one phase or reconstruction."
            )
    return hu_kji


def _rescale(item: Slice, stored: np.ndarray, hu: np.ndarray) -> None:
    """Write the Hounsfield units of the stored values into `hu`."""
    if item.slope == 1 and hu.dtype == np.int16 and stored.dtype in (np.int16, np.uint16):
        extremes = (int(stored.min()) + item.intercept, int(stored.max()) + item.intercept, item.intercept)
        if _INT16.min <= min(extremes) and max(extremes) <= _INT16.max:  # the usual case, and much quicker
            np.add(stored.view(np.int16), np.int16(item.intercept), out=hu)
            return
    exact = np.multiply(stored, item.slope, dtype=np.float32)
    exact += item.intercept
    hu[:] = np.clip(exact, _INT16.min, _INT16.max, out=exact)


def _padding_to_air(item: Slice, padding: tuple[int, int], stored: np.ndarray, hu: np.ndarray) -> None:
    """Set padding that would pass for tissue or bone to air. Darker padding is taken for air as it is."""
    lowest_hu, highest_hu = sorted(value * item.slope + item.intercept for value in padding)
    if highest_hu <= HIGHEST_FLOOR_HU:
        return
    is_padding = (stored >= padding[0]) & (stored <= padding[1])
    if lowest_hu <= MAX_HU:
        # Tissue can have the same value, as when 0 is declared. Padding reaches in from the left or right edge.
        from_left = np.logical_and.accumulate(is_padding, axis=1)
        from_right = np.logical_and.accumulate(is_padding[:, ::-1], axis=1)[:, ::-1]
        is_padding = from_left | from_right
    hu[is_padding] = AIR_HU


def _planes(slices: list[Slice]) -> Iterator[tuple[Slice, np.ndarray]]:
    """Yield each slice with its stored values, decoding each file once."""
    by_file = defaultdict(list)
    for item in slices:
        by_file[item.file].append(item)
    for file, frames in by_file.items():
        try:
            stored = stored_values(file, frames[0].plain).reshape(-1, *frames[0].shape)
            planes = [stored[item.frame] for item in frames]
        except MemoryError:
            raise
        except Exception as error:  # pydicom and ITK raise many kinds
            raise InputError(f"{file.path.name} is truncated or damaged: its pixels cannot be decoded.") from error
        yield from zip(frames, planes)


def details(item: Slice) -> tuple[float | None, int | None, str | None]:
    """Read the slice thickness, age and sex. Each is None if the header lacks it or it is malformed."""
    with item.file.open() as stream:
        header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
    keywords = ("PatientAge", "PatientSex", "PatientBirthDate", "StudyDate")
    age_years, sex = age_and_sex(*(header_text(header, keyword) for keyword in keywords))
    return stated_thickness_mm(header, item.frame), age_years, sex
