"""Trains the 3D DenseNet in two phases.

The first phase, priming, teaches related tasks: the outline, nodule or not, the ratings, and removing noise. The second
adds malignancy on class-balanced batches, and keeps the other losses so that the shared layers do not forget them.
The phases follow the Lung Cancer Prediction convolutional neural network (LCP-CNN; Baldwin et al., Thorax 2020).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from noduletype.model.networks.densenet import DenseNet
from noduletype.model.networks.layers import windowed

from ..data.clicks import background_ijk, distance_to_nodules_mm, random_direction
from ..data.example import Example
from ..data.simulate import degraded
from .sampling import crop_middle_ijk, lattice, random_mirror, random_upright_rotation, sample_crop
from .task import Task, draw_probabilities

PRIMING_SHARE = 0.7
_BACKGROUND_CROPS = 3
_TISSUE_WEIGHTS = {"lung": 1.0, "vessel": 6.0, "chest wall": 1.5, "bone": 1.5}


class TrainingCrop(NamedTuple):
    hu: torch.Tensor
    outline: torch.Tensor
    voxel_mm: float
    clear: np.ndarray  # for each cell of `nodule_logits`: no other listed nodule is near


class DenseTask(Task):
    network: DenseNet
    batch_size = 16
    peak_rate = 6e-3

    def default_samples(self) -> int:
        return 90_000

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        priming = step < PRIMING_SHARE * self.steps
        probabilities = self._priming_probabilities if priming else self._balanced_probabilities
        batch = [self.examples[index] for index in rng.choice(len(self.examples), self.batch_size, p=probabilities)]
        nodules = batch[_BACKGROUND_CROPS:]
        crops = [self._around_nodule(example, rng) for example in nodules]
        crops += [self._around_background(example, rng) for example in batch[:_BACKGROUND_CROPS]]
        noise_hu = self.tensor(rng.uniform(0, 1, (len(crops), 1, 1, 1)) ** 3 * 60)
        yield self._loss(nodules, crops, noise_hu, malignancy=not priming)

    def validate(self, examples: Sequence[Example]) -> float:
        crops = [
            self._crop(e, e.hu_kji, e.center_ijk, np.eye(3), self.network.spec.voxel_mm(2 * e.radius_mm))
            for e in examples
        ]
        return float(self._loss(examples, crops, self.tensor([0]), malignancy=True))

    def _loss(
        self, nodules: Sequence[Example], crops: Sequence[TrainingCrop], noise_hu: torch.Tensor, *, malignancy: bool
    ) -> torch.Tensor:
        """Sum the losses of all the tasks. The crops of `nodules` come first, and any further ones are background."""
        hu, outlines = torch.stack([crop.hu for crop in crops]), torch.stack([crop.outline for crop in crops])
        output = self.network(hu + noise_hu * torch.randn_like(hu), self.tensor([crop.voxel_mm for crop in crops]))
        count = len(nodules)
        outlined = self.tensor([example.outline_kji is not None for example in nodules])
        known = torch.cat([outlined, outlined.new_ones(len(crops) - count)])
        clear = self.tensor([crop.clear for crop in crops]) * known[:, None, None, None]
        is_nodule = self.tensor(np.arange(len(crops)) < count)
        loss = (
            4 * (_outline_losses(output.outline_logits[:count], outlines[:count]) * outlined).mean()
            + _nodule_map_loss(output.nodule_logits, outlines, clear)
            + 0.5 * functional.binary_cross_entropy_with_logits(output.presence_logit, is_nodule)
            + 0.4 * self.label_loss(nodules, output.type_logits[:count], output.ratings[:count])
            + 0.5 * functional.mse_loss(output.restored, windowed(hu, self.network.spec.windows_hu)[:, 0])
        )
        if not malignancy:
            return loss
        labels = self.tensor([example.malignant for example in nodules])
        errors = functional.binary_cross_entropy_with_logits(
            output.malignancy_logit[:count], labels.nan_to_num(), labels.isfinite().float()
        )
        return loss + 0.5 * errors

    @cached_property
    def _priming_probabilities(self) -> np.ndarray:
        return draw_probabilities([example.type_index for example in self.examples], 0.7)

    @cached_property
    def _balanced_probabilities(self) -> np.ndarray:
        """Return probabilities that draw malignant and benign nodules equally often, and unlabelled ones as before."""
        labels = np.array([example.malignant for example in self.examples])
        probabilities, known = self._priming_probabilities.copy(), np.isfinite(labels)
        for label in np.unique(labels[known]):
            probabilities[labels == label] *= (
                self._priming_probabilities[known].sum() / 2 / probabilities[labels == label].sum()
            )
        return probabilities / probabilities.sum()

    def _around_nodule(self, example: Example, rng: np.random.Generator) -> TrainingCrop:
        """Crop a nodule as a click's last pass would, or sometimes as its first would: off centre and too close."""
        voxel_mm = self.network.spec.voxel_mm(2 * example.radius_mm * np.exp(rng.normal(0, 0.15)))
        offset_mm = rng.normal(0, 0.3 + 0.06 * example.radius_mm, 3)
        if rng.random() < 0.3:
            offset_mm = random_direction(rng) * example.radius_mm * rng.uniform(0.2, 0.9)
            voxel_mm **= rng.choice([0, 0.5, 1])
        return self._augmented(example, example.center_ijk + offset_mm, voxel_mm, rng)

    def _around_background(self, example: Example, rng: np.random.Generator) -> TrainingCrop:
        while not (tissues := background_ijk(example)):
            example = self.examples[int(rng.integers(len(self.examples)))]
        probabilities = np.array([_TISSUE_WEIGHTS[tissue] for tissue in tissues])
        points_ijk = list(tissues.values())[rng.choice(len(probabilities), p=probabilities / probabilities.sum())]
        return self._augmented(example, rng.choice(points_ijk), 1.0 if rng.random() < 0.8 else rng.uniform(1, 2), rng)

    def _augmented(
        self, example: Example, center_ijk: np.ndarray, voxel_mm: float, rng: np.random.Generator
    ) -> TrainingCrop:
        frame = random_mirror(rng)
        # The rest stay on the voxel grid, unblurred, as small nodules are in use.
        if rng.random() < 0.5:
            frame = random_upright_rotation(rng, 0.2) * np.exp(rng.normal(0, 0.08, 3))
        return self._crop(example, degraded(example.hu_kji, rng), center_ijk, frame, voxel_mm)

    def _crop(
        self, example: Example, hu_kji: np.ndarray, center_ijk: np.ndarray, frame: np.ndarray, voxel_mm: float
    ) -> TrainingCrop:
        steps, voxels = frame.T * voxel_mm, self.network.spec.voxels
        outline_kji = np.zeros_like(hu_kji) if example.outline_kji is None else example.outline_kji
        hu, percent = sample_crop(self.tensor([hu_kji, outline_kji]), center_ijk, steps, voxels)
        cells_ijk = 4 * lattice(voxels // 4) @ steps + crop_middle_ijk(center_ijk)
        return TrainingCrop(
            hu, percent / 100, voxel_mm, distance_to_nodules_mm(example, cells_ijk, own=False) > 3 * voxel_mm
        )


def _outline_losses(logits: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """Compute each crop's Dice loss plus cross-entropy, which is scaled so that small nodules count too."""
    inside, volume = logits.sigmoid().flatten(1), shares.sum((1, 2, 3))
    target = shares.flatten(1)
    dice = (2 * (inside * target).sum(1) + 1) / (inside.square().sum(1) + target.square().sum(1) + 1)
    entropy = functional.binary_cross_entropy_with_logits(logits, shares, reduction="none").sum((1, 2, 3))
    return 1 - dice + 0.15 * entropy / (volume + 150)


def _nodule_map_loss(logits: torch.Tensor, outlines: torch.Tensor, clear: torch.Tensor) -> torch.Tensor:
    """Compute the loss of the coarse nodule map. Cells that an outline only grazes are left out."""
    filled = functional.avg_pool3d(outlines[:, None], 4)[:, 0]
    nodule = (filled > 0.1).float()
    weights = nodule * 3 / (nodule.sum((1, 2, 3), keepdim=True) + 3) + (filled < 0.005) * clear * 0.15
    return functional.binary_cross_entropy_with_logits(logits, nodule, weights, reduction="sum") / len(logits) / 3
