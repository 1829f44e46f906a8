"""Reads and writes the detector's weights. Like the classifier's, they are an .npz that cannot run code.

The arrays are named `NETWORK/TENSOR`. The JSON text, in the array `about`, holds everything else in `DetectorWeights`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .specification import Range
from .weights import BUNDLED, read_about, read_archive, write_archive

BUNDLED_DETECTOR = BUNDLED.with_name("detector.npz")
FORMAT = "noduletype-detector"
FORMAT_VERSION = 2  # version 1 also held hashes of patients' IDs, which are not read


class DetectorInputs(NamedTuple):
    """What the networks read: the scan's 1 mm grid for nodules and a coarser one for masses, through HU windows."""

    windows_hu: tuple[Range, ...]
    mass_voxel_mm: int


@dataclass(frozen=True, eq=False)
class DetectorWeights:
    """A trained detector as plain data."""

    inputs: DetectorInputs
    parameters: Mapping[str, Mapping[str, np.ndarray]]  # the tensors of each network, of which the first one sweeps
    min_detection: float  # the default threshold
    record: dict[str, Any]  # the training run's data, settings and seed
    id: str = ""  # the start of the file's SHA-256
    path: Path | None = None  # for messages


def save_detector_weights(path: Path, weights: DetectorWeights) -> None:
    """Write the file, with its kernels rounded to float16."""
    about = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "inputs": weights.inputs._asdict(),
        "min_detection": weights.min_detection,
        "record": weights.record,
    }
    write_archive(path, weights.parameters, about)


def load_detector_weights(path: Path) -> DetectorWeights:
    """Read the file. Raises InputError if it cannot be used."""
    return read_archive(path, _unpacked)


def _unpacked(path: Path, arrays: Any, weights_id: str) -> DetectorWeights:
    if_other_format = "does not hold a detector's weights. `python -m training detector` writes those."
    about = read_about(path, arrays, FORMAT, FORMAT_VERSION, if_other_format)
    parameters: dict[str, dict[str, np.ndarray]] = {}
    for key in arrays.files:
        if key != "about":
            network, name = key.split("/")
            parameters.setdefault(network, {})[name] = tensor = arrays[key].astype(np.float32)
            if not np.isfinite(tensor).all():
                raise ValueError("they hold NaN or infinite values")
    if not parameters:
        raise ValueError("they hold no network")
    min_detection = float(about["min_detection"])
    if not 0 <= min_detection <= 1:
        raise ValueError("their threshold is not from 0 to 1")
    return DetectorWeights(_inputs(about["inputs"]), parameters, min_detection, about["record"], weights_id, path)


def _inputs(stored: dict[str, Any]) -> DetectorInputs:
    windows_hu = tuple((float(low), float(high)) for low, high in stored["windows_hu"])
    if not windows_hu or not all(-math.inf < low < high < math.inf for low, high in windows_hu):
        raise ValueError("a window is not a range of HU")
    if stored["mass_voxel_mm"] not in range(2, 9):
        raise ValueError("the voxels for masses are not 2 to 8 whole millimetres")
    return DetectorInputs(windows_hu, int(stored["mass_voxel_mm"]))
