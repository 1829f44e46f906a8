"""Reads and writes weights files. A file is a NumPy .npz of plain arrays and one JSON text, so it cannot run code.

The arrays are named `NETWORK/TENSOR`. The JSON text, in the array `about`, holds everything else in `Weights`
but the array `fingerprints`.
"""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..base.output import write_bytes
from ..errors import InputError, require_known_version
from .feature_names import NETWORKS, UnknownFeatureError
from .heads import Heads
from .specification import Specification
from .training_record import TrainingRecord

T = TypeVar("T")

BUNDLED = Path(__file__).parents[1] / "weights" / "default.npz"
FORMAT = "noduletype-weights"
FORMAT_VERSION = 4
MAX_MB = 200
# The kinds of triplet network, as weights files and `python -m training --method` name them.
TRIPLET_NETWORKS = ("compact", "published-1", "published-2", "published-3")


@dataclass(frozen=True, eq=False)
class Weights:
    """A trained model as plain data. `networks.parameters` builds the networks from it."""

    network: str  # one of `TRIPLET_NETWORKS`
    specification: Specification
    parameters: Mapping[str, Mapping[str, np.ndarray]]  # the tensors of each of the `NETWORKS` that the model has
    heads: Heads
    training: TrainingRecord
    record: dict[str, Any]  # the training run's data, settings, seed and commit
    id: str = ""  # the start of the file's SHA-256
    path: Path | None = None  # for messages

    @property
    def has_densenet(self) -> bool:
        """Whether the model has the outline network. Without it there is no outline, size, score or "no nodule"."""
        return "densenet" in self.parameters


class EarlierFormatError(InputError):
    """The file has format 1, 2 or 3, which `analysis.earlier_weights` reads."""


def damaged(path: Path | None, cause: object) -> InputError:
    """Make the error for a weights file whose contents cannot be used."""
    return InputError(f"The weights {path} are damaged, or not NoduleTypeClassifier's ({cause}).")


def write_archive(
    path: Path, parameters: Mapping[str, Mapping[str, np.ndarray]], about: dict[str, Any], **others: np.ndarray
) -> None:
    """Write networks' tensors and a JSON text as an .npz. Matrices and kernels are rounded to float16."""
    arrays: dict[str, np.ndarray] = {
        f"{network}/{name}": tensor.astype(np.float16 if tensor.ndim > 1 else np.float32)
        for network, tensors in parameters.items()
        for name, tensor in tensors.items()
    }
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    file = io.BytesIO()
    np.savez_compressed(file, **arrays, **others)  # type: ignore[arg-type]
    write_bytes(path, file.getvalue())


def read_archive(path: Path, unpack: Callable[[Path, Any, str], T]) -> T:
    """Open an .npz and return `unpack(path, arrays, weights_id)`. Whatever goes wrong becomes an InputError."""
    try:
        with zipfile.ZipFile(path) as archive:
            if max(path.stat().st_size, sum(member.file_size for member in archive.infolist())) > MAX_MB * 10**6:
                raise InputError(f"{path} is over the limit of {MAX_MB} MB for weights.")
        data = path.read_bytes()
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return unpack(path, arrays, hashlib.sha256(data).hexdigest()[:12])
    except InputError:
        raise
    except UnknownFeatureError as error:
        raise InputError(f"The weights {path} need a newer NoduleTypeClassifier: in this one, {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror or error}.") from None
    except Exception as error:  # zipfile, zlib, numpy and json each have their own
        raise damaged(path, error) from None


def save_weights(path: Path, weights: Weights) -> None:
    """Write a weights file in the current format."""
    about = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "network": weights.network,
        "specification": asdict(weights.specification),
        "heads": asdict(weights.heads),
        "fingerprints_complete": weights.training.is_complete,
        "record": weights.record,
    }
    write_archive(path, weights.parameters, about, fingerprints=weights.training.fingerprints)


def load_weights(path: Path) -> Weights:
    """Read a weights file of the current format. Raises InputError if it cannot be used."""
    return read_archive(path, _unpacked)


def read_about(path: Path, arrays: Any, format_name: str, newest: int, if_other_format: str) -> dict[str, Any]:
    """Return the JSON of a weights file. Raises InputError if it is in another format, or in a newer version."""
    about = json.loads(arrays["about"].tobytes()) if "about" in arrays.files else {}
    if about.get("format") != format_name:
        raise InputError(f"{path} {if_other_format}")
    require_known_version(about["version"], newest, f"The weights {path} were made")
    return about


def about_of(path: Path, arrays: Any) -> dict[str, Any]:
    """Return the JSON of a model's weights, in any released format."""
    if_other_format = "is not a NoduleTypeClassifier weights file. `python -m training` writes those."
    about = read_about(path, arrays, FORMAT, FORMAT_VERSION, if_other_format)
    if about["network"] not in TRIPLET_NETWORKS:
        raise InputError(f"The weights {path} need a newer NoduleTypeClassifier, with the network {about['network']}.")
    return about


def parameters_in(arrays: Any, networks: Sequence[str], heads: Heads) -> dict[str, dict[str, np.ndarray]]:
    """Read the tensors of those of the named networks that a file holds."""
    parameters: dict[str, dict[str, np.ndarray]] = {}
    for key in arrays.files:
        network, _, name = key.partition("/")
        if network in networks:
            tensor = arrays[key].astype(np.float32)
            if not np.isfinite(tensor).all():
                raise ValueError("they hold NaN or infinite values")
            parameters.setdefault(network, {})[name] = tensor
    if "triplets" not in parameters:
        raise ValueError("they hold no triplet network")
    if heads.type is None:  # an outline network that learned to outline nothing got no heads, and is of no use
        parameters.pop("densenet", None)
    return parameters


def _unpacked(path: Path, arrays: Any, weights_id: str) -> Weights:
    about = about_of(path, arrays)
    if about["version"] < FORMAT_VERSION:
        raise EarlierFormatError(
            f"The weights {path} are from release 0.3.0 or earlier. They still answer, but their networks can no "
            "longer be trained: fine-tune the bundled weights on your list instead."
        )
    heads = Heads.from_json(about["heads"])
    return Weights(
        network=about["network"],
        specification=Specification.from_json(about["specification"]),
        parameters=parameters_in(arrays, NETWORKS, heads),
        heads=heads,
        training=TrainingRecord(arrays["fingerprints"], bool(about["fingerprints_complete"])),
        record=about["record"],
        id=weights_id,
        path=path,
    )
