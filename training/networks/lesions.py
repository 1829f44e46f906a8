"""Paints lesions of known shape, density and core into real lung.

LIDC-IDRI has few subsolid nodules, no masses, and no outlines of solid parts. Lengths are in millimetres.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from noduletype.analysis.cautions import MASS_MM
from noduletype.nodule_type import NoduleType

from .transfer import floats_on

T = TypeVar("T", bound=tuple)

_TISSUE_HU, _AIR_HU, _AERATED_HU = 35.0, -980.0, -400.0
_BLUR_MM = 0.55  # the standard deviation of a scanner's point spread
_WAVES = 6
_VESSELS = 3


class Lump(NamedTuple):
    """An ellipsoid with a wavy surface. In a batch, each field has one more axis in front."""

    center: Any
    radius: Any  # 0 for none
    squeeze: Any  # 3×3, from the ellipsoid to a ball
    waves: Any  # (4, wave): a frequency along each axis, and a phase
    lobulation: Any  # the waves' height, as a share of the radius
    edge: Any  # the width of the blurred border


class Lesion(NamedTuple):
    """What to paint. Positions count from the lesion's centre."""

    body: Lump
    body_hu: Any
    least_contrast_hu: Any  # against the lung around it; a small haze must be denser to be seen at all
    blotches_hu: Any
    roughness: Any  # of the surface
    haze: Any  # 1 adds to the lung's own texture, as ground glass does; 0 hides it, as a phantom's foam does
    core: Lump
    core_hu: Any
    cavity: Lump
    spicules: Any  # how dense they are, from 0 to 1
    spicule_waves: Any
    vessels: Any  # (vessel, 8): a point, a direction, the radius, and how far it runs backward from the point
    noise_hu: Any


class Painted(NamedTuple):
    hu: torch.Tensor
    outline: torch.Tensor  # each voxel's share in the lesion
    core: torch.Tensor
    visible: torch.Tensor  # the share of each lesion that lies in lung


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def random_lesion(rng: np.random.Generator, kind: NoduleType, long_mm: float) -> Lesion:
    """Draw a solid, non-solid or part-solid lesion that is about this long."""
    radius, is_solid = long_mm / 2, kind is NoduleType.SOLID
    is_sharp = is_solid or rng.random() < 0.45
    edge = rng.uniform(1.2, 2.0) if is_sharp else rng.uniform(2, 2 + 0.4 * radius)
    is_mass = long_mm > MASS_MM and is_solid  # with the collapsed lung behind it, a mass can have any shape
    body = _lump(rng, np.zeros(3), radius, edge, *((0.4, 0.33) if is_mass else (0.6, 0.14)))
    core_radius = rng.uniform(1.5, max(1.6, radius - 2)) if kind is NoduleType.PART_SOLID else 0.0
    core_center = rng.normal(0, 0.2, 3) * (radius - core_radius)
    cavity_radius = rng.uniform(0.2, 0.75) * radius if is_solid and radius > 6 and rng.random() < 0.12 else 0.0
    vessel_count = 0 if is_solid else rng.choice(_VESSELS + 1, p=(0.3, 0.25, 0.25, 0.2))
    return Lesion(
        body=body,
        body_hu=rng.uniform(-10, 90) if is_solid else rng.uniform(-780, -430 if core_radius else -490),
        least_contrast_hu=200.0 if core_radius else 110 + 500 / long_mm,
        roughness=rng.uniform(0, 0.2) * radius * (rng.random() < 0.5),
        blotches_hu=rng.uniform(0, 30 if is_solid else 90) * (rng.random() < 0.7),
        haze=float(not is_solid and rng.random() < 0.5),
        core=_lump(rng, core_center, core_radius, rng.uniform(1.2, 2.6), least_width=0.4, most_lobulation=0.25),
        core_hu=_TISSUE_HU - 220 * rng.random() ** 3,
        cavity=_lump(rng, rng.normal(0, 0.08, 3) * radius, cavity_radius, 1.5, least_width=0.6, most_lobulation=0.2),
        spicules=rng.uniform(0.2, 1.0) * (is_solid and radius > 5 and rng.random() < 0.5),
        spicule_waves=_waves(rng, 10, 22),
        vessels=[_vessel(rng, core_center, core_radius or radius, index < vessel_count) for index in range(_VESSELS)],
        noise_hu=rng.uniform(3, 30),
    )


