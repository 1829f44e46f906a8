"""The interface that the training loop drives, and the losses that tasks share."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from noduletype.model.networks.layers import channels_last
from noduletype.model.networks.tensors import to_torch
from noduletype.nodule_type import TYPES

from ..data.example import Example


class Task(ABC):
    """Describes how one network is trained: its batches, its loss and its learning-rate schedule."""

    batch_size: int
    peak_rate = 4e-3
    validation_measure = "loss"
    stops_early = True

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
        return to_torch(np.asarray(values)).to(self.device)

    def label_loss(self, examples: Sequence[Example], type_logits: torch.Tensor, ratings: torch.Tensor) -> torch.Tensor:
        """Compute the loss for type and known ratings. The target is the mean of reference type and readers' votes."""
        targets = [(np.eye(len(TYPES))[example.type_index] + example.votes) / 2 for example in examples]
        rated = self.tensor([example.ratings for example in examples])
        errors = functional.smooth_l1_loss(ratings, rated.nan_to_num(), reduction="none", beta=0.5) * rated.isfinite()
        return functional.cross_entropy(type_logits, self.tensor(targets)) + 0.5 * errors.sum(1).mean()


def draw_probabilities(classes: Sequence[float], power: float) -> np.ndarray:
    """Give each example a probability such that a class is drawn in proportion to its count raised to `power`."""
    _, index, counts = np.unique(classes, return_inverse=True, return_counts=True)
    probabilities = counts[index] ** (power - 1.0)
    return probabilities / probabilities.sum()
