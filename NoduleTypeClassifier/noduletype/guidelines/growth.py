"""Change since an earlier CT, and the volume doubling time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ..nodule_type import NoduleType
from .advice import Advice
from .facts import Facts
from .follow_up import Action, FollowUp, ct_at, has_reached
from .sizes import TENTH, exact, mean_diameter, rounded, sphere_diameter_mm

SIGNIFICANT_RATIO = Decimal("1.25")  # of two volumes; BTS 2015
MEASURABLE_MM = Decimal(2)  # a smaller change in diameter can be measuring error; Fleischner 2017
FAST_DOUBLING_DAYS = 400  # up to and including this; BTS 2015
SLOW_DOUBLING_DAYS = 600  # a longer doubling time is slow; BTS 2015


@dataclass(frozen=True)
class Growth:
    """How a nodule compares with itself on an earlier CT. A measure is None unless both scans have it."""

    days: int | None
    volume_ratio: Decimal | None  # today's volume over the earlier one
    cubed_axis_ratio: Decimal | None  # the estimate of that ratio from the long axes
    long_change_mm: Decimal | None
    mean_change_mm: Decimal | None  # of the long axes, unless both scans have a short axis
    sphere_change_mm: Decimal | None  # of the diameters of spheres with the two volumes
    solid_part_growth: str  # says how the solid part has grown measurably; empty if it has not
    lacks_todays_volume: bool  # only the earlier CT has one
    volume_error: float | None = None  # known where the software measured both scans

    @property
    def least_ratio(self) -> Decimal:
        """The ratio of volumes that counts as growth: 1.25, or more where the measuring error is larger."""
        return max(SIGNIFICANT_RATIO, 1 + exact(self.volume_error or 0))

    @property
    def estimated(self) -> bool:
        """Whether `ratio` and the doubling time come from diameters."""
        return self.volume_ratio is None

    @property
    def ratio(self) -> Decimal:
        return self.volume_ratio or self.cubed_axis_ratio or Decimal(1)

    @property
    def volume_grew(self) -> bool:
        return self.volume_ratio is not None and self.volume_ratio >= self.least_ratio

    @property
    def diameter_grew(self) -> bool:
        return max(self.long_change_mm or 0, self.mean_change_mm or 0) >= MEASURABLE_MM

    @property
    def long_axis_grew(self) -> bool:
        return (self.long_change_mm or 0) >= MEASURABLE_MM

    @property
    def grew_by_any_measure(self) -> bool:
        return self.volume_grew or self.diameter_grew or bool(self.solid_part_growth)

    @property
    def is_significant(self) -> bool:
        """Whether it has grown as BTS defines it: by 25% in volume and, if that is an estimate, by 2 mm as well."""
        if self.estimated:
            return self.long_axis_grew and self.ratio >= SIGNIFICANT_RATIO
        return self.volume_grew

    @property
    def is_smaller(self) -> bool:
        by_volume = self.volume_ratio is not None and self.volume_ratio <= 1 / self.least_ratio
        by_diameter = min(self.long_change_mm or 0, self.mean_change_mm or 0) <= -MEASURABLE_MM
        return (by_volume or by_diameter) and not self.grew_by_any_measure

    @property
    def trend(self) -> str:
        """A word for the change, for use in a rule."""
        if self.grew_by_any_measure:
            return "larger by one measure"
        return "smaller" if self.is_smaller else "unchanged"

    @property
    def doubling_days(self) -> float | None:
        """The volume doubling time. It is None without both dates, or without an increase that can be measured."""
        if self.estimated and not self.long_axis_grew:
            return None
        if not self.estimated and self.volume_error is not None and not self.volume_grew:
            return None
        return doubling_days(self.days, self.ratio)

    @property
    def volume_grew_fast(self) -> bool:
        """Whether the measured volume has grown and doubles within 400 days. Without dates that is assumed."""
        return self.volume_grew and self._is_fast(self.volume_ratio)

    @property
    def volume_grew_slowly(self) -> bool:
        """Whether the measured volume has grown, and is known to take over 600 days to double."""
        return self.volume_grew and (self.doubling_days or 0) > SLOW_DOUBLING_DAYS

    @property
    def long_axis_grew_fast(self) -> bool:
        return self.long_axis_grew and self._is_fast(self.cubed_axis_ratio)

    @property
    def took_over_a_year(self) -> bool:
        return (self.days or 0) > 366

    def spans(self, months: int) -> bool:
        """Whether today's CT counts as the follow-up at that many months, or a later one."""
        return self.days is not None and has_reached(self.days, months)

    @property
    def conflict(self) -> str:
        """A sentence if only one of volume and diameter shows growth, or else an empty string."""
        if self.volume_ratio is None or self.long_change_mm is None or self.volume_grew == self.diameter_grew:
            return ""
        return (
            f"Volume and diameter disagree: the volume changed by {percent_change(self.volume_ratio)} "
            f"and the long axis by {self.long_change_mm:+.1f} mm. Check both measurements."
        )

    @property
    def text(self) -> str:
        sentences = [self._size_sentence(), self.conflict]
        if self.solid_part_growth:
            sentences.insert(0, f"Growth: {self.solid_part_growth}.")
        if self.lacks_todays_volume:
            sentences.append("The volumes cannot be compared, as there is none for this CT.")
        return " ".join(sentence for sentence in sentences if sentence)

    def to_json(self) -> dict[str, Any]:
        return {
            "days": self.days,
            "volume_ratio": float(self.ratio),
            "significant": self.is_significant or bool(self.solid_part_growth),
            "doubling_days": self.doubling_days,
            "estimated": self.estimated,
            "text": self.text,
        }

    def _size_sentence(self) -> str:
        interval = f" in {self.days} days" if self.days else ""
        if self.estimated:
            change = f"Long axis {self.long_change_mm:+.1f} mm{interval}"
        else:
            change = f"Volume {percent_change(self.ratio)}{interval}"
        if self.is_significant:
            if self.estimated:
                change = f"{change} (volume about {percent_change(self.ratio)})"
            if self.doubling_days is None:
                return f"{change}; the doubling time needs both dates."
            name = "estimated volume doubling time" if self.estimated else "volume doubling time"
            return f"{change}; {name} {self.doubling_days:.0f} days."
        if self.estimated and self.mean_change_mm != self.long_change_mm:
            change = f"{change}, mean diameter {self.mean_change_mm:+.1f} mm"
        if self.grew_by_any_measure:
            return f"{change}."
        if self.is_smaller:
            return f"{change}: smaller."
        if self.estimated:
            return f"{change}: within 2 mm, so no measurable growth."
        if self.ratio > 1:
            return f"{change}, under the {self.least_ratio - 1:.0%} that counts as growth."
        return f"No growth{interval}."

    def _is_fast(self, ratio: Decimal | None) -> bool:
        days = doubling_days(self.days, ratio)
        return days is None or days <= FAST_DOUBLING_DAYS


