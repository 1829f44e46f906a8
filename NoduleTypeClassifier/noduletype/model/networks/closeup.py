"""The network that reads axial close-ups of an outlined nodule.

It has the first two stages of ResNet-18 (He et al. 2015), so that training can start from ImageNet's weights.
A thousand nodules are too few to learn from scratch what a spicule looks like.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn

from ...nodule_type import TYPES
from ..feature_names import RATINGS
from ..specification import CloseUpSpec


class CloseUpOutput(NamedTuple):
    type_logits: torch.Tensor
    ratings: torch.Tensor


class ResidualBlock(nn.Module):
    """ResNet's basic block. One that doubles the channels also halves the width and height."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first, self.second = _conv_with_norm(inputs, outputs, 3, stride), _conv_with_norm(outputs, outputs, 3, 1)
        self.shortcut = _conv_with_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(maps).relu_()).add_(self.shortcut(maps)).relu_()


class CloseUpNetwork(nn.Module):
    """Takes HU (n, slice, row, column), with three slices in place of colours, and each view's width in mm (n)."""

    def __init__(self, spec: CloseUpSpec) -> None:
        super().__init__()
        self.spec = spec
        self.trunk = nn.Sequential(
            *(_conv_with_norm(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), nn.ReLU(True)),
            *(ResidualBlock(64, 64), ResidualBlock(64, 64), ResidualBlock(64, 128), ResidualBlock(128, 128)),
        )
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


def _conv_with_norm(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))
