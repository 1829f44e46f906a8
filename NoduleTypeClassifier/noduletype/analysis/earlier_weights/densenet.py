"""The 3D DenseNet, which outlines a nodule, says whether there is one at all, and estimates its type and ratings."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from ...model.feature_names import RATINGS
from ...model.networks.layers import (
    Conv3d,
    ConvBlock,
    DenseBlock,
    blocks_to_channels,
    channels_to_blocks,
    weighted_mean,
    windowed,
)
from ...model.specification import CropSpec
from ...nodule_type import TYPES


class EarlierDenseOutput(NamedTuple):
    outline_logits: torch.Tensor  # (n, k, j, i): the nodule in the crop's middle, assuming that there is one
    nodule_logits: torch.Tensor  # a map with a quarter of the resolution: is there any nodule here?
    presence_logit: torch.Tensor  # the mean of `nodule_logits` under the outline
    restored: torch.Tensor  # the first window with its noise removed, which only training uses
    type_logits: torch.Tensor
    ratings: torch.Tensor
    malignancy_logit: torch.Tensor


class EarlierDenseNet(nn.Module):
    """Takes HU (n, k, j, i) as `spec` describes, and each crop's voxel size in mm (n)."""

    distance: torch.Tensor

    def __init__(self, spec: CropSpec) -> None:
        super().__init__()
        self.spec = spec
        windows = len(spec.windows_hu)
        self.fine = nn.Sequential(ConvBlock(3, windows, 16, 4), DenseBlock(16, 16, 1))
        self.middle = nn.Sequential(ConvBlock(3, 32, 32, 2), DenseBlock(32, 16, 3))
        self.coarse = nn.Sequential(ConvBlock(3, 80, 48, 2), DenseBlock(48, 24, 2))
        self.coarse_up = Conv3d(96, 8 * 16, 1)
        self.context = ConvBlock(3, 80 + 16, 32, 1)
        self.nodule_head = Conv3d(32, 1, 1)
        # Only the decoder is told where the middle is, so the trunk learns from the vessels all over the crop.
        self.distance_weight = nn.Parameter(torch.randn(32, 1, 1, 1) * 0.5)
        self.middle_decoder = nn.Sequential(ConvBlock(3, 32, 32), Conv3d(32, 8 * 16, 1))
        self.fine_decoder = nn.Sequential(ConvBlock(3, 32 + 16, 16, 1), ConvBlock(3, 16, 16))
        self.voxel_decoder = nn.Sequential(ConvBlock(3, 16 + 8 * windows, 32, 1), Conv3d(32, 8 * 2, 1))
        self.head = nn.Sequential(
            nn.Linear(32 + 80 + 96 + 2, 96), nn.ReLU(), nn.Dropout(0.1), nn.Linear(96, len(TYPES) + len(RATINGS) + 1)
        )
        steps = torch.linspace(-1, 1, spec.voxels // 4) ** 2
        self.register_buffer("distance", (steps[:, None, None] + steps[:, None] + steps).sqrt() - 1, persistent=False)

    def forward(self, hu: torch.Tensor, voxel_mm: torch.Tensor) -> EarlierDenseOutput:
        image = windowed(hu, self.spec.windows_hu)
        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        context = self.context(torch.cat([middle, channels_to_blocks(self.coarse_up(coarse))], 1))
        nodule_logits = self.nodule_head(context)

        decoded = channels_to_blocks(self.middle_decoder(context + self.distance_weight * self.distance))
        decoded = self.fine_decoder(torch.cat([fine, decoded], 1))
        folded = self.voxel_decoder(torch.cat([decoded, blocks_to_channels(image)], 1))
        outline_logits, restored = channels_to_blocks(folded).unbind(1)
        outline_logits = outline_logits - 3  # most voxels are background, and training starts faster knowing it

        inside = functional.avg_pool3d(outline_logits.detach().sigmoid()[:, None], 2) ** 2 + 1e-8
        inside_middle = functional.avg_pool3d(inside, 2)
        log_voxel = voxel_mm.log()[:, None]
        log_extent = (inside.sum((2, 3, 4)) + 0.1).log() / 3 + log_voxel - 1
        pooled = [
            weighted_mean(fine, inside),
            weighted_mean(middle, inside_middle),
            coarse.mean((2, 3, 4)),
            log_voxel,
            log_extent,
        ]
        type_logits, ratings, malignancy = self.head(torch.cat(pooled, 1)).split([len(TYPES), len(RATINGS), 1], 1)
        presence = weighted_mean(nodule_logits, inside_middle)
        return EarlierDenseOutput(
            outline_logits, nodule_logits[:, 0], presence[:, 0], restored, type_logits, ratings, malignancy[:, 0]
        )
