"""Brings the scenes that releases 0.1.0 and 0.2.0 saved up to today's format."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Any

import slicer

from noduletype.case import Nodule, ScanRecord
from noduletype.case.nodule import new_id
from noduletype.guidelines import parse_values

from . import points
from .nodes import removeNode
from .outline_editing import removeOutlineNode
from .results_table import TABLE_ROLE
from .stored_scan import POINTS_ROLE, RECORD_ATTRIBUTE, VOLUME_ROLE, StoredScan, recordNodes, storedNodules, versionOf


def upgradeScene() -> None:
    """Replace each scan's nodes of format 1, of which it had one for each point list, by one record."""
    byVolume = defaultdict(list)
    for node in recordNodes():
        if versionOf(node) == 1:
            byVolume[node.GetNodeReference(VOLUME_ROLE) or node].append(node)
    for nodes in byVolume.values():
        _upgradeScan(sorted(nodes, key=lambda node: int(node.GetAttribute(RECORD_ATTRIBUTE))))


def _upgradeScan(nodes: list[Any]) -> None:
    """Merge one scan's nodes into a record. The last was opened last, so it has the current facts and selection."""
    volumeNode = nodes[-1].GetNodeReference(VOLUME_ROLE)
    # Format 1 does not say which facts came from DICOM, so those that it lacks may have been struck out.
    facts = {"age": None, "sex": None, **parse_values(json.loads(nodes[-1].GetParameter("patient") or "{}"))}
    record, selectedId = ScanRecord(typed_facts=facts), ""
    for node in nodes:
        for old in storedNodules(node):
            nodule = Nodule.from_json(_renamed(old))
            record.put(nodule)
            if old["id"] == node.GetParameter("selected"):
                selectedId = nodule.id
    stored = StoredScan.create(volumeNode, record)
    stored.select(selectedId)
    for node in nodes:
        pointsNode = node.GetNodeReference(POINTS_ROLE)
        if pointsNode and volumeNode and pointsNode.GetNodeReference(points.MADE_FOR_ROLE) is volumeNode:
            stored.node.SetNodeReferenceID(POINTS_ROLE, pointsNode.GetID())
        elif pointsNode:  # the user's own list, whose points would now be drawn twice
            pointsNode.SetDisplayVisibility(False)
        # These were saved although they are only drawings, and their files may be another scene's.
        for role in ("center", "long_mm", "short_mm", TABLE_ROLE):
            removeNode(node.GetNodeReference(role))
        if outlineNode := node.GetNodeReference("outline"):
            # Its segment had the ID of a control point, which is a number. Segment Editor's IDs never are.
            ownIds = [each for each in outlineNode.GetSegmentation().GetSegmentIDs() if each.isdigit()]
            removeOutlineNode(outlineNode, ownIds, volumeNode)
        slicer.mrmlScene.RemoveNode(node)


def _renamed(old: dict[str, Any]) -> dict[str, Any]:
    place = old["place"]
    return {
        "id": new_id(),
        "origin": "clicked",
        "status": "accepted",
        "detection": None,
        "earlier_id": None,
        "place": {
            "click_lps": place["clickLps"],
            "world_to_scan": place["worldToVolume"],
            "probe_hu": place["probeHu"],
        },
        "review": old["review"],
        "problem": old["problem"],
        "model_outline": old["modelOutline"],
        "reader_outline": old["readerOutline"],
        "reader_axes": old["readerAxes"],
        "set_aside": old["setAside"] and _renamed(old["setAside"]),
    }
