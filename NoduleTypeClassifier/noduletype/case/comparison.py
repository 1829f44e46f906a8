"""What the earlier scans show at a nodule's place, and what the guidelines are told of it."""

from __future__ import annotations

import datetime
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from ..base.geometry import Point, as_point
from ..guidelines.facts import Category, Interval
from ..guidelines.growth import SIGNIFICANT_RATIO
from ..guidelines.lung_rads import GROWTH_FROM_MM
from ..guidelines.sizes import possible_volumes_mm3
from .change import Measurement, SizeChange

LEAST_ERROR = float(SIGNIFICANT_RATIO) - 1  # the published limit for repeat scans of real patients


class Match(str, Enum):
    MATCHED = "matched"  # it is on both scans
    NEW = "new"  # on today's only
    RESOLVED = "resolved"  # on the earlier one only
    UNSURE = "unsure"


@dataclass(frozen=True)
class Sighting:
    """One earlier scan at the place of a nodule."""

    scan_id: str  # of that scan's record, which need not be in the case any more
    match: Match
    point_lps: Point  # in that scan: the nodule's centre, or where it would be
    date: datetime.date | None = None
    days: int | None = None  # before today's scan
    nodule_id: str | None = None  # in that scan's record, where its outline is. If unsure, the likeliest nodule
    measured: Measurement | None = None  # by the model, in the same way as today's
    corrected: Measurement | None = None  # with a reader's type and sizes in their place
    error: float = LEAST_ERROR  # of the ratio of today's volume to this one, as a share
    is_adjusted: bool = False  # `measured` allows for another slice thickness or kernel
    is_core_denser: bool = False  # today's solid part is denser than that scan is at the same place
    category: Category | None = None  # of Lung-RADS, if that scan was reviewed
    by_reader: bool = False  # the reader made, broke or confirmed this match
    click_lps: Point | None = None  # the point of that scan that answers to today's marked point
    doubt: str = ""  # a sentence on why the match is unsure

    @property
    def measurement(self) -> Measurement | None:
        return self.corrected or self.measured

    @property
    def scan_name(self) -> str:
        """Such as "the CT of 2024-03-01", for use in a sentence."""
        if self.date:
            return f"the CT of {self.date}"
        return f"the CT {self.days} days earlier" if self.days else "the earlier CT"

    def change_to(self, now: Measurement) -> SizeChange | None:
        """Compare with today's measurement. Returns None unless the nodule is matched."""
        if self.match is not Match.MATCHED or self.measurement is None:
            return None
        return SizeChange(self.measurement, now, self.days, self.error, self.is_core_denser)

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "match": self.match.value,
            "date": self.date and self.date.isoformat(),
            "measured": self.measured and self.measured.to_json(),
            "corrected": self.corrected and self.corrected.to_json(),
            "category": self.category and self.category.value,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Sighting:
        read = {
            "match": Match(stored["match"]),
            "point_lps": as_point(stored["point_lps"]),
            "click_lps": as_point(stored["click_lps"]) if stored.get("click_lps") else None,
            "date": stored["date"] and datetime.date.fromisoformat(stored["date"]),
            "days": stored["days"] and int(stored["days"]),
            "measured": stored["measured"] and Measurement.from_json(stored["measured"]),
            "corrected": stored["corrected"] and Measurement.from_json(stored["corrected"]),
            "error": max(float(stored["error"]), LEAST_ERROR),
            "category": stored["category"] and Category(stored["category"]),
        }
        return cls(**{**stored, **read})


@dataclass(frozen=True)
class VolumePoint:
    """One point of a chart of volume over time."""

    days: int | None  # before today's scan, which has 0
    date: datetime.date | None  # None for today's scan, whose record has it
    volume_mm3: float  # 0 where the nodule was absent
    error: float  # of its ratio to today's volume, as a share


