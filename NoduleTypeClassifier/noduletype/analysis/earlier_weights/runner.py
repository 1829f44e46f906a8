"""Runs the networks of earlier weights."""

from __future__ import annotations

from typing import cast

import numpy as np
from torch import nn

from ...model.networks.runner import Runner
from .closeup import CloseUpNetwork
from .compact import CompactNetwork
from .densenet import EarlierDenseNet
from .specification import EarlierSpecification


class EarlierRunner(Runner):
    @property
    def specification(self) -> EarlierSpecification:
        return cast(EarlierSpecification, self.weights.specification)

    def close_ups(self, views_hu: np.ndarray, width_mm: float) -> dict[str, np.ndarray]:
        """Run the close-up network, and return the fields of `CloseUpOutput`."""
        return self._run("close_ups", views_hu, np.full(len(views_hu), width_mm))

    def _new_network(self, name: str) -> nn.Module:
        if name == "densenet":
            return EarlierDenseNet(self.specification.crop)
        if name == "close_ups":
            return CloseUpNetwork(self.specification.close_up)
        if self.weights.network == "compact":
            return CompactNetwork(self.specification.triplets)
        return super()._new_network(name)
