"""Reads a weights file of format 1, 2 or 3."""

from __future__ import annotations

from pathlib import Path
from typing import Any, cast

from ...model.specification import Specification
from ...model.training_record import TrainingRecord
from ...model.weights import Weights, about_of, parameters_in, read_archive
from .heads import EarlierHeads
from .migration import migrated
from .specification import EarlierSpecification


def load_earlier_weights(path: Path) -> Weights:
    """Raises InputError if the file cannot be used. Only an `EarlierRunner` can run the result."""
    return read_archive(path, _unpacked)


def _unpacked(path: Path, arrays: Any, weights_id: str) -> Weights:
    about = migrated(about_of(path, arrays))
    heads = EarlierHeads.from_json(about["heads"])
    return Weights(
        network=about["network"],
        specification=cast(Specification, EarlierSpecification.from_json(about["specification"])),
        parameters=parameters_in(arrays, ("triplets", "densenet", "close_ups"), heads),
        heads=heads,
        training=TrainingRecord(is_complete=False, id_hashes=frozenset(about["patients"])),
        record=about["record"],
        id=weights_id,
        path=path,
    )
