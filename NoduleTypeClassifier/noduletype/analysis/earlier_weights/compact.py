"""The small triplet network that was trained from scratch."""

from __future__ import annotations

import torch
from torch import nn

from ...model.feature_names import RATINGS
from ...model.networks.layers import ConvBlock, windowed
from ...model.networks.triplets import EMBEDDING_SIZE, TripletNetwork, TripletOutput
from ...model.specification import TripletSpec
from ...nodule_type import TYPES


class CompactNetwork(TripletNetwork):
    """Reads several HU windows, and its pooling ignores the order of the planes."""

    def __init__(self, spec: TripletSpec) -> None:
        super().__init__(spec)
        scales_mm = spec.views.scales_mm
        # Input channels, output channels and kernel size.
        layers = ((len(spec.windows_hu), 16, 4), (16, 24, 3), (24, 40, 4), (40, 40, 3), (40, 64, 2), (64, 64, 3))
        self.streams = nn.ModuleList(nn.Sequential(*(ConvBlock(2, *layer) for layer in layers)) for _ in scales_mm)
        self.merge = nn.Sequential(nn.Linear(len(scales_mm) * 4 * 64, EMBEDDING_SIZE), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(EMBEDDING_SIZE, len(TYPES) + len(RATINGS)))

    def forward(self, hu: torch.Tensor, width_mm: torch.Tensor) -> TripletOutput:
        pooled = []
        for stream, planes in zip(self.streams, hu.unbind(1)):
            maps = stream(windowed(planes.flatten(0, 1), self.spec.windows_hu))
            per_plane = torch.cat([maps.mean((2, 3)), maps[:, :, 1:3, 1:3].mean((2, 3))], 1).unflatten(0, (-1, 3))
            pooled += [per_plane.mean(1), per_plane.amax(1)]
        embedding = self.merge(torch.cat(pooled, 1))
        type_logits, ratings = self.head(embedding).split([len(TYPES), len(RATINGS)], 1)
        return TripletOutput(type_logits, ratings, hu.new_zeros(len(hu)), embedding)
