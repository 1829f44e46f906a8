"""A synthetic chest CT with one nodule of each type, for the demo, the self-test and tests. It shows no patient."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..base.geometry import Point, as_point, grid_to_lps
from ..imaging.scan import Scan
from .anatomy import draw_body, draw_fissures
from .canvas import AXES_LPS, Canvas
from .nodules import EARLIER_NODULES, NODULES, PhantomNodule, draw_nodules
from .trees import draw_airways_and_vessels

__all__ = ["DAYS_EARLIER", "Phantom", "PhantomNodule", "earlier_point", "make_earlier_phantom", "make_phantom"]

UNENHANCED_BLOOD_HU = 42.0
DAYS_EARLIER = 365
_EARLIER_SHIFT_MM = (14.0, -22.0, 60.0)
# Heights today, and where they lay earlier. The lung gives way between the nodules, which keep their shape.
_LEVELS_MM = (-150.0, -28.0, -18.0, 0.0, 14.0, 36.0, 50.0, 150.0)
_EARLIER_LEVELS_MM = (-142.5, -20.5, -13.0, 2.5, 15.25, 37.25, 50.0, 150.0)


@dataclass(frozen=True)
class Phantom:
    scan: Scan
    nodules: tuple[PhantomNodule, ...]  # today's are in the order of TYPES


def make_phantom(seed: int = 0, *, blood_hu: float = UNENHANCED_BLOOD_HU) -> Phantom:
    """Draw the phantom. The seed decides the vessels, the nodules' surfaces and the noise, but not their places.

    A `blood_hu` of about 200 mimics a scan with contrast.
    """
    rng = np.random.default_rng(seed)
    canvas = _without_nodules(blood_hu, rng)
    draw_nodules(canvas, rng)
    return Phantom(Scan(canvas.acquire(rng), canvas.ijk_to_lps), NODULES)


def make_earlier_phantom(seed: int = 0) -> Phantom:
    """Draw the same chest `DAYS_EARLIER` before, in a shallower breath and another frame of reference.

    The solid and the spiculated nodule are smaller, the non-solid one is absent, and the last has since resolved.
    """
    rng = np.random.default_rng(seed)
    canvas = _without_nodules(UNENHANCED_BLOOD_HU, rng)
    draw_nodules(canvas, rng, earlier=True)
    canvas.move_levels(np.interp(AXES_LPS[2], _EARLIER_LEVELS_MM, _LEVELS_MM))
    ijk_to_lps = grid_to_lps(_EARLIER_SHIFT_MM, 1.0) @ canvas.ijk_to_lps
    nodules = tuple(replace(nodule, center_lps=earlier_point(nodule.center_lps)) for nodule in EARLIER_NODULES)
    return Phantom(Scan(canvas.acquire(rng), ijk_to_lps), nodules)


def earlier_point(point_lps: Point) -> Point:
    """Return where a point of the phantom lies in the earlier one."""
    x, y, z = point_lps
    return as_point(np.add((x, y, np.interp(z, _LEVELS_MM, _EARLIER_LEVELS_MM)), _EARLIER_SHIFT_MM).round(1))


def _without_nodules(blood_hu: float, rng: np.random.Generator) -> Canvas:
    canvas = Canvas()
    draw_body(canvas, blood_hu, rng)
    draw_fissures(canvas)
    draw_airways_and_vessels(canvas, blood_hu, NODULES, rng)
    return canvas
