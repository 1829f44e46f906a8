"""The networks that estimate a nodule's type from a triplet: three orthogonal planes, each at several scales."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn

from ...nodule_type import TYPES
from ..feature_names import RATINGS
from ..specification import TripletSpec
from .layers import windowed
from .resnet import CHANNELS, resnet_trunk

EMBEDDING_SIZE = 256
_PICTURE_RANGE = 4.5  # from black to white, in the photographs that the trunk first learned from


class TripletOutput(NamedTuple):
    type_logits: torch.Tensor
    ratings: torch.Tensor
    presence_logit: torch.Tensor  # whether there is a nodule
    embedding: torch.Tensor


class TripletNetwork(nn.Module):
    """Takes HU (n, scale, plane, row, column), cut as `spec` says, and the first scale's width in mm (n)."""

    def __init__(self, spec: TripletSpec) -> None:
        super().__init__()
        self.spec = spec


class ViewNetwork(TripletNetwork):
    """Our network. One trunk reads every plane, and a head joins four streams: axial and upright, at both scales.

    The axial planes keep streams of their own, because they are the sharpest and radiologists rate nodules in them.
    """

    def __init__(self, spec: TripletSpec) -> None:
        super().__init__(spec)
        self.trunk = resnet_trunk()
        inputs = 2 * len(spec.views.scales_mm) * 2 * CHANNELS + 1
        self.merge = nn.Sequential(nn.BatchNorm1d(inputs), nn.Linear(inputs, EMBEDDING_SIZE), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(EMBEDDING_SIZE, len(TYPES) + len(RATINGS) + 1))

    def forward(self, hu: torch.Tensor, width_mm: torch.Tensor) -> TripletOutput:
        maps = self.trunk(_PICTURE_RANGE * windowed(hu.flatten(0, 2), self.spec.windows_hu))
        rim = maps.shape[-1] // 4
        pooled = torch.cat([maps.mean((2, 3)), maps[:, :, rim:-rim, rim:-rim].mean((2, 3))], 1)
        planes = pooled.float().unflatten(0, hu.shape[:3])
        streams = [planes[:, :, 0].flatten(1), planes[:, :, 1:].mean(2).flatten(1), width_mm.log()[:, None]]
        embedding = self.merge(torch.cat(streams, 1))
        type_logits, ratings, presence = self.head(embedding).float().split([len(TYPES), len(RATINGS), 1], 1)
        return TripletOutput(type_logits, ratings, presence[:, 0], embedding)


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

    def forward(self, hu: torch.Tensor, width_mm: torch.Tensor | None = None) -> TripletOutput:
        low, high = self.spec.windows_hu[0]
        grey = ((hu - low) / (high - low)).clamp_(0, 1)
        features = [
            stream(planes.flatten(0, 1).unsqueeze(-1).movedim(-1, 1)).reshape(len(hu), -1)
            for stream, planes in zip(self.streams, grey.unbind(1))
        ]
        embedding = self.merge(torch.cat(features, 1))
        return TripletOutput(
            self.head(embedding), hu.new_zeros(len(hu), len(RATINGS)), hu.new_zeros(len(hu)), embedding
        )
