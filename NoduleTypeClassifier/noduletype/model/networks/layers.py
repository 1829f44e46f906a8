"""The layers and helpers that the networks share."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ..specification import Range


def windowed(hu: torch.Tensor, windows_hu: Sequence[Range]) -> torch.Tensor:
    """Turn HU (n, ...) into one channel for each window (n, window, ...), from -0.5 to 0.5 and stored channels-last."""
    channels = [((hu - low) / (high - low)).clamp_(0, 1) for low, high in windows_hu]
    return torch.stack(channels, -1).sub_(0.5).movedim(-1, 1)


class ConvBlock(nn.Sequential):
    """Convolution, batch norm and ReLU. An even kernel halves the size."""

    def __init__(self, dimensions: int, inputs: int, outputs: int, kernel: int = 3) -> None:
        conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dimensions == 2 else (Conv3d, nn.BatchNorm3d)
        stride, padding = 2 - kernel % 2, (kernel - 1) // 2
        super().__init__(conv(inputs, outputs, kernel, stride, padding, bias=False), norm(outputs), nn.ReLU(True))


class Conv3d(nn.Conv3d):
    """A 3D convolution that is faster for inference on a CPU."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        # For one small crop on a CPU, torch would choose a reference kernel that takes twice as long as oneDNN's.
        if input.is_cpu and not self.training and torch.backends.mkldnn.is_available():
            return torch.mkldnn_convolution(input, self.weight, self.bias, self.padding, self.stride, self.dilation, 1)  # type: ignore[arg-type]
        return super().forward(input)


class DenseBlock(nn.ModuleList):
    """A stack of layers in which each reads the outputs of all before it."""

    def __init__(self, inputs: int, growth: int, layers: int) -> None:
        super().__init__(ConvBlock(3, inputs + index * growth, growth) for index in range(layers))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        for layer in self:
            features = torch.cat([features, layer(features)], 1)
        return features


def weighted_mean(features: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Average maps (n, channel, k, j, i) with weights (n, 1, k, j, i), giving (n, channel)."""
    flat = weights.flatten(2)
    return (flat / flat.sum(2, keepdim=True)).bmm(features.movedim(1, -1).flatten(1, 3))[:, 0]


def blocks_to_channels(features: torch.Tensor) -> torch.Tensor:
    """Turn each 2×2×2 block of voxels into channels, which keeps full detail in maps of half the size."""
    n, channels, half = len(features), features.shape[1], features.shape[2] // 2
    blocks = features.movedim(1, -1).reshape(n, half, 2, half, 2, half, 2 * channels).permute(0, 1, 3, 5, 2, 4, 6)
    return blocks.reshape(n, half, half, half, 8 * channels).movedim(-1, 1)


def channels_to_blocks(features: torch.Tensor) -> torch.Tensor:
    """Undo `blocks_to_channels`."""
    n, channels, half = len(features), features.shape[1] // 8, features.shape[2]
    blocks = features.movedim(1, -1).reshape(n, half, half, half, 2, 2, 2 * channels).permute(0, 1, 4, 2, 5, 3, 6)
    return blocks.reshape(n, 2 * half, 2 * half, 2 * half, channels).movedim(-1, 1)


def channels_last(network: nn.Module) -> None:
    """Store convolution weights in the order that is fastest on CPUs and GPUs alike."""
    for parameter in network.parameters():
        if parameter.ndim in (4, 5):
            order = torch.channels_last if parameter.ndim == 4 else torch.channels_last_3d
            parameter.data = parameter.data.contiguous(memory_format=order)


def freeze(network: nn.Module) -> None:
    """Fold a network's batch norms into its convolutions, for faster inference. It cannot be trained afterwards."""
    network.eval().requires_grad_(False)
    for block in list(network.modules()):
        if (
            isinstance(block, nn.Sequential)
            and len(block) > 1
            and isinstance(block[1], (nn.BatchNorm2d, nn.BatchNorm3d))
        ):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var,arg-type]
    channels_last(network)
