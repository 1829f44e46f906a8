"""Converts between the plain arrays of `Weights` and torch networks."""

from __future__ import annotations

import numpy as np
from torch import nn

from ..specification import Specification
from ..weights import Weights, damaged
from .closeup import CloseUpNetwork
from .densenet import DenseNet
from .tensors import to_numpy, to_torch
from .triplets import CompactNetwork, PublishedNetwork


def new_network(name: str, triplet_network: str, specification: Specification) -> nn.Module:
    """Make one of the `NETWORKS` with random parameters. `triplet_network` is one of `TRIPLET_NETWORKS`."""
    if name == "densenet":
        return DenseNet(specification.crop)
    if name == "close_ups":
        return CloseUpNetwork(specification.close_up)
    if triplet_network == "compact":
        return CompactNetwork(specification.triplets)
    return PublishedNetwork(specification.triplets)


def build_networks(weights: Weights) -> dict[str, nn.Module]:
    """Make the networks of these weights, on the CPU. Raises InputError if the arrays do not fit them."""
    networks = {}
    for name, arrays in weights.parameters.items():
        networks[name] = new_network(name, weights.network, weights.specification)
        shapes = {key: tuple(tensor.shape) for key, tensor in networks[name].state_dict().items()}
        if shapes != {key: array.shape for key, array in arrays.items()}:
            raise damaged(weights.path, f"the arrays do not fit the network '{name}'")
        networks[name].load_state_dict({key: to_torch(array) for key, array in arrays.items()})
    return networks


def parameters_of(network: nn.Module) -> dict[str, np.ndarray]:
    """Copy a network's parameters and batch-norm statistics to plain arrays."""
    return {key: to_numpy(tensor) for key, tensor in network.state_dict().items()}
