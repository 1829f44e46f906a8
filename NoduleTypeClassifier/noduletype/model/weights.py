"""Weights files: a NumPy .npz of plain arrays and one JSON text, which cannot run code."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from ..errors import InputError
from ..io.output import write_bytes
from .closeup import CloseUpNetwork
from .densenet import DenseNet
from .heads import Heads
from .tensors import to_numpy, to_torch
from .triplets import TRIPLET_NETWORKS, TripletNetwork

BUNDLED = Path(__file__).parents[1] / "weights" / "default.npz"
FORMAT = "noduletype-weights"
FORMAT_VERSION = 2  # 1 had no close-up network, rater or rule; they are optional
MAX_MB = 200


@dataclass(frozen=True)
class Weights:
    network: str  # a key of TRIPLET_NETWORKS
    triplets: TripletNetwork
    densenet: DenseNet | None
    heads: Heads
    patients: frozenset[str]  # the `patient_key` of everyone who shaped these weights
    record: dict[str, Any]  # data, settings, seed and commit
    id: str = ""  # the start of the file's SHA-256
    close_ups: CloseUpNetwork | None = None

    @property
    def networks(self) -> dict[str, nn.Module]:
        return {name: network for name in ("triplets", "densenet", "close_ups") if (network := getattr(self, name))}


def patient_key(patient: str) -> str:
    """Recognises a training patient without spelling the ID."""
    return hashlib.sha256(patient.strip().casefold().encode()).hexdigest()[:16]


def save_weights(path: Path, weights: Weights) -> None:
    arrays = {
        f"{part}/{name}": to_numpy(tensor).astype(np.float16 if tensor.ndim > 1 else np.float32)
        for part, network in weights.networks.items()
        for name, tensor in network.state_dict().items()
    }
    about = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "network": weights.network,
        "heads": asdict(weights.heads),
        "patients": sorted(weights.patients),
        "record": weights.record,
    }
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    write_bytes(path, file.getvalue())


def load_weights(path: Path) -> Weights:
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
    except Exception as error:  # zipfile, zlib, numpy, json and torch each have their own
        raise InputError(f"The weights {path} are damaged, or not NoduleTypeClassifier's ({error}).") from None


def _unpacked(path: Path, arrays: Any, weights_id: str) -> Weights:
    about = json.loads(arrays["about"].tobytes()) if "about" in arrays.files else {}
    if about.get("format") != FORMAT:
        raise InputError(f"{path} is not a NoduleTypeClassifier weights file. `python -m training` writes those.")
    if about["version"] > FORMAT_VERSION or about["network"] not in TRIPLET_NETWORKS:
        raise InputError(f"The weights {path} come from a newer NoduleTypeClassifier. Update it to use them.")
    heads = Heads.from_json(about["heads"])
    triplets, densenet = TRIPLET_NETWORKS[about["network"]](), DenseNet() if heads.type else None
    close_ups = CloseUpNetwork() if any(name.startswith("close_ups/") for name in arrays.files) else None
    patients = frozenset(about["patients"])
    weights = Weights(about["network"], triplets, densenet, heads, patients, about["record"], weights_id, close_ups)
    for part, network in weights.networks.items():
        state = {name: to_torch(arrays[f"{part}/{name}"]) for name in network.state_dict()}
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise ValueError("they hold NaN or infinite values")
        network.load_state_dict(state)
    return weights
