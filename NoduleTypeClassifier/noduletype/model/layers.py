"""What the networks have in common."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

# Readers' ratings that the networks learn beside the type, each scaled to about -1..1.
RATINGS = (
    "texture",
    "calcified",
    "spiculation",
    "lobulation",
    "margin",
    "sphericity",
    "subtlety",
    "malignancy",
    "size",
)
EMBEDDING_SIZE = 256
# Tissue; calcium, which the published window hides; and ground glass and fissures.
WINDOWS_HU = ((-1100.0, 300.0), (100.0, 1100.0), (-1000.0, -500.0))


def windowed(hu: torch.Tensor) -> torch.Tensor:
    """HU (n, ...) to one channel a window (n, window, ...), each from -0.5 to 0.5, stored channels-last."""
    channels = [((hu - low) / (high - low)).clamp_(0, 1) for low, high in WINDOWS_HU]
    return torch.stack(channels, -1).sub_(0.5).movedim(-1, 1)


class ConvBlock(nn.Sequential):
    """Convolution, batch norm and ReLU. An even kernel halves the size."""

    def __init__(self, dimensions: int, inputs: int, outputs: int, kernel: int = 3) -> None:
        conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dimensions == 2 else (Conv3d, nn.BatchNorm3d)
        stride, padding = 2 - kernel % 2, (kernel - 1) // 2
        super().__init__(conv(inputs, outputs, kernel, stride, padding, bias=False), norm(outputs), nn.ReLU(True))


class Conv3d(nn.Conv3d):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        # For one small crop on a CPU, torch would choose a reference kernel that takes twice as long as oneDNN's.
        if input.is_cpu and not self.training and torch.backends.mkldnn.is_available():
            return torch.mkldnn_convolution(input, self.weight, self.bias, self.padding, self.stride, self.dilation, 1)  # type: ignore[arg-type]
        return super().forward(input)


def channels_last(network: nn.Module) -> None:
    """Store convolution weights in the order that is fastest on CPUs and GPUs alike."""
    for parameter in network.parameters():
        if parameter.ndim in (4, 5):
            order = torch.channels_last if parameter.ndim == 4 else torch.channels_last_3d
            parameter.data = parameter.data.contiguous(memory_format=order)


def freeze(network: nn.Module) -> None:
    """Make a network ready for inference, for good: its batch norms are folded into the convolutions."""
    network.eval().requires_grad_(False)
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[1], (nn.BatchNorm2d, nn.BatchNorm3d)):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var,arg-type]
    channels_last(network)
