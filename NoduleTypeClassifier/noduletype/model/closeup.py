"""A network for axial close-ups of an outlined nodule: the first two stages of ResNet-18, so that it can start from
ImageNet. A thousand nodules are too few to learn from scratch what a spicule looks like.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from ..nodule_type import TYPES
from .layers import RATINGS


class CloseUpOutput(NamedTuple):
    type_logits: torch.Tensor
    ratings: torch.Tensor


class Residual(nn.Module):
    """Twice the channels mean half the size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first, self.second = _normed(inputs, outputs, 3, stride), _normed(outputs, outputs, 3, 1)
        self.shortcut = _normed(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(maps).relu_()).add_(self.shortcut(maps)).relu_()


class CloseUpNetwork(nn.Module):
    """Takes HU (n, slice, row, column), with three slices in place of colours, and each view's width in mm (n)."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            *(_normed(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), nn.ReLU(True)),
            *(Residual(64, 64), Residual(64, 64), Residual(64, 128), Residual(128, 128)),
        )
        self.head = nn.Sequential(
            *(nn.BatchNorm1d(2 * 128 + 1), nn.Linear(2 * 128 + 1, 128), nn.ReLU()),
            *(nn.Dropout(0.2), nn.Linear(128, len(TYPES) + len(RATINGS))),
        )

    def forward(self, hu: torch.Tensor, width_mm: torch.Tensor) -> CloseUpOutput:
        # Lung to tissue spans the range of a photograph, and calcium rises slowly beyond it.
        grey = (hu.clamp(-1050, 200) + 500) / 270 + functional.hardtanh(hu - 200, 0, 800) / 800
        maps = self.trunk(grey.contiguous(memory_format=torch.channels_last))
        pooled = [maps.mean((2, 3)), maps[:, :, 2:-2, 2:-2].mean((2, 3)), width_mm.log()[:, None]]
        return CloseUpOutput(*self.head(torch.cat(pooled, 1)).split([len(TYPES), len(RATINGS)], 1))


def _normed(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))
