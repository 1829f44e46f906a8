"""Trains the outline network in two phases.

The first phase, priming, teaches related tasks: the outline, nodule or not, the ratings, and removing noise. The second
adds malignancy on class-balanced batches, and keeps the other losses so that the shared layers do not forget them.
The phases follow the Lung Cancer Prediction convolutional neural network (LCP-CNN; Baldwin et al., Thorax 2020).
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from noduletype.analysis.crop_prediction import CropPrediction
from noduletype.base.geometry import grid_to_lps
from noduletype.model.networks.densenet import DenseNet, DenseOutput
from noduletype.model.networks.layers import windowed
from noduletype.model.networks.tensors import to_numpy
from noduletype.model.specification import SearchSpec

from ..data.example import Example
from .blocks import BlockCutter
from .false_lesions import FalseLesions
from .labels import labels_of
from .lesions import log_uniform
from .sampling import random_mirror, random_small_rotation, random_upright_rotation, sample_crops
from .sites import Site, Sites
from .task import SiteTask, draw_probabilities
from .transfer import indices_on

PRIMING_SHARE = 0.7
_MAX_VOXEL_MM = 6.0
_DENSE_HU = -450.0  # a voxel below this is neither vessel nor solid part
_ENLARGED_FROM_MM = 14.0


class SiteCrop(NamedTuple):
    """One crop of a site, as some pass of a click's search might cut it."""

    site: Site
    click_ijk: np.ndarray
    voxel_mm: float
    frame: np.ndarray  # rotates and mirrors
    enlargement: float = 1.0  # the network is told that the voxels are this much larger, and so sees a mass


