"""A segmentation of the lobes that the user has in the scene, such as TotalSegmentator's."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import slicer
import vtk

from noduletype.imaging.scan import LobeMap
from noduletype.location import Lobe

from .labelmaps import arrayOf
from .volumes import SWAP_RAS_LPS

_LEVELS = {"upper": "upper", "superior": "upper", "middle": "middle", "lower": "lower", "inferior": "lower"}
_ABBREVIATIONS = {
    "rul": Lobe.RIGHT_UPPER,
    "rml": Lobe.RIGHT_MIDDLE,
    "rll": Lobe.RIGHT_LOWER,
    "lul": Lobe.LEFT_UPPER,
    "lll": Lobe.LEFT_LOWER,
}
_FILLERS = {"lobe", "lung", "of", "the"}
_LOBES = {lobe.value: lobe for lobe in _ABBREVIATIONS.values()}


def lobeNamed(name: str) -> Lobe | None:
    """Return the lobe that a name such as "superior lobe of left lung" or "lung_upper_lobe_left" stands for."""
    words = set(re.findall(r"[a-z]+", name.lower()))
    if len(words) == 1:
        return _ABBREVIATIONS.get(words.pop())
    sides, levels = words & {"left", "right"}, {_LEVELS[word] for word in words & _LEVELS.keys()}
    if levels == {"middle"}:
        sides = sides or {"right"}
    # Any other word makes it something else, such as "right upper lobe nodule".
    if "lobe" not in words or words - _FILLERS - sides - _LEVELS.keys() or (len(sides), len(levels)) != (1, 1):
        return None
    return _LOBES.get(f"{sides.pop()}-{levels.pop()}")


class LobeSegmentation:
    """Finds a volume's lobe segmentation, and keeps its merged label map until that changes."""

    def __init__(self, volumeNode: Any) -> None:
        self._volumeNode = volumeNode
        self._state: tuple[Any, ...] = ()
        self._map: LobeMap | None = None

    def current(self) -> LobeMap | None:
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
            lobes = _lobeSegments(node)
            # With a lobe missing, points in it would be given to its neighbour.
            if len(set(lobes.values())) == len(_LOBES) and self._belongsToVolume(node, next(iter(lobes))):
                toWorld = vtk.vtkMatrix4x4()
                slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(node.GetParentTransformNode(), None, toWorld)
                toWorldRas = slicer.util.arrayFromVTKMatrix(toWorld)
                times = [node.GetBinaryLabelmapInternalRepresentation(each).GetMTime() for each in lobes]
                if (state := (node, lobes, times, toWorldRas.tolist())) != self._state:
                    self._state, self._map = state, _merged(node, lobes, toWorldRas)
                return self._map
        self._state, self._map = (), None
        return None

    def _belongsToVolume(self, node: Any, segmentId: str) -> bool:
        """Another scan's lobes must not be used. One that was loaded from a file is known by its grid."""
        parent = node.GetParentTransformNode()
        labelmap = node.GetBinaryLabelmapInternalRepresentation(segmentId)
        if labelmap is None or (parent and not parent.IsTransformToWorldLinear()):
            return False
        if source := node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole()):
            return source is self._volumeNode
        labelsToRas, rasToIjk = vtk.vtkMatrix4x4(), vtk.vtkMatrix4x4()
        labelmap.GetImageToWorldMatrix(labelsToRas)
        self._volumeNode.GetRASToIJKMatrix(rasToIjk)
        toIjk = slicer.util.arrayFromVTKMatrix(rasToIjk) @ slicer.util.arrayFromVTKMatrix(labelsToRas)
        return bool(np.allclose(toIjk, toIjk.round(), atol=0.01))


def _lobeSegments(node: Any) -> dict[str, Lobe]:
    segmentation = node.GetSegmentation()
    named = {each: lobeNamed(segmentation.GetSegment(each).GetName() or "") for each in segmentation.GetSegmentIDs()}
    return {each: lobe for each, lobe in named.items() if lobe}


def _merged(node: Any, lobes: dict[str, Lobe], toWorldRas: np.ndarray) -> LobeMap | None:
    segmentIds, image = vtk.vtkStringArray(), slicer.vtkOrientedImageData()
    for segmentId in lobes:
        segmentIds.InsertNextValue(segmentId)
    node.GenerateMergedLabelmapForAllSegments(image, slicer.vtkSegmentation.EXTENT_UNION_OF_SEGMENTS, None, segmentIds)
    if image.IsEmpty():
        return None
    labelsKji, ijkToLps = arrayOf(image)
    toWorldLps = SWAP_RAS_LPS @ toWorldRas @ SWAP_RAS_LPS
    return LobeMap(labelsKji.astype(np.uint8), toWorldLps @ ijkToLps, dict(enumerate(lobes.values(), 1)))
