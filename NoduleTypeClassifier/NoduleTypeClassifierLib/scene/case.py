"""One scan's nodules and patient facts, kept in the scene.

A hidden node holds one parameter for each nodule, so a change costs the same however many there are.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import slicer

from noduletype.errors import InputError
from noduletype.guidelines import Assessment, parse_values, store_values
from noduletype.io.tables import write_csv

from . import results
from .nodule import Nodule

FORMAT_VERSION = 1
VOLUME_ROLE, POINTS_ROLE = "volume", "points"
_MARK = "NoduleTypeClassifier.Case"
_NODULE_PREFIX = "nodule:"


def caseNodes() -> list[Any]:
    """All in the scene, the most recently opened last."""
    nodes = [node for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode") if node.GetAttribute(_MARK)]
    return sorted(nodes, key=lambda node: int(node.GetAttribute(_MARK)))


def casesOf(volumeNode: Any) -> list[Any]:
    return [node for node in caseNodes() if node.GetNodeReference(VOLUME_ROLE) is volumeNode]


def openCase(volumeNode: Any, pointsNode: Any, facts: dict[str, Any]) -> Case:
    """The case of this scan and point list or, with no list, the one that the scan had last.

    A scan's cases share the patient's facts. `facts` are those that its first case starts with.
    """
    ofScan = casesOf(volumeNode)
    patient = Case(ofScan[-1]).patient if ofScan else facts
    byList = {node.GetNodeReference(POINTS_ROLE): node for node in ofScan}
    node = (byList.get(pointsNode) or byList.get(None)) if pointsNode else next(reversed(ofScan), None)
    case = Case(node or slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "Nodule results"))
    case.node.SetAttribute(_MARK, str(max((int(other.GetAttribute(_MARK)) for other in ofScan), default=0) + 1))
    case.node.SetNodeReferenceID(VOLUME_ROLE, volumeNode.GetID())
    if pointsNode:
        case.node.SetNodeReferenceID(POINTS_ROLE, pointsNode.GetID())
    case.setPatient(patient)
    return case


class Case:
    def __init__(self, node: Any) -> None:
        """Read what the node holds. InputError, with the node untouched, if a newer version wrote it."""
        self.node = node
        if int(node.GetParameter("version") or 0) > FORMAT_VERSION:
            raise InputError("These results were saved by a newer NoduleTypeClassifier. Update it to read them.")
        self.patient = parse_values(json.loads(node.GetParameter("patient") or "{}"))
        stored = [
            json.loads(node.GetParameter(name)) for name in node.GetParameterNames() if name.startswith(_NODULE_PREFIX)
        ]
        self._ranks = {item["id"]: item["rank"] for item in stored}
        self.nodules = {item["id"]: Nodule.fromJson(item) for item in sorted(stored, key=lambda item: item["rank"])}
        self._assessed: dict[str, tuple[Assessment | None, str]] = {}
        node.SetParameter("version", str(FORMAT_VERSION))

    @property
    def volumeNode(self) -> Any:
        return self.node.GetNodeReference(VOLUME_ROLE)

    @property
    def pointsNode(self) -> Any:
        return self.node.GetNodeReference(POINTS_ROLE)

    @property
    def tableNode(self) -> Any:
        return self.node.GetNodeReference(results.TABLE_ROLE)

    @property
    def selected(self) -> Nodule | None:
        return self.nodules.get(self.node.GetParameter("selected"))

    def select(self, noduleId: str) -> None:
        self.node.SetParameter("selected", noduleId)

    def assessment(self, nodule: Nodule) -> Assessment | None:
        """None where there is no nodule, or where its values contradict each other."""
        return self._assess(nodule)[0]

    def contradiction(self, nodule: Nodule) -> str:
        return self._assess(nodule)[1]

    def put(self, nodule: Nodule) -> None:
        """Add a nodule, or replace the one with its ID."""
        rank = self._ranks.setdefault(nodule.id, max(self._ranks.values(), default=0) + 1)
        self.node.SetParameter(_NODULE_PREFIX + nodule.id, json.dumps({"rank": rank, **nodule.toJson()}))
        isTableInStep = self._isTableInStep()
        self.nodules[nodule.id] = nodule
        self._assessed.pop(nodule.id, None)
        if isTableInStep:
            results.setRow(self.tableNode, list(self.nodules).index(nodule.id), self._cells(nodule))
        else:
            self.writeTable()

    def remove(self, noduleId: str) -> None:
        index = list(self.nodules).index(noduleId)
        wasSelected = self.selected is self.nodules[noduleId]
        if self._isTableInStep():
            self.tableNode.RemoveRow(index)
        self.node.UnsetParameter(_NODULE_PREFIX + noduleId)
        del self.nodules[noduleId], self._ranks[noduleId]
        if wasSelected:
            self.select(list(self.nodules)[max(index - 1, 0)] if self.nodules else "")

    def setPatient(self, values: dict[str, Any]) -> None:
        self.patient = parse_values(values)
        self.node.SetParameter("patient", json.dumps(store_values(self.patient)))
        self._assessed.clear()
        self.writeTable()

    def writeTable(self) -> None:
        """Build the Slicer table anew. It is only a view of the results, so removing it loses nothing."""
        if self.tableNode is None and self.nodules:
            name = f"{self.volumeNode.GetName()} nodule results" if self.volumeNode else "Nodule results"
            table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", name)
            self.node.SetNodeReferenceID(results.TABLE_ROLE, table.GetID())
        if self.tableNode:
            results.fillTable(self.tableNode, map(self._cells, self.nodules.values()))

    def exportCsv(self, path: Path | str) -> None:
        write_csv(path, results.COLUMNS, map(self._cells, self.nodules.values()), self.sourceFiles())

    def sourceFiles(self) -> list[str]:
        """The files that the scan and the points were read from, which no export may replace."""
        storages = [node.GetStorageNode() for node in (self.volumeNode, self.pointsNode) if node]
        return [storage.GetFullNameFromFileName() for storage in storages if storage and storage.GetFileName()]

    def _isTableInStep(self) -> bool:
        table = self.tableNode
        shape = (table.GetNumberOfRows(), table.GetNumberOfColumns()) if table else None
        return shape == (len(self.nodules), len(results.COLUMNS))

    def _cells(self, nodule: Nodule) -> list[Any]:
        return results.resultCells(nodule, self.assessment(nodule), self.contradiction(nodule))

    def _assess(self, nodule: Nodule) -> tuple[Assessment | None, str]:
        if nodule.id not in self._assessed:
            try:
                self._assessed[nodule.id] = (
                    nodule.review.assess(self.patient) if nodule.review.is_nodule else None,
                    "",
                )
            except InputError as error:
                self._assessed[nodule.id] = (None, str(error))
        return self._assessed[nodule.id]
