"""The top of the Classify tab: which CT, and marking nodules in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from ..scene.logic import NoduleLogic
from ..scene.model import ModelState
from ..scene.open_scan import OpenScan
from ..scene.volumes import setMip, showsMip, switchWindow
from ..widgets.keys import Keyboard, shortcut
from ..widgets.node_selector import NodeSelector
from ..widgets.style import button, column, plainLabel, row, setTextSize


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
        window = self._action(lambda current: switchWindow(current.stored.volumeNode))
        hide = self._action(lambda current: current.showMarks(not current.showsMarks))
        self.windowButton = button(_("Window"), _("Switch between the lung and mediastinal windows (W)."), window)
        mip = self._action(lambda _current: setMip(not showsMip()))
        self.mipButton = button(_("MIP"), _("Show a 10 mm maximum intensity projection (M)."), mip)
        self.findButton = button(
            _("Find nodules"), _("Search the whole scan, and propose what it finds (D)."), self._find
        )
        self.markButton = button("", _("Then click the nodule in a slice view. Esc cancels."), place)
        self.hideButton = button(_("Hide"), _("Hide the points, outline and axes, to see the nodule (H)."), hide)
        self.deleteButton = button(_("Delete"), _("Remove the selected nodule and its point."), delete)
        undo = self._action(OpenScan.undo)
        self.undoButton = button(_("Undo"), _("Take back the last Accept, Reject or Delete (U)."), undo)
        self.markButton.checkable = self.hideButton.checkable = self.mipButton.checkable = True
        setTextSize(self.markButton, 1.05, bold=True)
        actions = (self.markButton, self.findButton, self.deleteButton, self.undoButton)
        for widget in actions:
            widget.setMinimumHeight(2 * self.fontMetrics().height() + 2)
        viewButtons = (self.windowButton, self.mipButton, self.hideButton)
        for widget in (*viewButtons, self.deleteButton, self.undoButton):  # Qt's own minimum would widen the panel
            widget.setFixedWidth(self.fontMetrics().horizontalAdvance(widget.text) + 16)
        column(
            self,
            row(plainLabel(_("CT"), wrap=False), self.volumes.box, *viewButtons, stretch=1),
            row(*actions, stretch=0),
        )
        for key, action in {
            "N": place,
            "W": window,
            "H": hide,
            "M": mip,
            "U": undo,
            "D": lambda: self.findButton.click(),
        }.items():
            keyboard.bind(self, key, action)
        self._escapeKey = shortcut(self, "Esc", self.stopPlacing)

    def display(self) -> None:
        current = self._logic.current
        isPlacing = current is not None and current.isPlacing
        self.volumes.display(self._logic.volumeNode)
        self.markButton.enabled = self.windowButton.enabled = self.mipButton.enabled = current is not None
        self.mipButton.checked = showsMip()
        isModelFree = self._logic.model.state is ModelState.READY and not self._logic.isSearching
        self.findButton.enabled = current is not None and isModelFree
        self.markButton.checked = self._escapeKey.enabled = isPlacing
        self.markButton.text = _("Click the nodule…") if isPlacing else _("Mark a nodule (N)")
        self.hideButton.enabled = bool(current and current.record.nodules)
        self.deleteButton.enabled = bool(current and current.selected)
        self.undoButton.enabled = bool(current and current.history.canUndo)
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


def _togglePlacing(current: OpenScan) -> None:
    if current.isPlacing:
        current.stopPlacing()
    else:
        current.startPlacing()
