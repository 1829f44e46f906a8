"""Point lists: a scan's own, a user's, and Slicer's place mode."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import slicer

from noduletype.base.geometry import Point, swap_ras_lps
from noduletype.case import Nodule
from noduletype.case.place import is_same_point
from noduletype.errors import InputError

from .nodes import interactionNode, selectionNode

MAX_POINTS = 1000
MADE_FOR_ROLE = "NoduleTypeClassifier.madeFor"
ACCEPTED_RGB, PROPOSED_RGB = (0.9, 0.62, 0.0), (0.85, 0.45, 0.95)


class ControlPoint(NamedTuple):
    name: str
    pointLps: Point
    placedOn: Any  # the volume that was under the mouse, if it was placed with the mouse


def newPointList(volumeNode: Any) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", f"{volumeNode.GetName()} nodules")
    node.SetNodeReferenceID(MADE_FOR_ROLE, volumeNode.GetID())
    node.SetControlPointLabelFormat("N%d")
    node.CreateDefaultDisplayNodes()
    stylePoints(node, ACCEPTED_RGB)
    return node


def stylePoints(node: Any, colorRgb: tuple[float, float, float]) -> None:
    display = node.GetDisplayNode()
    display.SetGlyphType(display.Circle2D)  # open and small, so that the nodule stays visible
    display.SetGlyphScale(1.2)
    display.SetPointLabelsVisibility(False)  # they would cover the nodules, so `Labels` draws them
    display.SetSelectedColor(colorRgb)


def requireWithinLimit(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"This is over the limit of {MAX_POINTS:,} points in a scan. Use nodule-type batch for it.")


def readPoints(pointsNode: Any) -> dict[str, ControlPoint]:
    """Return the placed points by their ID. The preview that follows the mouse in place mode is not one."""
    if pointsNode is None:
        return {}
    requireWithinLimit(pointsNode.GetNumberOfDefinedControlPoints())
    found = {}
    for index in range(pointsNode.GetNumberOfControlPoints()):
        if pointsNode.GetNthControlPointPositionStatus(index) == pointsNode.PositionDefined:
            under = slicer.mrmlScene.GetNodeByID(pointsNode.GetNthControlPointAssociatedNodeID(index))
            found[pointsNode.GetNthControlPointID(index)] = ControlPoint(
                pointsNode.GetNthControlPointLabel(index),
                swap_ras_lps(pointsNode.GetNthControlPointPositionWorld(index)),
                under if under and under.IsA("vtkMRMLVolumeNode") else None,
            )
    return found


def addPoint(pointsNode: Any, pointLps: Point, name: str = "") -> str:
    """Add a point and return its ID. Without a name, Slicer numbers it."""
    if number := re.fullmatch(r"N(\d{1,6})", name):  # so that no later point gets this name too
        pointsNode.SetLastUsedControlPointNumber(max(pointsNode.GetLastUsedControlPointNumber(), int(number[1])))
    return pointsNode.GetNthControlPointID(pointsNode.AddControlPointWorld(swap_ras_lps(pointLps), name))


def movePoint(pointsNode: Any, pointId: str, pointLps: Point) -> None:
    index = pointsNode.GetNthControlPointIndexByID(pointId)
    if not is_same_point(swap_ras_lps(pointsNode.GetNthControlPointPositionWorld(index)), pointLps):
        pointsNode.SetNthControlPointPositionWorld(index, swap_ras_lps(pointLps))


def freeNumber(pointsNode: Any, name: str) -> None:
    """Let the next point have the name of the newest one, which has been removed again."""
    lastNumber = pointsNode.GetLastUsedControlPointNumber()
    if name == f"N{lastNumber}":
        pointsNode.SetLastUsedControlPointNumber(lastNumber - 1)


def writePoints(pointsNode: Any, nodules: Sequence[Nodule]) -> dict[str, str]:
    """Make a list hold exactly these nodules' points. Returns each nodule's ID by the ID of its point."""
    present = readPoints(pointsNode) if pointsNode.GetNumberOfControlPoints() == len(nodules) else {}
    isAlreadyRight = len(present) == len(nodules) and all(
        point.name == nodule.name and is_same_point(point.pointLps, nodule.place.click_lps)
        for point, nodule in zip(present.values(), nodules)
    )
    if isAlreadyRight and nodules:  # which keeps what else the user gave the points, such as descriptions
        for index, nodule in enumerate(nodules):
            if not nodule.problem:  # Slicer gives imported volumes new IDs, but does not update these
                pointsNode.SetNthControlPointAssociatedNodeID(index, "")
        return {pointId: nodule.id for pointId, nodule in zip(present, nodules)}
    with slicer.util.NodeModify(pointsNode):
        pointsNode.RemoveAllControlPoints()
        return {addPoint(pointsNode, nodule.place.click_lps, nodule.name): nodule.id for nodule in nodules}


def offerToToolbar(pointsNode: Any) -> None:
    """Have Slicer's Place button add to this list, or with None to no list, unless the user has chosen their own."""
    active = slicer.mrmlScene.GetNodeByID(selectionNode().GetActivePlaceNodeID() or "")
    if active is not pointsNode and (active is None or active.GetNodeReferenceID(MADE_FOR_ROLE)):
        activate(pointsNode)


def activate(pointsNode: Any) -> None:
    className = pointsNode.GetClassName() if pointsNode else "vtkMRMLMarkupsFiducialNode"
    selectionNode().SetReferenceActivePlaceNodeClassName(className)
    selectionNode().SetActivePlaceNodeID(pointsNode.GetID() if pointsNode else None)


def startPlacing(pointsNode: Any, staysOn: bool) -> None:
    """Have the next click in a view add a point to the list or, with `staysOn`, every click until it is stopped."""
    activate(pointsNode)
    interaction = interactionNode()
    interaction.SetPlaceModePersistence(staysOn)
    interaction.SetCurrentInteractionMode(interaction.Place)


def stopPlacing(pointsNode: Any) -> None:
    if isPlacing(pointsNode):
        interactionNode().SwitchToViewTransformMode()


def staysPlacing() -> bool:
    return bool(interactionNode().GetPlaceModePersistence())


def isPlacing(pointsNode: Any) -> bool:
    interaction = interactionNode()
    return (
        pointsNode is not None
        and interaction is not None
        and interaction.GetCurrentInteractionMode() == interaction.Place
        and selectionNode().GetActivePlaceNodeID() == pointsNode.GetID()
    )
