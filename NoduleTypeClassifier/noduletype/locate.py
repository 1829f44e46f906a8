"""From a click to the nodule under it: look with the 3D network, move to the outline's centre, and look again."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from .finding import Outline
from .geometry import Point, apply, as_point, grid_to_lps
from .measure import OUTLINE_VOXEL_MM
from .model.densenet import CROP_VOXELS, crop_voxel_mm
from .model.runner import Runner
from .reslice import reslice
from .scan import Scan

_MAX_SEARCHES = 5
_MAX_VOXEL_MM = 4.0
# Crops keep to a ladder of voxel sizes and to the 1 mm grid, so that different clicks end in the very same crop.
_ZOOM_STEP = 1.15
_REACH_MM = 2.5  # an outline that comes no nearer to the click belongs to a neighbour
_DENSE_HU = -400.0
_FAINT = 0.3
_OUTLINE_LEVEL = 0.38
# Readers' calipers go out to the faint tips that their consensus outline leaves out, so axes follow a lower level.
_EXTENT_LEVEL = 0.25
_MIRRORS = ((), (1, 2), (0, 1), (0, 2))
_MAPS = ("outline_logits", "nodule_logits")


@dataclass(frozen=True, eq=False)
class Look:
    """One crop and what the 3D network made of it."""

    hu_kji: np.ndarray
    ijk_to_lps: np.ndarray
    outputs: dict[str, np.ndarray]
    click_lps: Point

    @property
    def voxel_mm(self) -> float:
        return float(self.ijk_to_lps[0, 0])

    @cached_property
    def inside(self) -> np.ndarray:
        return expit(self.outputs["outline_logits"])

    @cached_property
    def part(self) -> np.ndarray | None:
        """The connected piece of the outline that the click meant, if there is one."""
        labels, count = ndimage.label(self.inside > _FAINT)
        if not count:
            return None
        points_lps, owners = self.points_lps(labels > 0), labels[labels > 0]
        distances_mm = np.linalg.norm(points_lps - self.click_lps, axis=1)
        nearest = owners[distances_mm.argmin()]
        # A click in a cavity is far from the wall of a large nodule.
        reach_mm = max(_REACH_MM, np.ptp(points_lps[owners == nearest], axis=0).max() / 4)
        return labels == nearest if distances_mm.min() <= reach_mm else None

    @cached_property
    def center_lps(self) -> Point:
        if self.part is None:
            return self.click_lps
        return as_point(np.average(self.points_lps(self.part), 0, self.inside[self.part] - _FAINT + 1e-6))

    @cached_property
    def spread_mm2(self) -> np.ndarray:
        """The covariance of the clicked part's voxels."""
        assert self.part is not None
        offsets, weights = self.points_lps(self.part) - self.center_lps, self.inside[self.part]
        return (offsets.T * weights) @ offsets / weights.sum() + 0.1 * np.eye(3)

    @property
    def is_cut_off(self) -> bool:
        return self.part is not None and self.part.sum() - self.part[1:-1, 1:-1, 1:-1].sum() > 12

    def points_lps(self, mask_kji: np.ndarray) -> np.ndarray:
        return apply(self.ijk_to_lps, np.argwhere(mask_kji)[:, ::-1])

    def nodule_logit_at(self, point_lps: Point) -> float:
        """From the network's coarse map of nodules, which knows nothing of the click."""
        cell_ijk = ((np.asarray(point_lps) - self.ijk_to_lps[:3, 3]) / self.voxel_mm - 1.5) / 4
        return float(
            ndimage.map_coordinates(self.outputs["nodule_logits"], cell_ijk[::-1, None], None, 1, "nearest")[0]
        )

    def outline(self) -> Outline | None:
        """The clicked part, on a fine grid that has the 1 mm grid's points among its own."""
        if self.part is None:
            return None
        others = ~self.part & (self.inside > _FAINT) | ~ndimage.maximum_filter(self.part, 3)
        logits = np.where(others, -6, self.outputs["outline_logits"])
        points_lps, margin_mm = self.points_lps(self.part), 1.5 * self.voxel_mm
        grid_point_lps = apply(self.ijk_to_lps, np.full(3, (CROP_VOXELS - 1) / 2)) - 0.5
        origin_lps = grid_point_lps + np.floor(points_lps.min(0) - margin_mm - grid_point_lps + 1e-3)
        size_ijk = np.ceil((points_lps.max(0) + margin_mm - origin_lps) / OUTLINE_VOXEL_MM).astype(int) + 1
        fine_to_lps = grid_to_lps(origin_lps, OUTLINE_VOXEL_MM)
        fine = reslice(logits, [np.linalg.inv(self.ijk_to_lps) @ fine_to_lps], tuple(size_ijk[::-1].tolist()))[0]
        # A faint nodule may never reach the level; its outline then lies half way up from `_FAINT` to its peak.
        level = min(logit(_OUTLINE_LEVEL), (logit(_FAINT) + logits.max()) / 2)
        return Outline(fine > level, fine_to_lps, extent_kji=fine > logit(_EXTENT_LEVEL))


