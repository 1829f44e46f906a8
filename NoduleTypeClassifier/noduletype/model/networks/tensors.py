"""Copies arrays between numpy and torch.

The buffer protocol is used because, beside numpy 2, torch 2.2 has no working `from_numpy` or `numpy()`.
"""

from __future__ import annotations

import numpy as np
import torch


def to_torch(array: np.ndarray) -> torch.Tensor:
    """Copy an array to a float32 tensor on the CPU."""
    values = np.array(array, np.float32, order="C")
    return torch.frombuffer(values.reshape(-1).data, dtype=torch.float32).reshape(values.shape)


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    """Copy a tensor on any device to a float32 array."""
    values = np.empty(tensor.numel(), np.float32)
    torch.frombuffer(values.data, dtype=torch.float32).copy_(tensor.detach().reshape(-1))
    return values.reshape(tuple(tensor.shape))
