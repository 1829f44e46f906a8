"""A nodule's change since the earlier CT in a report's words, whether it was measured on both scans or typed."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from ..case import Change, Match, Review, SizeChange
from ..guidelines import Assessment, Facts, Growth
from ..guidelines.growth import growth_of, has_grown, solid_part_growth
from ..guidelines.lung_rads import GROWTH_FROM_MM
from ..guidelines.sizes import TENTH, mean_diameter
from ..nodule_type import NoduleType


class Trend(str, Enum):
    """What a nodule has done since the earlier CT, the most important first."""

    GROWN = "grown"
    NEW = "new"
    UNSURE = "uncertain"
    STABLE = "stable"
    SMALLER = "smaller"
    RESOLVED = "resolved"

    @property
    def adjective(self) -> str:
        """The word before a nodule's size and type. Nothing is said of an uncertain one there."""
        return {Trend.GROWN: "growing", Trend.SMALLER: "shrinking", Trend.UNSURE: ""}.get(self, self.value)


@dataclass(frozen=True)
class ReportedChange:
    trend: Trend
    text: str  # whole sentences
    is_confirmed: bool = True  # False while only the software says that it is new or gone, or cannot tell


def reported_change(review: Review, assessment: Assessment, has_earlier_scan: bool) -> ReportedChange | None:
    """Describe the change on which the advice rests. Returns None where there is nothing to compare with."""
    facts = assessment.facts
    if review.comparison is None or review.has_typed_comparison:
        overlooked = ReportedChange(Trend.UNSURE, "Not compared with the earlier CT.") if has_earlier_scan else None
        return _typed(facts, assessment.growth) or overlooked
    last = review.comparison.last
    if last.match is Match.NEW:
        return ReportedChange(Trend.NEW, "New.", last.by_reader or review.confirmed)
    if review.is_missing and last.measurement:
        was = _was(last.measurement.long_mm, last.measurement.short_mm)
        if last.match is Match.RESOLVED and last.by_reader:
            return ReportedChange(Trend.RESOLVED, _sentence("Resolved", was))
        return ReportedChange(Trend.UNSURE, _sentence("Not found again", was), is_confirmed=False)
    if review.change is None:
        return ReportedChange(Trend.UNSURE, "Match with the earlier CT uncertain.", is_confirmed=False)
    return _measured(review.change, facts, assessment.growth)


def _measured(change: SizeChange, facts: Facts, growth: Growth | None) -> ReportedChange:
    if change.change is None:
        return ReportedChange(Trend.UNSURE, "Present before; the sizes cannot be compared.")
    parts = [_was(change.then.long_mm, change.then.short_mm)]
    trend = _trend(facts, growth, Trend(change.change.value))
    if trend is not Trend.STABLE and change.volume_ratio is not None:
        parts.append(f"volume {change.volume_ratio - 1:+.0%}")
    if trend is Trend.GROWN and change.is_more_solid:
        parts.append(f"solid part was {change.solid_parts_mm[0]:.1f} mm")
    if change.change is Change.GROWN and change.mass_ratio is not None and not change.volume_grew:
        parts.append(f"mass by density {change.mass_ratio - 1:+.0%}")
    if change.doubling_text:
        parts.append(f"volume doubling time {change.doubling_text}")
    return _with_baseline(trend, parts, facts)


def _typed(facts: Facts, growth: Growth | None) -> ReportedChange | None:
    earlier = facts.earlier
    was = _was(earlier.earlier_long_mm, earlier.earlier_short_mm, earlier.earlier_volume_mm3)
    if earlier.new:
        return ReportedChange(Trend.NEW, "New.")
    if earlier.resolved:
        return ReportedChange(Trend.RESOLVED, _sentence("Resolved", was))
    if growth is None and not has_grown(facts):
        return ReportedChange(Trend.UNSURE, _sentence("The sizes cannot be compared", was)) if was else None
    trend = _trend(facts, growth, Trend.GROWN if has_grown(facts) else Trend.STABLE)
    parts = [was, solid_part_growth(facts, GROWTH_FROM_MM)]
    if growth and trend is not Trend.STABLE and not growth.estimated:
        parts.append(f"volume {growth.ratio - 1:+.0%}")
    if growth and growth.is_significant and growth.doubling_days:
        parts.append(f"volume doubling time {'about ' if growth.estimated else ''}{growth.doubling_days:.0f} days")
    return _with_baseline(trend, parts, facts)


def _trend(facts: Facts, growth: Growth | None, measured: Trend) -> Trend:
    """Call grown whatever any guideline takes for growth, so that no advice for growth stands beside "stable"."""
    by_diameter = growth is not None and (growth.mean_change_mm or 0) >= GROWTH_FROM_MM
    has_solid_part = facts.nodule.type is not NoduleType.NON_SOLID
    if by_diameter or has_grown(facts) or (has_solid_part and solid_part_growth(facts, GROWTH_FROM_MM)):
        return Trend.GROWN
    return Trend.SMALLER if measured is Trend.STABLE and growth and growth.is_smaller else measured


def _with_baseline(trend: Trend, parts: list[str], facts: Facts) -> ReportedChange:
    """Add any growth since the baseline CT, which the last interval alone can hide."""
    earlier = facts.earlier
    text = _sentence("Grown slowly over several scans" if earlier.slow_growth else trend.value.capitalize(), *parts)
    if facts.has_baseline and has_grown(since_baseline := facts.compared_with_baseline()):
        parts = [_was(earlier.baseline_long_mm, earlier.baseline_short_mm, earlier.baseline_volume_mm3)]
        if (growth := growth_of(since_baseline)) and growth.is_significant and growth.doubling_days:
            parts.append(f"volume doubling time {growth.doubling_days:.0f} days")
        heading = f"Grown since {earlier.baseline_date or 'the first CT'}"
        return ReportedChange(Trend.GROWN, f"{text} {_sentence(heading, *parts)}")
    return ReportedChange(trend, text)


def _was(long_mm: float | None, short_mm: float | None, volume_mm3: float | None = None) -> str:
    if long_mm:
        return f"was {mean_diameter(long_mm, short_mm, TENTH).value} mm"
    return f"was {volume_mm3:.0f} mm³" if volume_mm3 else ""


def _sentence(heading: str, *parts: str) -> str:
    details = ", ".join(filter(None, parts))
    return f"{heading}: {details}." if details else f"{heading}."
