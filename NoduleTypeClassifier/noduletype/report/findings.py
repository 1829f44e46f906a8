"""The findings of the text report: a line for each nodule that matters, and the small ones in groups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..guidelines.appearance import is_mass, is_worrying
from ..guidelines.bts import BTS
from ..nodule_type import NoduleType
from .change import Trend
from .reported_nodule import ReportedNodule, grouped
from .summary import ScanSummary

MOST_WITHOUT_GROUPS = 4
SMALL_BELOW_MM = 8
SMALL_IF_NEW_OR_PART_SOLID_BELOW_MM = 6


def finding_lines(summary: ScanSummary) -> list[str]:
    """List the nodules, the most important first."""
    small = small_nodules(summary)
    in_groups = set(small)
    own_lines = [_own_line(entry, summary) for entry in summary.entries if entry not in in_groups]
    return [*own_lines, *_group_lines(small, short_lobes=summary.lists_marks)]


def small_nodules(summary: ScanSummary) -> list[ReportedNodule]:
    """Return the nodules that are reported in groups, and so without their names."""
    small = [entry for entry in summary.entries if _is_small(entry) and entry not in summary.deciding]
    return small if len(summary.entries) > MOST_WITHOUT_GROUPS and len(small) > 1 else []


def _is_small(entry: ReportedNodule) -> bool:
    """Tell whether a nodule needs no line of its own."""
    if entry.mean_mm is None or not entry.kind or not entry.advice.given or is_worrying(entry.facts):
        return False
    if entry.trend in (Trend.GROWN, Trend.UNSURE, Trend.RESOLVED):
        return False
    matters_sooner = entry.trend is Trend.NEW or entry.facts.type is NoduleType.PART_SOLID
    return entry.mean_mm < (SMALL_IF_NEW_OR_PART_SOLID_BELOW_MM if matters_sooner else SMALL_BELOW_MM)


def _own_line(entry: ReportedNodule, summary: ScanSummary) -> str:
    description = entry.description(
        with_axes=entry is summary.entries[0] or is_mass(entry.facts),
        with_volume=entry.advice.guideline == BTS.title,  # the others go by diameter
        short_lobe=summary.lists_marks,
    )
    return f"{entry.name}: {description} {entry.change.text if entry.change else ''}".strip()


def _group_lines(small: Sequence[ReportedNodule], *, short_lobes: bool) -> list[str]:
    """Write a heading, and a line for each type and change, such as "3 solid, 4.1–6.0 mm: lingula (images 4, 7)."."""
    if not small:
        return []
    by_image = all(entry.image_number is not None for entry in small)
    remarks = [f"series {series}" for series in {entry.series_number for entry in small} if series is not None]
    if not by_image and any(entry.center_lps for entry in small):
        remarks.append("levels in mm")
    lines = [f"Small nodules ({', '.join(remarks)}):" if remarks else "Small nodules:"]
    for (trend, kind), group in grouped(small, lambda entry: (entry.trend, entry.kind)).items():
        sizes_mm = sorted(entry.mean_mm for entry in group if entry.mean_mm)
        span = "–".join(map(str, dict.fromkeys((sizes_mm[0], sizes_mm[-1]))))
        lobes = grouped(group, lambda entry: (entry.short_lobe if short_lobes else entry.lobe) or "lobe not stated")
        places = ", ".join(f"{lobe} {_images(members, by_image)}".strip() for lobe, members in lobes.items())
        lines.append(f"{len(group)} {f'{trend.adjective} ' if trend else ''}{kind}, {span} mm: {places}.")
    return lines


def _images(entries: Sequence[ReportedNodule], by_image: bool) -> str:
    """List where some nodules are, in the order of scrolling through them."""
    found = (entry.image_number if by_image else entry.level_mm for entry in entries)
    counts = Counter(sorted(number for number in found if number is not None))
    numbers = ", ".join(f"{number} ×{count}" if count > 1 else str(number) for number, count in counts.items())
    noun = "" if not by_image else "images " if len(entries) > 1 else "image "
    return f"({noun}{numbers})" if numbers else ""
