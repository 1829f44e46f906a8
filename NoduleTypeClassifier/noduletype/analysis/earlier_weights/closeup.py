"""The network that reads axial close-ups of an outlined nodule, and the cutting of its input."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from ...base.geometry import Point, rotation_about
from ...imaging.reslice import reslice
from ...imaging.scan import Cube
from ...model.feature_names import RATINGS
from ...model.networks.resnet import resnet_trunk
from ...nodule_type import TYPES
from .specification import CloseUpSpec


class CloseUpOutput(NamedTuple):
    type_logits: torch.Tensor
    ratings: torch.Tensor


class CloseUpNetwork(nn.Module):
    """Takes HU (n, slice, row, column), with three slices in place of colours, and each view's width in mm (n)."""

    def __init__(self, spec: CloseUpSpec) -> None:
        super().__init__()
        self.spec = spec
        self.trunk = resnet_trunk()
        self.head = nn.Sequential(
            *(nn.BatchNorm1d(2 * 128 + 1), nn.Linear(2 * 128 + 1, 128), nn.ReLU()),
            *(nn.Dropout(0.2), nn.Linear(128, len(TYPES) + len(RATINGS))),
        )

    def forward(self, hu: torch.Tensor, width_mm: torch.Tensor) -> CloseUpOutput:
        spec, (calcium_low, calcium_high) = self.spec, self.spec.calcium_hu
        grey = (hu.clamp(*spec.tissue_hu) - spec.zero_hu) / spec.step_hu
        grey += ((hu - calcium_low) / (calcium_high - calcium_low)).clamp_(0, 1)
        maps = self.trunk(grey.contiguous(memory_format=torch.channels_last))
        pooled = [maps.mean((2, 3)), maps[:, :, 2:-2, 2:-2].mean((2, 3)), width_mm.log()[:, None]]
        return CloseUpOutput(*self.head(torch.cat(pooled, 1)).split([len(TYPES), len(RATINGS)], 1))


def close_up_to_lps(
    center_lps: Point | np.ndarray, frame: np.ndarray, width_mm: float, spec: CloseUpSpec
) -> np.ndarray:
    """Return the index-to-LPS matrix of a close-up: axial slices, rotated or mirrored by the 3×3 matrix `frame`."""
    matrix = np.eye(4)
    matrix[:3, :3] = frame * width_mm * np.array([1 / (spec.pixels - 1), 1 / (spec.pixels - 1), spec.slice_step])
    matrix[:3, 3] = center_lps - matrix[:3, :3] @ (np.array(spec.shape_kji[::-1]) - 1) / 2
    return matrix


def cut_close_ups(cube: Cube, center_lps: Point, width_mm: float, spec: CloseUpSpec) -> np.ndarray:
    """Cut the close-up network's input, as HU (view, slice, row, column): upright, and mirrored and rotated."""
    frames = (np.eye(3), rotation_about(2, math.radians(spec.second_view_deg)) @ np.diag([1, -1, -1]))
    to_cube = np.linalg.inv(cube.ijk_to_lps)
    matrices = [to_cube @ close_up_to_lps(center_lps, frame, width_mm, spec) for frame in frames]
    return reslice(cube.hu_kji, matrices, spec.shape_kji)
