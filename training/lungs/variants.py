"""Hard cases made from a scan of an ordinary chest. They imitate what users bring; they are not real patients."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from noduletype.analysis.coarse import coarse_hu
from noduletype.analysis.lungs import Lungs
from noduletype.base.geometry import apply, grid_to_lps
from noduletype.imaging.scan import Scan
from noduletype.location import Side

_VOXEL_MM = 2.0
_TISSUE_HU, _AIR_HU = 35, -1000
_MASS_RADIUS_MM = 40.0


@dataclass
class Variant:
    """A changed scan, with points whose place is known."""

    scan: Scan
    lung_lps: dict[Side, np.ndarray]  # in a lung, or in a lesion of it
    outside_lps: list[np.ndarray] = field(default_factory=list)


class Chest:
    """A scan at 2 mm along the patient's axes, and its lungs, to make variants from."""

    def __init__(self, scan: Scan, lungs: Lungs) -> None:
        self.lungs = lungs
        self.origin_lps = scan.bounds_lps[0]
        self.hu_kji = coarse_hu(scan, scan.bounds_lps, _VOXEL_MM)
        self.rng = np.random.default_rng(0)
        self.lung_lps = {side: self._inner_points(side) for side in Side}

    def variant(self, hu_kji: np.ndarray, origin_lps: np.ndarray | None = None) -> Variant:
        origin_lps = self.origin_lps if origin_lps is None else origin_lps
        return Variant(Scan(hu_kji, grid_to_lps(origin_lps, _VOXEL_MM)), dict(self.lung_lps))

    def mask(self, side: Side) -> np.ndarray:
        """Return one lung on this grid, with a voxel to spare."""
        coarse = self.lungs.by_side[side]
        grown = ndimage.binary_dilation(coarse.mask_kji)
        zoom = [_VOXEL_MM / coarse.voxel_mm] * 3
        offset = (self.origin_lps - coarse.origin_lps)[::-1] / coarse.voxel_mm
        return ndimage.affine_transform(grown, zoom, offset, self.hu_kji.shape, order=0, mode="nearest")

    def _inner_points(self, side: Side) -> np.ndarray:
        inner_kji = np.argwhere(ndimage.binary_erosion(self.lungs.by_side[side].mask_kji, iterations=2))
        points_lps = apply(self.lungs.ijk_to_lps, self.rng.choice(inner_kji, 120)[:, ::-1])
        ijk = np.rint((points_lps - self.origin_lps) / _VOXEL_MM).astype(int)
        return points_lps[ndimage.map_coordinates(self.hu_kji, ijk.T[::-1], order=0) < -600][:60]


def unchanged(chest: Chest) -> Variant:
    """Leave the scan as it is. The points outside are in the liver, 5 cm under its dome, if the scan has that."""
    variant = chest.variant(chest.hu_kji)
    right = chest.lungs.by_side[Side.RIGHT]
    center_lps, _ = right.center_and_spread_mm
    column_lps = center_lps + np.outer(np.arange(0, -300, -1), (0, 0, 1)) + (0, -15, 0)
    liver_lps = column_lps[right.contains(column_lps)][-1] - (0, 0, 50)
    if variant.scan.contains(liver_lps):
        variant.outside_lps.append(liver_lps)
    return variant


def head_and_abdomen(chest: Chest) -> Variant:
    """Add a head whose sinuses and pharynx are open to the air, and an abdomen with 2 l of gas and mottled stool."""
    below, above = 200, 150
    hu = np.pad(chest.hu_kji, ((below, above), (0, 0), (0, 0)), constant_values=_AIR_HU)
    origin_lps = chest.origin_lps - (0, 0, below * _VOXEL_MM)
    variant = chest.variant(hu, origin_lps)
    x, y, _ = chest.lungs.bounds_lps.mean(0)
    bottom, top = chest.origin_lps[2], chest.origin_lps[2] + len(chest.hu_kji) * _VOXEL_MM
    _paint(variant.scan, (x, y, bottom - 200), (150, 105, 2000), _TISSUE_HU, slice(0, below))
    _paint(variant.scan, (x, y, top), (55, 55, 2000), _TISSUE_HU, slice(-above, -above + 50))
    _paint(variant.scan, (x, y - 10, top + 170), (75, 95, 115), _TISSUE_HU)
    _paint(variant.scan, (x, y - 10, top + 50), (10, 10, 90), _AIR_HU)
    _paint(variant.scan, (x, y - 60, top + 125), (14, 70, 12), _AIR_HU)
    for sign in (-1, 1):
        _paint(variant.scan, (x + 28 * sign, y - 65, top + 155), (18, 18, 20), _AIR_HU)
        _paint(variant.scan, (x + 65 * sign, y - 30, bottom - 150), (45, 45, 120), _AIR_HU)
    _paint(variant.scan, (x, y + 50, bottom - 200), (35, 30, 80), -650)
    variant.outside_lps += [
        np.array(point)
        for point in ((x, y - 95, top + 170), (x + 28, y - 65, top + 155), (x + 65, y - 30, bottom - 150))
    ]
    return variant


