"""One marked nodule: where it is, what the model found and what the reader changed.

A record never changes; each step gives a new one. So whoever displays it can tell by identity what to redraw.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from noduletype.finding import Finding, Outline, Size
from noduletype.geometry import Point, apply, as_point
from noduletype.report import Review

from . import outlines
from .place import Place, isSamePlace

Axis = tuple[Point, Point]
AXIS_NAMES = ("long_mm", "short_mm")
SIZE_NAMES = (*AXIS_NAMES, "solid_mm", "volume_mm3")
_LEAST_REACH_MM = 3.0


@dataclass(frozen=True, eq=False)
class Nodule:
    id: str  # of its control point
    place: Place
    review: Review
    problem: str = ""  # why the model has no answer here
    modelOutline: Outline = outlines.EMPTY
    readerOutline: Outline | None = None
    readerAxes: dict[str, Axis] = field(default_factory=dict)
    setAside: Nodule | None = None  # the reader's work on the nodule that this point was moved away from

    @property
    def isPending(self) -> bool:
        return self.review.finding is None and not self.problem

    @property
    def centerLps(self) -> Point:
        return self.review.finding.center_lps if self.review.finding else self.place.clickLps

    @property
    def outline(self) -> Outline:
        return self.readerOutline or self.modelOutline

    @property
    def isSizeEdited(self) -> bool:
        return self.readerOutline is not None or any(name in self.review.typed for name in SIZE_NAMES)

    @property
    def axes(self) -> dict[str, Axis | None]:
        """The lines to draw, by the name of their length. A typed length stretches its line about the middle."""
        size = self.review.outline_size or (self.review.finding.size if self.review.finding else None)
        measured = (size.long_axis_lps, size.short_axis_lps) if size and self.review.is_nodule else (None, None)
        axes = {}
        for name, axis, across in zip(AXIS_NAMES, measured, np.eye(3)):
            axes[name] = self.readerAxes.get(name, axis)
            if name in self.review.typed:
                ends = np.array(axes[name] or (self.centerLps - across, self.centerLps + across))
                half = (ends[1] - ends[0]) / (math.dist(*ends) or 1) * self.review.typed[name] / 2
                axes[name] = (as_point(ends.mean(0) - half), as_point(ends.mean(0) + half))
        return axes

    def reviewed(self, **changes: Any) -> Nodule:
        return replace(self, review=replace(self.review, **changes))

    def withFinding(self, finding: Finding | None, problem: str = "") -> Nodule:
        """The model's part is replaced, and the reader's stays."""
        outline = outlines.cropped(finding.outline) if finding and finding.outline else outlines.EMPTY
        nodule = self.reviewed(finding=replace(finding, outline=None) if finding else None)
        return replace(nodule, modelOutline=outline, problem=problem)

    def withValue(self, name: str, value: Any) -> Nodule:
        """With one typed input. None takes it back, and with it the line that the reader drew for it."""
        typed = {key: item for key, item in {**self.review.typed, name: value}.items() if item is not None}
        axes = {key: axis for key, axis in self.readerAxes.items() if key in typed}
        return replace(self.reviewed(typed=typed), readerAxes=axes)

    def withAxis(self, name: str, axis: Axis) -> Nodule:
        return replace(self.withValue(name, math.dist(*axis)), readerAxes={**self.readerAxes, name: axis})

    def withOutline(self, outline: Outline | None, size: Size | None) -> Nodule:
        """With the reader's outline, or None for the model's. Every size then comes from that outline."""
        typed = {name: value for name, value in self.review.typed.items() if name not in SIZE_NAMES}
        return replace(self.reviewed(outline_size=size, typed=typed), readerOutline=outline, readerAxes={})

    def movedTo(self, place: Place) -> Nodule:
        """Waiting for the model again. The reader's work belongs to the anatomy: it never passes to another nodule."""
        for known in (self, self.setAside):
            if known and known._reaches(place):
                other = self.setAside if known is self else self._asSetAside()
                return replace(known._carriedTo(place).reviewed(name=self.review.name), setAside=other)
        return Nodule(self.id, place, Review(name=self.review.name), setAside=self._asSetAside() or self.setAside)

    def _reaches(self, place: Place) -> bool:
        center = self.place.toVolumeFrame(self.centerLps)
        reachMm = max(self.review.values.get("long_mm", 0) / 2, _LEAST_REACH_MM)
        return math.dist(center, place.toVolumeFrame(place.clickLps)) <= reachMm or (
            isSamePlace(self.place.toVolumeFrame(self.place.clickLps), place.toVolumeFrame(place.clickLps))
        )

    def _carriedTo(self, place: Place) -> Nodule:
        """The reader's outline and lines follow the volume, if a transform has moved it."""
        move = np.linalg.inv(place.worldToVolume) @ self.place.worldToVolume

        def carried(axis: Axis) -> Axis:
            start, end = apply(move, np.array(axis))
            return as_point(start), as_point(end)

        outline, size = self.readerOutline, self.review.outline_size
        if outline and size:
            outline = Outline(outline.mask_kji, move @ outline.ijk_to_lps)
            size = replace(size, long_axis_lps=carried(size.long_axis_lps), short_axis_lps=carried(size.short_axis_lps))
        axes = {name: carried(axis) for name, axis in self.readerAxes.items()}
        nodule = self.withFinding(None).reviewed(outline_size=size)
        return replace(nodule, place=place, readerOutline=outline, readerAxes=axes)

    def _asSetAside(self) -> Nodule | None:
        review = self.review
        isWorkedOn = review.chosen_type or review.insisted or review.typed or self.readerOutline
        return replace(self, setAside=None) if isWorkedOn else None

    def toJson(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "place": self.place.toJson(),
            "review": self.review.to_json(),
            "problem": self.problem,
            "modelOutline": outlines.toJson(self.modelOutline),
            "readerOutline": self.readerOutline and outlines.toJson(self.readerOutline),
            "readerAxes": self.readerAxes,
            "setAside": self.setAside and self.setAside.toJson(),
        }

    @classmethod
    def fromJson(cls, stored: dict[str, Any]) -> Nodule:
        return cls(
            stored["id"],
            Place.fromJson(stored["place"]),
            Review.from_json(stored["review"]),
            stored["problem"],
            outlines.fromJson(stored["modelOutline"]),
            stored["readerOutline"] and outlines.fromJson(stored["readerOutline"]),
            {name: (as_point(start), as_point(end)) for name, (start, end) in stored["readerAxes"].items()},
            stored["setAside"] and cls.fromJson(stored["setAside"]),
        )