def paint(hu: torch.Tensor, lungs: torch.Tensor, points: torch.Tensor, lesions: Sequence[Lesion]) -> Painted:
    """Paint one lesion into each block (n, k, j, i), where it has lung and the mask `lungs` allows it.

    `points` (n, 3, k, j, i) are the voxels' positions from the lesion's centre.
    """
    lesion = _batched(lesions, hu.device)
    voxel_mm = points[:, 0, :1, :1, 1:2] - points[:, 0, :1, :1, :1]
    aerated = (hu < _AERATED_HU).float()
    lung_hu = _sum(hu * aerated) / _sum(aerated).clamp(1)
    lung = _closed(aerated) * lungs
    in_lung = _softened(lung)
    blotches = functional.interpolate(torch.randn_like(hu[:, None, ::3, ::3, ::3]), hu.shape[1:], mode="trilinear")
    blotches = blotches[:, 0]
    depth, direction = _depth(lesion.body, points)
    depth += torch.minimum(_each(lesion.roughness), 2 * voxel_mm) * blotches
    body, core = _cover(depth, lesion.body), _cover(_depth(lesion.core, points)[0], lesion.core) * in_lung

    body_hu = torch.maximum(_each(lesion.body_hu), lung_hu + _each(lesion.least_contrast_hu))
    body_hu = body_hu + _each(lesion.blotches_hu) * blotches
    hazy_hu = (body_hu - lung_hu) / (_TISSUE_HU - lung_hu).clamp(100) * (_TISSUE_HU - hu).clamp(0)
    painted = hu + in_lung * body * torch.lerp((body_hu - hu).clamp(0), hazy_hu, _each(lesion.haze))
    streaks = (_wave(direction, lesion.spicule_waves) - 0.9 + 0.3 * blotches).clamp(0, 1)
    spicules = _each(lesion.spicules) * streaks * (depth / (1 + 0.2 * _each(lesion.body.radius))).clamp(-20, 0).exp()
    strands = torch.maximum(spicules, _vessel_cover(lesion.vessels, points + 0.3 * blotches[:, None]))
    painted += in_lung * strands * (_TISSUE_HU - painted).clamp(0)
    painted += core * (_each(lesion.core_hu) - painted).clamp(0)
    painted = painted.lerp(hu.new_full((), _AIR_HU), _cover(_depth(lesion.cavity, points)[0], lesion.cavity) * in_lung)
    painted += in_lung * body * _each(lesion.noise_hu) * torch.randn_like(hu)

    whole = (0.5 + depth / voxel_mm).clamp(0, 1)
    outline = torch.maximum(whole, core) * lung
    return Painted(painted, outline, core, (_sum(outline) / _sum(whole).clamp(1)).flatten())


def _lump(
    rng: np.random.Generator, center: np.ndarray, radius: float, edge: float, least_width: float, most_lobulation: float
) -> Lump:
    is_ball = rng.random() < 0.1
    widths = np.ones(3) if is_ball else np.array([1, *rng.uniform(least_width, 1, 2)])
    lobulation = 0.0 if is_ball else most_lobulation * rng.random() ** 1.5
    squeeze = Rotation.from_quat(rng.standard_normal(4)).as_matrix() / widths
    return Lump(center, radius, squeeze, _waves(rng, 2, 7), lobulation, edge)


def _waves(rng: np.random.Generator, lowest: float, highest: float) -> np.ndarray:
    frequencies = rng.standard_normal((3, _WAVES))
    frequencies *= rng.uniform(lowest, highest, _WAVES) / np.linalg.norm(frequencies, axis=0)
    return np.vstack([frequencies, rng.uniform(0, 2 * math.pi, _WAVES)])