@dataclass(frozen=True)
class Comparison:
    """A nodule's place on one or more earlier scans."""

    sightings: tuple[Sighting, ...]  # earliest first

    @property
    def last(self) -> Sighting:
        """The latest earlier scan. It decides the match, and Lung-RADS compares with it."""
        return self.sightings[-1]

    @property
    def match(self) -> Match:
        return self.last.match

    @property
    def matched(self) -> list[Sighting]:
        """The scans that have the nodule, since the last that surely lacked it. The first is its baseline."""
        since = itertools.takewhile(lambda each: each.match is not Match.NEW, reversed(self.sightings))
        return [each for each in since if each.match is Match.MATCHED and each.measurement][::-1]

    def volume_history(self, today_mm3: float | None) -> list[VolumePoint]:
        """List the volumes, earliest first and today's last. Scans with an unsure match are left out."""
        points = []
        for each in self.sightings:
            measured_mm3 = each.measurement.volume_mm3 if each.measurement else None
            volume_mm3 = 0.0 if each.match is Match.NEW else measured_mm3
            if each.match is not Match.UNSURE and volume_mm3 is not None:
                points.append(VolumePoint(each.days, each.date, volume_mm3, each.error))
        if self.match is Match.RESOLVED:
            today_mm3 = 0.0
        return points if today_mm3 is None else [*points, VolumePoint(0, None, today_mm3, 0.0)]

    def guideline_inputs(self, now: Measurement) -> tuple[dict[str, Any], dict[str, Interval]]:
        """Return the inputs of the group "Earlier CT" by name, and the intervals under "earlier" and "baseline"."""
        if self.match is Match.NEW:
            return {"new": True, "earlier_date": self.last.date}, {"earlier": Interval(self.last.days)}
        matched = self.matched
        if not matched or self.match is not Match.MATCHED:
            return {}, {}
        scans = {"earlier": matched[-1]}
        values: dict[str, Any] = {"earlier_category": matched[-1].category}
        if len(matched) > 1:
            scans["baseline"] = matched[0]
            values["slow_growth"] = _grows_slowly(matched, now)
        intervals = {}
        for scan, sighting in scans.items():
            change = sighting.change_to(now)
            assert change is not None
            sizes = size_inputs(change.then, change.solid_parts_mm[0])
            if change.axes_disagree:
                sizes.update(long_mm=None, short_mm=None)
            values.update({f"{scan}_{name}": value for name, value in {**sizes, "date": sighting.date}.items()})
            intervals[scan] = Interval(sighting.days, sighting.error, change.is_more_solid)
        return values, intervals

    def to_json(self) -> list[dict[str, Any]]:
        return [sighting.to_json() for sighting in self.sightings]

    @classmethod
    def from_json(cls, stored: list[Mapping[str, Any]]) -> Comparison:
        return cls(tuple(map(Sighting.from_json, stored)))


def size_inputs(measurement: Measurement, solid_mm: float | None) -> dict[str, float | None]:
    """Return a measurement's sizes under the guidelines' names, without any that its long axis rules out."""
    long_mm, short_mm, volume_mm3 = measurement.long_mm, measurement.short_mm, measurement.volume_mm3
    if long_mm:
        short_mm, solid_mm = short_mm and min(short_mm, long_mm), solid_mm and min(solid_mm, long_mm)
        least_mm3, most_mm3 = possible_volumes_mm3(long_mm, short_mm)
        volume_mm3 = volume_mm3 if volume_mm3 and least_mm3 <= volume_mm3 <= most_mm3 else None
    return {"long_mm": long_mm, "short_mm": short_mm, "solid_mm": solid_mm, "volume_mm3": volume_mm3}


def _grows_slowly(matched: list[Sighting], now: Measurement) -> bool:
    """Whether it has grown by over 1.5 mm since its baseline, but never by that much within 12 months."""
    overall = matched[0].change_to(now)
    if not (overall and overall.has_grown) or (overall.diameter_change_mm or 0) < float(GROWTH_FROM_MM):
        return False
    course = [(each.days, each.measurement) for each in matched] + [(0, now)]
    steps_mm = []
    for (days_before, before), (days_after, after) in zip(course, course[1:]):
        assert before is not None and after is not None
        step_mm = SizeChange(before, after, None, LEAST_ERROR).diameter_change_mm or 0
        years = 1.0 if days_before is None or days_after is None else max((days_before - days_after) / 366, 1)
        steps_mm.append(step_mm / years)
    return max(steps_mm) < float(GROWTH_FROM_MM) and sum(step_mm > 0 for step_mm in steps_mm) > 1
