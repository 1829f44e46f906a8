"""Starts the view network from the first stages of a ResNet-18 that was trained on ImageNet."""

from __future__ import annotations

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from noduletype.errors import InputError
from noduletype.model.networks.triplets import ViewNetwork
from noduletype.model.specification import TripletSpec

# Our layers under the names that torchvision and timm give them.
_LAYERS = {"0.0": "conv1", "0.1": "bn1"}
for _ours, _block in enumerate(("layer1.0", "layer1.1", "layer2.0", "layer2.1"), 3):
    _LAYERS.update({f"{_ours}.first.0": f"{_block}.conv1", f"{_ours}.first.1": f"{_block}.bn1"})
    _LAYERS.update({f"{_ours}.second.0": f"{_block}.conv2", f"{_ours}.second.1": f"{_block}.bn2"})
    _LAYERS.update({f"{_ours}.shortcut.{index}": f"{_block}.downsample.{index}" for index in (0, 1)})


def resnet_name(name: str) -> str:
    """Return the ResNet-18 name of a tensor of `ViewNetwork.trunk`."""
    layer, tensor = name.rsplit(".", 1)
    return f"{_LAYERS[layer]}.{tensor}"


def pretrained_view_network(path: Path, spec: TripletSpec) -> ViewNetwork:
    network = ViewNetwork(spec)
    try:
        tensors = load_file(path)
        network.trunk.load_state_dict({name: tensors[resnet_name(name)] for name in network.trunk.state_dict()})
    except OSError:
        raise InputError(f"Cannot read {path}. The training page says how to download ResNet-18.") from None
    except (SafetensorError, KeyError, RuntimeError):
        raise InputError(f"{path} is not a ResNet-18 in safetensors format, with timm's layer names.") from None
    return network
