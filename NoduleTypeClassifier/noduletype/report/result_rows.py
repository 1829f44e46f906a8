"""A finding as a row of results, the same in RESULTS.csv and in Slicer's table."""

from __future__ import annotations

from enum import Enum
from typing import Union

from ..finding import Finding, FoundNodule
from ..io.coordinates import AXES
from ..io.tables import Table
from ..nodule_type import TYPES, NoduleType

Cell = Union[str, float, None]

RESULT_COLUMNS = (
    *("id", "status", "message", "type"),
    *(kind.column for kind in TYPES),
    *("long_mm", "short_mm", "solid_mm", "volume_mm3", "malignancy_score", "malignancy_score_name", "weights"),
    *("lung_side", "found_lobe", "lobe_candidates", "series_number", "image_number"),
    *("guideline_plane", "guideline_long_mm", "guideline_short_mm"),
)
MARK_COLUMNS = (*AXES, "detection", "detector")  # what a search adds to a row
SEARCH_CAN_MISS = "The search can miss nodules, so the scan must still be read."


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
    return finding_row(name, finding, "you insisted" if insist else "")


def mark_row(name: str, mark: FoundNodule, detector_id: str) -> dict[str, Cell]:
    """A value for each of RESULT_COLUMNS and MARK_COLUMNS. A mark is typed even where the model sees no nodule."""
    row = finding_row(name, mark.finding, "the search marked it")
    # The point that was analysed and not the centre, so that `batch` gives the same answer for it.
    row.update(zip(AXES, (round(mm, 2) for mm in mark.finding.click_lps)))
    return {**row, "detection": round(mark.detection, 4), "detector": detector_id}


def no_mark_row(name: str, weights_id: str, detector_id: str) -> dict[str, Cell]:
    """The one row of a scan in which the search marked nothing."""
    row = _empty_row(name, Status.NO_NODULE, f"Nothing was marked. {SEARCH_CAN_MISS}")
    return {**row, "weights": weights_id, "detector": detector_id}


def error_row(name: str, message: str) -> dict[str, Cell]:
    return _empty_row(name, Status.ERROR, message)


def finding_row(name: str, finding: Finding, why_typed: str) -> dict[str, Cell]:
    """Make a finding's row. With `why_typed`, a place with no nodule is typed too, for that reason."""
    kind = finding.ranking[0] if why_typed else finding.type
    row = _empty_row(name, Status.OK if kind else Status.NO_NODULE, _message(finding, why_typed))
    row.update(series_number=finding.series_number, image_number=finding.image_number)
    if location := finding.location:
        row.update(lung_side=location.side.value, found_lobe=location.lobe.value if location.lobe else None)
        row["lobe_candidates"] = " or ".join(lobe.value for lobe in location.candidates) or None
    row.update({each.column: round(finding.probabilities[each], 4) for each in TYPES}, weights=finding.weights_id)
    if kind is None:
        return row
    row["type"] = kind.value
    if size := finding.size:
        row.update(long_mm=round(size.long_mm, 1), short_mm=round(size.short_mm, 1))
        axes = size.guideline_axes
        row["guideline_plane"] = axes.plane
        row.update(guideline_long_mm=round(axes.long_mm, 1), guideline_short_mm=round(axes.short_mm, 1))
        row["volume_mm3"] = round(size.volume_mm3, 1)
        row["solid_mm"] = round(size.solid_mm, 1) if kind is NoduleType.PART_SOLID else None
    score = finding.score(kind)
    if score.value is not None:
        row.update(malignancy_score=round(score.value, 1), malignancy_score_name=score.name)
    return row


def _empty_row(name: str, status: Status, message: str) -> dict[str, Cell]:
    return {**dict.fromkeys(RESULT_COLUMNS), "id": name, "status": status.value, "message": message}


def _message(finding: Finding, why_typed: str) -> str:
    remarks = []
    if not finding.is_nodule:
        all_the_same = f"; it is typed because {why_typed}" if why_typed else ""
        remarks += [f"No nodule was found here{all_the_same}.", finding.outside_lungs]
    if finding.is_close_call and (finding.is_nodule or why_typed):
        remarks.append("A close call between {} and {}.".format(*finding.ranking))
    return " ".join(remark for remark in (*remarks, finding.size_withheld, *finding.cautions) if remark)
