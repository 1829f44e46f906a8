"""A scan's record, kept in the scene.

A hidden node holds the record's JSON: one parameter for the scan and one for each nodule, so a change costs the same
however many nodules there are. Slicer writes parameters into the scene file itself. Other nodes get files of their own,
which can be left unsaved or be overwritten by another scene's, so the record is the only thing that is trusted.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import slicer

from noduletype.case import Nodule, ScanRecord
from noduletype.case.patient_case import FORMAT_VERSION
from noduletype.errors import require_known_version
from noduletype.imaging.scan import Scan

from .results_table import ResultsTable

VOLUME_ROLE, POINTS_ROLE = "volume", "points"
RECORD_ATTRIBUTE = "NoduleTypeClassifier.Case"
NODULE_PREFIX = "nodule:"


def recordNodes() -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
    return [node for node in nodes if node.GetAttribute(RECORD_ATTRIBUTE)]


def versionOf(node: Any) -> int:
    return int(node.GetParameter("version") or 1)


def storedNodules(node: Any) -> list[dict[str, Any]]:
    """Return the JSON of a node's nodules, in their order."""
    names = [name for name in node.GetParameterNames() if name.startswith(NODULE_PREFIX)]
    return sorted((json.loads(node.GetParameter(name)) for name in names), key=lambda stored: stored["rank"])


class StoredScan:
    """Writes each change of a record to its node and to the results table. Change the record only through it."""

    def __init__(self, node: Any) -> None:
        """Read a node. Raises InputError, and leaves the node as it is, if a newer version wrote it."""
        require_known_version(versionOf(node), FORMAT_VERSION, "These results were saved")
        self.node = node
        nodules = storedNodules(node)
        self._ranks = {stored["id"]: stored["rank"] for stored in nodules}
        self.record = ScanRecord.from_json({**json.loads(node.GetParameter("scan")), "nodules": nodules})
        self.table = ResultsTable(node, VOLUME_ROLE, self.record)

    @classmethod
    def create(cls, volumeNode: Any, record: ScanRecord) -> StoredScan:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "Nodule results")
        node.SetAttribute(RECORD_ATTRIBUTE, "1")
        node.SetNodeReferenceID(VOLUME_ROLE, volumeNode.GetID() if volumeNode else None)
        node.SetParameter("version", str(FORMAT_VERSION))
        node.SetParameter("scan", json.dumps(record.header_to_json()))
        for rank, nodule in enumerate(record.nodules.values()):
            _writeNodule(node, nodule, rank)
        return cls(node)

    @property
    def volumeNode(self) -> Any:
        return self.node.GetNodeReference(VOLUME_ROLE)

    @property
    def pointsNode(self) -> Any:
        return self.node.GetNodeReference(POINTS_ROLE)

    @property
    def selected(self) -> Nodule | None:
        return self.record.nodules.get(self.node.GetParameter("selected"))

    def select(self, noduleId: str) -> None:
        self.node.SetParameter("selected", noduleId)

    def put(self, nodule: Nodule, inPlaceOf: str | None = None) -> None:
        """Add a nodule or replace the one with its ID. With `inPlaceOf`, it takes that nodule's position instead."""
        if inPlaceOf and inPlaceOf != nodule.id:
            self._ranks[nodule.id] = self._ranks[inPlaceOf]
            self.node.UnsetParameter(NODULE_PREFIX + inPlaceOf)
            if self.node.GetParameter("selected") == inPlaceOf:
                self.select(nodule.id)
        _writeNodule(self.node, nodule, self._ranks.setdefault(nodule.id, max(self._ranks.values(), default=0) + 1))
        isAppended = not inPlaceOf and nodule.id not in self.record.nodules
        self.record.put(nodule, inPlaceOf)
        if isAppended and self._ranks[nodule.id] < max(self._ranks.values()):  # Undo has brought it back to its place
            self.record.nodules = dict(sorted(self.record.nodules.items(), key=lambda item: self._ranks[item[0]]))
        self.table.update()

    def remove(self, noduleIds: Iterable[str]) -> None:
        """Remove nodules. If the selected one is among them, its nearest remaining neighbour is selected."""
        order, selected = [nodule.id for nodule in self.record.accepted], self.selected
        for noduleId in noduleIds:
            self.node.UnsetParameter(NODULE_PREFIX + noduleId)
            self.record.remove(noduleId)
        if selected and self.selected is None:
            position = order.index(selected.id) if selected.id in order else len(order)
            neighbours = [*reversed(order[:position]), *order[position:]]
            self.select(next((other for other in neighbours if other in self.record.nodules), ""))
        self.table.update()

    def setFact(self, name: str, given: object) -> None:
        self.record.set_fact(name, given)
        self.writeHeader()

    def setTypedFacts(self, typedFacts: dict[str, Any]) -> None:
        """Put back all that the reader had said of the patient and the scan."""
        record = self.record
        for name in record.typed_facts.keys() | typedFacts.keys():
            record.set_fact(name, typedFacts.get(name, record.header_facts.get(name)))
        self.writeHeader()

    def takeHeaders(self, scan: Scan) -> None:
        self.record.take_headers(scan)
        self.writeHeader()

    def writeHeader(self) -> None:
        """Store all of the record but its nodules."""
        self.node.SetParameter("scan", json.dumps(self.record.header_to_json()))
        self.table.rewrite()

    def sourceFiles(self) -> list[str]:
        """Return the files that the scan and the points were read from, which no export may replace."""
        storages = [node.GetStorageNode() for node in (self.volumeNode, self.pointsNode) if node]
        return [storage.GetFullNameFromFileName() for storage in storages if storage and storage.GetFileName()]


def _writeNodule(node: Any, nodule: Nodule, rank: int) -> None:
    node.SetParameter(NODULE_PREFIX + nodule.id, json.dumps({"rank": rank, **nodule.to_json()}))
