"""Names the files in a training run's folder, and reads and writes its record."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from noduletype.base.output import write_text
from noduletype.errors import InputError, require_known_version
from noduletype.evaluation.predictions import ANSWER_COLUMNS

FORMAT_VERSION = 1
RECORD = "run.json"
PREDICTIONS = "predictions.csv"
EMBEDDING = "embedding.npz"
PREDICTION_COLUMNS = ("id", "fold", "condition", *ANSWER_COLUMNS)
# Values of the column `condition`, beside the names of tissues and of simulated scans.
CENTRE = "centre"
OFF_CENTRE = "off-centre"
VALIDATION = "stopping"  # a centred click in the validation fold; released runs store it under this word
ABLATIONS = ("without:", "only:")  # before a part's name: a centred click, answered without it or by it alone


def write_run(folder: Path, record: dict[str, Any]) -> None:
    write_text(folder / RECORD, json.dumps({"version": FORMAT_VERSION, **record}, indent=1))


def read_run(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        version = record["version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is not a training run: it has no readable {RECORD}.") from None
    require_known_version(version, FORMAT_VERSION, f"{folder} was written")
    return record
