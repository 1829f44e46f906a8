"""What one click yields. Plain data: it is stored in scenes and studies, and read back without torch."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from .base.geometry import PLANE_NAMES, Point, ViewSpec, as_point
from .errors import require_known_version
from .location import Location
from .nodule_type import TYPES, NoduleType
from .ratings import EstimatedRatings

FORMAT_VERSION = 1
CLOSE_CALL_MARGIN = 0.2
SCORE_MIN_LONG_MM = 6.0
SCORED_TYPES = (NoduleType.SOLID, NoduleType.PART_SOLID, NoduleType.SPICULATED)
SHOWN_SCORES = (5, 95)  # the model card's figures do not support telling scores apart beyond these
AXIAL = PLANE_NAMES[0]
_MAX_STORED_NUMBER = 1e12

Axis = tuple[Point, Point]


@dataclass(frozen=True, eq=False)
class Outline:
    """The nodule's voxels, on any grid."""

    mask_kji: np.ndarray
    ijk_to_lps: np.ndarray
    extent_kji: np.ndarray | None = None  # the model's mask with its faint rim, which the axes span
    vessels_kji: np.ndarray | None = None  # what the model takes for vessels, which are not solid part


@dataclass(frozen=True)
class PlaneAxes:
    """The longest chord in any slice of one plane, and the width across it in that slice."""

    plane: str  # one of PLANE_NAMES
    long_mm: float
    short_mm: float
    long_axis_lps: Axis
    short_axis_lps: Axis

    @property
    def mean_mm(self) -> float:
        return (self.long_mm + self.short_mm) / 2

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> PlaneAxes:
        if stored["plane"] not in PLANE_NAMES:
            raise ValueError(f"{stored['plane']!r:.40} stands where a plane must")
        lengths = _size(stored["long_mm"]), _size(stored["short_mm"])
        return cls(stored["plane"], *lengths, _axis(stored["long_axis_lps"]), _axis(stored["short_axis_lps"]))


@dataclass(frozen=True)
class Size:
    """The longest axial chord, the width across it in that slice, and what the outline holds.

    Sizes that releases up to 0.2.0 stored lack the last three fields.
    """

    long_mm: float
    short_mm: float
    volume_mm3: float
    mean_hu: float  # of the whole outline, whose rim is partly air
    solid_mm: float  # longest axial chord of the largest solid part, 0 without one; reported for part-solid only
    long_axis_lps: Axis
    short_axis_lps: Axis
    core_hu: float | None = None  # the median density without the rim
    solid_axis_lps: Axis | None = None
    larger_plane: PlaneAxes | None = None  # coronal or sagittal, if the nodule is measurably larger there

    @property
    def axial_axes(self) -> PlaneAxes:
        return PlaneAxes(AXIAL, self.long_mm, self.short_mm, self.long_axis_lps, self.short_axis_lps)

    @property
    def guideline_axes(self) -> PlaneAxes:
        """The axes in the plane in which the nodule is largest, which is where the guidelines measure."""
        return self.larger_plane or self.axial_axes

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Size:
        core_hu, solid_axis, larger_plane = map(stored.get, ("core_hu", "solid_axis_lps", "larger_plane"))
        return cls(
            long_mm=_size(stored["long_mm"]),
            short_mm=_size(stored["short_mm"]),
            volume_mm3=_size(stored["volume_mm3"]),
            mean_hu=_number(stored["mean_hu"]),
            solid_mm=_size(stored["solid_mm"]),
            long_axis_lps=_axis(stored["long_axis_lps"]),
            short_axis_lps=_axis(stored["short_axis_lps"]),
            core_hu=None if core_hu is None else _number(core_hu),
            solid_axis_lps=None if solid_axis is None else _axis(solid_axis),
            larger_plane=None if larger_plane is None else PlaneAxes.from_json(larger_plane),
        )


@dataclass(frozen=True)
class Suspicion:
    """The malignancy score before its scope is applied: logit = `image_logit` + `size_weight` · ln(long axis in mm)."""

    image_logit: float
    size_weight: float
    name: str  # says what the weights were trained to predict; show it wherever the score appears

    def at(self, long_mm: float) -> float:
        """From 0 to 100."""
        return 50 * (1 + math.tanh((self.image_logit + self.size_weight * math.log(long_mm)) / 2))


@dataclass(frozen=True)
class Score:
    """A malignancy score from 0 to 100 with its name, or None with the reason."""

    value: float | None
    name: str = "Malignancy score"
    reason: str = ""