def _vessel(rng: np.random.Generator, center: np.ndarray, spread: float, exists: bool) -> list[float]:
    direction = rng.standard_normal(3)
    point = center + rng.uniform(-0.8, 0.8, 3) * spread
    radius, backward = rng.uniform(0.45, 1.45) * exists, 100.0 * (rng.random() < 0.7)
    return [*point, *direction / np.linalg.norm(direction), radius, backward]


def _batched(items: Sequence[T], device: torch.device) -> T:
    """Turn named tuples of numbers into one named tuple of tensors."""
    fields = (
        _batched(values, device) if isinstance(values[0], Lump) else floats_on(device, values) for values in zip(*items)
    )
    return type(items[0])(*fields)


def _depth(lump: Lump, points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return about how far each point lies within a lump, which is negative outside, and its direction."""
    offsets = (lump.squeeze.mT @ (points.flatten(2) - lump.center[..., None])).view_as(points)
    distance = offsets.square().sum(1).clamp_(1e-6).sqrt_()
    direction = offsets / distance[:, None]
    return _each(lump.radius) * (1 + _each(lump.lobulation) * _wave(direction, lump.waves)) - distance, direction


def _wave(direction: torch.Tensor, waves: torch.Tensor) -> torch.Tensor:
    """Sum waves over the sphere of directions, to a standard deviation of about 1."""
    phases = torch.baddbmm(waves[:, 3:].mT, waves[:, :3].mT, direction.flatten(2))
    return phases.cos_().sum(1).view_as(direction[:, 0]) * math.sqrt(2 / _WAVES)


def _cover(depth: torch.Tensor, lump: Lump) -> torch.Tensor:
    return (0.5 + depth / _each(lump.edge)).clamp_(0, 1) * _each(lump.radius > 0)


def _vessel_cover(vessels: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """Return the share of tissue that straight vessels give each voxel, as a scanner would blur them."""
    through, direction, radius, backward = vessels.split([3, 3, 1, 1], -1)
    flat = points.flatten(2)
    along = torch.baddbmm(-(through * direction).sum(-1, keepdim=True), direction, flat)
    from_point = torch.baddbmm(through.square().sum(-1, keepdim=True), through, flat, alpha=-2)
    squared_distance = (
        from_point + flat.square().sum(1, True) - along.square() + (along + backward).clamp(max=0).square()
    )
    spread = (squared_distance / (_BLUR_MM**2 + 0.7 * radius**2)).clamp_(0, 12)
    peak = 1 - (-(radius**2) / (2 * _BLUR_MM**2)).exp()
    return (peak * (-spread * (0.55 + 0.13 * spread)).exp_()).amax(1).view_as(points[:, 0])


def _closed(mask: torch.Tensor) -> torch.Tensor:
    """Fill the vessels in a mask of aerated lung, and leave the chest wall."""
    return 1 - _box_sums(1 - _box_sums(mask, 3).clamp_(max=1), 3).clamp_(max=1)


def _softened(mask: torch.Tensor) -> torch.Tensor:
    """Reach one voxel further, so that no dark seam stays between a lesion and the chest wall."""
    return (_box_sums(mask, 1) / 9).clamp_(max=1)


def _box_sums(blocks: torch.Tensor, reach: int) -> torch.Tensor:
    """Sum the voxels within `reach` along each axis. Products with a band matrix are faster than pooling."""
    places = torch.arange(blocks.shape[-1], device=blocks.device)
    band = ((places[:, None] - places).abs() <= reach).float()
    return (band @ (band @ blocks @ band).flatten(2)).view_as(blocks)


def _each(values: torch.Tensor) -> torch.Tensor:
    return values[:, None, None, None]


def _sum(blocks: torch.Tensor) -> torch.Tensor:
    return blocks.sum((1, 2, 3), keepdim=True)
