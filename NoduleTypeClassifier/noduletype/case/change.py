"""A nodule's size on one scan, and how it has changed between two."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import Enum
from typing import Any

from ..finding import Size
from ..guidelines.appearance import SUBSOLID
from ..guidelines.growth import MEASURABLE_MM, doubling_days, percent_change
from ..guidelines.lung_rads import GROWTH_FROM_MM
from ..guidelines.sizes import TENTH, mean_diameter
from ..nodule_type import NoduleType

# Of the measuring error: the rise in volume or mass that bears out a longer diameter or solid part. In thin slices
# that is 17%, which 1.6 mm adds to a nodule of 30 mm.
_BEARS_OUT = 2 / 3


class Change(str, Enum):
    GROWN = "grown"
    STABLE = "stable"  # within the measuring error
    SMALLER = "smaller"


@dataclass(frozen=True)
class Measurement:
    """A nodule on one scan. What is unknown is None."""

    type: NoduleType | None = None
    long_mm: float | None = None
    short_mm: float | None = None
    solid_mm: float | None = None  # the reader's, or else by HU threshold whatever the type
    volume_mm3: float | None = None
    mass_mg: float | None = None
    is_type_confirmed: bool = False
    is_solid_part_typed: bool = False
    are_axes_typed: bool = False

    @property
    def mean_mm(self) -> float | None:
        """The mean of the axes, rounded as Lung-RADS does it."""
        return self.long_mm and float(mean_diameter(self.long_mm, self.short_mm, TENTH).value)

    @property
    def solid_by_type_mm(self) -> float | None:
        """The solid part as the guidelines define it: none in a non-solid nodule, and the whole of a solid one."""
        if self.type is NoduleType.NON_SOLID:
            return 0.0
        return self.solid_mm if self.type is NoduleType.PART_SOLID else self.long_mm

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "type": self.type and self.type.value}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Measurement:
        sizes = {name: None if value is None else float(value) for name, value in stored.items() if "_m" in name}
        kind = stored["type"] and NoduleType(stored["type"])
        return cls(**{**stored, **sizes, "type": kind})


@dataclass(frozen=True)
class SizeChange:
    """The change from `then` to `now`. A measure is None unless both scans have it."""

    then: Measurement
    now: Measurement
    days: int | None
    error: float  # a volume or mass has changed if one is larger than the other by this share
    is_core_denser: bool = False  # the place of today's solid part has become denser

    @property
    def is_subsolid(self) -> bool:
        return self.now.type in SUBSOLID or self.then.type in SUBSOLID

    @property
    def volume_ratio(self) -> float | None:
        return _ratio(self.now.volume_mm3, self.then.volume_mm3)

    @property
    def mass_ratio(self) -> float | None:
        """Given for subsolid nodules only. The mass of a solid one follows its volume, and any contrast in it."""
        return _ratio(self.now.mass_mg, self.then.mass_mg) if self.is_subsolid else None

    @property
    def diameter_change_mm(self) -> float | None:
        """The change in the mean of the two axes."""
        return _difference(self.now.mean_mm, self.then.mean_mm)

    @property
    def solid_parts_mm(self) -> tuple[float | None, float | None]:
        """The solid part then and now. It goes by the types only if a reader has confirmed both."""
        if self._are_types_confirmed or not self.is_subsolid:
            return self.then.solid_by_type_mm, self.now.solid_by_type_mm
        return self.then.solid_mm, self.now.solid_mm

    @property
    def solid_change_mm(self) -> float | None:
        """Given for subsolid nodules only."""
        then_mm, now_mm = self.solid_parts_mm
        return _difference(now_mm, then_mm) if self.is_subsolid else None

    @property
    def is_more_solid(self) -> bool:
        """Whether there is more solid tissue, by the reader's word or by measurement.

        The model's type can differ between two scans of an unchanged nodule, and a threshold can take in a vessel.
        """
        if self.now.type is NoduleType.NON_SOLID or (self.solid_change_mm or 0) <= 0:
            return False
        has_turned = self._are_types_confirmed and self.then.type is not self.now.type
        if has_turned or self.now.is_solid_part_typed or self.then.is_solid_part_typed:
            return True
        if (self.solid_change_mm or 0) < float(GROWTH_FROM_MM):
            return False
        return self.is_core_denser or self._bears_out(self.mass_ratio)

    @property
    def solid_part_grew(self) -> bool:
        is_measurable = self.solid_parts_mm[0] == 0 or (self.solid_change_mm or 0) >= float(GROWTH_FROM_MM)
        return self.is_more_solid and is_measurable

    @property
    def diameter_grew(self) -> bool:
        """Whether the axes have grown as a guideline defines it, and the volume or a reader bears that out."""
        is_readers = self.now.are_axes_typed or self.then.are_axes_typed
        return self._are_axes_longer and (is_readers or self._bears_out(self.volume_ratio))

    @property
    def axes_disagree(self) -> bool:
        """Whether the model's axes are longer and its volume is not, as when an outline takes in a strand."""
        return self._are_axes_longer and not self.diameter_grew

    @property
    def volume_grew(self) -> bool:
        return (self.volume_ratio or 1) >= 1 + self.error

    @property
    def mass_grew(self) -> bool:
        return (self.mass_ratio or 1) >= 1 + self.error

    @property
    def change(self) -> Change | None:
        """The verdict. There is none without a volume or a diameter on both scans."""
        if self.volume_grew or self.diameter_grew or self.solid_part_grew or self.mass_grew:
            return Change.GROWN
        if self.volume_ratio is not None:
            return Change.SMALLER if self.volume_ratio <= 1 / (1 + self.error) else Change.STABLE
        if self.diameter_change_mm is None:
            return None
        return Change.SMALLER if self.diameter_change_mm <= -MEASURABLE_MM else Change.STABLE

    @property
    def has_grown(self) -> bool:
        return self.change is Change.GROWN

    @property
    def doubling_days(self) -> float | None:
        """The volume doubling time, if the volume has grown and the interval is known."""
        return doubling_days(self.days, self.volume_ratio) if self.volume_grew else None

    @property
    def doubling_range_days(self) -> tuple[float, float] | None:
        """The shortest and the longest doubling time that the measuring error allows. The longest can be infinite."""
        if self.doubling_days is None or self.volume_ratio is None:
            return None
        shortest = doubling_days(self.days, self.volume_ratio * (1 + self.error))
        assert shortest is not None
        return shortest, doubling_days(self.days, self.volume_ratio / (1 + self.error)) or math.inf

    @property
    def doubling_text(self) -> str:
        """Such as "310 days (230 to 470)", or an empty string."""
        if self.doubling_range_days is None:
            return ""
        shortest, longest = self.doubling_range_days
        span = f"{shortest:.0f} to {longest:.0f}" if longest < 10_000 else f"{shortest:.0f} or more"
        return f"{self.doubling_days:.0f} days ({span})"

    @property
    def text(self) -> str:
        """Such as "Grown in 365 days: volume +62%, mean diameter +1.4 mm. Volume doubling time 524 days (…)."."""
        if self.change is None:
            return "The sizes cannot be compared."
        parts = []
        if self.volume_ratio is not None:
            error = f" (measuring error {self.error:.0%})" if self.change is Change.STABLE else ""
            parts.append(f"volume {percent_change(self.volume_ratio)}{error}")
        if self.diameter_change_mm is not None:
            parts.append(f"mean diameter {self.diameter_change_mm:+.1f} mm")
        if self.solid_change_mm is not None and self.now.type is not NoduleType.NON_SOLID:
            parts.append(f"solid part {self.solid_change_mm:+.1f} mm")
        if self.mass_ratio is not None:
            parts.append(f"mass {percent_change(self.mass_ratio)}")
        interval = f" {'over' if self.change is Change.STABLE else 'in'} {self.days} days" if self.days else ""
        doubling = f" Volume doubling time {self.doubling_text}." if self.doubling_text else ""
        return f"{self.change.value.capitalize()}{interval}: {', '.join(parts)}.{doubling}"

    @property
    def _are_types_confirmed(self) -> bool:
        return self.then.is_type_confirmed and self.now.is_type_confirmed

    @property
    def _are_axes_longer(self) -> bool:
        long_change_mm = _difference(self.now.long_mm, self.then.long_mm)
        return (self.diameter_change_mm or 0) >= float(GROWTH_FROM_MM) or (long_change_mm or 0) >= MEASURABLE_MM

    def _bears_out(self, ratio: float | None) -> bool:
        return ratio is None or ratio >= 1 + _BEARS_OUT * self.error


def mass_mg_of(size: Size) -> float:
    """Weigh what an outline holds, taking -1000 HU for air and 0 HU for water."""
    return float(size.volume_mm3 * max(1 + size.mean_hu / 1000, 0.001))


def _ratio(now: float | None, then: float | None) -> float | None:
    return now / then if now and then else None


def _difference(now_mm: float | None, then_mm: float | None) -> float | None:
    return None if now_mm is None or then_mm is None else round(now_mm - then_mm, 1) + 0.0  # never -0.0
