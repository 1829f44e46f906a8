"""The detector's network: a small fully convolutional 3D network that maps nodule centres."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..detector_weights import DetectorWeights
from ..specification import Range
from .layers import Conv3d, ConvBlock
from .runner import Runner

CELL_VOXELS = 4  # the maps have one cell for 4 × 4 × 4 voxels
SIZE_STEP_VOXELS = 8  # each side of the input is a multiple of this
CROP_VOXELS = 40  # the side of the crops that it is trained on
_TYPICAL_LOG_DIAMETER = 2.0


class DetectorMaps(NamedTuple):
    """What the network says of each cell. All have the shape (n, k, j, i), and the offsets a last axis of 3."""

    logit: torch.Tensor  # that the centre of a nodule is in or beside the cell
    offset_kji: torch.Tensor  # from the middle of the cell to that centre, in voxels
    log_diameter: torch.Tensor  # of that nodule, in voxels


class DetectorNetwork(nn.Module):
    """Features at 2, 4 and 8 voxels, joined at 4. It knows no voxel size, so on a coarser grid it finds masses."""

    def __init__(self, windows_hu: Sequence[Range]) -> None:
        super().__init__()
        self.windows_hu = windows_hu
        self.fine = nn.Sequential(
            ConvBlock(3, len(windows_hu), 16, 4), ConvBlock(3, 16, 16), ConvBlock(3, 16, 32, 2), _Residual(32)
        )
        self.coarse = nn.Sequential(ConvBlock(3, 32, 64, 2), _Residual(64), ConvBlock(3, 64, 32, 1))
        self.joined = ConvBlock(3, 32, 32)
        self.head = Conv3d(32, 5, 1)

    def forward(self, hu: torch.Tensor) -> DetectorMaps:
        """Map Hounsfield units of shape (n, k, j, i)."""
        windows = torch.stack([(hu - low).div_(high - low).clamp_(0, 1) for low, high in self.windows_hu], -1)
        fine = self.fine(windows.movedim(-1, 1))
        context = functional.interpolate(self.coarse(fine), scale_factor=2.0)
        features = self.joined(fine + context)
        with torch.autocast(hu.device.type, enabled=False):  # bfloat16 is too coarse to rank and to place by
            maps = self.head(features.float()).movedim(1, -1)
        return DetectorMaps(maps[..., 0], maps[..., 1:4] * CELL_VOXELS, maps[..., 4] + _TYPICAL_LOG_DIAMETER)


class DetectorRunner(Runner):
    """Runs a detector's networks, with `Runner`'s choice of device and its fall back to the CPU."""

    def __init__(self, weights: DetectorWeights, device: str | None = None) -> None:
        self._detector_weights = weights
        super().__init__(weights, device)  # type: ignore[arg-type]

    def maps(self, network: str, hu: np.ndarray) -> dict[str, np.ndarray]:
        """Run the network of that name, and return the fields of `DetectorMaps`."""
        return self._run(network, hu)

    def _new_network(self, name: str) -> nn.Module:
        return DetectorNetwork(self._detector_weights.inputs.windows_hu)


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = ConvBlock(3, channels, channels), ConvBlock(3, channels, channels)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.second(self.first(features))
