"""A finding as a row of results, the same in RESULTS.csv and in Slicer's table."""

from __future__ import annotations

from enum import Enum
from typing import Union

from ..finding import Finding
from ..io.tables import Table
from ..nodule_type import TYPES, NoduleType

Cell = Union[str, float, None]

RESULT_COLUMNS = (
    *("id", "status", "message", "type"),
    *(kind.column for kind in TYPES),
    *("long_mm", "short_mm", "solid_mm", "volume_mm3", "malignancy_score", "malignancy_score_name", "weights"),
)


class Status(str, Enum):
    OK = "ok"
    NO_NODULE = "no nodule"
    NO_ADVICE = "no advice"  # the model's answer stands, but an input of the advice is bad or contradicts another
    ERROR = "error"


def is_results(table: Table) -> bool:
    """Whether a list is earlier results. Its type and sizes are then the model's, and never a reader's word."""
    return table.has("malignancy_score_name") or any(table.has(kind.column) for kind in TYPES)


def result_row(name: str, finding: Finding, insist: bool = False) -> dict[str, Cell]:
    """A value for each of RESULT_COLUMNS; None where it does not apply. `insist` types a place with no nodule too."""
    kind = finding.ranking[0] if insist else finding.type
    row = _empty_row(name, Status.OK if kind else Status.NO_NODULE, " ".join(filter(None, _remarks(finding, insist))))
    row.update({each.column: round(finding.probabilities[each], 4) for each in TYPES}, weights=finding.weights_id)
    if kind is None:
        return row
    row["type"] = kind.value
    if size := finding.size:
        row.update(long_mm=round(size.long_mm, 1), short_mm=round(size.short_mm, 1))
        row["volume_mm3"] = round(size.volume_mm3, 1)
        row["solid_mm"] = round(size.solid_mm, 1) if kind is NoduleType.PART_SOLID else None
    score = finding.score(kind)
    if score.value is not None:
        row.update(malignancy_score=round(score.value, 1), malignancy_score_name=score.name)
    return row


def error_row(name: str, message: str) -> dict[str, Cell]:
    return _empty_row(name, Status.ERROR, message)


def _empty_row(name: str, status: Status, message: str) -> dict[str, Cell]:
    return {**dict.fromkeys(RESULT_COLUMNS), "id": name, "status": status.value, "message": message}


def _remarks(finding: Finding, insist: bool) -> list[str]:
    if not finding.is_nodule and not insist:
        return ["No nodule was found here.", finding.outside_lungs, *finding.cautions]
    remarks = [] if finding.is_nodule else ["No nodule was found here; it is typed because you insisted."]
    remarks.append(finding.outside_lungs)
    if finding.is_close_call:
        remarks.append("A close call between {} and {}.".format(*finding.ranking))
    return [*remarks, *finding.cautions]
