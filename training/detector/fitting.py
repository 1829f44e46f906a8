"""Trains one detector network."""

from __future__ import annotations

import copy
from collections.abc import Iterable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from noduletype.analysis.candidates import RunNetwork
from noduletype.model.networks.detector import CELL_VOXELS, DetectorMaps, DetectorNetwork
from noduletype.model.networks.layers import channels_last, freeze
from noduletype.model.networks.tensors import to_numpy, to_torch

from .crops import INPUTS, targets, vary_acquisition
from .sampler import BATCH_SIZE, Sampler

_MINE_AT_SHARES = (0.04, 0.1, 0.18, 0.28, 0.4, 0.52, 0.64, 0.76, 0.88)
_KERNEL_RATE, _OTHER_RATE = 0.015, 0.004
_KERNEL_DECAY = 0.05
_MOMENTUM = 0.95
_BACKGROUND_LOGIT = -5.0


def fit(sampler: Sampler, samples: int, seed: int, device: str, precision: str) -> DetectorNetwork:
    """Train a new network on so many crops. Nothing is validated here: the last step's weights are the result."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = DetectorNetwork(INPUTS.windows_hu).to(device)
    channels_last(network)
    assert network.head.bias is not None
    network.head.bias.data[0] = _BACKGROUND_LOGIT
    kernels = [each for each in network.parameters() if each.ndim > 1 and each is not network.head.weight]
    others = [each for each in network.parameters() if each.ndim == 1 or each is network.head.weight]
    muon, adam = _Muon(kernels), torch.optim.AdamW(others, weight_decay=0.0)

    steps = max(samples // BATCH_SIZE, 1)
    mining_steps = {round(share * steps) for share in _MINE_AT_SHARES if share * steps >= 100}
    losses: list[float] = []
    for step in range(steps):
        if step in mining_steps:
            print(f"step {step} of {steps}, loss {np.mean(losses[-100:]):.3f}", flush=True)
            sampler.find_false_marks(_runnable(network, device, precision))
        crops = sampler.batch(rng)
        hu = to_torch(np.stack([vary_acquisition(crop.hu_kji, rng) for crop in crops])).to(device)
        wanted = [to_torch(np.stack(field)).to(device) for field in zip(*(targets(crop.marks) for crop in crops))]
        with _autocast(device, precision):
            maps = network(hu)
        loss = detection_loss(maps, *wanted)
        network.zero_grad()
        loss.backward()
        share = min((step + 1) / 50, 1.0, (1 - step / steps) / 0.7)  # warm up, hold, and fall to 0
        adam.param_groups[0]["lr"] = share * _OTHER_RATE
        adam.step()
        muon.step(share * _KERNEL_RATE)
        losses.append(loss.item())
    return network.cpu().eval()


def detection_loss(
    maps: DetectorMaps,
    find_weight: torch.Tensor,
    place_weight: torch.Tensor,
    is_background: torch.Tensor,
    offset_kji: torch.Tensor,
    log_diameter: torch.Tensor,
) -> torch.Tensor:
    """Return the mean loss of a crop, given the fields of `Targets`. Every nodule weighs the same, large or small."""
    logit = maps.logit.flatten(1)
    missed = functional.softplus(-logit)
    false = functional.softplus(logit) * logit.sigmoid() ** 2  # focal, or the many easy cells would outweigh the rest
    offset_error = (maps.offset_kji.flatten(1, 3) - offset_kji) / CELL_VOXELS
    misplaced = functional.smooth_l1_loss(offset_error, torch.zeros_like(offset_error), reduction="none", beta=0.2)
    missized = (maps.log_diameter.flatten(1) - log_diameter).abs()
    of_nodules = find_weight * missed + place_weight * (0.3 * misplaced.sum(-1) + 0.5 * missized)
    return (of_nodules + is_background * false).sum() / len(logit)


class _Muon:
    """Momentum whose step for each kernel is made orthogonal (Jordan et al. 2024)."""

    def __init__(self, kernels: Iterable[nn.Parameter]) -> None:
        self._momenta = [(kernel, torch.zeros_like(kernel)) for kernel in kernels]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for kernel, momentum in self._momenta:
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
            step = kernel.grad.lerp(momentum, _MOMENTUM).flatten(1)
            step = step / (step.norm() + 1e-12)
            for _ in range(5):  # Newton-Schulz iterations, which bring every singular value near 1
                gram = step @ step.T
                step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
            kernel.mul_(1 - rate * _KERNEL_DECAY).sub_(step.view(kernel.shape), alpha=rate)


def _runnable(network: DetectorNetwork, device: str, precision: str) -> RunNetwork:
    frozen = copy.deepcopy(network)
    freeze(frozen)

    def run(hu: np.ndarray) -> dict[str, np.ndarray]:
        with torch.no_grad(), _autocast(device, precision):
            return {name: to_numpy(values) for name, values in frozen(to_torch(hu).to(device))._asdict().items()}

    return run


def _autocast(device: str, precision: str) -> torch.autocast:
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=precision == "bfloat16")
