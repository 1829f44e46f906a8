"""One marked nodule: where it is, what the model found and what the reader changed.

A `Nodule` never changes; each step gives a new one. So whoever displays it can tell by identity what to redraw.
"""

from __future__ import annotations

import math
import uuid
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import numpy as np

from ..base.geometry import Point, apply, as_point
from ..finding import Axis, Finding, Outline, Size
from ..guidelines.facts import Category
from ..imaging.axes import stretched
from ..imaging.scan import Scan
from . import outlines
from .facts import ValueSource
from .place import Place, is_same_point
from .review import Review

AXIS_NAMES = ("long_mm", "short_mm", "solid_mm")  # the lengths that are drawn as lines
SIZE_NAMES = (*AXIS_NAMES, "volume_mm3")
_LEAST_RADIUS_MM = 3.0  # within which a point is on the same nodule, however small that is


class Origin(str, Enum):
    """How a nodule came to be marked."""

    CLICKED = "clicked"  # or given in a list of points
    FOUND = "found"  # by the search
    MATCHED = "matched"  # from a nodule on another scan


class Decision(str, Enum):
    """What the reader has made of a mark. Only accepted nodules enter the advice."""

    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


def new_id() -> str:
    return uuid.uuid4().hex


def tracking_uid_of(nodule_id: str) -> str:
    """Derive a DICOM UID from a nodule's ID."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, nodule_id).int}"


@dataclass(frozen=True, eq=False)
class Nodule:
    place: Place
    review: Review
    id: str = field(default_factory=new_id)
    origin: Origin = Origin.CLICKED
    status: Decision = Decision.ACCEPTED
    detection: float | None = None  # the strength of the search's mark, from 0 to 1
    earlier_id: str | None = None  # of the same nodule on an earlier scan
    problem: str = ""  # why the model has no answer here
    model_outline: Outline = outlines.EMPTY
    reader_outline: Outline | None = None
    reader_axes: dict[str, Axis] = field(default_factory=dict)
    set_aside: Nodule | None = None  # the reader's work on the nodule that this mark used to be on
    tracking_uid: str = ""  # the same on every scan on which the nodule is matched; by default derived from `id`
    reported_category: Category | None = None  # of Lung-RADS, as a report on this scan gave it

    def __post_init__(self) -> None:
        if not self.tracking_uid:
            object.__setattr__(self, "tracking_uid", tracking_uid_of(self.id))

    @property
    def name(self) -> str:
        return self.review.name

    @property
    def is_pending(self) -> bool:
        """Whether it still waits for the model."""
        return self.review.finding is None and not self.problem

    @property
    def center_lps(self) -> Point:
        return self.review.finding.center_lps if self.review.finding else self.place.click_lps

    @property
    def outline(self) -> Outline:
        """The reader's outline if there is one, or else the model's."""
        return self.reader_outline or self.model_outline

    @property
    def is_size_edited(self) -> bool:
        return self.reader_outline is not None or any(name in self.review.typed for name in SIZE_NAMES)

    @property
    def was_replaced(self) -> bool:
        """Whether the reader's work was set aside because the CT changed under the point."""
        return self.set_aside is not None and is_same_point(self.set_aside.place.click_lps, self.place.click_lps)

    @property
    def value_sources(self) -> dict[str, ValueSource]:
        """Who gave each of `review.values`. A size measured on the reader's outline is the reader's."""
        readers = set(self.review.typed)
        if self.review.confirmed:
            readers.add("type")
        if self.review.outline_size:
            readers.update(SIZE_NAMES)
        return {name: ValueSource.READER if name in readers else ValueSource.MODEL for name in self.review.values}

    @property
    def axes(self) -> dict[str, Axis | None]:
        """The lines to draw, by the name of their length. A typed length stretches its line about the middle."""
        review = self.review
        axes: dict[str, Axis | None] = dict.fromkeys(AXIS_NAMES)
        if review.is_nodule and (size := review.size):
            axes.update(long_mm=size.guideline_axes.long_axis_lps, short_mm=size.guideline_axes.short_axis_lps)
            if size.solid_axis_lps and "solid_mm" in review.values:
                axes["solid_mm"] = stretched(size.solid_axis_lps, review.values["solid_mm"])
        axes.update(self.reader_axes)
        for name, direction in zip(AXIS_NAMES, np.eye(3)[[0, 1, 0]]):
            if name in review.typed:
                line = axes[name] or (as_point(self.center_lps - direction), as_point(self.center_lps + direction))
                axes[name] = stretched(line, review.typed[name]) if review.typed[name] else None
        return axes

    def covers(self, point_lps: Point) -> bool:
        """Tell whether a point lies within the outline, or next to the centre of a nodule too small to hit."""
        if math.dist(point_lps, self.center_lps) <= _LEAST_RADIUS_MM:
            return True
        mask_kji = self.outline.mask_kji
        index_kji = np.rint(apply(np.linalg.inv(self.outline.ijk_to_lps), point_lps)).astype(int)[::-1]
        return bool(((index_kji >= 0) & (index_kji < mask_kji.shape)).all() and mask_kji[tuple(index_kji)])

    def reviewed(self, **changes: Any) -> Nodule:
        """Return the nodule with these fields of its review changed."""
        return replace(self, review=replace(self.review, **changes))

    def with_finding(self, finding: Finding | None, problem: str = "") -> Nodule:
        """Return the nodule with another answer from the model, or with none. The reader's work stays."""
        outline = outlines.cropped(finding.outline) if finding and finding.outline else outlines.EMPTY
        nodule = self.reviewed(finding=replace(finding, outline=None) if finding else None)
        return replace(nodule, model_outline=outline, problem=problem)

    def with_value(self, name: str, value: Any) -> Nodule:
        """Return the nodule with one typed input. None takes it back, and with it a line drawn for it."""
        typed = {key: item for key, item in {**self.review.typed, name: value}.items() if item is not None}
        axes = {key: axis for key, axis in self.reader_axes.items() if key in typed}
        return replace(self.reviewed(typed=typed), reader_axes=axes)

    def with_axis(self, name: str, axis: Axis) -> Nodule:
        """Return the nodule with a line that the reader drew for one of `AXIS_NAMES`."""
        return replace(self.with_value(name, math.dist(*axis)), reader_axes={**self.reader_axes, name: axis})

    def with_outline(self, outline: Outline | None, size: Size | None) -> Nodule:
        """Return the nodule with the reader's outline, or with None the model's. Typed sizes are dropped."""
        typed = {name: value for name, value in self.review.typed.items() if name not in SIZE_NAMES}
        return replace(
            self.reviewed(outline_size=size, typed=typed, outline_crosses_gap=False),
            reader_outline=outline,
            reader_axes={},
        )

    def at(self, place: Place, scan: Scan) -> Nodule:
        """Return the nodule after its point or the scan under it may have changed; itself if neither has.

        The reader's work belongs to the anatomy and never passes to another nodule. On other anatomy the result is
        a new nodule, with the work set aside until the mark returns.
        """
        if is_same_point(self.place.click_lps, place.click_lps):
            if place.has_voxels_of(self.place):
                return self if place.has_frame_of(self.place) else replace(self, place=place)
            if place.is_hardened_from(self.place):
                return replace(self.with_finding(None), place=place)
        if self._holds(place, scan):
            return self._carried_to(place)
        if self.set_aside and self.set_aside._holds(place, scan):
            return replace(self.set_aside._carried_to(place).reviewed(name=self.name), set_aside=self._as_set_aside())
        return Nodule(place, Review(name=self.name), set_aside=self._as_set_aside() or self.set_aside)

    def _holds(self, place: Place, scan: Scan) -> bool:
        """Tell whether a place lies on this nodule, and the scan still shows the nodule."""
        point = place.to_scan_frame(place.click_lps)
        radius_mm = max(self.review.values.get("long_mm", 0) / 2, _LEAST_RADIUS_MM)
        is_inside = math.dist(self.place.to_scan_frame(self.center_lps), point) <= radius_mm
        is_at_click = is_same_point(self.place.to_scan_frame(self.place.click_lps), point)
        return (is_inside or is_at_click) and self.place.is_still_in(scan, place)

    def _carried_to(self, place: Place) -> Nodule:
        """Return the nodule waiting for the model at a new point. The reader's outline and lines follow the scan."""
        move = self.place.move_to(place)

        def carried(axis: Axis) -> Axis:
            start, end = apply(move, np.array(axis))
            return as_point(start), as_point(end)

        outline, size = self.reader_outline, self.review.outline_size
        if outline and size:
            outline = Outline(outline.mask_kji, move @ outline.ijk_to_lps)
            size = replace(size, long_axis_lps=carried(size.long_axis_lps), short_axis_lps=carried(size.short_axis_lps))
            if size.solid_axis_lps:
                size = replace(size, solid_axis_lps=carried(size.solid_axis_lps))
            if plane := size.larger_plane:
                long_axis, short_axis = carried(plane.long_axis_lps), carried(plane.short_axis_lps)
                size = replace(size, larger_plane=replace(plane, long_axis_lps=long_axis, short_axis_lps=short_axis))
        axes = {name: carried(axis) for name, axis in self.reader_axes.items()}
        nodule = self.with_finding(None).reviewed(outline_size=size)
        return replace(nodule, place=place, reader_outline=outline, reader_axes=axes)

    def _as_set_aside(self) -> Nodule | None:
        review = self.review
        is_worked_on = review.chosen_type or review.insisted or review.typed or self.reader_outline or self.earlier_id
        return replace(self, set_aside=None) if is_worked_on else None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "origin": self.origin.value,
            "status": self.status.value,
            "detection": self.detection,
            "earlier_id": self.earlier_id,
            "place": self.place.to_json(),
            "review": self.review.to_json(),
            "problem": self.problem,
            "model_outline": outlines.to_json(self.model_outline),
            "reader_outline": self.reader_outline and outlines.to_json(self.reader_outline),
            "reader_axes": self.reader_axes,
            "set_aside": self.set_aside and self.set_aside.to_json(),
            "tracking_uid": self.tracking_uid,
            "reported_category": self.reported_category and self.reported_category.value,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Nodule:
        return cls(
            id=stored["id"],
            origin=Origin(stored["origin"]),
            status=Decision(stored["status"]),
            detection=stored["detection"],
            earlier_id=stored["earlier_id"],
            place=Place.from_json(stored["place"]),
            review=Review.from_json(stored["review"]),
            problem=stored["problem"],
            model_outline=outlines.from_json(stored["model_outline"]),
            reader_outline=outlines.from_json(stored["reader_outline"]) if stored["reader_outline"] else None,
            reader_axes={name: (as_point(ends[0]), as_point(ends[1])) for name, ends in stored["reader_axes"].items()},
            set_aside=cls.from_json(stored["set_aside"]) if stored["set_aside"] else None,
            tracking_uid=stored.get("tracking_uid", ""),
            reported_category=Category(stored["reported_category"]) if stored.get("reported_category") else None,
        )