def doubling_days(days: int | None, volume_ratio: Decimal | float | None) -> float | None:
    """Return the time in which a volume doubles at this rate, or None without an interval or an increase."""
    if not days or volume_ratio is None or volume_ratio <= 1:
        return None
    return round(days * math.log(2) / math.log(volume_ratio), 6)  # so that 400 is not 400.00000000000006


def growth_of(facts: Facts) -> Growth | None:
    """Compare the nodule with the earlier CT. Returns None unless both scans have a size of the same kind."""
    now, then = facts.nodule, facts.earlier
    volume_ratio = sphere_change = cubed_axis_ratio = long_change = mean_change = None
    if now.long_mm and then.earlier_long_mm:
        cubed_axis_ratio = (exact(now.long_mm) / exact(then.earlier_long_mm)) ** 3
        long_change = mean_change = rounded(now.long_mm, TENTH) - rounded(then.earlier_long_mm, TENTH)
        if now.short_mm and then.earlier_short_mm:
            before = mean_diameter(then.earlier_long_mm, then.earlier_short_mm, TENTH)
            mean_change = mean_diameter(now.long_mm, now.short_mm, TENTH).value - before.value
    if now.volume_mm3 and then.earlier_volume_mm3:
        volume_ratio = exact(now.volume_mm3) / exact(then.earlier_volume_mm3)
        sphere_change = rounded(sphere_diameter_mm(now.volume_mm3) - sphere_diameter_mm(then.earlier_volume_mm3), TENTH)
    if volume_ratio is None and cubed_axis_ratio is None:
        return None
    return Growth(
        days=facts.days,
        volume_ratio=volume_ratio,
        cubed_axis_ratio=cubed_axis_ratio,
        long_change_mm=long_change,
        mean_change_mm=mean_change,
        sphere_change_mm=sphere_change,
        solid_part_growth=solid_part_growth(facts),
        lacks_todays_volume=bool(then.earlier_volume_mm3) and not now.volume_mm3,
        volume_error=facts.since_earlier.volume_error,
    )


