"""Follows clicks on the background as a click's search would, so that the network learns where that search ends.

The search centres on whatever looks most like a lesion, such as the aortic arch, which random points seldom hit.
"""

from __future__ import annotations

import numpy as np

from noduletype.analysis.crop_prediction import CropPrediction

from .sites import Site, Sites

_MAX_WAITING = 400
_DOUBTFUL_LOGIT = -2.0  # a crop above this is followed for longer
_FOLLOWED_SHARE, _DOUBTFUL_FOLLOWED_SHARE = 0.55, 0.95
_DRAWN_SHARE = 0.65  # of a batch's background


class FalseLesions:
    """The crops that wait to be trained on, as rows of a volume, a centre and a size."""

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self.waiting: list[list[float]] = []

    def follow(self, volume: int, crop: CropPrediction, to_volume: np.ndarray, rng: np.random.Generator) -> None:
        """Queue the crop that the search would cut next. `to_volume` takes the crop's millimetres to the volume."""
        is_doubtful = crop.outputs["presence_logit"] > _DOUBTFUL_LOGIT
        if rng.random() > (_DOUBTFUL_FOLLOWED_SHARE if is_doubtful else _FOLLOWED_SHARE) or crop.nodule_mask is None:
            return
        center_ijk = to_volume[:3, :3] @ crop.center_lps + to_volume[:3, 3]
        if self._sites.is_background(volume, center_ijk, crop.wanted_width_mm):
            self.waiting = [*self.waiting[1 - _MAX_WAITING :], [volume, *center_ijk.tolist(), crop.wanted_width_mm]]

    def instead_of(self, site: Site, rng: np.random.Generator) -> Site:
        """Put a waiting crop in the place of most background sites, once enough are waiting."""
        if not site.is_background or rng.random() > _DRAWN_SHARE or len(self.waiting) < _MAX_WAITING // 10:
            return site
        volume, *center_ijk, long_mm = self.waiting.pop(rng.integers(len(self.waiting)))
        return Site(int(volume), np.array(center_ijk), long_mm)
