"""Results as rows: the model's answer as the command line gives it, then the reader's, then the advice."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import slicer
import vtk

from noduletype.guidelines import ROW_COLUMNS, Assessment
from noduletype.io.results import RESULT_COLUMNS, Status, error_row, result_row

from .nodule import SIZE_NAMES, Nodule

TABLE_ROLE = "table"
_READER_COLUMNS = ("reader_type", *(f"final_{name}" for name in ("type", *SIZE_NAMES, "malignancy_score")))
_POSITION_COLUMNS = tuple(f"{what}{axis}_lps" for what in ("", "center_") for axis in "xyz")
COLUMNS = (*RESULT_COLUMNS, *_READER_COLUMNS, *ROW_COLUMNS, *_POSITION_COLUMNS)


def resultCells(nodule: Nodule, assessment: Assessment | None, contradiction: str) -> list[Any]:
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
    if assessment:
        row.update(assessment.to_row())
    if contradiction:
        row["message"] = f"No advice: {contradiction} {row['message']}".strip()
        if review.finding:
            row["status"] = Status.NO_ADVICE.value
    center = review.finding.center_lps if review.finding else ()
    row.update(zip(_POSITION_COLUMNS, (round(mm, 3) for mm in (*nodule.place.clickLps, *center))))
    return [row.get(name) for name in COLUMNS]


def fillTable(tableNode: Any, rows: Iterable[list[Any]]) -> None:
    with slicer.util.NodeModify(tableNode):
        tableNode.RemoveAllColumns()
        for name in COLUMNS:
            column = vtk.vtkStringArray()  # text, so that a cell that does not apply can be empty
            column.SetName(name)
            tableNode.AddColumn(column)
        tableNode.SetUseColumnTitleAsColumnHeader(True)
        tableNode.SetLocked(True)
        for index, cells in enumerate(rows):
            setRow(tableNode, index, cells)


def setRow(tableNode: Any, index: int, cells: list[Any]) -> None:
    """Overwrite a row, or add the one after the last."""
    table = tableNode.GetTable()
    for place, cell in enumerate(cells):
        table.GetColumn(place).InsertValue(index, "" if cell is None else str(cell))
    table.Modified()
