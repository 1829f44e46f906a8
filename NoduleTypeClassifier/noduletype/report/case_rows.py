"""A scan's nodules as rows: the model's answer as the command line gives it, then the reader's, then the advice."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..case import Nodule, ScanRecord
from ..case.nodule import SIZE_NAMES
from ..guidelines import ROW_COLUMNS
from ..io.tables import write_csv
from .comparison_rows import COMPARISON_COLUMNS, comparison_row
from .result_rows import RESULT_COLUMNS, Status, error_row, result_row
from .summary import is_error

_READER_COLUMNS = (
    "reader_type",
    *(f"final_{name}" for name in ("type", *SIZE_NAMES, "malignancy_score", "lobe", "plane")),
)
_POSITION_COLUMNS = tuple(f"{what}{axis}_lps" for what in ("", "center_") for axis in "xyz")
COLUMNS = (*RESULT_COLUMNS, *_READER_COLUMNS, *ROW_COLUMNS, *_POSITION_COLUMNS, *COMPARISON_COLUMNS)


def write_nodule_rows(path: Path | str, record: ScanRecord, inputs: Iterable[Path | str] = ()) -> None:
    """Write a CSV file with a row for each accepted nodule. It must not be one of `inputs`."""
    write_csv(path, COLUMNS, (nodule_cells(record, nodule) for nodule in record.accepted), inputs)


def nodule_cells(record: ScanRecord, nodule: Nodule) -> list[Any]:
    """Return a cell for each of COLUMNS. The `final_` ones are the model's values with the reader's in their place."""
    review = nodule.review
    if review.finding:
        row = dict(result_row(review.name, review.finding))
    else:
        row = dict(error_row(review.name, nodule.problem or "The model has not analysed this point."))
    row["reader_type"] = review.chosen_type and review.chosen_type.value
    if review.is_nodule:
        row["final_type"] = review.type and review.type.value
        numbers = {**review.values, "malignancy_score": review.score.value}
        for name in (*SIZE_NAMES, "malignancy_score"):
            row[f"final_{name}"] = None if numbers.get(name) is None else round(numbers[name], 1)
        if review.score.value is not None:
            row["malignancy_score_name"] = review.score.name
        row["final_plane"] = review.larger_plane
        row["final_lobe"] = review.values["lobe"].value if "lobe" in review.values else None
        row["message"] = f"{review.lobe_query} {row['message']}".strip()
    assessment = record.assessment(nodule)
    if reason := (assessment.refusal if assessment else record.conflict(nodule)):
        row["message"] = f"No advice: {reason} {row['message']}".strip()
        if review.finding:
            row["status"] = Status.NO_ADVICE.value
    elif assessment and not is_error(replace(review, problem=nodule.problem)):
        row.update(assessment.to_row())
    row.update(comparison_row(review))
    center = review.finding.center_lps if review.finding else ()
    row.update(zip(_POSITION_COLUMNS, (round(mm, 3) for mm in (*nodule.place.click_lps, *center))))
    return [row.get(name) for name in COLUMNS]
