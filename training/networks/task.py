"""The interface that the training loop drives."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from noduletype.model.networks.layers import channels_last

from ..data.example import Example
from .blocks import BlockCutter
from .sites import Site, Sites
from .transfer import floats_on


class Task(ABC):
    """Describes how one network is trained: its batches, its loss and its learning-rate schedule."""

    batch_size: int
    peak_rate = 4e-3
    validation_measure = "loss"
    stops_early = True
    memory: Any = None  # what one step leaves for later ones, as plain data for the checkpoint

    def __init__(self, network: torch.nn.Module, examples: Sequence[Example], samples: int | None, device: str) -> None:
        self.network = network.to(device)
        channels_last(network)
        self.examples, self.device = examples, device
        self.steps = max(1, math.ceil((samples or self.default_samples()) / self.batch_size))

    @abstractmethod
    def default_samples(self) -> int: ...

    @abstractmethod
    def losses(self, step: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        """Yield the parts of one step's loss. Each is back-propagated before the next is made."""

    @abstractmethod
    def validate(self, examples: Sequence[Example]) -> float:
        """Compute the validation measure. Lower is better."""

    def optimizer(self) -> torch.optim.Optimizer:
        weights = [parameter for parameter in self.network.parameters() if parameter.ndim > 1]
        others = [parameter for parameter in self.network.parameters() if parameter.ndim <= 1]
        groups = [{"params": weights, "weight_decay": 0.1}, {"params": others, "weight_decay": 0.0}]
        return torch.optim.AdamW(groups, betas=(0.9, 0.98), foreach=True)

    def rate(self, step: int) -> float:
        """Return the learning rate: a short warm-up, then a straight line down to zero."""
        done = (step + 1) / (self.steps + 1)
        return self.peak_rate * min(done / 0.05, (1 - done) / 0.95)

    def check_steps(self) -> list[int]:
        """Return the steps after which the validation folds are measured."""
        return sorted({math.ceil(self.steps * share) for share in (0.2, 0.4, 0.6, 0.8, 1.0)})

    def tensor(self, values: Sequence[object] | np.ndarray) -> torch.Tensor:
        return floats_on(self.device, values)


class SiteTask(Task):
    """A task whose batches mix listed nodules, painted lesions and background."""

    painted_share: float
    background_share: float
    least_batch_size = 16

    def __init__(
        self, network: torch.nn.Module, sites: Sites, samples: int | None, device: str, precision: str | None = None
    ) -> None:
        # A short run takes small batches, so that it still has enough steps to learn.
        self.batch_size = int(np.clip((samples or self.default_samples()) // 32_000 * 8, self.least_batch_size, 64))
        super().__init__(network, sites.examples, samples, device)
        self.sites = sites
        self._is_bfloat16 = precision == "bfloat16"

    @property
    @abstractmethod
    def block_side(self) -> int:
        """The width in voxels of the blocks that the network's inputs are cut from."""

    @cached_property
    def cutter(self) -> BlockCutter:
        return BlockCutter(self.sites, self.block_side, self.device)

    def drawn(self, rng: np.random.Generator, probabilities: np.ndarray) -> list[Site]:
        """Draw a batch. `probabilities` are those of the listed nodules."""
        sites = self.sites.painted(rng, round(self.painted_share * self.batch_size))
        sites += self.sites.background(rng, round(self.background_share * self.batch_size))
        return self.sites.listed(rng, probabilities, self.batch_size - len(sites)) + sites

    def autocast(self) -> torch.autocast:
        """Compute in the chosen precision. The weights stay float32."""
        return torch.autocast(self.device.partition(":")[0], torch.bfloat16, enabled=self._is_bfloat16)


def draw_probabilities(classes: Sequence[float], power: float) -> np.ndarray:
    """Give each example a probability such that a class is drawn in proportion to its count raised to `power`."""
    _, index, counts = np.unique(classes, return_inverse=True, return_counts=True)
    probabilities = counts[index] ** (power - 1.0)
    return probabilities / probabilities.sum()
