"""The scan's nodules, one a row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.case.nodule import Decision, Nodule
from noduletype.imaging.pictures import TYPE_COLORS

from ..widgets.style import typeName

_VISIBLE_ROWS = 4


class NoduleTable(qt.QTableWidget):
    def __init__(self, title: str, onSelect: Callable[[str], None]) -> None:
        super().__init__()
        self._shown: list[Nodule] = []
        self._onSelect = onSelect
        self._isDisplaying = False
        self._icons = {kind: _swatch(color) for kind, color in TYPE_COLORS.items()}
        self.setColumnCount(4)
        self.setHorizontalHeaderLabels([title, _("Type"), _("Long axis"), _("Status")])
        self.toolTip = _("Select a nodule to bring it into the slice views. Rename it in the Markups module.")
        self.selectionBehavior = qt.QAbstractItemView.SelectRows
        self.selectionMode = qt.QAbstractItemView.SingleSelection
        self.editTriggers = qt.QAbstractItemView.NoEditTriggers
        self.horizontalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOff
        self.showGrid = self.wordWrap = self.tabKeyNavigation = False
        self.iconSize = qt.QSize(10, 10)
        self._rowHeight = self.fontMetrics().height() + 7
        self.verticalHeader().visible = False
        self.verticalHeader().minimumSectionSize = self.verticalHeader().defaultSectionSize = self._rowHeight
        # Sizing a column to its contents would measure every row at each click.
        header = self.horizontalHeader()
        header.setSectionResizeMode(qt.QHeaderView.Stretch)
        header.setSectionResizeMode(1, qt.QHeaderView.Fixed)
        header.resizeSection(1, 30 + max(self.fontMetrics().horizontalAdvance(typeName(kind)) for kind in TYPE_COLORS))
        header.defaultAlignment = qt.Qt.AlignLeft | qt.Qt.AlignVCenter
        header.highlightSections = False
        self.connect("currentCellChanged(int,int,int,int)", self._onRow)
        self.connect("cellClicked(int,int)", self._onRow)

    def display(self, nodules: Sequence[Nodule], selected: Nodule | None) -> None:
        """Show the nodules, rewriting only the rows that have changed."""
        self._isDisplaying = True
        if len(nodules) != len(self._shown):
            self.setRowCount(len(nodules))
            rows = min(len(nodules), _VISIBLE_ROWS)
            self.setFixedHeight(
                self.horizontalHeader().sizeHint.height() + rows * self._rowHeight + 2 * self.frameWidth
            )
        for line, nodule in enumerate(nodules):
            if line >= len(self._shown) or nodule is not self._shown[line]:
                self._fill(line, nodule)
        self._shown = list(nodules)
        self.visible = bool(nodules)
        if selected not in self._shown:
            self.setCurrentCell(-1, -1)
        elif selected and self.currentRow() != self._shown.index(selected):
            self.setCurrentCell(self._shown.index(selected), 0)
        self._isDisplaying = False

    def _fill(self, line: int, nodule: Nodule) -> None:
        review = nodule.review
        longMm = review.values.get("long_mm") if review.is_nodule else None
        texts = (
            review.name,
            typeName(review.type) if review.type else "–",
            f"{longMm:.1f} mm" if longMm else "–",
            _status(nodule),
        )
        for place, text in enumerate(texts):
            self.setItem(line, place, qt.QTableWidgetItem(text))
        if review.type:
            self.item(line, 1).setIcon(self._icons[review.type])

    def _onRow(self, line: int) -> None:
        if not self._isDisplaying and 0 <= line < len(self._shown):
            self._onSelect(self._shown[line].id)


def _status(nodule: Nodule) -> str:
    review = nodule.review
    if nodule.status is Decision.PROPOSED:
        return _("Doubtful") if review.insisted else _("Proposed")
    if review.confirmed:
        return _("Confirmed") if review.model_type in (None, review.chosen_type) else _("Overruled")
    if review.finding is None:
        return _("Error") if nodule.problem else _("No type yet")
    if not review.is_nodule:
        return _("No nodule")
    return _("Close call") if review.finding.is_close_call else _("Provisional")


def _swatch(color: str) -> Any:
    pixmap = qt.QPixmap(20, 20)
    pixmap.fill(qt.QColor(color))
    icon = qt.QIcon(pixmap)
    icon.addPixmap(pixmap, qt.QIcon.Selected)  # or the selection would tint it
    return icon
