"""Keeps `--case` from overwriting what a reader has done."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..base.output import check_output
from ..errors import InputError

if TYPE_CHECKING:
    from ..case import ScanRecord


def check_case_output(path: Path, inputs: list[Path]) -> None:
    """Raise InputError unless a new case can be written here without losing what a command cannot make again."""
    from ..case import Case

    check_output(path, inputs)
    if path.suffix.lower() != ".json":
        raise InputError(f"--case writes a JSON file. End its name in .json, not as in {path.name}.")
    if not path.exists():
        return
    try:
        scans = Case.load(path).scans
    except InputError:
        raise InputError(f"Cannot write {path}: it exists, and is not a case. Choose another name.") from None
    if any(map(_has_readers_work, scans)) or (len(scans) > 1 and len(scans[-1].earlier) != len(scans) - 1):
        raise InputError(f"Cannot write {path}: it holds a reader's work. Choose another name.")


def _has_readers_work(record: ScanRecord) -> bool:
    from ..case import Decision, Origin, ValueSource

    for nodule in record.nodules.values():
        first_status = Decision.PROPOSED if nodule.origin is Origin.FOUND else Decision.ACCEPTED
        if nodule.status is not first_status and nodule.origin is not Origin.MATCHED:  # which follows another's
            return True
        sightings = nodule.review.comparison.sightings if nodule.review.comparison else ()
        if ValueSource.READER in nodule.value_sources.values() or any(each.by_reader for each in sightings):
            return True
    return bool(record.typed_facts)
