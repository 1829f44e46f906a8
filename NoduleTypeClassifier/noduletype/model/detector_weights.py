"""Reads and writes the detector's weights. Like the classifier's, they are an .npz that cannot run code.

The arrays are named `NETWORK/TENSOR`. The JSON text, in the array `about`, holds everything else in `DetectorWeights`.
"""

from __future__ import annotations

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..base.output import write_bytes
from ..errors import InputError
from .specification import Range
from .weights import BUNDLED, MAX_MB, damaged

BUNDLED_DETECTOR = BUNDLED.with_name("detector.npz")
FORMAT = "noduletype-detector"
FORMAT_VERSION = 1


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
    patients: frozenset[str]  # the `patient_key` of every patient in the training data
    record: dict[str, Any]  # the training run's data, settings and seed
    id: str = ""  # the start of the file's SHA-256
    path: Path | None = None  # for messages


def save_detector_weights(path: Path, weights: DetectorWeights) -> None:
    """Write the file, with its kernels rounded to float16."""
    arrays: dict[str, Any] = {
        f"{network}/{name}": tensor.astype(np.float16 if tensor.ndim > 1 else np.float32)
        for network, tensors in weights.parameters.items()
        for name, tensor in tensors.items()
    }
    about = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "inputs": weights.inputs._asdict(),
        "min_detection": weights.min_detection,
        "patients": sorted(weights.patients),
        "record": weights.record,
    }
    file = io.BytesIO()
    np.savez_compressed(file, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)
    write_bytes(path, file.getvalue())


def load_detector_weights(path: Path) -> DetectorWeights:
    """Read the file. Raises InputError if it cannot be used."""
    try:
        with zipfile.ZipFile(path) as archive:
            if max(path.stat().st_size, sum(member.file_size for member in archive.infolist())) > MAX_MB * 10**6:
                raise InputError(f"{path} is over the limit of {MAX_MB} MB for weights.")
        data = path.read_bytes()
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return _unpacked(path, arrays, hashlib.sha256(data).hexdigest()[:12])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror or error}.") from None
    except Exception as error:  # zipfile, zlib, numpy and json each have their own
        raise damaged(path, error) from None


def _unpacked(path: Path, arrays: Any, weights_id: str) -> DetectorWeights:
    about = json.loads(arrays["about"].tobytes()) if "about" in arrays.files else {}
    if about.get("format") != FORMAT:
        raise InputError(f"{path} does not hold a detector's weights. `python -m training detector` writes those.")
    if about["version"] > FORMAT_VERSION:
        raise InputError(f"The weights {path} come from a newer NoduleTypeClassifier. Update it to use them.")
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
    patients = frozenset(about["patients"])
    return DetectorWeights(
        _inputs(about["inputs"]), parameters, min_detection, patients, about["record"], weights_id, path
    )


def _inputs(stored: dict[str, Any]) -> DetectorInputs:
    windows_hu = tuple((float(low), float(high)) for low, high in stored["windows_hu"])
    if not windows_hu or not all(-math.inf < low < high < math.inf for low, high in windows_hu):
        raise ValueError("a window is not a range of HU")
    if stored["mass_voxel_mm"] not in range(2, 9):
        raise ValueError("the voxels for masses are not 2 to 8 whole millimetres")
    return DetectorInputs(windows_hu, int(stored["mass_voxel_mm"]))
