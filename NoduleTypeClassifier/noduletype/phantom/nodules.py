"""Draws the phantom's six nodules."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable

import numpy as np

from ..base.geometry import Point, rotation_about
from ..nodule_type import NoduleType
from . import anatomy
from .canvas import Canvas, blend, coverage, smooth_noise

_TISSUE_HU, _CALCIUM_HU = 35.0, 1100.0
_SPIKES = 36
_SOLID_PART_MM = 7.0  # of the part-solid nodule


@dataclass(frozen=True)
class PhantomNodule:
    type: NoduleType
    center_lps: Point
    diameter_mm: float  # the long axis, without spikes


def _on_oblique_fissure(x: float, y: float) -> Point:
    return x, y, round(float(anatomy.oblique_fissure_z(np.array(x), np.array(y))), 1)


NODULES = (
    PhantomNodule(NoduleType.SOLID, (-88.0, 50.0, -38.0), 9.0),
    PhantomNodule(NoduleType.NON_SOLID, (72.0, -34.0, 44.0), 13.0),
    PhantomNodule(NoduleType.PART_SOLID, (-76.0, -42.0, 26.0), 16.0),
    PhantomNodule(NoduleType.CALCIFIED, (86.0, 48.0, -52.0), 6.0),
    PhantomNodule(NoduleType.PERIFISSURAL, _on_oblique_fissure(92.0, 18.0), 7.0),
    PhantomNodule(NoduleType.SPICULATED, (-64.0, 16.0, 62.0), 20.0),
)

# A year earlier two were smaller and one was absent, and there was one that has since gone.
EARLIER_DIAMETERS_MM = {NoduleType.SOLID: 7.0, NoduleType.SPICULATED: 16.0, NoduleType.NON_SOLID: 0.0}
RESOLVED = PhantomNodule(NoduleType.SOLID, (98.0, -8.0, 8.0), 8.0)
EARLIER_NODULES = (
    *(
        replace(nodule, diameter_mm=diameter_mm)
        for nodule in NODULES
        if (diameter_mm := EARLIER_DIAMETERS_MM.get(nodule.type, nodule.diameter_mm))
    ),
    RESOLVED,
)


@dataclass(frozen=True, eq=False)
class _Site:
    """The voxels round one nodule."""

    nodule: PhantomNodule
    hu: np.ndarray
    offsets_mm: np.ndarray  # (k, j, i, 3), LPS from the centre
    rng: np.random.Generator

    def lump(self, diameter_mm: float, roughness: float, short_to_long: float = 0.88) -> np.ndarray:
        """Return the distance to a lobulated egg, whose long axis runs obliquely within the axial plane."""
        stretch = (1, 1 / short_to_long, 1 / short_to_long**0.7)
        distance_mm = np.linalg.norm(self.offsets_mm @ rotation_about(2, 0.5) * stretch, axis=-1)
        return distance_mm - diameter_mm / 2 * (1 + roughness * (self.blotches(diameter_mm / 9) - 0.5))

    def blotches(self, voxels: float) -> np.ndarray:
        return smooth_noise(self.rng, self.hu.shape, voxels)

    def haze(self, distance_mm: np.ndarray, edge_mm: float, added_hu: float) -> None:
        """Draw ground glass: air partly replaced by tissue, so that vessels stay visible through it."""
        part = added_hu / 900 * (1 + 0.16 * self.blotches(1.0))
        blend(self.hu, coverage(distance_mm, edge_mm) * part, _TISSUE_HU)


def draw_nodules(canvas: Canvas, rng: np.random.Generator, *, earlier: bool = False) -> None:
    """Draw today's nodules, or the earlier ones. Both draw the same random numbers, and so the same surfaces."""
    for nodule in NODULES:
        _draw(canvas, nodule, rng, EARLIER_DIAMETERS_MM.get(nodule.type) if earlier else None)
    if earlier:
        _draw(canvas, RESOLVED, rng)


def _draw(canvas: Canvas, nodule: PhantomNodule, rng: np.random.Generator, diameter_mm: float | None = None) -> None:
    hu, *xyz = canvas.box(nodule.center_lps, [nodule.diameter_mm + 4] * 3)
    drawn = replace(nodule, diameter_mm=diameter_mm or nodule.diameter_mm)
    offsets_mm = np.stack(np.broadcast_arrays(*xyz), -1)
    _PAINTERS[nodule.type](_Site(drawn, hu.copy() if diameter_mm == 0 else hu, offsets_mm, rng))


def _solid(site: _Site) -> None:
    blend(site.hu, coverage(site.lump(site.nodule.diameter_mm, 0.04)), _TISSUE_HU)


def _non_solid(site: _Site) -> None:
    site.haze(site.lump(site.nodule.diameter_mm, 0.08), 2.5, 230)


def _part_solid(site: _Site) -> None:
    site.haze(site.lump(site.nodule.diameter_mm, 0.14, 0.72), 4.0, 420)
    blend(site.hu, coverage(site.lump(_SOLID_PART_MM, 0.2, 0.72), 2.5), _TISSUE_HU)


def _calcified(site: _Site) -> None:
    surface = site.lump(site.nodule.diameter_mm, 0.03)
    blend(site.hu, coverage(surface), _TISSUE_HU)
    blend(site.hu, coverage(surface + 0.6), _CALCIUM_HU)


def _perifissural(site: _Site) -> None:
    """Draw a lens that lies in the fissure and tapers into it."""
    across_mm = anatomy.oblique_fissure(*np.moveaxis(site.offsets_mm + site.nodule.center_lps, -1, 0))
    along = ((site.offsets_mm**2).sum(-1) - across_mm**2) / (site.nodule.diameter_mm / 2 + 0.3) ** 2
    half_mm = 0.3 * site.nodule.diameter_mm * (1 - along)
    blend(site.hu, coverage(np.abs(across_mm) - half_mm), _TISSUE_HU)


def _spiculated(site: _Site) -> None:
    """Draw an irregular mass with a hazy margin, and strands that fade as they thin."""
    surface = site.lump(site.nodule.diameter_mm - 4, 0.22, 0.68)
    site.haze(surface - 2, 6.0, 150)
    part = coverage(surface, 3.0)
    squared_mm, beyond_mm = (site.offsets_mm**2).sum(-1), np.maximum(surface, 0)
    for index in range(_SPIKES):
        # Evenly round the body's axis, and every third nearly axial, so that some show in the middle slice.
        rise_rad = site.rng.normal(0, 0.7 if index % 3 else 0.06)
        direction = (
            rotation_about(2, 2 * np.pi * (index + site.rng.uniform(-1, 1)) / _SPIKES)
            @ rotation_about(1, rise_rad)[:, 0]
        )
        out_mm = site.offsets_mm @ direction
        left = np.maximum(1 - beyond_mm / site.rng.uniform(7, 24), 0) * (out_mm > 0)
        width_mm = 0.55 + site.rng.uniform(0.2, 1.3) * left**3
        part = np.maximum(part, 0.9 * left * np.exp((out_mm**2 - squared_mm) / width_mm**2))
    blend(site.hu, part, _TISSUE_HU)


_PAINTERS: dict[NoduleType, Callable[[_Site], None]] = {
    NoduleType.SOLID: _solid,
    NoduleType.NON_SOLID: _non_solid,
    NoduleType.PART_SOLID: _part_solid,
    NoduleType.CALCIFIED: _calcified,
    NoduleType.PERIFISSURAL: _perifissural,
    NoduleType.SPICULATED: _spiculated,
}