def solid_part_mm(facts: Facts) -> float | None:
    """Return the size of today's solid part, if it is known. That of a solid nodule is its whole size."""
    nodule = facts.nodule
    if nodule.type is NoduleType.NON_SOLID:
        return 0
    if nodule.type is NoduleType.PART_SOLID:
        return nodule.solid_mm
    return nodule.long_mm or sphere_diameter_mm(nodule.volume_mm3 or 0)


def solid_part_growth(facts: Facts, least_mm: Decimal = MEASURABLE_MM) -> str:
    """Say how the solid part is new, or larger by at least that much. Returns an empty string if it is neither."""
    now_mm, then_mm = solid_part_mm(facts), facts.earlier.earlier_solid_mm
    if then_mm is None or now_mm == 0 or not facts.since_earlier.is_more_solid:
        return ""
    if then_mm == 0:
        return "the solid part is new"
    was_solid_throughout = then_mm == facts.earlier.earlier_long_mm
    if now_mm is None or (was_solid_throughout and facts.nodule.type is not NoduleType.PART_SOLID):
        return ""  # the rules for solid nodules judge the whole
    if rounded(now_mm, TENTH) - rounded(then_mm, TENTH) >= least_mm:
        return f"the solid part has grown from {then_mm:.1f} to {now_mm:.1f} mm"
    return ""


def has_grown(facts: Facts) -> bool:
    """Whether any measure shows growth, or the reader has seen it over several scans."""
    growth = growth_of(facts)
    return bool(facts.earlier.slow_growth or solid_part_growth(facts) or (growth and growth.grew_by_any_measure))


def has_ever_grown(facts: Facts) -> bool:
    """Whether it has grown since the earlier CT or since the baseline."""
    return has_grown(facts) or (facts.has_baseline and has_grown(facts.compared_with_baseline()))


def stability_months(facts: Facts) -> int:
    """Return how long a nodule must be watched to count as stable: 2 years if solid, 5 if subsolid (Fleischner)."""
    return 60 if facts.nodule.type in (NoduleType.NON_SOLID, NoduleType.PART_SOLID) else 24


def is_long_stable(facts: Facts) -> bool:
    """Whether the nodule has not grown by any measure over the whole of `stability_months`."""
    growth = growth_of(facts)
    return growth is not None and growth.spans(stability_months(facts)) and not has_grown(facts)


def least_after_growth(facts: Facts) -> Advice | None:
    """Return the least follow-up of a nodule that one measure shows growing, even if a guideline's own does not."""
    growth = growth_of(facts)
    if growth is None or not growth.grew_by_any_measure:
        return None
    # The volume stays above that of the baseline CT for good, so this alone must not keep the patient for good.
    if growth.volume_grew_slowly and not growth.diameter_grew and growth.spans(stability_months(facts)):
        return None
    if growth.volume_grew_fast or growth.long_axis_grew_fast:
        return Advice.of(FollowUp(Action.THIN_SECTION_CT, (ct_at(3),)), "possible fast growth, yet to be confirmed")
    return Advice.of(FollowUp(Action.CT, (ct_at(12),)), "possible slow growth, yet to be confirmed")


def percent_change(ratio: Decimal | float) -> str:
    """Write a ratio as a change, such as "+32%", and never as "-0%"."""
    return f"{float(ratio) - 1:+.0%}".replace("-0%", "+0%")
