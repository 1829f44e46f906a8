"""Sorts slices into stacks, each of which could be one volume."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ...imaging.source import header_text
from ..grid import MIN_SLICES
from .slices import DicomContents, SkippedFile, Slice

SAME_PLACE_MM = 0.01
POSITION_ROUNDING_MM = 0.11  # some scanners give positions to a tenth of a millimetre
_SPACING_ROUNDING_MM = 0.0051  # and some archives give the pixel spacing to a hundredth
_SAME_RANGE_SHARE = 0.9  # acquisitions that share more of their length are phases, planned a little apart


@dataclass(frozen=True, eq=False)
class SliceStack:
    """Parallel slices of one series. `acquisitions` are the overlapping ones that it was joined from, if any."""

    slices: list[Slice]
    acquisitions: list[list[Slice]] = field(default_factory=list)


def find_stacks(slices: list[Slice]) -> list[SliceStack]:
    """Find the stacks that cover enough positions to be a volume, unlike summary images or bolus tracking."""
    stacks = [stack for group in _parallel_groups(slices) for stack in _by_acquisition(group)]
    return [stack for stack in stacks if len(_positions_mm(stack.slices)) >= MIN_SLICES]


def require_whole(slices: list[Slice], contents: DicomContents) -> None:
    """Raise InputError if a file seems to belong to this stack but is not in it. At either end, it leaves no gap."""
    name_patterns = {_name_pattern(item) for item in slices}
    for skipped in contents.skipped:
        if skipped.may_be_damaged and _seems_part_of(slices[0], name_patterns, skipped):
            raise InputError(
                f"{skipped.file.path.name} is truncated or damaged, and seems to be a slice of this series. "
                "Export the series again, or remove the file to go on without it."
            )

    first, chosen = slices[0], set(slices)
    normal, positions_mm = first.normal_lps, _positions_mm(slices)
    reach_mm = 1.5 * np.median(np.diff(positions_mm))
    in_stacks = None
    for item in contents.slices:
        if item in chosen or not _agree(item, first, "SeriesInstanceUID", "SeriesNumber", "ImageType"):
            continue
        position_mm = item.origin_lps @ normal
        beyond_mm = max(positions_mm[0] - position_mm, position_mm - positions_mm[-1])
        if POSITION_ROUNDING_MM < beyond_mm < reach_mm and abs(item.normal_lps @ normal) > 0.99:
            in_stacks = in_stacks or {part for stack in find_stacks(contents.slices) for part in stack.slices}
            if item not in in_stacks:
                raise InputError(
                    f"{item.file.path.name} continues this series, but with another pixel spacing, size, tilt or "
                    "position. Export one reconstruction, or remove the file to go on without it."
                )


def _agree(one: Slice, other: Slice, *keywords: str) -> bool:
    return all(header_text(one.identity, keyword) == header_text(other.identity, keyword) for keyword in keywords)


def _seems_part_of(first: Slice, name_patterns: set[tuple[object, str]], skipped: SkippedFile) -> bool:
    """Tell whether a damaged file seems to be a slice of the series.

    It is judged by what is left of its header, which may end within a value, and then by its name.
    """
    for keyword in ("SOPClassUID", "ImageType", "SeriesInstanceUID"):
        if not header_text(first.identity, keyword).startswith(header_text(skipped.identity, keyword)):
            return False
    if "SeriesNumber" in skipped.identity:  # it follows the series UID in a file, so that is whole
        return header_text(skipped.identity, "SeriesInstanceUID") == header_text(first.identity, "SeriesInstanceUID")
    is_image_beside = "SOPClassUID" in skipped.identity and skipped.file.path.parent == first.file.path.parent
    return is_image_beside or _name_pattern(skipped) in name_patterns


def _name_pattern(item: Slice | SkippedFile) -> tuple[object, str]:
    """Return the folder, and the name without its numbers: IM0007.dcm and IM0112.dcm have one pattern."""
    return item.file.path.parent, re.sub(r"[0-9a-f]*\d[0-9a-f]*", "#", item.file.path.name.lower())


def _positions_mm(slices: list[Slice]) -> np.ndarray:
    """Return the different positions along the stack, in rising order."""
    positions_mm = np.sort(np.array([item.origin_lps for item in slices]) @ slices[0].normal_lps)
    return positions_mm[np.r_[True, np.diff(positions_mm) > SAME_PLACE_MM]]


def _parallel_groups(slices: list[Slice]) -> list[list[Slice]]:
    """Group by series and plane, since one series can hold a reference image or reformats in other planes."""
    by_series: dict[object, list[list[Slice]]] = defaultdict(list)
    for item in slices:
        series = [header_text(item.identity, keyword) for keyword in ("PatientID", "SeriesInstanceUID", "SeriesNumber")]
        groups = by_series[(*series, item.shape)]
        for group in groups:
            if np.abs(group[0].steps_lps - item.steps_lps).max() <= _SPACING_ROUNDING_MM:
                group.append(item)
                break
        else:
            groups.append([item])
    return [group for groups in by_series.values() for group in groups]


def _by_acquisition(slices: list[Slice]) -> list[SliceStack]:
    """Make one stack of acquisitions that follow on from each other, and one each of those over the same place."""
    normal = slices[0].normal_lps
    position_mm = {item: float(item.origin_lps @ normal) for item in slices}
    by_number = defaultdict(list)
    for item in sorted(slices, key=position_mm.__getitem__):
        by_number[item.acquisition].append(item)
    acquisitions = list(by_number.values())
    spans_mm = [(position_mm[part[0]], position_mm[part[-1]]) for part in acquisitions]
    neighbours = list(zip(spans_mm, spans_mm[1:]))
    if all(later[0] > earlier[1] + SAME_PLACE_MM for earlier, later in neighbours):
        return [SliceStack(slices)]

    if all(_continues(earlier, later) for earlier, later in neighbours):
        joined = list(acquisitions[0])
        for part in acquisitions[1:]:
            end_mm = position_mm[joined[-1]] + POSITION_ROUNDING_MM
            joined += [item for item in part if position_mm[item] > end_mm]
        if np.ptp(np.diff(_positions_mm(joined))) <= 2 * POSITION_ROUNDING_MM:
            return [SliceStack(joined, acquisitions)]
    if max(map(len, acquisitions)) < MIN_SLICES:  # numbered slice by slice, which tells nothing
        return [SliceStack(slices)]
    return [SliceStack(part) for part in acquisitions]


def _continues(earlier_mm: tuple[float, float], later_mm: tuple[float, float]) -> bool:
    """Tell whether the later span starts and ends beyond the earlier one, and is not nearly the same span."""
    is_staggered = min(later_mm[0] - earlier_mm[0], later_mm[1] - earlier_mm[1]) > POSITION_ROUNDING_MM
    return is_staggered and earlier_mm[1] - later_mm[0] <= _SAME_RANGE_SHARE * (later_mm[1] - earlier_mm[0])
