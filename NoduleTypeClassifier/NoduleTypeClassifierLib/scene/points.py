"""Point lists: making one, reading it, and Slicer's place mode."""

from __future__ import annotations

from typing import Any, NamedTuple

import slicer

from noduletype.errors import InputError
from noduletype.geometry import Point, swap_ras_lps

MAX_POINTS = 1000
_MADE_FOR_ROLE = "NoduleTypeClassifier.madeFor"
_COLOR_RGB = (0.9, 0.62, 0.0)


class Mark(NamedTuple):
    name: str
    pointLps: Point
    placedOn: Any  # the volume under the mouse when it was placed, if this module can know


def newPointList(volumeNode: Any) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", f"{volumeNode.GetName()} nodules")
    node.SetNodeReferenceID(_MADE_FOR_ROLE, volumeNode.GetID())
    node.SetControlPointLabelFormat("N%d")
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetGlyphType(display.Circle2D)  # open and small, so that the nodule stays visible
    display.SetGlyphScale(1.2)
    display.SetTextScale(2.8)
    display.SetSelectedColor(_COLOR_RGB)
    return node


def requireShort(pointsNode: Any) -> None:
    if pointsNode and pointsNode.GetNumberOfDefinedControlPoints() > MAX_POINTS:
        raise InputError(f"This point list is over the limit of {MAX_POINTS:,} points. Use nodule-type batch for it.")


def readMarks(pointsNode: Any, volumeNode: Any) -> dict[str, Mark]:
    """The placed points by ID. The preview that follows the mouse in place mode is not one."""
    if pointsNode is None:
        return {}
    requireShort(pointsNode)
    isOwn = pointsNode.GetNodeReference(_MADE_FOR_ROLE) is volumeNode  # any other list is used here on purpose
    marks = {}
    for index in range(pointsNode.GetNumberOfControlPoints()):
        if pointsNode.GetNthControlPointPositionStatus(index) == pointsNode.PositionDefined:
            under = isOwn and slicer.mrmlScene.GetNodeByID(pointsNode.GetNthControlPointAssociatedNodeID(index))
            marks[pointsNode.GetNthControlPointID(index)] = Mark(
                pointsNode.GetNthControlPointLabel(index),
                swap_ras_lps(pointsNode.GetNthControlPointPositionWorld(index)),
                under if under and under.IsA("vtkMRMLVolumeNode") else None,
            )
    return marks


def interactionNode() -> Any:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def _selectionNode() -> Any:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton")


def startPlacing(pointsNode: Any) -> None:
    """The next click in a view adds one point to the list."""
    _selectionNode().SetReferenceActivePlaceNodeClassName(pointsNode.GetClassName())
    _selectionNode().SetActivePlaceNodeID(pointsNode.GetID())
    interaction = interactionNode()
    interaction.SetPlaceModePersistence(False)
    interaction.SetCurrentInteractionMode(interaction.Place)


def stopPlacing(pointsNode: Any) -> None:
    if isPlacing(pointsNode):
        interactionNode().SwitchToViewTransformMode()


def isPlacing(pointsNode: Any) -> bool:
    interaction = interactionNode()
    return (
        pointsNode is not None
        and interaction is not None
        and interaction.GetCurrentInteractionMode() == interaction.Place
        and _selectionNode().GetActivePlaceNodeID() == pointsNode.GetID()
    )
