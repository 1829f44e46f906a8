"""Trains the view network on triplets at any turn about the body's axis, with the readers' ratings as further tasks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import torch

from noduletype.model.networks.runner import Runner
from noduletype.model.networks.triplets import TripletNetwork, TripletOutput
from noduletype.model.specification import USUAL_LONG_MM

from ..data.example import Example
from .blocks import BlockCutter, Blocks
from .labels import labels_of
from .sampling import random_upright_rotation, sample_triplets
from .search_ends import SearchEnds
from .sites import Site, Sites
from .task import SiteTask, draw_probabilities

_SAMPLES_PER_SEARCH, _MOST_SEARCHES = 32, 4000


class ViewTask(SiteTask):
    network: TripletNetwork
    least_batch_size = 32
    peak_rate = 1.2e-3
    stops_early = False  # the rate ends at zero, and a fold is too small to tell the last checks apart
    draw_power = 0.7
    painted_share = 0.1
    background_share = 0.19
    ratings_weight = 1.5  # every nodule has ratings, and few are part-solid or spiculated

    def __init__(
        self,
        network: torch.nn.Module,
        sites: Sites,
        samples: int | None,
        device: str,
        precision: str | None = None,
        *,
        fits_views: bool = True,
    ) -> None:
        """Without `fits_views` every nodule gets the same views, as it will from weights that cannot measure it."""
        super().__init__(network, sites, samples, device, precision)
        self._fits_views = fits_views
        self._search_ends: SearchEnds | None = None

    def learn_from_searches(self, trained_runner: Callable[[], Runner]) -> None:
        """Take much of the background from where the searches of this runner's outline network end."""
        clicks = min(self.steps * self.batch_size // _SAMPLES_PER_SEARCH, _MOST_SEARCHES)
        self._search_ends = SearchEnds(self.sites, trained_runner, clicks)

    @property
    def block_side(self) -> int:
        return 2 * math.ceil(self.network.spec.views.radius_mm) + 2

    def default_samples(self) -> int:
        return 48_000

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        sites = self.drawn(rng, self._probabilities)
        if self._search_ends:
            sites = [self._search_ends.instead_of(site, rng) for site in sites]
        # The size and the centre that a click measures are uncertain.
        long_mm = np.array([self._long_mm(site) for site in sites]) * np.exp(rng.normal(0, 0.13, len(sites)))
        clicks_ijk = np.array([site.center_ijk + rng.normal(0, 0.2 + 0.025 * site.long_mm, 3) for site in sites])
        frames = np.array([random_upright_rotation(rng, 0.15) * np.exp(rng.normal(0, 0.06, 3)) for _ in sites])
        output, blocks = self._forward(self.cutter, sites, clicks_ijk, long_mm, frames, rng)
        labels = labels_of(sites, self.device)
        presence_loss = labels.presence_loss(output.presence_logit, blocks.counts)
        type_loss = labels.loss(output.type_logits, output.ratings, blocks.counts, self.ratings_weight)
        yield type_loss + presence_loss

    def validate(self, examples: Sequence[Example]) -> float:
        held_out = Sites(examples)
        sites = [held_out.of_example(index) for index in range(len(examples))]
        clicks_ijk, long_mm = np.array([s.center_ijk for s in sites]), np.array([self._long_mm(s) for s in sites])
        frames = np.tile(np.eye(3), (len(sites), 1, 1))
        output, blocks = self._forward(
            BlockCutter(held_out, self.block_side, self.device), sites, clicks_ijk, long_mm, frames, None
        )
        labels = labels_of(sites, self.device)
        return float(labels.loss(output.type_logits, output.ratings, blocks.counts, self.ratings_weight))

    def _forward(
        self,
        cutter: BlockCutter,
        sites: Sequence[Site],
        clicks_ijk: np.ndarray,
        long_mm: np.ndarray,
        frames: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[TripletOutput, Blocks]:
        specs = [self.network.spec.views_for(each) for each in long_mm]
        steps_mm = np.array([np.ceil(2 * spec.radius_mm / cutter.side - 0.25) for spec in specs], int)
        blocks = cutter.blocks(sites, clicks_ijk, steps_mm, rng)
        views = sample_triplets(blocks.hu, blocks.clicks_ijk, frames / steps_mm[:, None, None], specs)
        if rng:  # the upright planes share a stream and the turn is random, so one of the two teaches nearly as much
            views = views[:, :, :2]
        with self.autocast():
            return self.network(views, self.tensor([spec.scales_mm[0] for spec in specs])), blocks

    def _long_mm(self, site: Site) -> float:
        return site.long_mm if self._fits_views else USUAL_LONG_MM

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return draw_probabilities([example.type_index for example in self.examples], self.draw_power)