def bedding(chest: Chest) -> Variant:
    """Lay a thick blanket on the chest, and the patient on a foam mattress on a solid table."""
    room = 40
    hu = np.pad(chest.hu_kji, ((0, 0), (room, room), (0, 0)), constant_values=_AIR_HU)
    origin_lps = chest.origin_lps - (0, room * _VOXEL_MM, 0)
    x, _, z = chest.lungs.bounds_lps.mean(0)
    body_rows = np.flatnonzero(chest.lungs.body_kji.any((0, 2)))
    front_y, back_y = apply(chest.lungs.ijk_to_lps, np.outer(body_rows[[0, -1]], (0, 1, 0)))[:, 1]
    y = origin_lps[1] + np.arange(hu.shape[1]) * _VOXEL_MM
    layers = ((front_y - 30, front_y + 10, -850), (back_y - 10, back_y + 30, -900), (back_y + 30, back_y + 46, 100))
    for first_y, last_y, value_hu in layers:
        rows = (y >= first_y) & (y < last_y)
        hu[:, rows] = np.maximum(hu[:, rows], value_hu)
    variant = chest.variant(hu, origin_lps)
    variant.outside_lps += [np.array((x + 60, at_y, z)) for at_y in (front_y - 15, back_y + 15, back_y + 38)]
    return variant


def airless(side: Side) -> Callable[[Chest], Variant]:
    """Replace one lung by tissue. A point in it must still not be refused."""
    return lambda chest: chest.variant(np.where(chest.mask(side), _TISSUE_HU, chest.hu_kji))


