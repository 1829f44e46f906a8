"""The first two stages of ResNet-18 (He et al. 2015), so that training can start from ImageNet's weights."""

from __future__ import annotations

import torch
from torch import nn

CHANNELS = 128  # of the maps that come out
STRIDE = 8


class ResidualBlock(nn.Module):
    """ResNet's basic block. One that doubles the channels also halves the width and height."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first, self.second = _conv_with_norm(inputs, outputs, 3, stride), _conv_with_norm(outputs, outputs, 3, 1)
        self.shortcut = _conv_with_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(maps).relu_()).add_(self.shortcut(maps)).relu_()


def resnet_trunk() -> nn.Sequential:
    """Make the layers that take pictures with three channels to maps with `CHANNELS`."""
    return nn.Sequential(
        *(_conv_with_norm(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), nn.ReLU(True)),
        *(ResidualBlock(64, 64), ResidualBlock(64, 64), ResidualBlock(64, CHANNELS), ResidualBlock(CHANNELS, CHANNELS)),
    )


def _conv_with_norm(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))
