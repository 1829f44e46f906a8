"""Trains the network of Ciompi et al. 2017 as that paper describes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch.nn import functional

from noduletype.base.geometry import published_rotation
from noduletype.model.networks.triplets import TripletNetwork

from ..data.example import Example
from ..networks.sampling import sample_triplets
from ..networks.task import Task

TRIPLETS_PER_TYPE = 5000
SHIFT_SIGMA_MM = 1 / (3 * math.sqrt(3))
FLIPS = ((), (-2,), (-1,), (-2, -1))
SHIFTS = 4  # the first is none
VERSIONS = SHIFTS * len(FLIPS)
EPOCHS = 200
_PART_SIZES = {"float32": 8, "bfloat16": 32}  # small parts of a batch stay in a CPU's cache


def balanced_triplets(examples: Sequence[Example]) -> list[tuple[Example, int, int]]:
    """List (nodule, n, N) for the n-th of each nodule's N triplets. N gives each type about `TRIPLETS_PER_TYPE`."""
    counts = Counter(example.type_index for example in examples)
    per_nodule = {kind: max(1, round(TRIPLETS_PER_TYPE / count)) for kind, count in counts.items()}
    return [(e, n, per_nodule[e.type_index]) for e in examples for n in range(per_nodule[e.type_index])]


class PublishedTask(Task):
    network: TripletNetwork
    batch_size = 256
    peak_rate = 1e-3
    validation_measure = "1 - macro F1"

    _order: tuple[int, np.ndarray] = (-1, np.empty(0))

    def __init__(
        self,
        network: torch.nn.Module,
        examples: Sequence[Example],
        samples: int | None,
        device: str,
        precision: str | None = None,
    ) -> None:
        super().__init__(network, examples, samples, device)
        self.precision = precision or "float32"  # of the training passes; weights and answers are always float32

    def default_samples(self) -> int:
        return EPOCHS * self._epoch_steps * self.batch_size

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), weight_decay=1e-6)

    def rate(self, step: int) -> float:
        return self.peak_rate / 3 ** (step // self._epoch_steps // 50)

    def check_steps(self) -> list[int]:
        """Validate after every epoch, or half way and at the end in a run shorter than two epochs."""
        every = min(self._epoch_steps, math.ceil(self.steps / 2))
        return [*range(every, self.steps, every), self.steps]

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        epoch, place = divmod(step, self._epoch_steps)
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng(epoch).permutation(len(self._triplets) * VERSIONS)
        batch = self._order[1][place * self.batch_size : (place + 1) * self.batch_size]
        for part in batch.reshape(-1, _PART_SIZES[self.precision] if self.device == "cpu" else self.batch_size):
            hu = self._samples(part)
            with torch.autocast(hu.device.type, torch.bfloat16, enabled=self.precision == "bfloat16"):
                logits = self.network(hu).type_logits.float()
            types = self.tensor([self._triplets[index // VERSIONS][0].type_index for index in part]).long()
            yield functional.cross_entropy(logits, types, reduction="sum") / self.batch_size

    def validate(self, examples: Sequence[Example]) -> float:
        spec, answers = self.network.spec.views, []
        for example in examples:
            # Every tenth of the 30 triplets: enough to rank epochs, at a tenth of the cost.
            frames = spec.rotations()[::10]
            hu_kji, centers_ijk = (
                self.tensor([example.hu_kji] * len(frames)),
                np.tile(example.center_ijk, (len(frames), 1)),
            )
            views = sample_triplets(hu_kji, centers_ijk, frames, [spec] * len(frames))
            answers.append(int(self.network(views).type_logits.softmax(1).mean(0).argmax()))
        return 1 - float(f1_score([example.type_index for example in examples], answers, average="macro"))

    @cached_property
    def _triplets(self) -> list[tuple[Example, int, int]]:
        return balanced_triplets(self.examples)

    @property
    def _epoch_steps(self) -> int:
        return len(self._triplets) * VERSIONS // self.batch_size

    @cached_property
    def _cubes(self) -> dict[Example, torch.Tensor]:
        return {example: self.tensor(example.hu_kji).short() for example in self.examples}

    def _samples(self, indices: np.ndarray) -> torch.Tensor:
        cubes, centers_ijk, rotations = [], [], []
        for index in indices:
            example, n, count = self._triplets[index // VERSIONS]
            is_shifted = index % VERSIONS >= len(FLIPS)
            shift_mm = np.random.default_rng(index // len(FLIPS)).normal(0, SHIFT_SIGMA_MM, 3) * is_shifted
            cubes.append(self._cubes[example])
            centers_ijk.append(example.center_ijk + shift_mm)
            rotations.append(published_rotation(n, count))
        specs = [self.network.spec.views] * len(indices)
        views = sample_triplets(torch.stack(cubes).float(), np.array(centers_ijk), np.array(rotations), specs)
        for flip, axes in enumerate(FLIPS):
            rows = np.flatnonzero(indices % len(FLIPS) == flip).tolist()
            views[rows] = views[rows].flip(axes)
        return views
