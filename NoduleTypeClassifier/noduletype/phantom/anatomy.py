"""Draws the body, skeleton, lungs and mediastinum.

A shape is a function of LPS millimetres that returns the approximate distance to its surface, negative inside.
"""

from __future__ import annotations

import numpy as np

from .canvas import AXES_LPS, SPACING_MM, Canvas, blend, coverage, smooth_noise

_X, _Y, _Z = AXES_LPS[0], AXES_LPS[1][:, None], AXES_LPS[2]
_FAT_HU, _MUSCLE_HU, _ORGAN_HU, _LUNG_HU = -100.0, 48.0, 58.0, -865.0
_MARROW_HU, _CORTEX_HU, _CARTILAGE_HU = 190.0, 850.0, 110.0
_FISSURE_HU, _FISSURE_MM = 0.0, 0.2
_OBLIQUE_SLANT = 1.45  # millimetres along z for each one across the fissure
_LEVEL_MM = 24.0  # from one rib or vertebra to the next
_SPINE_Y = 52.0
_HEART_LPS, _HEART_RADII_MM = (17.0, -29.0, -42.0), (56.0, 44.0, 54.0)


def cavity(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return the distance to the inner surface of the rib cage, which narrows toward the neck."""
    return _cavity(_oval(x, y), z)


def lung(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    return _lung(x, y, z, cavity(x, y, z), _fixed_outside_lung(x, y), _diaphragm_z(x, y))


def oblique_fissure_z(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return 1.05 * y - 22 - 0.0035 * (np.abs(x) - 75) ** 2 - 2.5 * np.sin(y / 23 + x / 31)


def oblique_fissure(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return the distance to the oblique fissure, negative in the lower lobes."""
    return (z - oblique_fissure_z(x, y)) / _OBLIQUE_SLANT


def horizontal_fissure(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return the distance to the horizontal fissure, negative below it.

    It exists only in the right lung, in front of the oblique fissure.
    """
    return z - _horizontal_fissure_z(x, y)


def draw_body(canvas: Canvas, blood_hu: float, rng: np.random.Generator) -> None:
    x, y = _X, _Y
    oval, fixed, diaphragm_z = _oval(x, y), _fixed_outside_lung(x, y), _diaphragm_z(x, y)
    skin = (oval - 1.29) * 105 + 3 * np.cos(5 * np.arctan2(x, y))
    trunk = np.full(skin.shape, -1000, np.float32)
    for depth_mm, value_hu in ((0, 10), (2, _FAT_HU), (11, _MUSCLE_HU)):
        blend(trunk, coverage(skin + depth_mm), value_hu)
    # A rib falls as it runs forward, and ends in cartilage.
    angle_rad = np.abs(np.arctan2(x, y))  # round the body, from the spine
    rib_fall_mm = 34 * angle_rad - 54 * np.maximum(angle_rad - 2.3, 0) ** 2
    # Blood settles toward the back of someone lying supine.
    parenchyma_hu = _LUNG_HU + 0.3 * y
    mottle_hu = 9 * smooth_noise(rng, (24, *skin.shape), 1.3)
    for k, (hu, z) in enumerate(zip(canvas.hu_kji, _Z)):
        inside = _cavity(oval, z)
        hu[:] = trunk
        blend(hu, coverage(np.abs(inside - 15) - 1.2, 2) * (skin < -12), _FAT_HU)
        _draw_ribs(hu, inside, z + rib_fall_mm, angle_rad, skin)
        blend(hu, coverage(inside + 1), np.where(z < diaphragm_z, np.float32(_ORGAN_HU), np.float32(_FAT_HU + 25)))
        blend(hu, coverage(_lung(x, y, z, inside, fixed, diaphragm_z)), parenchyma_hu + mottle_hu[k % len(mottle_hu)])
    _draw_heart(canvas, blood_hu)
    _draw_spine_and_sternum(canvas)


def draw_fissures(canvas: Canvas) -> None:
    x, y = _X, _Y
    oblique_z, horizontal_z = oblique_fissure_z(x, y), _horizontal_fissure_z(x, y)
    j, i = np.indices(oblique_z.shape)
    for sheet_z, slant, exists in (
        (oblique_z, _OBLIQUE_SLANT, True),
        (horizontal_z, 1, (x < 0) & (horizontal_z > oblique_z)),
    ):
        amount = _FISSURE_MM * slant / SPACING_MM[2] * (exists & (lung(x, y, sheet_z) < 0))
        height = np.interp(sheet_z, _Z, np.arange(len(_Z)))
        below = np.minimum(height.astype(int), len(_Z) - 2)
        for k in (below, below + 1):
            canvas.hu_kji[k, j, i] += amount * (1 - np.abs(height - k)) * (_FISSURE_HU - _LUNG_HU)


def _horizontal_fissure_z(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return 2 - 0.003 * (x + 65) ** 2 - 0.002 * (y + 10) ** 2


def _oval(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a radius that is 1 on the widest cross-section of the rib cage, which is flatter behind than in front."""
    power = 2.5 + 0.25 * np.tanh(y / 30)
    return (np.abs(x / 128) ** power + np.abs(y / 88) ** power) ** (1 / power)


def _cavity(oval: np.ndarray, z: np.ndarray) -> np.ndarray:
    height = np.maximum(z + 40, 0) / 160
    return (np.sqrt(oval**2 + height**4) - 1) * 105


def _diaphragm_z(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    right = -72 - 0.0065 * (x + 58) ** 2 - 0.0052 * (y + 16) ** 2
    left = -84 - 0.0065 * (x - 62) ** 2 - 0.0046 * (y + 16) ** 2
    return -_union(-right, -left, 40)


def _fixed_outside_lung(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the distance to what displaces the lungs at every level: the spine and the mediastinum."""
    spine = np.hypot(x, np.minimum(y - _SPINE_Y, 0)) - 21 - 0.012 * np.maximum(y - _SPINE_Y - 8, 0) ** 2
    septum = np.abs(x - 2) - 3 - 17 * np.exp(-(((y + 8) / 42) ** 2))
    return _union(spine, septum, 10)


def _lung(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, inside: np.ndarray, fixed: np.ndarray, diaphragm_z: np.ndarray
) -> np.ndarray:
    heart = _heart(x - _HEART_LPS[0], y - _HEART_LPS[1], z - _HEART_LPS[2]) - 1
    great_vessels = _ellipsoid(x - 3, y + 14, z - 28, (33, 44, 52))
    aorta = np.sqrt((x - 21) ** 2 + ((y - 33) ** 2 + np.maximum(z - 42, 0) ** 2)) - 14
    mediastinum = _union(_union(np.minimum(heart, great_vessels), aorta, 8), fixed, 8)
    return -_union(_union(-inside, 0.7 * (z - diaphragm_z), 5), mediastinum, 14)


def _heart(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return the distance to the heart, for points measured from its centre. The apex points left, forward and down."""
    return _ellipsoid(x + 0.22 * z, y + 0.22 * x, z, _HEART_RADII_MM)


def _ellipsoid(x: np.ndarray, y: np.ndarray, z: np.ndarray, radii_mm: tuple[float, float, float]) -> np.ndarray:
    return (np.sqrt((x / radii_mm[0]) ** 2 + ((y / radii_mm[1]) ** 2 + (z / radii_mm[2]) ** 2)) - 1) * min(radii_mm)


def _union(a: np.ndarray, b: np.ndarray, round_mm: float) -> np.ndarray:
    """Join two shapes, and fill in the crease between them."""
    return np.minimum(a, b) - np.maximum(round_mm - np.abs(a - b), 0) ** 2 / (4 * round_mm)


def _bone_hu(distance_mm: np.ndarray, cortex_mm: float = 1.3) -> np.ndarray:
    return _CORTEX_HU + coverage(distance_mm + cortex_mm) * (_MARROW_HU - _CORTEX_HU)


def _draw_ribs(
    hu: np.ndarray, inside: np.ndarray, level_mm: np.ndarray, angle_rad: np.ndarray, skin: np.ndarray
) -> None:
    shell = (inside > 0) & (inside < 12) & (angle_rad > 0.15) & (skin < 0)
    rib = (np.hypot((inside[shell] - 6) / 4.2, (level_mm[shell] % _LEVEL_MM - _LEVEL_MM / 2) / 6.5) - 1) * 4.5
    wall_hu = hu[shell]
    blend(wall_hu, coverage(rib), np.where(angle_rad[shell] < 2.45, _bone_hu(rib), _CARTILAGE_HU))
    hu[shell] = wall_hu


def _draw_heart(canvas: Canvas, blood_hu: float) -> None:
    hu, x, y, z = canvas.box(_HEART_LPS, np.multiply(_HEART_RADII_MM, 1.1))
    heart = _heart(x, y, z) + 1
    blend(hu, coverage(heart), _MUSCLE_HU)
    septum = np.abs(0.7 * (x + y) + 4) - 4
    blend(hu, coverage(np.maximum(heart + 7, -septum), 2), blood_hu)


def _draw_spine_and_sternum(canvas: Canvas) -> None:
    hu, x, y, z = canvas.box((0, _SPINE_Y + 18, 0), (34, 44, np.inf))
    level = np.abs(z % _LEVEL_MM - _LEVEL_MM / 2)
    blend(hu, coverage(np.maximum(np.abs(x) - 18, -y - 10)) * (y < 32), _MUSCLE_HU)
    body = np.hypot(x / 1.1, y + 18) - 14.5 - 0.025 * level**2
    blend(hu, coverage(body), _CARTILAGE_HU)
    canal = np.hypot(x, y - 4) - 8
    spinous = np.maximum(np.abs(x) - 2.5, np.abs(y - 24) - 12)
    transverse = np.maximum(np.abs(y - 12 - 0.45 * np.abs(x)) - 3.5, np.abs(x) - 29)
    arch = np.maximum(np.minimum(np.minimum(canal - 5, spinous), transverse), level - 7.5)
    vertebra = np.maximum(np.minimum(np.maximum(body, level - 9.5), arch), -canal)
    blend(hu, coverage(vertebra), _bone_hu(vertebra, 1.0))

    hu, x, y, z = canvas.box((0, -80, 15), (18, 30, 85))
    depth = (cavity(x, y - 80, z + 15) - 6) / 5
    sternum = (np.sqrt((x / 15) ** 2 + depth**2 + (z / 82) ** 8) - 1) * 5
    blend(hu, coverage(sternum), _bone_hu(sternum, 1.0))