@dataclass(frozen=True)
class Finding:
    click_lps: Point
    center_lps: Point
    is_nodule: bool  # if False the rest still describes the place, for a reader who insists
    probabilities: dict[NoduleType, float]
    rotation_probabilities: tuple[tuple[float, ...], ...]  # one row a rotation, in the order of TYPES
    view_spec: ViewSpec
    weights_id: str
    size: Size | None = None  # None when outlining failed or the weights have no outline network
    suspicion: Suspicion | None = None
    fissure_normal_lps: Point | None = None
    cautions: tuple[str, ...] = ()  # sentences on why this answer deserves less trust
    outline: Outline | None = field(default=None, compare=False, repr=False)  # not stored by `to_json`
    size_withheld: str = ""  # a sentence on why the nodule must not be measured in this scan; `size` is then None
    location: Location | None = None  # None in a crop without whole lungs, and outside the lungs
    outside_lungs: str = ""  # a sentence on why the point is clearly not in or on a lung; `is_nodule` is then False
    series_number: int | None = None  # these two are of the DICOM slice nearest to the centre
    image_number: int | None = None
    ratings: EstimatedRatings | None = None  # None from weights that estimate none

    @property
    def reasons(self) -> list[str]:
        """What speaks for the type, in short phrases that a reader can check on the images."""
        reasons = self.ratings.phrases() if self.ratings else []
        if self.size and self.size.core_hu is not None:
            reasons.append(f"Core {round(self.size.core_hu / 10) * 10} HU")
        if self.fissure_normal_lps:
            reasons.append("On a fissure")
        return reasons

    @property
    def ranking(self) -> list[NoduleType]:
        """The six types, most probable first."""
        return sorted(TYPES, key=lambda kind: -self.probabilities[kind])

    @property
    def type(self) -> NoduleType | None:
        """The most probable type, or None where there is no nodule."""
        return self.ranking[0] if self.is_nodule else None

    @property
    def is_close_call(self) -> bool:
        first, second = self.ranking[:2]
        return self.probabilities[first] - self.probabilities[second] < CLOSE_CALL_MARGIN

    def score(self, kind: NoduleType | None = None, long_mm: float | None = None) -> Score:
        """The malignancy score, for the model's type and size or for those that a reader put in their place."""
        kind = kind or self.type
        if long_mm is None and self.size:
            long_mm = self.size.long_mm
        if kind is None:
            return Score(None, reason="No nodule was found here.")
        if self.size_withheld:
            return Score(None, reason=self.size_withheld)
        if kind not in SCORED_TYPES:
            return Score(None, reason=f"Only solid, part-solid and spiculated nodules are scored, not {kind} ones.")
        if self.suspicion is None or long_mm is None:
            return Score(None, reason="The score needs the model's outline, and there is none.")
        if round(long_mm, 1) < SCORE_MIN_LONG_MM:
            return Score(None, reason=f"Nodules under {SCORE_MIN_LONG_MM:g} mm are not scored.")
        return Score(self.suspicion.at(long_mm), self.suspicion.name)

    def to_json(self) -> dict[str, Any]:
        """Everything but the outline's voxels, ready for `json.dumps`."""
        data = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "outline"}
        data.update({name: asdict(data[name]) for name in ("view_spec", "size", "suspicion", "ratings") if data[name]})
        data["location"] = self.location and self.location.to_json()
        data["probabilities"] = {kind.value: value for kind, value in self.probabilities.items()}
        return {"version": FORMAT_VERSION, **data}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Finding:
        """Read what `to_json` gave. Damaged data raises here, and not later in a report."""
        data = {name: _tuples(value) for name, value in stored.items()}
        require_known_version(data.pop("version"), FORMAT_VERSION, "These results were saved")
        data["probabilities"] = {kind: _number(data["probabilities"][kind.value]) for kind in TYPES}
        data["click_lps"], data["center_lps"] = _point(data["click_lps"]), _point(data["center_lps"])
        data["view_spec"] = ViewSpec(**data["view_spec"])
        data["size"] = None if data["size"] is None else Size.from_json(data["size"])
        if (suspicion := data["suspicion"]) is not None:
            numbers = _number(suspicion["image_logit"]), _number(suspicion["size_weight"])
            data["suspicion"] = Suspicion(*numbers, suspicion["name"])
        if ratings := data.get("ratings"):
            data["ratings"] = EstimatedRatings(**{name: _number(value) for name, value in ratings.items()})
        sentences = (*data["cautions"], data.get("size_withheld", ""), data.get("outside_lungs", ""))
        if not (isinstance(data["is_nodule"], bool) and all(isinstance(sentence, str) for sentence in sentences)):
            raise ValueError("a finding holds a value of the wrong kind")
        data["location"] = Location.from_json(data["location"]) if data.get("location") else None
        return cls(**data)


@dataclass(frozen=True)
class FoundNodule:
    """One mark of a search. It stands even where `finding.is_nodule` is False: the two networks can disagree."""

    finding: Finding
    detection: float  # from 0 to 1. It ranks the marks; it is no probability, and not one of cancer


def score_text(value: float) -> str:
    """Write a score for a reader, such as "62 of 100" or "over 95 of 100"."""
    lowest, highest = SHOWN_SCORES
    whole = round(round(value, 1))  # results hold one decimal, and must read as the card does
    if whole > highest:
        return f"over {highest} of 100"
    if whole < lowest:
        return f"under {lowest} of 100"
    return f"{whole} of 100"


def _number(stored: Any) -> float:
    if not isinstance(stored, (int, float)) or not abs(stored) < _MAX_STORED_NUMBER:
        raise ValueError(f"{stored!r:.40} stands where a number must")
    return float(stored)


def _size(stored: Any) -> float:
    if _number(stored) < 0:
        raise ValueError("a size is negative")
    return float(stored)


def _point(stored: Any) -> Point:
    return as_point(map(_number, stored))


def _axis(stored: Any) -> Axis:
    start, end = stored
    return _point(start), _point(end)


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tuples(item) for name, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, (list, tuple)) else value
