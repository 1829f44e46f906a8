"""Trains the close-up network on axial slices at any rotation, starting from ImageNet's weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch

from noduletype.model.networks.closeup import CloseUpNetwork

from ..data.example import Example
from ..data.simulate import degraded
from .sampling import random_upright_rotation, sample_close_up
from .task import Task, draw_probabilities


class CloseUpTask(Task):
    network: CloseUpNetwork
    batch_size = 32
    peak_rate = 1e-3
    stops_early = False  # the rate ends at zero, and a fold is too small to tell the last checks apart

    def default_samples(self) -> int:
        return 48_000

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        batch = [
            self.examples[index] for index in rng.choice(len(self.examples), self.batch_size, p=self._probabilities)
        ]
        # The size that a click measures is a little short, and uncertain.
        widths_mm = [self.network.spec.width_mm(2 * one.radius_mm * np.exp(rng.normal(-0.04, 0.15))) for one in batch]
        views = [self._augmented(example, width_mm, rng) for example, width_mm in zip(batch, widths_mm)]
        yield self.label_loss(batch, *self.network(torch.stack(views), self.tensor(widths_mm)))

    def validate(self, examples: Sequence[Example]) -> float:
        widths_mm = [self.network.spec.width_mm(2 * example.radius_mm) for example in examples]
        views = [
            sample_close_up(self.tensor(e.hu_kji), e.center_ijk, np.eye(3), width_mm, self.network.spec)
            for e, width_mm in zip(examples, widths_mm)
        ]
        return float(self.label_loss(examples, *self.network(torch.stack(views), self.tensor(widths_mm))))

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return draw_probabilities([example.type_index for example in self.examples], 0.8)

    def _augmented(self, example: Example, width_mm: float, rng: np.random.Generator) -> torch.Tensor:
        frame = random_upright_rotation(rng, 0.15) * np.exp(rng.normal(0, 0.06, 3))
        center_ijk = example.center_ijk + rng.normal(0, 0.2 + 0.06 * example.radius_mm, 3)
        hu_kji = self.tensor(degraded(example.hu_kji, rng))
        return sample_close_up(hu_kji, center_ijk, frame, width_mm, self.network.spec) + rng.normal(0, 12)
