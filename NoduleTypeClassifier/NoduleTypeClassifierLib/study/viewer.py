"""Shows a study's case in the slice views.

The scene gets one volume and one box, both with fixed names. Corner annotations and the data probe take their text from
those names and from a volume's DICOM attributes, of which this one has none.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import slicer

from noduletype.base.geometry import Point, swap_ras_lps
from noduletype.imaging.pictures import LUNG_WINDOW, MEDIASTINAL_WINDOW
from noduletype.io.images import read_stored_scan
from noduletype.study.pack import Pack, PackCase

from ..scene.nodes import addDrawingNode, excludeFromSaving, isInScene, removeNode
from ..scene.volumes import jumpTo, setMip, setWindow, showVolume, volumeFromScan

FIELD_OF_VIEW_MM = 80.0
MARK_SIDE_MM = 32.0  # the same for every case, so that it says nothing of size
_MARK_COLOR = (1.0, 0.82, 0.25)
_USER_DATA = ("vtkMRMLDisplayableNode", "vtkMRMLTableNode", "vtkMRMLTextNode", "vtkMRMLSequenceNode")


def sceneHasData() -> bool:
    nodes = (node for kind in _USER_DATA for node in slicer.util.getNodesByClass(kind))
    return any(node.GetSaveWithScene() and not node.GetHideFromEditors() for node in nodes)


class CaseViewer:
    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        self.volumeNode: Any = None
        self.markNode: Any = None
        self.isMediastinal = False
        self._scanPath: Path | None = None
        self._pointLps: Point = (0.0, 0.0, 0.0)

    def show(self, case: PackCase) -> None:
        """Centre on a case in a lung window. After an InputError the views are empty, never on the last scan."""
        scanPath, pointLps = self._pack.scan_path(case), case.point_lps
        if scanPath != self._scanPath or not isInScene(self.volumeNode) or not isInScene(self.markNode):
            self.clear()
            self._pack.require_intact(case)
            scan = read_stored_scan(scanPath)
            self.volumeNode, self.markNode = volumeFromScan(scan, "Study scan", hidden=True), _newMark()
            excludeFromSaving(self.volumeNode)
            self._scanPath = scanPath
        self._pointLps = pointLps
        self.markNode.SetCenter(*swap_ras_lps(pointLps))
        self.setMarkVisible(True)
        self.setMediastinal(False)
        self.recenter()

    def recenter(self) -> None:
        """Centre the views on the case. This also undoes a reader's panning, zooming and tilting."""
        if isInScene(self.volumeNode):
            for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
                sliceNode.SetOrientationToDefault()
            setMip(False)
            showVolume(self.volumeNode)
            jumpTo(self._pointLps, FIELD_OF_VIEW_MM)

    @property
    def isMarkVisible(self) -> bool:
        return isInScene(self.markNode) and bool(self.markNode.GetDisplayVisibility())

    def setMarkVisible(self, visible: bool) -> None:
        if isInScene(self.markNode):
            self.markNode.SetDisplayVisibility(visible)

    def setMediastinal(self, isMediastinal: bool) -> None:
        self.isMediastinal = isMediastinal
        if isInScene(self.volumeNode):
            setWindow(self.volumeNode, MEDIASTINAL_WINDOW if isMediastinal else LUNG_WINDOW)

    def clear(self) -> None:
        removeNode(self.volumeNode)
        removeNode(self.markNode)
        self.volumeNode = self.markNode = self._scanPath = None


def _newMark() -> Any:
    """Make the box that marks a case. A point's glyph would cover the nodule, and vanish as the reader scrolls."""
    mark = addDrawingNode("vtkMRMLMarkupsROINode", "Study mark")
    mark.SetSize(*[MARK_SIDE_MM] * 3)
    mark.SetLocked(True)
    display = mark.GetDisplayNode()
    display.SetFillVisibility(False)
    display.SetHandlesInteractive(False)
    display.SetUseGlyphScale(False)
    display.SetGlyphSize(0.0)
    display.SetSelectedColor(*_MARK_COLOR)
    display.SetPointLabelsVisibility(False)
    display.SetPropertiesLabelVisibility(False)
    display.SetVisibility3D(False)
    return mark
