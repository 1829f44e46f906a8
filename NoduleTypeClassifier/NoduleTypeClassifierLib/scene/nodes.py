"""Adding and removing the nodes that this module only draws with."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import slicer


def isInScene(node: Any) -> bool:
    return node is not None and node.GetScene() is not None


def interactionNode() -> Any:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def selectionNode() -> Any:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton")


def addDrawingNode(className: str, name: str) -> Any:
    """Add a node that is shown in the views but is never saved, and that no node selector offers."""
    node = getattr(slicer, className)()
    node.SetName(name)
    node.SetHideFromEditors(True)
    node.SetSaveWithScene(False)
    with _placeModeKept():
        slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    excludeFromSaving(node)
    return node


def excludeFromSaving(node: Any) -> None:
    for part in (node, node.GetDisplayNode()):
        part.SetSaveWithScene(False)


def removeNode(node: Any) -> None:
    """Remove a node, if it is still in the scene, with its display and storage nodes."""
    if not isInScene(node):
        return
    for part in (node, node.GetNodeReference("display"), node.GetNodeReference("storage")):
        if isInScene(part):
            slicer.mrmlScene.RemoveNode(part)


@contextmanager
def _placeModeKept() -> Iterator[None]:
    """Undo what Slicer does when any markups node is added: it makes that node the one that clicks are placed in."""
    selection, interaction = selectionNode(), interactionNode()
    className, nodeId = selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID()
    mode = interaction.GetCurrentInteractionMode()
    yield
    if (selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID()) != (className, nodeId):
        selection.SetReferenceActivePlaceNodeClassName(className)
        selection.SetActivePlaceNodeID(nodeId)
        interaction.SetCurrentInteractionMode(mode)
