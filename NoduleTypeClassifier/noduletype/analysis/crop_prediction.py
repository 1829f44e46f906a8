"""What the outline network says about one crop, and the outline that follows from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from ..base.geometry import Point, apply, as_point, grid_to_lps
from ..finding import Outline
from ..imaging.masks import ALL_AXES, between, dilated
from ..imaging.measure import OUTLINE_VOXEL_MM
from ..imaging.reslice import reslice
from ..model.specification import SearchSpec

_DENSE_HU, _BULK_VOXELS, _BULK_SHARE = -300.0, 5, 0.5
_CENTRED_VOXELS = 1.5
_OUTSIDE_LOGIT = -6.0  # given to the voxels that must stay out of the outline


@dataclass(frozen=True, eq=False)
class CropPrediction:
    hu_kji: np.ndarray
    ijk_to_lps: np.ndarray
    outputs: dict[str, np.ndarray]  # the fields of `DenseOutput`
    click_lps: Point
    spec: SearchSpec

    @property
    def voxel_mm(self) -> float:
        return float(self.ijk_to_lps[0, 0])

    @property
    def middle_lps(self) -> Point:
        return as_point(apply(self.ijk_to_lps, np.full(3, (len(self.hu_kji) - 1) / 2)))

    @cached_property
    def inside(self) -> np.ndarray:
        """Each voxel's probability of belonging to the lesion."""
        return expit(self.outputs["outline_logits"])

    @cached_property
    def nodule_mask(self) -> np.ndarray | None:
        """The largest connected piece of the prediction that reaches the click, or None if no piece does."""
        labels, _ = ndimage.label(self.inside > self.spec.candidate_level)
        sizes = np.bincount(labels.ravel())[1:]
        pieces = (labels == label for label in np.argsort(-sizes, kind="stable") + 1)
        return next(filter(self._reaches_click, pieces), None)

    @cached_property
    def center_lps(self) -> Point:
        """The lesion's centre, weighted by probability, or the click if there is no lesion."""
        if self.nodule_mask is None:
            return self.click_lps
        weights = self.inside[self.nodule_mask] - self.spec.candidate_level + 1e-6
        return as_point(weights @ self._nodule_points_lps / weights.sum())

    @cached_property
    def width_mm(self) -> float:
        """The longest side of the box around the lesion."""
        return float(np.ptp(self._nodule_points_lps, axis=0).max()) + self.voxel_mm

    @property
    def wanted_width_mm(self) -> float:
        """The size that the next crop is fitted to: more than is seen, if the lesion is cut off."""
        return self.width_mm * (self.spec.cut_off_zoom if self.is_cut_off else 1)

    @cached_property
    def volume_mm3(self) -> float:
        return 0.0 if self.nodule_mask is None else float(self.inside[self.nodule_mask].sum()) * self.voxel_mm**3

    @cached_property
    def covariance_mm2(self) -> np.ndarray:
        """The covariance of the positions of the lesion's voxels, plus a little for the width of a voxel."""
        offsets, weights = self._nodule_points_lps - self.center_lps, self.inside[self.nodule_mask]
        return (offsets.T * weights) @ offsets / weights.sum() + 0.1 * np.eye(3)

    @property
    def holds_lesion(self) -> bool:
        """Whether an outline reaches the click, and the network takes it for a lesion."""
        return self.nodule_mask is not None and bool(self.outputs["presence_logit"] > 0)

    @property
    def is_sure(self) -> bool:
        return self.holds_lesion and bool(self.outputs["presence_logit"] > self.spec.sure_logit)

    @property
    def is_in_bulk(self) -> bool:
        """Whether the middle of the crop lies in thick soft tissue."""
        middle = np.s_[len(self.hu_kji) // 2 - _BULK_VOXELS : len(self.hu_kji) // 2 + _BULK_VOXELS]
        return bool(np.mean(self.hu_kji[middle, middle, middle] > _DENSE_HU) > _BULK_SHARE)

    @property
    def is_centred(self) -> bool:
        return math.dist(self.center_lps, self.middle_lps) <= _CENTRED_VOXELS * self.voxel_mm

    @property
    def is_cut_off(self) -> bool:
        """Whether the lesion runs into the border of the crop."""
        if self.nodule_mask is None:
            return False
        border_voxels = np.count_nonzero(self.nodule_mask) - np.count_nonzero(self.nodule_mask[1:-1, 1:-1, 1:-1])
        return bool(border_voxels > self.spec.cut_off_voxels)

    def outline(self) -> Outline | None:
        """Outline the lesion on the fine grid that sizes are measured on. Returns None if there is no lesion."""
        mask, spec = self.nodule_mask, self.spec
        if mask is None:
            return None
        is_near = dilated(mask, 2) & (mask | (self.inside <= spec.candidate_level))  # and in no other piece
        fine_to_lps, shape_kji = self._fine_grid()
        fine_to_crop = [np.linalg.inv(self.ijk_to_lps) @ fine_to_lps]

        def fine(name: str) -> np.ndarray:
            return reslice(np.where(is_near, self.outputs[name], _OUTSIDE_LOGIT), fine_to_crop, shape_kji)[0]

        logits = fine("outline_logits")
        # A faint nodule may never reach the usual level. Its outline lies half way from candidate level to its peak.
        inside = logits > min(logit(spec.outline_level), (logit(spec.candidate_level) + logits.max()) / 2)
        extent = inside | (fine("extent_logits") > logit(spec.axes_level))
        has_vessels = (self.outputs["vessel_logits"][is_near] > logit(spec.vessel_level)).any()
        vessels = inside & (fine("vessel_logits") > logit(spec.vessel_level)) if has_vessels else np.zeros_like(inside)
        return Outline(inside, fine_to_lps, extent, vessels)

    @cached_property
    def _nodule_points_lps(self) -> np.ndarray:
        assert self.nodule_mask is not None
        return self._points_lps(self.nodule_mask)

    def _points_lps(self, mask_kji: np.ndarray) -> np.ndarray:
        kji = np.unravel_index(np.flatnonzero(mask_kji), mask_kji.shape)
        return np.stack(kji[::-1], 1) * self.voxel_mm + self.ijk_to_lps[:3, 3]

    def _reaches_click(self, piece: np.ndarray) -> bool:
        """Tell whether a piece comes near the click, or surrounds it as the wall of a cavity does."""
        click_kji = np.rint((np.asarray(self.click_lps) - self.ijk_to_lps[:3, 3]) / self.voxel_mm).astype(int)[::-1]
        is_in_crop = ((click_kji >= 0) & (click_kji < len(piece))).all()
        if is_in_crop and piece[tuple(click_kji)]:
            return True
        distance_mm = np.linalg.norm(self._points_lps(piece) - self.click_lps, axis=1).min()
        if distance_mm <= self.spec.reach_mm + self.voxel_mm - 1:
            return True
        return bool(is_in_crop and sum(between(piece, axis)[tuple(click_kji)] for axis in ALL_AXES) >= 2)

    def _fine_grid(self) -> tuple[np.ndarray, tuple[int, ...]]:
        """Return the matrix and shape of a fine grid around the lesion that includes the points of the 1 mm grid."""
        points_lps, margin_mm = self._nodule_points_lps, 2 * self.voxel_mm
        grid_point_lps = np.subtract(self.middle_lps, 0.5)
        origin_lps = grid_point_lps + np.floor(points_lps.min(0) - margin_mm - grid_point_lps + 1e-3)
        size_ijk = np.ceil((points_lps.max(0) + margin_mm - origin_lps) / OUTLINE_VOXEL_MM - 1e-3).astype(int) + 1
        return grid_to_lps(origin_lps, OUTLINE_VOXEL_MM), tuple(size_ijk[::-1].tolist())