def ground_glass(chest: Chest) -> Variant:
    """Take half the air from both lungs, and all of it from patches of them."""
    lung = chest.mask(Side.LEFT) | chest.mask(Side.RIGHT)
    patches = ndimage.zoom(chest.rng.normal(size=np.array(lung.shape) // 10 + 1), 10, order=1)
    air_left = np.where(patches[tuple(map(slice, lung.shape))] > 0.3, 0.0, 0.55)
    return chest.variant(np.where(lung & (chest.hu_kji < 0), chest.hu_kji * air_left, chest.hu_kji).astype(np.int16))


def dependent_consolidation(chest: Chest) -> Variant:
    """Make the rear third of both lungs airless, as with effusions or in intensive care."""
    lung = chest.mask(Side.LEFT) | chest.mask(Side.RIGHT)
    rows = np.flatnonzero(lung.any((0, 2)))
    lung[:, : (rows[0] + 2 * rows[-1]) // 3] = False
    return chest.variant(np.where(lung, _TISSUE_HU, chest.hu_kji))


def emphysema(chest: Chest) -> Variant:
    lung = chest.mask(Side.LEFT) | chest.mask(Side.RIGHT)
    return chest.variant(np.where(lung & (chest.hu_kji < -750), -950, chest.hu_kji))


def noisy(chest: Chest) -> Variant:
    return chest.variant((chest.hu_kji + chest.rng.normal(0, 150, chest.hu_kji.shape)).astype(np.int16))


def small_field_of_view(padding_hu: int) -> Callable[[Chest], Variant]:
    """Cut the scan to a circle of 240 mm, which passes through both lungs."""

    def make(chest: Chest) -> Variant:
        center_lps = chest.lungs.bounds_lps.mean(0)
        j, i = np.indices(chest.hu_kji.shape[1:]) * _VOXEL_MM + (chest.origin_lps - center_lps)[1::-1, None, None]
        variant = chest.variant(np.where(np.hypot(i, j) < 120, chest.hu_kji, padding_hu))
        for side, points_lps in variant.lung_lps.items():
            variant.lung_lps[side] = points_lps[np.linalg.norm((points_lps - center_lps)[:, :2], axis=1) < 117]
        return variant

    return make


def lower_half(chest: Chest) -> Variant:
    """End the scan in the middle of the lungs, as one of the abdomen or heart does."""
    count = round((chest.lungs.bounds_lps[:, 2].mean() - chest.origin_lps[2]) / _VOXEL_MM)
    variant = chest.variant(chest.hu_kji[:count])
    for side, points_lps in variant.lung_lps.items():
        variant.lung_lps[side] = points_lps[points_lps[:, 2] < variant.scan.bounds_lps[1, 2]]
    return variant


def askew(chest: Chest) -> Variant:
    """Roll the patient by 12°, and slant them by 6°."""
    center_lps = chest.lungs.bounds_lps.mean(0)
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("yz", (6, 12), degrees=True).as_matrix()
    motion[:3, 3] = center_lps - motion[:3, :3] @ center_lps
    scan = Scan(chest.hu_kji, motion @ grid_to_lps(chest.origin_lps, _VOXEL_MM))
    return Variant(scan, {side: apply(motion, points_lps) for side, points_lps in chest.lung_lps.items()})


def mass(side: Side, direction_lps: tuple[float, float, float]) -> Callable[[Chest], Variant]:
    """Add an 8 cm mass, centred 1 cm inside the pleura. The points are in its part within the lung."""

    def make(chest: Chest) -> Variant:
        lung = chest.lungs.by_side[side]
        ray_lps = lung.center_and_spread_mm[0] + np.outer(np.arange(250), direction_lps)
        inside_lps = ray_lps[lung.contains(ray_lps)]
        center_lps = inside_lps[max(len(inside_lps) - 10, 0)]
        painted = chest.variant(chest.hu_kji.copy()).scan
        _paint(painted, center_lps, (_MASS_RADIUS_MM,) * 3, _TISSUE_HU)
        variant = chest.variant(np.where(chest.mask(side), painted.hu_kji, chest.hu_kji))
        offsets_mm = chest.rng.uniform(-_MASS_RADIUS_MM, _MASS_RADIUS_MM, (300, 3))
        points_lps = center_lps + offsets_mm[np.linalg.norm(offsets_mm, axis=1) < _MASS_RADIUS_MM]
        variant.lung_lps = {side: points_lps[lung.contains(points_lps)]}
        return variant

    return make


def _paint(
    scan: Scan, center_lps: np.ndarray | tuple, radii_mm: tuple, value_hu: int, slices: slice = slice(None)
) -> None:
    """Fill an ellipsoid, within some slices only."""
    x, y, z = (
        ((first_mm + np.arange(count) * _VOXEL_MM - center_mm) / radius_mm) ** 2
        for first_mm, count, center_mm, radius_mm in zip(
            scan.ijk_to_lps[:3, 3], scan.hu_kji.shape[::-1], center_lps, radii_mm
        )
    )
    scan.hu_kji[slices][(x + y[:, None]) < 1 - z[slices, None, None]] = value_hu


VARIANTS: dict[str, Callable[[Chest], Variant]] = {
    "unchanged": unchanged,
    "head and abdomen": head_and_abdomen,
    "blanket, mattress and table": bedding,
    "airless left lung": airless(Side.LEFT),
    "airless right lung": airless(Side.RIGHT),
    "ground glass and consolidation": ground_glass,
    "dependent consolidation": dependent_consolidation,
    "emphysema": emphysema,
    "noise of 150 HU": noisy,
    "small field, padded with -3024": small_field_of_view(-3024),
    "small field, padded with air": small_field_of_view(-1000),
    "lower half": lower_half,
    "askew": askew,
    "mass on the lateral pleura": mass(Side.RIGHT, (-1, 0, 0)),
    "mass on the rear pleura": mass(Side.LEFT, (0, 1, 0)),
    "mass on the front pleura": mass(Side.RIGHT, (0, -1, 0)),
    "mass at the apex": mass(Side.RIGHT, (0.3, 0, 1)),
    "mass at the hilum": mass(Side.LEFT, (-1, 0, 0)),
    "mass on the right diaphragm": mass(Side.RIGHT, (0, 0, -1)),
    "mass on the left diaphragm": mass(Side.LEFT, (0, 0.3, -1)),
}
