"""Trains the compact triplet network on any rotation and mirror, with the readers' ratings as auxiliary tasks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch

from noduletype.model.networks.triplets import TripletNetwork

from ..data.example import Example
from ..data.simulate import degraded
from .sampling import random_rotation, random_upright_rotation, sample_triplet
from .task import Task, draw_probabilities

DRAW_POWER = 0.6


class CompactTask(Task):
    network: TripletNetwork
    batch_size = 32
    peak_rate = 3e-3

    def default_samples(self) -> int:
        return 64_000

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        batch = [
            self.examples[index] for index in rng.choice(len(self.examples), self.batch_size, p=self._probabilities)
        ]
        output = self.network(torch.stack([self._augmented(example, rng) for example in batch]))
        yield self.label_loss(batch, output.type_logits, output.ratings)

    def validate(self, examples: Sequence[Example]) -> float:
        spec = self.network.spec.views
        views = [sample_triplet(self.tensor(e.hu_kji), e.center_ijk, np.eye(3), spec) for e in examples]
        output = self.network(torch.stack(views))
        return float(self.label_loss(examples, output.type_logits, output.ratings))

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return draw_probabilities([example.type_index for example in self.examples], DRAW_POWER)

    def _augmented(self, example: Example, rng: np.random.Generator) -> torch.Tensor:
        frame = random_upright_rotation(rng, 0.15) if rng.random() < 0.35 else random_rotation(rng)
        center_ijk = example.center_ijk + rng.normal(0, 0.3 + 0.05 * example.radius_mm, 3)
        hu_kji = self.tensor(degraded(example.hu_kji, rng))
        views = sample_triplet(hu_kji, center_ijk, frame * np.exp(rng.uniform(-0.1, 0.1)), self.network.spec.views)
        return views + rng.normal(0, 12)
