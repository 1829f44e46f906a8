"""The networks that estimate a nodule's type from a triplet: three orthogonal planes, each at several scales."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn

from ...nodule_type import TYPES
from ..feature_names import RATINGS
from ..specification import TripletSpec
from .layers import ConvBlock, windowed

EMBEDDING_SIZE = 256


class TripletOutput(NamedTuple):
    type_logits: torch.Tensor
    ratings: torch.Tensor
    embedding: torch.Tensor


class TripletNetwork(nn.Module):
    """Takes HU (n, scale, plane, row, column), cut as `spec` says. The planes of a scale share one stream."""

    def __init__(self, spec: TripletSpec) -> None:
        super().__init__()
        self.spec = spec


class CompactNetwork(TripletNetwork):
    """Our own small network. It reads several HU windows, and its pooling ignores the order of the planes."""

    def __init__(self, spec: TripletSpec) -> None:
        super().__init__(spec)
        scales_mm = spec.views.scales_mm
        # Input channels, output channels and kernel size.
        layers = ((len(spec.windows_hu), 16, 4), (16, 24, 3), (24, 40, 4), (40, 40, 3), (40, 64, 2), (64, 64, 3))
        self.streams = nn.ModuleList(nn.Sequential(*(ConvBlock(2, *layer) for layer in layers)) for _ in scales_mm)
        self.merge = nn.Sequential(nn.Linear(len(scales_mm) * 4 * 64, EMBEDDING_SIZE), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(EMBEDDING_SIZE, len(TYPES) + len(RATINGS)))

    def forward(self, hu: torch.Tensor) -> TripletOutput:
        pooled = []
        for stream, planes in zip(self.streams, hu.unbind(1)):
            maps = stream(windowed(planes.flatten(0, 1), self.spec.windows_hu))
            per_plane = torch.cat([maps.mean((2, 3)), maps[:, :, 1:3, 1:3].mean((2, 3))], 1).unflatten(0, (-1, 3))
            pooled += [per_plane.mean(1), per_plane.amax(1)]
        embedding = self.merge(torch.cat(pooled, 1))
        type_logits, ratings = self.head(embedding).split([len(TYPES), len(RATINGS)], 1)
        return TripletOutput(type_logits, ratings, embedding)


class PublishedNetwork(TripletNetwork):
    """The network of Ciompi et al., Scientific Reports 2017. It reads one HU window, and estimates no ratings."""

    def __init__(self, spec: TripletSpec) -> None:
        super().__init__(spec)
        scale_count = len(spec.views.scales_mm)
        self.streams = nn.ModuleList(self._stream() for _ in range(scale_count))
        self.merge = nn.Sequential(nn.Linear(scale_count * 3 * 256, EMBEDDING_SIZE), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(EMBEDDING_SIZE, len(TYPES)))
        for layer in self.modules():
            if isinstance(layer, (nn.Conv2d, nn.Linear)) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    @staticmethod
    def _stream() -> nn.Sequential:
        return nn.Sequential(
            *(nn.Conv2d(1, 32, 5), nn.MaxPool2d(2), nn.ReLU(True)),
            *(nn.Conv2d(32, 64, 3), nn.ReLU(True), nn.Conv2d(64, 64, 3), nn.MaxPool2d(2), nn.ReLU(True)),
            *(nn.Conv2d(64, 128, 3), nn.MaxPool2d(2), nn.ReLU(True)),
            *(nn.Conv2d(128, 256, 3), nn.ReLU(True)),
            *(nn.Flatten(), nn.Linear(256 * 3 * 3, 256), nn.ReLU(True)),
        )

    def forward(self, hu: torch.Tensor) -> TripletOutput:
        low, high = self.spec.windows_hu[0]
        grey = ((hu - low) / (high - low)).clamp_(0, 1)
        features = [
            stream(planes.flatten(0, 1).unsqueeze(-1).movedim(-1, 1)).reshape(len(hu), -1)
            for stream, planes in zip(self.streams, grey.unbind(1))
        ]
        embedding = self.merge(torch.cat(features, 1))
        return TripletOutput(self.head(embedding), embedding.new_zeros(len(hu), len(RATINGS)), embedding)
