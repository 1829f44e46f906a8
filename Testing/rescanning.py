"""Makes a second scan of a patient from a first: moved, breathing otherwise, in other slices, with nodules changed."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

from noduletype import Scan
from noduletype.base.geometry import apply, grid_to_lps

TISSUE_HU = 35.0
BLUR_MM = 0.6  # the standard deviation of the scanner's point spread
KERNELS = {"standard": 0.0, "soft": -0.8, "sharp": 1.2}  # the strength of unsharp masking
FIELD_MM = 8.0


def points_of(ijk_to_lps, shape_kji):
    return apply(ijk_to_lps, np.moveaxis(np.indices(shape_kji)[::-1], 0, -1))


def acquired(scan, rng, slice_mm=None, kernel="standard", noise_hu=15.0):
    """Average a scan into slices at a random offset, if they are thicker than its own, and add noise and a kernel."""
    hu, ijk_to_lps = scan.hu_kji.astype(np.float32, copy=False), scan.ijk_to_lps.copy()
    step = (slice_mm or 0) / np.linalg.norm(ijk_to_lps[:3, 2])
    if step > 1:
        slices = np.arange(rng.uniform(0, step), len(hu) - 1, step)
        overlap = np.clip((step + 1) / 2 - np.abs(slices[:, None] - np.arange(len(hu))), 0, 1)
        hu = np.tensordot((overlap / overlap.sum(1, keepdims=True)).astype(np.float32), hu, 1)
        ijk_to_lps[:3, 3] += slices[0] * ijk_to_lps[:3, 2]
        ijk_to_lps[:3, 2] *= step
    hu = hu + (rng.random(hu.shape, np.float32) - 0.5) * np.float32(noise_hu * 12**0.5)
    if KERNELS[kernel]:
        hu += np.float32(KERNELS[kernel]) * (hu - ndimage.gaussian_filter(hu, (0, 0.8, 0.8), truncate=2.5))
    return replace(scan, hu_kji=hu, ijk_to_lps=ijk_to_lps)


def turned(scan, center_lps, radius_mm, rng, volume_ratio=1.0):
    """Turn and shift a small scan about a nodule. The nodule can grow, and then pushes its surroundings aside."""
    shape_kji = scan.hu_kji.shape
    grid = grid_to_lps(center_lps - (np.array(shape_kji[::-1]) - 1) / 2 + rng.uniform(-0.5, 0.5, 3), 1.0)
    offsets_mm = (points_of(grid, shape_kji) - center_lps) @ Rotation.from_rotvec(rng.normal(0, 0.06, 3)).as_matrix()
    scale = volume_ratio ** (1 / 3)
    share = np.clip(1 - (np.linalg.norm(offsets_mm, axis=-1, keepdims=True) - scale * radius_mm - 3) / 12, 0, 1)
    source_ijk = apply(np.linalg.inv(scan.ijk_to_lps), center_lps + offsets_mm * (1 + share * (1 / scale - 1)))
    hu = ndimage.map_coordinates(scan.hu_kji, np.moveaxis(source_ijk, -1, 0)[::-1], np.float32, mode="nearest")
    return Scan(hu, grid)


class Breath:
    """Another position, frame of reference and depth of breath. It maps the second scan's points to the first's."""

    def __init__(self, lungs, rng):
        self.bounds_lps = lungs.bounds_lps + np.array([[-35], [35]])
        self.shift_mm = rng.uniform(-300, 300, 3)
        grid = grid_to_lps(self.bounds_lps[0] + self.shift_mm - FIELD_MM, FIELD_MM)
        points_lps = points_of(grid, (np.ptp(self.bounds_lps, axis=0)[::-1] / FIELD_MM).astype(int) + 4)
        center_lps = lungs.bounds_lps.mean(0)
        offsets_mm = points_lps - self.shift_mm - center_lps
        depth = rng.choice((-1, 1)) * rng.uniform(0.5, 1)
        from_apex = np.clip(0.5 - offsets_mm[..., 2:] / np.ptp(lungs.bounds_lps[:, 2]), 0, 1)
        in_lung = np.exp(-((lungs.distance_mm(center_lps + offsets_mm)[..., None] / 20) ** 2))
        # The diaphragm moves by up to 25 mm, and the lung slides along the ribs, which move less.
        offsets_mm = offsets_mm * (1 + depth * np.array([0.03, 0.06, 0])) - (
            depth * from_apex**1.5 * (10 + 15 * in_lung) * np.array([0, 0, 1])
        )
        ripple = ndimage.gaussian_filter(rng.standard_normal(points_lps.shape), (3.5, 3.5, 3.5, 0), mode="wrap")
        turn = Rotation.from_rotvec(rng.uniform(-0.08, 0.08, 3)).as_matrix()
        field_mm = center_lps + (offsets_mm + 2.5 * ripple / ripple.std()) @ turn - points_lps
        self.density = 1 + 0.15 * depth
        self._transform = sitk.DisplacementFieldTransform(_image(field_mm, grid))

    def to_first(self, point_lps):
        return np.array(self._transform.TransformPoint(np.asarray(point_lps, float).tolist()))

    def to_second(self, point_lps):
        return optimize.fsolve(lambda point: self.to_first(point) - point_lps, point_lps + self.shift_mm)

    def second_scan(self, scan):
        spacing_mm = np.linalg.norm(scan.ijk_to_lps[:3, :3], axis=0)
        ijk_to_lps = np.diag([*spacing_mm, 1.0])
        ijk_to_lps[:3, 3] = self.bounds_lps[0] + self.shift_mm
        size = (np.ptp(self.bounds_lps, axis=0) / spacing_mm).astype(int).tolist()
        image = _image(scan.hu_kji.astype(np.float32), scan.ijk_to_lps)
        origin = ijk_to_lps[:3, 3].tolist()
        moved = sitk.Resample(
            image,
            size,
            self._transform,
            sitk.sitkLinear,
            origin,
            spacing_mm.tolist(),
            np.eye(3).ravel().tolist(),
            -1000,
        )
        hu = sitk.GetArrayFromImage(moved)
        hu += np.float32(self.density - 1) * np.clip(np.minimum(hu + 1000, -0.25 * hu), 0, None)  # in the lung only
        return Scan(hu, ijk_to_lps, thickness_mm=scan.thickness_mm)


@dataclass(frozen=True)
class Lump:
    """A lobulated nodule that looks the same wherever it is drawn."""

    diameter_mm: float
    opacity: float = 1.0  # about 0.35 is ground glass
    seed: int = 0

    def draw(self, scan, center_lps, volume_ratio=1.0):
        """Draw it into a scan of floats whose axes are the patient's."""
        rng = np.random.default_rng(self.seed)
        radius_mm = self.diameter_mm / 2 * volume_ratio ** (1 / 3)
        spacing_mm = np.abs(np.diag(scan.ijk_to_lps)[:3])
        middle = np.rint(apply(np.linalg.inv(scan.ijk_to_lps), center_lps)).astype(int)
        reach = np.ceil((1.5 * radius_mm + 2) / spacing_mm).astype(int)
        low, high = np.maximum(middle - reach, 0), np.minimum(middle + reach + 1, scan.hu_kji.shape[::-1])
        hu = scan.hu_kji[low[2] : high[2], low[1] : high[1], low[0] : high[0]]
        parts = np.ceil(spacing_mm / 0.5).astype(int)  # of a voxel, so that its share inside is exact enough
        fine = scan.ijk_to_lps @ grid_to_lps(low - 0.5 + 0.5 / parts, 1.0) @ np.diag([*(1 / parts), 1])
        offsets = (points_of(fine, hu.shape * parts[::-1]) - center_lps) / radius_mm
        offsets = offsets @ Rotation.from_rotvec(rng.normal(0, 2, 3)).as_matrix() / rng.uniform(0.8, 1.2, 3)
        distance = np.linalg.norm(offsets, axis=-1) + 1e-6
        lobes = np.sin(offsets / distance[..., None] @ rng.normal(0, 2.5, (3, 4)) + rng.uniform(0, 6, 4)).mean(-1)
        inside = np.clip(0.5 - (distance - 1 - 0.2 * lobes) * radius_mm / 0.5, 0, 1)
        inside = ndimage.gaussian_filter(inside, (BLUR_MM * parts / spacing_mm)[::-1])
        share = inside.reshape(np.stack([hu.shape, parts[::-1]], 1).ravel()).mean((1, 3, 5))
        hu += self.opacity * share * np.maximum(TISSUE_HU - hu, 0)


def _image(values_kji, ijk_to_lps):
    image = sitk.GetImageFromArray(values_kji, isVector=values_kji.ndim == 4)
    spacing_mm = np.linalg.norm(ijk_to_lps[:3, :3], axis=0)
    image.SetSpacing(spacing_mm.tolist())
    image.SetOrigin(ijk_to_lps[:3, 3].tolist())
    image.SetDirection((ijk_to_lps[:3, :3] / spacing_mm).ravel().tolist())
    return image
