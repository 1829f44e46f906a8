"""Copies a batch's numbers to the training device.

The copies do not wait for the card to finish its work. A step makes dozens, and waiting would cost most of its time
where several trainings share one card.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from noduletype.model.networks.tensors import to_torch


def floats_on(device: str | torch.device, values: Sequence[object] | np.ndarray) -> torch.Tensor:
    return to_torch(np.asarray(values)).to(device, non_blocking=True)


def indices_on(device: str | torch.device, values: Sequence[int] | np.ndarray) -> torch.Tensor:
    indices = np.array(values, np.int64, order="C")
    return torch.frombuffer(indices.data, dtype=torch.int64).view(indices.shape).to(device, non_blocking=True)
