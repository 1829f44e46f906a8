"""The top of the Classify tab: which CT, and marking nodules in it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..scene.open_scan import OpenScan
from ..scene.points import staysPlacing
from ..scene.volumes import setMip, showsMip, switchWindow
from ..widgets.keys import Keyboard, shortcut
from ..widgets.node_selector import NodeSelector
from ..widgets.style import button, column, fitToText, plainLabel, row, setTextSize


class Toolbar(qt.QWidget):
    def __init__(self, logic: NoduleLogic, keyboard: Keyboard) -> None:
        super().__init__()
        self._logic, self._keyboard = logic, keyboard
        self.volumes = NodeSelector(
            "vtkMRMLScalarVolumeNode",
            _("None"),
            _("The chest CT to read. It follows the slice views."),
            self._chooseVolume,
        )
        self.stopPlacing = self._action(OpenScan.stopPlacing)
        place, delete = self._action(_togglePlacing), self._action(OpenScan.deleteSelected)
        placeSeveral = self._action(partial(_togglePlacing, staysOn=True))
        zoom = self._action(OpenScan.switchZoom)
        window = self._action(lambda current: switchWindow(current.stored.volumeNode))
        hide = self._action(lambda current: current.showMarks(not current.showsMarks))
        self.windowButton = button(_("Window"), _("Switch between the lung and mediastinal windows (W)."), window)
        mip = self._action(lambda _current: setMip(not showsMip()))
        self.mipButton = button(_("MIP"), _("Show a 10 mm maximum intensity projection (M)."), mip)
        self.zoomButton = button(_("Zoom"), _("Switch between the selected nodule and the whole scan (Z)."), zoom)
        self.findButton = button(
            _("Find nodules"), _("Search the whole scan, and propose what it finds (D)."), self._find
        )
        self.markButton = button("", _("Then click the nodule in a slice view (N). Esc cancels."), place)
        self.severalButton = button(
            _("Several"), _("Mark a nodule with each click, until Esc (Shift+N)."), placeSeveral
        )
        self.hideButton = button(_("Hide"), _("Hide the points, outline and axes, to see the nodule (H)."), hide)
        self.deleteButton = button(_("Delete"), _("Remove the selected nodule and its point."), delete)
        undo = self._action(OpenScan.undo)
        self.undoButton = button(_("Undo"), "", undo)
        for widget in (self.markButton, self.severalButton, self.hideButton, self.mipButton):
            widget.checkable = True
        setTextSize(self.markButton, bold=True)
        actions = (self.markButton, self.severalButton, self.findButton, self.deleteButton, self.undoButton)
        viewButtons = (self.windowButton, self.mipButton, self.zoomButton, self.hideButton)
        fitToText(*viewButtons, *actions[1:])
        self.markButton.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.volumes.box.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        column(
            self,
            row(plainLabel(_("CT"), wrap=False), self.volumes.box, *viewButtons, stretch=1),
            row(*actions, stretch=0),
            spacing=4,
        )
        for key, action in {
            "N": place,
            "Shift+N": placeSeveral,
            "Z": zoom,
            "W": window,
            "H": hide,
            "M": mip,
            "U": undo,
            "Ctrl+Z": undo,
            "D": lambda: self.findButton.click(),
        }.items():
            keyboard.bind(self, key, action)
        self._escapeKey = shortcut(self, "Esc", self.stopPlacing)

    def display(self) -> None:
        current = self._logic.current
        isPlacing = current is not None and current.isPlacing
        isMarking = current is not None and isPlacing and not current.matching.isPicking
        self.volumes.display(self._logic.volumeNode)
        for widget in (self.markButton, self.severalButton, self.windowButton, self.mipButton, self.zoomButton):
            widget.enabled = current is not None
        self.mipButton.checked = showsMip()
        isModelFree = self._logic.model.state is ModelState.READY and not self._logic.isSearching
        self.findButton.enabled = current is not None and isModelFree
        self.markButton.checked, self._escapeKey.enabled = isMarking, isPlacing
        self.severalButton.checked = isPlacing and staysPlacing()
        self.markButton.text = _("Click it…") if isMarking else _("Mark a nodule")
        self.hideButton.enabled = bool(current and current.record.nodules)
        self.deleteButton.enabled = bool(current and current.selected)
        undone = current.history.title if current else ""
        self.undoButton.enabled = bool(undone)
        self.undoButton.toolTip = _("Take back {change} (U).").format(change=undone or _("your last change"))
        self.hideButton.checked = current is not None and not current.showsMarks

    def _find(self) -> None:
        self._logic.findNodules()
        self._keyboard.focusViews()

    def _chooseVolume(self, volumeNode: Any) -> None:
        if volumeNode is not self._logic.volumeNode or self._logic.refusal:
            self._logic.setVolume(volumeNode)
        self._keyboard.focusViews()

    def _action(self, act: Callable[[OpenScan], None]) -> Callable[[], None]:
        def run() -> None:
            if self._logic.current:
                act(self._logic.current)
                self._logic.onChange()

        return run


def _togglePlacing(current: OpenScan, staysOn: bool = False) -> None:
    if current.isPlacing and not current.matching.isPicking and (staysPlacing() or not staysOn):
        current.stopPlacing()
    else:
        current.startPlacing(staysOn=staysOn)
