"""The outline network: a 3D DenseNet with a decoder. It outlines the lesion in a crop's middle, if there is one."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from ...nodule_type import TYPES
from ..feature_names import RATINGS
from ..specification import CropSpec
from .layers import Conv3d, ConvBlock, DenseBlock, blocks_to_channels, channels_to_blocks, weighted_mean, windowed

_MIDDLE, _GROWTH = 32, 16  # channels at a quarter of the resolution, and those that each dense layer there adds


class DenseOutput(NamedTuple):
    """The maps have the shape of the crops. They describe the lesion in the middle, assuming that there is one."""

    outline_logits: torch.Tensor  # the share of readers who would include each voxel
    extent_logits: torch.Tensor  # whether a caliper would reach it, as it does faint tips and rims
    vessel_logits: torch.Tensor  # whether a dense voxel within the outline is a vessel, and not solid part
    restored: torch.Tensor  # the first window with its noise removed, which only training uses
    presence_logit: torch.Tensor  # whether there is a lesion
    type_logits: torch.Tensor
    ratings: torch.Tensor
    malignancy_logit: torch.Tensor


class DenseNet(nn.Module):
    """Takes HU (n, k, j, i) as `spec` describes, and each crop's voxel size in mm (n)."""

    distance: torch.Tensor

    def __init__(self, spec: CropSpec) -> None:
        super().__init__()
        self.spec = spec
        windows = len(spec.windows_hu)
        fine, middle, coarse = 16 + 16, _MIDDLE + 3 * _GROWTH, 64 + 2 * 32  # the channels after each dense block
        self.fine = nn.Sequential(ConvBlock(3, windows, 16, 4), DenseBlock(16, 16, 1))
        self.to_middle = ConvBlock(3, fine, _MIDDLE, 2)
        # The deeper layers are told how far each cell is from the click, and how large a voxel is.
        self.place = nn.Linear(2, _MIDDLE)
        self.middle = DenseBlock(_MIDDLE, _GROWTH, 3)
        self.coarse = nn.Sequential(ConvBlock(3, middle, 64, 2), DenseBlock(64, 32, 2))
        self.whole = nn.Sequential(nn.Linear(2 * coarse, 96), nn.ReLU())
        self.whole_down = nn.Linear(96, _MIDDLE)
        self.coarse_up = Conv3d(coarse, 8 * 16, 1)
        self.context = ConvBlock(3, middle + 16, _MIDDLE, 1)
        self.middle_decoder = nn.Sequential(ConvBlock(3, _MIDDLE, _MIDDLE), Conv3d(_MIDDLE, 8 * 16, 1))
        self.fine_decoder = nn.Sequential(ConvBlock(3, fine + 16, 16, 1), ConvBlock(3, 16, 16))
        self.voxel_decoder = nn.Sequential(ConvBlock(3, 16 + 8 * windows, 48, 1), Conv3d(48, 8 * 4, 1))
        self.head = nn.Sequential(
            *(nn.Linear(fine + middle + 96 + 2, 128), nn.ReLU(), nn.Dropout(0.1)),
            nn.Linear(128, len(TYPES) + len(RATINGS) + 2),
        )
        steps = torch.linspace(-1, 1, spec.voxels // 4) ** 2
        self.register_buffer("distance", (steps[:, None, None] + steps[:, None] + steps).sqrt() - 1, persistent=False)

    def forward(self, hu: torch.Tensor, voxel_mm: torch.Tensor) -> DenseOutput:
        image, log_voxel = windowed(hu, self.spec.windows_hu), voxel_mm.log()[:, None]
        place = torch.stack(torch.broadcast_tensors(2 * self.distance, log_voxel[..., None, None]), -1)
        fine = self.fine(image)
        middle = self.middle(self.to_middle(fine) + self.place(place).movedim(-1, 1))
        coarse = self.coarse(middle)
        whole = self.whole(torch.cat([coarse.mean((2, 3, 4)), coarse[:, :, 1:-1, 1:-1, 1:-1].mean((2, 3, 4))], 1))

        context = self.context(torch.cat([middle, channels_to_blocks(self.coarse_up(coarse))], 1))
        decoded = channels_to_blocks(self.middle_decoder(context + self.whole_down(whole)[..., None, None, None]))
        decoded = self.fine_decoder(torch.cat([fine, decoded], 1))
        folded = self.voxel_decoder(torch.cat([decoded, blocks_to_channels(image).to(decoded.dtype)], 1))
        outline, extent, vessel, restored = channels_to_blocks(folded).float().unbind(1)
        outline, extent = outline - 3, extent - 3  # most voxels are background, and training starts faster knowing it

        inside = functional.avg_pool3d(outline.detach().sigmoid()[:, None], 2) ** 2 + 1e-8
        log_extent = (inside.sum((2, 3, 4)) + 0.1).log() / 3 + log_voxel - 1
        pooled = [weighted_mean(fine, inside), weighted_mean(middle, functional.avg_pool3d(inside, 2)), whole]
        answers = self.head(torch.cat([*pooled, log_voxel, log_extent], 1)).float()
        presence, type_logits, ratings, malignancy = answers.split([1, len(TYPES), len(RATINGS), 1], 1)
        return DenseOutput(outline, extent, vessel, restored, presence[:, 0], type_logits, ratings, malignancy[:, 0])
