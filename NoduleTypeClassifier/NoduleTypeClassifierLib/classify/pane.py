"""What stands beside the slice views: the selected nodule's rotated views, and the table of all nodules."""

from __future__ import annotations

from functools import partial

import qt
from slicer.i18n import tr as _

from noduletype.case import ScanRecord

from ..scene.logic import NoduleLogic
from ..widgets.keys import Keyboard
from ..widgets.style import column, plainLabel
from .change_card import ChangeCard
from .nodule_table import NoduleTable
from .outlook import Outlook
from .rotated_views import RotatedViews


class Pane(qt.QWidget):
    def __init__(self, logic: NoduleLogic, keyboard: Keyboard) -> None:
        super().__init__()
        self._logic = logic
        self.title = plainLabel(bold=True)
        self.views = RotatedViews()
        self.keysHelp = plainLabel(
            _(
                "N\tMark a nodule; Shift+N marks several\n"
                "D\tFind nodules\n"
                "A, X\tAccept or reject a proposal\n"
                "C\tConfirm the type; Shift+C confirms all\n"
                "1 to 6\tGive your own type\n"
                "J, K\tNext or previous nodule\n"
                "Z\tZoom in or out\n"
                "W, M, H\tWindow, MIP, hide the marks\n"
                "U\tUndo\n"
                "Shift+R\tCopy the report"
            )
        )
        self.keysHelp.alignment = qt.Qt.AlignTop
        self.change = ChangeCard(logic, keyboard)
        self.table = NoduleTable(self._select, lambda: logic.onChange())
        keyboard.allowIn(self.table)
        for key, step in {"J": 1, "K": -1}.items():
            keyboard.bind(self.table, key, partial(self.table.selectNext, step))
        self._top = qt.QWidget()
        column(self._top, self.title, self.views, self.keysHelp, spacing=3).setStretch(2, 1)
        self.keysHelp.visible = False
        self._top.setFixedHeight(self._top.sizeHint.height())  # so that the table's rows stay under the mouse
        column(self, self._top, self.change, self.table).setStretch(2, 1)

    def display(self, outlook: Outlook, isBesideViews: bool) -> None:
        current = self._logic.current
        selected = current.selected if current else None
        finding = selected.review.finding if selected else None
        self.title.text = _("What the network saw") if finding else _("Keys")
        self.views.visible, self.keysHelp.visible = finding is not None, finding is None
        if current and selected and finding:
            self.views.display(current.scan, finding, selected.review.is_nodule)
        else:
            self.views.forget()
        self.change.display()
        self.table.display(current.record if current else ScanRecord(), selected, outlook)
        self.table.fitHeight(isBesideViews)
        self.table.fitWidth(isBesideViews and bool(current and current.comparing.shown))
        self._top.visible = isBesideViews or finding is not None
        self.table.visible = isBesideViews or self.table.rowCount > 0

    def _select(self, noduleId: str) -> None:
        if self._logic.current:
            self._logic.current.select(noduleId)
