"""How the lungs of today's scan lie in an earlier one, and that scan's place in a record."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import RBFInterpolator

from .place import Place

MAX_LANDMARKS = 2000
_INVERSE_STEPS = 3


@dataclass(frozen=True, eq=False)
class Registration:
    """A thin-plate spline through pairs of landmarks. It maps points of shape (..., 3), in LPS mm, both ways.

    vtkThinPlateSplineTransform with the basis R gives the same map from the same landmarks.
    """

    now_lps: np.ndarray
    earlier_lps: np.ndarray

    def to_earlier(self, points_lps: Any) -> np.ndarray:
        return _mapped(self._forward, points_lps)

    def to_now(self, earlier_points_lps: Any) -> np.ndarray:
        # The spline through the swapped landmarks is nearly the inverse. Each step removes most of what is left.
        first = points_lps = _mapped(self._backward, earlier_points_lps)
        for _ in range(_INVERSE_STEPS):
            points_lps = points_lps + first - _mapped(self._backward, self.to_earlier(points_lps))
        return points_lps

    @cached_property
    def _forward(self) -> RBFInterpolator:
        return RBFInterpolator(self.now_lps, self.earlier_lps, kernel="linear", degree=1)

    @cached_property
    def _backward(self) -> RBFInterpolator:
        return RBFInterpolator(self.earlier_lps, self.now_lps, kernel="linear", degree=1)

    def to_json(self) -> list[list[float]]:
        return np.hstack([self.now_lps, self.earlier_lps]).round(2).tolist()

    @classmethod
    def from_json(cls, stored: list[list[float]]) -> Registration:
        pairs = np.array(stored, float)
        if pairs.shape[1:] != (6,) or not 4 <= len(pairs) <= MAX_LANDMARKS or not np.isfinite(pairs).all():
            raise ValueError("a registration's landmarks are damaged")
        return cls(pairs[:, :3], pairs[:, 3:])


@dataclass(frozen=True, eq=False)
class EarlierScan:
    """An earlier scan that a record is compared with."""

    scan_id: str  # of its own record
    date: datetime.date | None
    days: int | None  # before today's scan
    registration: Registration
    samples: tuple[Place, Place]  # of today's voxels and of the earlier ones, as they were registered

    def to_json(self) -> dict[str, Any]:
        return {
            "scan_id": self.scan_id,
            "date": self.date and self.date.isoformat(),
            "days": self.days,
            "registration": self.registration.to_json(),
            "samples": [sample.to_json() for sample in self.samples],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> EarlierScan:
        now, earlier = map(Place.from_json, stored["samples"])
        date = stored["date"] and datetime.date.fromisoformat(stored["date"])
        days = stored["days"] and int(stored["days"])
        return cls(stored["scan_id"], date, days, Registration.from_json(stored["registration"]), (now, earlier))


def _mapped(spline: RBFInterpolator, points_lps: Any) -> np.ndarray:
    points = np.asarray(points_lps, float)
    return spline(points.reshape(-1, 3)).reshape(points.shape)
