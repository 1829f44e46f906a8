"""The top of the Classify tab: which CT, and marking nodules in it."""

from __future__ import annotations

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ..scene import points
from ..scene.logic import NoduleLogic
from ..scene.open_scan import OpenScan
from ..scene.volumes import switchWindow
from ..widgets.node_selector import NodeSelector
from ..widgets.style import button, column, plainLabel, row, setTextSize, shortcut


class Toolbar(qt.QWidget):
    def __init__(self, logic: NoduleLogic) -> None:
        super().__init__()
        self._logic = logic
        self.volumes = NodeSelector(
            "vtkMRMLScalarVolumeNode",
            _("None"),
            _("The chest CT to read. It follows the slice views."),
            logic.setVolume,
        )
        self.stopPlacing = self._action(lambda scan: points.stopPlacing(scan.case.pointsNode))
        place, delete = self._action(_togglePlacing), self._action(OpenScan.deleteSelected)
        window = self._action(lambda scan: switchWindow(scan.case.volumeNode))
        hide = self._action(lambda scan: scan.showMarks(not scan.showsMarks))
        self.windowButton = button(_("Window"), _("Switch between the lung and mediastinal windows (W)."), window)
        self.markButton = button("", _("Then click the nodule in a slice view. Esc cancels."), place)
        self.hideButton = button(_("Hide"), _("Hide the points, outline and axes, to see the nodule (H)."), hide)
        self.deleteButton = button(_("Delete"), _("Remove the selected nodule and its point."), delete)
        self.markButton.checkable = self.hideButton.checkable = True
        setTextSize(self.markButton, 1.05, bold=True)
        actions = (self.markButton, self.hideButton, self.deleteButton)
        for widget in actions:
            widget.setMinimumHeight(2 * self.fontMetrics().height() + 2)
        column(
            self,
            row(plainLabel(_("CT"), wrap=False), self.volumes.box, self.windowButton, stretch=1),
            row(*actions, stretch=0),
        )
        keys = {"N": place, "W": window, "H": hide, "Esc": self.stopPlacing}
        self._keys = {key: shortcut(self, key, action) for key, action in keys.items()}

    def display(self) -> None:
        scan = self._logic.current
        isPlacing = scan is not None and points.isPlacing(scan.case.pointsNode)
        self.volumes.display(self._logic.volumeNode)
        self.markButton.enabled = self.windowButton.enabled = scan is not None
        self.markButton.checked = self._keys["Esc"].enabled = isPlacing
        self.markButton.text = _("Click the nodule…") if isPlacing else _("Mark a nodule (N)")
        self.hideButton.enabled = self.deleteButton.enabled = bool(scan and scan.case.nodules)
        self.hideButton.checked = scan is not None and not scan.showsMarks

    def _action(self, act: Callable[[OpenScan], None]) -> Callable[[], None]:
        def run() -> None:
            if self._logic.current:
                act(self._logic.current)
                self._logic.onChange()

        return run


def _togglePlacing(scan: OpenScan) -> None:
    if points.isPlacing(scan.case.pointsNode):
        points.stopPlacing(scan.case.pointsNode)
    else:
        scan.startPlacing()
