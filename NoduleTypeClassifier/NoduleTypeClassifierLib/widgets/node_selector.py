"""Slicer's node selector, passing on only the user's choices and not those that it or the program makes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import slicer


class NodeSelector:
    def __init__(self, nodeType: str, noneText: str, toolTip: str, onChoose: Callable[[Any], None]) -> None:
        self.box = slicer.qMRMLNodeComboBox()
        self.box.nodeTypes = [nodeType]
        self.box.noneEnabled = True
        self.box.noneDisplay = noneText
        self.box.addEnabled = self.box.removeEnabled = False
        self.box.toolTip = toolTip
        self.box.setMRMLScene(slicer.mrmlScene)
        self.box.connect("nodeActivated(vtkMRMLNode*)", onChoose)

    def display(self, node: Any) -> None:
        if self.box.currentNode() is not node:
            # The selector sets its node by sending itself an Enter key, and so emits nodeActivated as for a user.
            wasBlocked = self.box.blockSignals(True)
            self.box.setCurrentNode(node)
            self.box.blockSignals(wasBlocked)
