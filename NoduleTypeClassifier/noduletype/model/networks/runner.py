"""Runs the networks on numpy arrays. If CUDA fails at any time, the CPU takes over."""

from __future__ import annotations

import logging

import numpy as np
import torch
from torch import nn

from ..weights import Weights
from .device import full_precision, working_device
from .layers import freeze
from .parameters import new_network, with_parameters
from .tensors import to_numpy, to_torch

_log = logging.getLogger(__name__)


class Runner:
    """Holds the networks of one set of weights. `device` is "cpu", "cuda" or "cuda:N"; by default CUDA if it works."""

    def __init__(self, weights: Weights, device: str | None = None) -> None:
        self.weights = weights
        try:
            self._use(working_device(device))
        except RuntimeError as error:  # such as a card with no room for the networks
            self._fall_back(error)

    @property
    def device_name(self) -> str:
        return "CPU" if self._device == "cpu" else f"CUDA ({torch.cuda.get_device_name(self._device)})"

    def triplets(self, views_hu: np.ndarray, width_mm: float) -> dict[str, np.ndarray]:
        """Run the triplet network, and return the fields of `TripletOutput`."""
        return self._run("triplets", views_hu, np.full(len(views_hu), width_mm))

    def densenet(self, crops_hu: np.ndarray, voxel_mm: float) -> dict[str, np.ndarray]:
        """Run the outline network, and return the fields of `DenseOutput`."""
        return self._run("densenet", crops_hu, np.full(len(crops_hu), voxel_mm))

    def _run(self, name: str, *inputs: np.ndarray) -> dict[str, np.ndarray]:
        try:
            return self._forward(name, *inputs)
        except RuntimeError as error:  # such as running out of memory
            if self._device == "cpu":
                raise
            self._fall_back(error)
            return self._forward(name, *inputs)

    def _forward(self, name: str, *inputs: np.ndarray) -> dict[str, np.ndarray]:
        with torch.inference_mode(), full_precision():
            output = self._networks[name](*(to_torch(array).to(self._device) for array in inputs))
            return {field: to_numpy(tensor) for field, tensor in output._asdict().items()}

    def _use(self, device: str) -> None:
        self._device = device
        self._networks = {}
        for name in self.weights.parameters:
            self._networks[name] = with_parameters(self._new_network(name), self.weights, name).to(device)
            freeze(self._networks[name])

    def _new_network(self, name: str) -> nn.Module:
        return new_network(name, self.weights.network, self.weights.specification)

    def _fall_back(self, error: Exception) -> None:
        _log.warning("CUDA failed, so the CPU takes over: %s", error)
        self._use("cpu")
