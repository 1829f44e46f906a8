"""A scan's results as a table in Slicer's Tables module. It is only a view of the record: removing it loses nothing."""

from __future__ import annotations

from typing import Any

import slicer
import vtk

from noduletype.case import Nodule, ScanRecord
from noduletype.report.case_rows import COLUMNS, nodule_cells

from .nodes import removeNode

TABLE_ROLE = "table"

_Row = tuple[Nodule, Any]  # with its assessment, which another nodule can change through the count


class ResultsTable:
    def __init__(self, owner: Any, volumeRole: str, record: ScanRecord) -> None:
        """Show a record in the table that the node `owner` refers to. A new one is named after the volume."""
        self._owner, self._volumeRole, self._record = owner, volumeRole, record
        self._shown: list[_Row] = []

    @property
    def node(self) -> Any:
        return self._owner.GetNodeReference(TABLE_ROLE)

    def update(self) -> None:
        """Rewrite the rows of the nodules that have changed."""
        node, rows = self.node, self._rows()
        if node is None or (node.GetNumberOfRows(), node.GetNumberOfColumns()) != (len(self._shown), len(COLUMNS)):
            self.rewrite()
            return
        for index in reversed(range(len(rows), len(self._shown))):
            node.RemoveRow(index)
        for index, row in enumerate(rows):
            if index >= len(self._shown) or row != self._shown[index]:
                self._setRow(index, row[0])
        self._shown = rows

    def rewrite(self) -> None:
        self._shown = self._rows()
        if self.node is None and self._shown:
            volume = self._owner.GetNodeReference(self._volumeRole)
            name = f"{volume.GetName()} nodule results" if volume else "Nodule results"
            table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", name)
            self._owner.SetNodeReferenceID(TABLE_ROLE, table.GetID())
        if self.node is None:
            return
        with slicer.util.NodeModify(self.node):
            self.node.RemoveAllColumns()
            for name in COLUMNS:
                column = vtk.vtkStringArray()  # text, so that a cell that does not apply can be empty
                column.SetName(name)
                self.node.AddColumn(column)
            self.node.SetUseColumnTitleAsColumnHeader(True)
            self.node.SetLocked(True)
            for index, (nodule, _) in enumerate(self._shown):
                self._setRow(index, nodule)

    def remove(self) -> None:
        removeNode(self.node)

    def _rows(self) -> list[_Row]:
        return [(nodule, self._record.assessment(nodule)) for nodule in self._record.accepted]

    def _setRow(self, index: int, nodule: Nodule) -> None:
        """Overwrite a row, or add the one after the last."""
        table = self.node.GetTable()
        for column, cell in enumerate(nodule_cells(self._record, nodule)):
            table.GetColumn(column).InsertValue(index, "" if cell is None else str(cell))
        table.Modified()
