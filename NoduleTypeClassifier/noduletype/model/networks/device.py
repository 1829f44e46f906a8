"""Chooses the device that runs the networks, and makes a graphics card compute as precisely as the CPU."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ...errors import InputError
from .layers import ConvBlock

_log = logging.getLogger(__name__)


def working_device(wanted: str | None = None) -> str:
    """Return the device to use: by default CUDA if a trial convolution works there, and otherwise the CPU.

    `wanted` is "cpu", "cuda" or "cuda:N". If that device does not work, InputError is raised.
    """
    if wanted and wanted.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"'{wanted}' is not a device. Use cpu or cuda.")
    if wanted == "cpu" or not (wanted or torch.cuda.is_available()):
        return "cpu"
    device = wanted or "cuda"
    try:
        # A card that torch has no kernels for says so only when it is given work.
        ConvBlock(3, 1, 8).to(device)(torch.ones(2, 1, 4, 4, 4, device=device)).sum().item()
    except (RuntimeError, AssertionError) as error:  # a CPU build of torch asserts
        if wanted:
            raise InputError(f"The device {wanted} does not work: {error}") from None
        _log.warning("CUDA does not work, so the CPU is used: %s", error)
        return "cpu"
    return device


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn TensorFloat-32 off within the block, and put the caller's settings back afterwards.

    By default, NVIDIA cards since Ampere round the inputs of a convolution to 10 bits of mantissa, so their answers
    can differ from the CPU's. The settings are global, and all of Slicer's extensions share one torch.
    """
    backends: Any = torch.backends
    off: str | bool
    if hasattr(backends.cudnn, "conv"):  # from torch 2.9, reading the older flags raises once anyone has set these
        operations, setting, off = (backends.cudnn.conv, backends.cuda.matmul), "fp32_precision", "ieee"
    else:
        operations, setting, off = (backends.cudnn, backends.cuda.matmul), "allow_tf32", False
    changed = [(operation, getattr(operation, setting)) for operation in operations]
    changed = [(operation, value) for operation, value in changed if value in (True, "tf32")]
    try:
        for operation, _ in changed:
            setattr(operation, setting, off)
        yield
    finally:
        for operation, value in changed:
            setattr(operation, setting, value)