class DenseTask(SiteTask):
    network: DenseNet
    peak_rate = 6e-3
    stops_early = False
    painted_share = 0.24
    background_share = 0.22

    def __init__(
        self,
        network: torch.nn.Module,
        search: SearchSpec,
        sites: Sites,
        samples: int | None,
        device: str,
        precision: str | None = None,
    ) -> None:
        super().__init__(network, sites, samples, device, precision)
        self._search, self._false_lesions = search, FalseLesions(sites)

    @property
    def memory(self) -> Any:
        return self._false_lesions.waiting

    @memory.setter
    def memory(self, stored: Any) -> None:
        self._false_lesions.waiting = stored

    @property
    def block_side(self) -> int:
        return self.network.spec.voxels * 3 // 2  # so that a rotated crop fits

    def default_samples(self) -> int:
        return 112_000

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        priming = step < PRIMING_SHARE * self.steps
        sites = self.drawn(rng, self._priming_probabilities if priming else self._balanced_probabilities)
        yield self._loss(
            self.cutter,
            [self._look(self._false_lesions.instead_of(site, rng), rng) for site in sites],
            rng,
            malignancy=not priming,
        )

    def validate(self, examples: Sequence[Example]) -> float:
        held_out = Sites(examples)
        sites = map(held_out.of_example, range(len(examples)))
        looks = [SiteCrop(site, site.center_ijk, self.network.spec.voxel_mm(site.long_mm), np.eye(3)) for site in sites]
        return float(self._loss(BlockCutter(held_out, self.block_side, self.device), looks, None, malignancy=True))

    def _look(self, site: Site, rng: np.random.Generator) -> SiteCrop:
        """Crop a site as a click's last pass would, or as an earlier one: off centre, too close or too wide."""
        voxel_mm = self.network.spec.voxel_mm(site.long_mm * math.exp(rng.normal(0, 0.16)))
        click_ijk = site.center_ijk + rng.normal(0, 0.55 + 0.025 * site.long_mm, 3)
        if not site.is_background and (chance := rng.random()) < 0.42:
            if chance < 0.34:
                site, click_ijk = site.clicked_anywhere(rng)
                voxel_mm **= rng.choice([0, 0, 0.5, 1])
            if chance > 0.3:
                voxel_mm *= log_uniform(rng, 1.2, 2.4)
        # The rest stay on the voxel grid, unblurred, as small nodules are in use.
        is_chest = self.sites.is_chest(site.volume)
        frame = np.diag([rng.choice([-1.0, 1.0]), 1, 1]) if is_chest else random_mirror(rng)
        if rng.random() < (0.8 if is_chest else 0.55):
            rotation = random_small_rotation(rng) if is_chest else random_upright_rotation(rng, 0.2)
            frame = rotation * np.exp(rng.normal(0, 0.09, 3))
        is_enlarged = site.is_listed and site.long_mm > _ENLARGED_FROM_MM and rng.random() < 0.15
        return SiteCrop(site, click_ijk, min(voxel_mm, _MAX_VOXEL_MM), frame, log_uniform(rng, 1.2, 3.5) ** is_enlarged)

    def _loss(
        self, cutter: BlockCutter, looks: Sequence[SiteCrop], rng: np.random.Generator | None, *, malignancy: bool
    ) -> torch.Tensor:
        """Sum the losses of all the tasks."""
        sites, spec = [look.site for look in looks], self.network.spec
        steps_mm = np.array([max(1, int(look.voxel_mm + 0.25)) for look in looks])
        blocks = cutter.blocks(sites, np.array([look.click_ijk for look in looks]), steps_mm, rng)
        frames = np.array([look.frame * look.voxel_mm / step for look, step in zip(looks, steps_mm)])
        hu, clean_hu, outline, core = sample_crops(torch.stack(blocks[:4], 1), frames, spec.voxels).unbind(1)
        with self.autocast():
            output = self.network(hu, self.tensor([look.voxel_mm * look.enlargement for look in looks]))

        if rng:
            self._follow_background(looks, output, rng)

        labels = labels_of(sites, self.device)
        outlined = blocks.counts * self.tensor([_is_outlined(site) for site in sites])
        # In a crop that a lesion more than fills, nothing tells it from an organ, and its type cannot be judged.
        in_view = blocks.counts * self.tensor([look.site.long_mm < 1.3 * look.voxel_mm * spec.voxels for look in looks])
        rated = in_view * self.tensor([look.enlargement == 1 for look in looks])
        is_listed = self.tensor([site.is_listed for site in sites])[:, None, None, None]
        extent = outline.lerp((2.2 * outline).clamp(max=1), is_listed)
        shape_losses = 4 * _outline_losses(output.outline_logits, outline)
        shape_losses = shape_losses + _outline_losses(output.extent_logits, extent)
        loss = (
            (shape_losses * outlined).sum() / outlined.sum().clamp(1)
            + self._vessel_loss(output.vessel_logits, sites, outline * (clean_hu > _DENSE_HU), core)
            + labels.presence_loss(output.presence_logit, torch.maximum(in_view, 1 - labels.is_nodule))
            + 0.25 * labels.loss(output.type_logits, output.ratings, rated, ratings_weight=0.5)
            + 0.5 * functional.mse_loss(output.restored, windowed(clean_hu, spec.windows_hu[:1])[:, 0])
        )
        if not malignancy:
            return loss
        known = self.tensor([site.example.malignant if site.example and site.is_listed else math.nan for site in sites])
        weights = known.isfinite() * rated
        return loss + 0.5 * functional.binary_cross_entropy_with_logits(
            output.malignancy_logit, known.nan_to_num(), weights
        )

    def _follow_background(self, looks: Sequence[SiteCrop], output: DenseOutput, rng: np.random.Generator) -> None:
        rows = [row for row, look in enumerate(looks) if look.site.is_background]
        if not rows:
            return
        index = indices_on(self.device, rows)
        outlines, presences = to_numpy(output.outline_logits[index]), to_numpy(output.presence_logit[index])
        for row, outline, presence in zip(rows, outlines, presences):
            look = looks[row]
            crop_to_mm = grid_to_lps(np.full(3, -look.voxel_mm * (len(outline) - 1) / 2), look.voxel_mm)
            outputs = {"outline_logits": outline, "presence_logit": presence}
            to_volume = grid_to_lps(np.floor(look.click_ijk) + 0.5, 1.0)
            to_volume[:3, :3] = look.frame
            crop = CropPrediction(outline, crop_to_mm, outputs, (0, 0, 0), self._search)
            self._false_lesions.follow(look.site.volume, crop, to_volume, rng)

    def _vessel_loss(
        self, logits: torch.Tensor, sites: Sequence[Site], dense: torch.Tensor, core: torch.Tensor
    ) -> torch.Tensor:
        """What is dense in a subsolid lesion is vessel unless it is the core, and in a solid lesion nothing is.

        Listed part-solid nodules are left out, because nobody outlined their solid parts.
        """
        is_solid = [site.is_solid for site in sites]
        is_subsolid = [site.lesion is not None and not site.is_solid for site in sites]
        solid, subsolid = (self.tensor(each)[:, None, None, None] for each in (is_solid, is_subsolid))
        vessel = subsolid * (2 - 4 * core).clamp(0, 1)
        weights = dense * (0.3 * solid + subsolid + 1.5 * vessel)  # vessels are few voxels, and decide the length
        losses = functional.binary_cross_entropy_with_logits(logits, vessel, weights, reduction="none")
        return 3 * (losses.sum((1, 2, 3)) / (dense.sum((1, 2, 3)) + 30)).mean()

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


def _is_outlined(site: Site) -> bool:
    return site.lesion is not None or (site.example is not None and site.example.outline_kji is not None)


def _outline_losses(logits: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """Compute each crop's Dice loss plus cross-entropy, which is scaled so that small nodules count too."""
    inside, volume = logits.sigmoid().flatten(1), shares.sum((1, 2, 3))
    target = shares.flatten(1)
    dice = (2 * (inside * target).sum(1) + 1) / (inside.square().sum(1) + target.square().sum(1) + 1)
    entropy = functional.binary_cross_entropy_with_logits(logits, shares, reduction="none").sum((1, 2, 3))
    return 1 - dice + 0.15 * entropy / (volume + 150)