def locate(scan: Scan, click_lps: Point, runner: Runner) -> Look:
    """The last, careful look: centred on the nodule, sized to it, and averaged over mirror images."""
    center_lps, voxel_mm, looker = click_lps, 1.0, _Looker(scan, click_lps, runner)
    for search in range(_MAX_SEARCHES):
        look = looker.look(center_lps, voxel_mm, mirrors=1)
        if not search and (look.hu_kji > _DENSE_HU).mean() > 0.9:
            voxel_mm = _on_ladder(2.3)  # as deep in a mass: step back to see its edge
            continue
        if look.part is None:
            break
        extent_mm = np.ptp(look.points_lps(look.part), axis=0).max() + look.voxel_mm
        center_lps = look.center_lps
        voxel_mm = _on_ladder(max(crop_voxel_mm(1.1 * extent_mm), look.voxel_mm * 1.3 * look.is_cut_off))
        if search and abs(math.log(voxel_mm / look.voxel_mm, _ZOOM_STEP)) < 1.5:
            break
    return looker.look(center_lps, voxel_mm, mirrors=len(_MIRRORS))


def _on_ladder(voxel_mm: float) -> float:
    return _ZOOM_STEP ** round(math.log(min(voxel_mm, _MAX_VOXEL_MM), _ZOOM_STEP))


class _Looker:
    """A search often comes back to its last crop, and the network then reads only the mirror images that are new."""

    def __init__(self, scan: Scan, click_lps: Point, runner: Runner) -> None:
        self.scan, self.click_lps, self.runner = scan, click_lps, runner
        self.crop_to_lps, self.hu_kji = np.zeros((4, 4)), np.empty(0)
        self.readings: list[dict[str, np.ndarray]] = []

    def look(self, center_lps: Point, voxel_mm: float, mirrors: int) -> Look:
        self._cut(center_lps, voxel_mm)
        if flips := _MIRRORS[len(self.readings) : mirrors]:
            outputs = self.runner.densenet(np.stack([np.flip(self.hu_kji, axes) for axes in flips]), voxel_mm)
            for index, axes in enumerate(flips):
                reading = {name: values[index] for name, values in outputs.items()}
                self.readings.append({**reading, **{name: np.flip(reading[name], axes) for name in _MAPS}})
        means = {name: np.mean([one[name] for one in self.readings], 0) for name in self.readings[0]}
        return Look(self.hu_kji, self.crop_to_lps, means, self.click_lps)

    def _cut(self, center_lps: Point, voxel_mm: float) -> None:
        reach_mm = voxel_mm * (CROP_VOXELS - 1) / 2
        half_mm = math.ceil(reach_mm + 0.5)
        cube = self.scan.cube(np.subtract(center_lps, 0.5), half_mm)
        crop_to_cube = grid_to_lps(np.full(3, half_mm + 0.5 - reach_mm), voxel_mm)
        if not np.array_equal(cube.ijk_to_lps @ crop_to_cube, self.crop_to_lps):
            self.hu_kji = reslice(cube.hu_kji, [crop_to_cube], (CROP_VOXELS,) * 3)[0]
            self.crop_to_lps, self.readings = cube.ijk_to_lps @ crop_to_cube, []
