"""Finds where a click on the background ends, once the outline network is trained.

The view network is asked about just those places, at the size of their outlines: an azygos arch, a hilar artery, the
end of a rib. Random points of the background seldom look like them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import expit

from noduletype.analysis.locate import locate
from noduletype.base.geometry import as_point
from noduletype.model.networks.runner import Runner

from .sites import Site, Sites

_DRAWN_SHARE = 0.6  # of a batch's background
_DOUBTFUL_LOGIT = -3.0  # places that the outline network rates above this are drawn most often
_LEAST_WEIGHT = 0.1


class SearchEnds:
    """The ends of `clicks` searches. They are sought on first use, so a run that is only resumed does not wait."""

    def __init__(self, sites: Sites, trained_runner: Callable[[], Runner], clicks: int) -> None:
        self._sites, self._trained_runner, self._clicks = sites, trained_runner, clicks

    def instead_of(self, site: Site, rng: np.random.Generator) -> Site:
        """Put the end of a search in the place of most background sites."""
        ends, probabilities = self._ends
        if not (ends and site.is_background) or rng.random() > _DRAWN_SHARE:
            return site
        return ends[rng.choice(len(ends), p=probabilities)]

    @cached_property
    def _ends(self) -> tuple[list[Site], np.ndarray]:
        print(f"triplets: following {self._clicks} clicks on the background", flush=True)
        runner, ends, logits = self._trained_runner(), [], []
        for click in self._sites.background(np.random.default_rng(0), self._clicks):
            scan = self._sites.scan(click.volume)
            origin_lps = scan.bounds_lps[0]
            crop = locate(scan, as_point(origin_lps + click.center_ijk), runner).crop
            center_ijk = crop.center_lps - origin_lps
            if crop.nodule_mask is not None and self._sites.is_background(click.volume, center_ijk, crop.width_mm):
                ends.append(Site(click.volume, center_ijk, crop.width_mm))
                logits.append(float(crop.outputs["presence_logit"]))
        weights = _LEAST_WEIGHT + expit(np.array(logits) - _DOUBTFUL_LOGIT)
        return ends, weights / weights.sum()
