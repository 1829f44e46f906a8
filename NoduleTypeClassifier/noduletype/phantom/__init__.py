"""A synthetic chest CT with one nodule of each type, for the demo, the self-test and tests. It shows no patient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..imaging.scan import Scan
from .anatomy import draw_body, draw_fissures
from .canvas import Canvas
from .nodules import NODULES, PhantomNodule, draw_nodules
from .trees import draw_airways_and_vessels

__all__ = ["Phantom", "PhantomNodule", "make_phantom"]

UNENHANCED_BLOOD_HU = 42.0


@dataclass(frozen=True)
class Phantom:
    scan: Scan
    nodules: tuple[PhantomNodule, ...]  # in the order of TYPES


def make_phantom(seed: int = 0, *, blood_hu: float = UNENHANCED_BLOOD_HU) -> Phantom:
    """Draw the phantom. The seed decides the vessels, the nodules' surfaces and the noise, but not their places.

    A `blood_hu` of about 200 mimics a scan with contrast.
    """
    rng = np.random.default_rng(seed)
    canvas = Canvas()
    draw_body(canvas, blood_hu, rng)
    draw_fissures(canvas)
    draw_airways_and_vessels(canvas, blood_hu, NODULES, rng)
    draw_nodules(canvas, rng)
    return Phantom(Scan(canvas.acquire(rng), canvas.ijk_to_lps), NODULES)
