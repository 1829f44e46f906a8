"""Finds and outlines the nodule under a click.

The 3D network outlines what it sees in a crop around the click. The crop is then centred on that outline and sized to
it, and the network runs again, until the size settles.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from ...base.geometry import Point, apply, as_point, grid_to_lps
from ...finding import Outline
from ...imaging.measure import OUTLINE_VOXEL_MM
from ...imaging.reslice import reslice
from ...imaging.scan import Scan
from ..crops import cut_crop
from .specification import EarlierSearchSpec

if TYPE_CHECKING:
    from .runner import EarlierRunner

_SPATIAL_OUTPUTS = ("outline_logits", "nodule_logits")
_CELL_VOXELS = 4  # the side of one cell of `nodule_logits`


@dataclass(frozen=True, eq=False)
class EarlierCrop:
    """One crop of the scan, with the 3D network's outputs for it."""

    hu_kji: np.ndarray
    ijk_to_lps: np.ndarray
    outputs: dict[str, np.ndarray]  # the fields of `DenseOutput`
    click_lps: Point
    spec: EarlierSearchSpec

    @property
    def voxel_mm(self) -> float:
        return float(self.ijk_to_lps[0, 0])

    @cached_property
    def inside(self) -> np.ndarray:
        """Each voxel's probability of belonging to the nodule."""
        return expit(self.outputs["outline_logits"])

    @cached_property
    def nodule_mask(self) -> np.ndarray | None:
        """The connected piece of the prediction that is nearest to the click, or None if no piece is near enough."""
        labels, count = ndimage.label(self.inside > self.spec.candidate_level)
        if not count:
            return None
        points_lps, point_labels = self.points_lps(labels > 0), labels[labels > 0]
        distances_mm = np.linalg.norm(points_lps - self.click_lps, axis=1)
        nearest = point_labels[distances_mm.argmin()]
        width_mm = np.ptp(points_lps[point_labels == nearest], axis=0).max()
        reach_mm = max(self.spec.reach_mm, self.spec.reach_share * width_mm)
        return labels == nearest if distances_mm.min() <= reach_mm else None

    @cached_property
    def center_lps(self) -> Point:
        """The nodule's centre, weighted by probability, or the click if there is no nodule."""
        if self.nodule_mask is None:
            return self.click_lps
        weights = self.inside[self.nodule_mask] - self.spec.candidate_level + 1e-6
        return as_point(np.average(self.points_lps(self.nodule_mask), 0, weights))

    @cached_property
    def covariance_mm2(self) -> np.ndarray:
        """The covariance of the positions of the nodule's voxels, plus a little for the width of a voxel."""
        assert self.nodule_mask is not None
        offsets, weights = self.points_lps(self.nodule_mask) - self.center_lps, self.inside[self.nodule_mask]
        return (offsets.T * weights) @ offsets / weights.sum() + 0.1 * np.eye(3)

    @property
    def is_cut_off(self) -> bool:
        """Whether the nodule runs into the border of the crop."""
        if self.nodule_mask is None:
            return False
        border_voxels = self.nodule_mask.sum() - self.nodule_mask[1:-1, 1:-1, 1:-1].sum()
        return border_voxels > self.spec.cut_off_voxels

    def points_lps(self, mask_kji: np.ndarray) -> np.ndarray:
        """Return the positions of a mask's voxels."""
        return apply(self.ijk_to_lps, np.argwhere(mask_kji)[:, ::-1])

    def nodule_logit_at(self, point_lps: Point) -> float:
        """Read the log-odds of a nodule at a point from the network's coarse map, which ignores the click."""
        voxel_ijk = (np.asarray(point_lps) - self.ijk_to_lps[:3, 3]) / self.voxel_mm
        cell_kji = (voxel_ijk[::-1, None] - (_CELL_VOXELS - 1) / 2) / _CELL_VOXELS
        return float(ndimage.map_coordinates(self.outputs["nodule_logits"], cell_kji, order=1, mode="nearest")[0])

    def outline(self) -> Outline | None:
        """Outline the nodule on the fine grid that sizes are measured on. Returns None if there is no nodule."""
        mask, spec = self.nodule_mask, self.spec
        if mask is None:
            return None
        other_pieces = ~mask & (self.inside > spec.candidate_level)
        far_away = ~ndimage.maximum_filter(mask, 3)
        logits = np.where(other_pieces | far_away, spec.outside_logit, self.outputs["outline_logits"])
        fine_to_lps, shape_kji = self._fine_grid(mask)
        fine = reslice(logits, [np.linalg.inv(self.ijk_to_lps) @ fine_to_lps], shape_kji)[0]
        # A faint nodule may never reach the usual level. Its outline lies half way from candidate level to its peak.
        level = min(logit(spec.outline_level), (logit(spec.candidate_level) + logits.max()) / 2)
        return Outline(fine > level, fine_to_lps, extent_kji=fine > logit(spec.axes_level))

    def _fine_grid(self, mask_kji: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
        """Return the matrix and shape of a fine grid around the mask that includes the points of the 1 mm grid."""
        points_lps, margin_mm = self.points_lps(mask_kji), 1.5 * self.voxel_mm
        grid_point_lps = apply(self.ijk_to_lps, np.full(3, (len(self.hu_kji) - 1) / 2)) - 0.5
        origin_lps = grid_point_lps + np.floor(points_lps.min(0) - margin_mm - grid_point_lps + 1e-3)
        size_ijk = np.ceil((points_lps.max(0) + margin_mm - origin_lps) / OUTLINE_VOXEL_MM).astype(int) + 1
        return grid_to_lps(origin_lps, OUTLINE_VOXEL_MM), tuple(size_ijk[::-1].tolist())


def locate(scan: Scan, click_lps: Point, runner: EarlierRunner) -> EarlierCrop:
    """Centre and size a crop on the clicked nodule, and return its prediction, averaged over mirror images."""
    spec, crop_spec = runner.specification.search, runner.specification.crop
    predictor = _EarlierPredictor(scan, click_lps, runner)
    center_lps, voxel_mm = click_lps, 1.0
    for number in range(spec.max_passes):
        is_first = number == 0
        crop = predictor.predict(center_lps, voxel_mm, mirror_count=1)
        if is_first and (crop.hu_kji > spec.dense_hu).mean() > spec.mass_share:
            voxel_mm = _allowed_voxel_mm(spec.mass_voxel_mm, spec)
            continue
        if crop.nodule_mask is None:
            break
        center_lps = crop.center_lps
        extent_mm = np.ptp(crop.points_lps(crop.nodule_mask), axis=0).max() + crop.voxel_mm
        voxel_mm = crop_spec.voxel_mm(spec.size_margin * extent_mm)
        if crop.is_cut_off:
            voxel_mm = max(voxel_mm, crop.voxel_mm * spec.cut_off_zoom)
        voxel_mm = _allowed_voxel_mm(voxel_mm, spec)
        zoom_steps = round(math.log(voxel_mm / crop.voxel_mm, spec.zoom_step))
        if not is_first and abs(zoom_steps) <= 1:
            break
    return predictor.predict(center_lps, voxel_mm, mirror_count=len(spec.mirrors))


def _allowed_voxel_mm(voxel_mm: float, spec: EarlierSearchSpec) -> float:
    """Round a voxel size to the nearest power of the zoom step."""
    return spec.zoom_step ** round(math.log(min(voxel_mm, spec.max_voxel_mm), spec.zoom_step))


class _EarlierPredictor:
    """Runs the 3D network on crops. It keeps the last crop's outputs, because a search often asks for it again."""

    def __init__(self, scan: Scan, click_lps: Point, runner: EarlierRunner) -> None:
        self._scan, self._click_lps, self._runner = scan, click_lps, runner
        self._last_crop_to_lps = np.zeros((4, 4))
        self._outputs_by_mirror: list[dict[str, np.ndarray]] = []

    def predict(self, center_lps: Point, voxel_mm: float, mirror_count: int) -> EarlierCrop:
        spec = self._runner.specification
        hu_kji, crop_to_lps = cut_crop(self._scan, center_lps, voxel_mm, spec.crop.voxels)
        if not np.array_equal(crop_to_lps, self._last_crop_to_lps):
            self._last_crop_to_lps, self._outputs_by_mirror = crop_to_lps, []
        done = self._outputs_by_mirror
        if mirrors := spec.search.mirrors[len(done) : mirror_count]:
            batch = self._runner.densenet(np.stack([np.flip(hu_kji, axes) for axes in mirrors]), voxel_mm)
            for index, axes in enumerate(mirrors):
                outputs = {name: values[index] for name, values in batch.items()}
                done.append({**outputs, **{name: np.flip(outputs[name], axes) for name in _SPATIAL_OUTPUTS}})
        means = {name: np.mean([outputs[name] for outputs in done], 0) for name in done[0]}
        return EarlierCrop(hu_kji, crop_to_lps, means, self._click_lps, spec.search)
