"""Converts between the plain arrays of `Weights` and torch networks."""

from __future__ import annotations

import numpy as np
from torch import nn

from ..specification import Specification
from ..weights import Weights, damaged
from .densenet import DenseNet
from .tensors import to_numpy, to_torch
from .triplets import PublishedNetwork, ViewNetwork


def new_network(name: str, triplet_network: str, specification: Specification) -> nn.Module:
    """Make one of the `NETWORKS` with random parameters. `triplet_network` is one of `TRIPLET_NETWORKS`."""
    if name == "densenet":
        return DenseNet(specification.crop)
    if triplet_network == "compact":
        return ViewNetwork(specification.triplets)
    return PublishedNetwork(specification.triplets)


def with_parameters(network: nn.Module, weights: Weights, name: str) -> nn.Module:
    """Load a network's arrays into it. Raises InputError if they do not fit."""
    arrays = weights.parameters[name]
    shapes = {key: tuple(tensor.shape) for key, tensor in network.state_dict().items()}
    if shapes != {key: array.shape for key, array in arrays.items()}:
        raise damaged(weights.path, f"the arrays do not fit the network '{name}'")
    network.load_state_dict({key: to_torch(array) for key, array in arrays.items()})
    return network


def parameters_of(network: nn.Module) -> dict[str, np.ndarray]:
    """Copy a network's parameters and batch-norm statistics to plain arrays."""
    return {key: to_numpy(tensor) for key, tensor in network.state_dict().items()}
