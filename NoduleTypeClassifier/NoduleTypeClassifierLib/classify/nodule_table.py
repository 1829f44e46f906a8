"""The scan's nodules and the search's proposals, one a row."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from noduletype.case import Decision, Nodule, ScanRecord
from noduletype.imaging.pictures import TYPE_COLORS

from ..widgets.style import Tone, setTextSize
from .nodule_cells import COLUMNS, DOUBLING, LOBE, NAME, STATUS, TYPE, TableCell, cellsOf, headings, widestTexts
from .outlook import Outlook

VISIBLE_ROWS = 12  # where the table has to ask for its height; in the pane it takes all that there is
_LEAST_ROWS = 3
_TEXT_SCALE = 0.92
_CELL_MARGIN, _ICON_PIXELS = 9, 9


class NoduleTable(qt.QTableWidget):
    def __init__(self, onSelect: Callable[[str], None], onSort: Callable[[], None]) -> None:
        super().__init__()
        self.nodules: list[Nodule] = []  # in the order of the rows
        self._onSelect, self._onSort = onSelect, onSort
        self._cells: dict[Nodule, tuple[Any, list[TableCell]]] = {}  # each with what else it was made from
        self._written: list[list[TableCell]] = []
        self._sortColumn, self._isReversed = NAME, False
        self._isDisplaying = False
        self._icons = {kind: _swatch(color) for kind, color in TYPE_COLORS.items()}
        setTextSize(self, _TEXT_SCALE)
        self.setColumnCount(len(COLUMNS))
        self.setHorizontalHeaderLabels(headings())
        self.toolTip = _("Select a nodule to zoom to it (J, K). Click a heading to sort. Proposals are in italics.")
        self.selectionBehavior = qt.QAbstractItemView.SelectRows
        self.selectionMode = qt.QAbstractItemView.SingleSelection
        self.editTriggers = qt.QAbstractItemView.NoEditTriggers
        self.horizontalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOff
        self.showGrid = self.wordWrap = self.tabKeyNavigation = False
        self.iconSize = qt.QSize(_ICON_PIXELS, _ICON_PIXELS)
        self._rowHeight = self.fontMetrics().height() + 5
        self.verticalHeader().visible = False
        self.verticalHeader().minimumSectionSize = self.verticalHeader().defaultSectionSize = self._rowHeight
        self._setUpHeader()
        self.connect("currentCellChanged(int,int,int,int)", self._onRow)
        self.connect("cellClicked(int,int)", self._onRow)

    def display(self, record: ScanRecord, selected: Nodule | None, outlook: Outlook) -> None:
        """Show the nodules, rewriting only the rows that have changed."""
        listed = [nodule for nodule in record.nodules.values() if nodule.status is not Decision.REJECTED]
        self._cells = {nodule: self._cellsOf(nodule, record, outlook) for nodule in listed}
        self.nodules = self._sorted(listed)
        rows = [self._cells[nodule][1] for nodule in self.nodules]
        self._isDisplaying = True
        self.setRowCount(len(rows))
        for line, cells in enumerate(rows):
            if line >= len(self._written) or cells is not self._written[line]:
                self._fill(line, self.nodules[line], cells, outlook)
        self._written = rows
        self.setColumnHidden(DOUBLING, all(cells[DOUBLING].rank is None for cells in rows))
        if selected is None or selected not in self.nodules:
            self.setCurrentCell(-1, -1)
        elif self.currentRow() != self.nodules.index(selected):
            self.setCurrentCell(self.nodules.index(selected), 0)
        self._isDisplaying = False

    def fitHeight(self, fillsPane: bool) -> None:
        rows = _LEAST_ROWS if fillsPane else max(min(self.rowCount, VISIBLE_ROWS), 1)
        self.minimumHeight = self.horizontalHeader().sizeHint.height() + rows * self._rowHeight + 2 * self.frameWidth
        self.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)

    def fitWidth(self, isWide: bool) -> None:
        """In a narrow table the doubling time takes the lobe's place, or there would be none left for the names."""
        self.setColumnHidden(LOBE, not isWide and not self.isColumnHidden(DOUBLING))

    def selectNext(self, step: int) -> None:
        """Go so many rows down, and round from the last to the first."""
        if self.nodules:
            line = self.currentRow() + step if self.currentRow() >= 0 else min(step, 0)
            self._onSelect(self.nodules[line % len(self.nodules)].id)

    def _setUpHeader(self) -> None:
        header = self.horizontalHeader()
        setTextSize(header, _TEXT_SCALE)
        header.minimumSectionSize = _CELL_MARGIN
        header.defaultAlignment = qt.Qt.AlignLeft | qt.Qt.AlignVCenter
        header.highlightSections = False
        header.setSectionResizeMode(
            qt.QHeaderView.Fixed
        )  # sizing to the contents would measure every row at each click
        header.setSectionResizeMode(NAME, qt.QHeaderView.Stretch)
        for place, texts in widestTexts().items():
            width = max(self.fontMetrics().horizontalAdvance(text) for text in (headings()[place], *texts))
            header.resizeSection(place, width + _CELL_MARGIN + (_ICON_PIXELS + 6 if place == TYPE else 0))
        header.connect("sectionClicked(int)", self._sortBy)

    def _cellsOf(self, nodule: Nodule, record: ScanRecord, outlook: Outlook) -> tuple[Any, list[TableCell]]:
        basis = assessment, guideline, isOpen = (
            record.assessment(nodule),
            outlook.guideline,
            outlook.couldChangeAdvice(nodule),
        )
        known = self._cells.get(nodule)
        return known if known and known[0] == basis else (basis, cellsOf(nodule, assessment, guideline, isOpen))

    def _sorted(self, nodules: list[Nodule]) -> list[Nodule]:
        """Sort by the chosen column. The first keeps the order of marking, and empty cells always come last."""
        if self._sortColumn == NAME:
            return nodules[::-1] if self._isReversed else nodules
        keys = {nodule: self._cells[nodule][1][self._sortColumn].rank for nodule in nodules}
        filled = sorted((each for each in nodules if keys[each] is not None), key=keys.__getitem__)
        empty = [each for each in nodules if keys[each] is None]
        return [*(filled[::-1] if self._isReversed else filled), *empty]

    def _sortBy(self, place: int) -> None:
        self._sortColumn, self._isReversed = place, place == self._sortColumn and not self._isReversed
        for other in range(self.columnCount):
            font = qt.QFont(self.font)
            font.setUnderline(other == place != NAME)  # an arrow would not fit beside the heading
            self.horizontalHeaderItem(other).setFont(font)
        self._onSort()

    def _fill(self, line: int, nodule: Nodule, cells: list[TableCell], outlook: Outlook) -> None:
        font = qt.QFont(self.font)
        font.setItalic(nodule.status is Decision.PROPOSED)
        for place, cell in enumerate(cells):
            item = qt.QTableWidgetItem(cell.text)
            item.setFont(font)
            if cell.toolTip:
                item.setToolTip(cell.toolTip)
            self.setItem(line, place, item)
        if nodule.review.type:
            self.item(line, TYPE).setIcon(self._icons[nodule.review.type])
        if outlook.couldChangeAdvice(nodule):
            self.item(line, STATUS).setBackground(qt.QBrush(qt.QColor(*Tone.CAUTION.value, 110)))

    def _onRow(self, line: int) -> None:
        if not self._isDisplaying and 0 <= line < len(self.nodules):
            self._onSelect(self.nodules[line].id)


def _swatch(color: str) -> Any:
    pixmap = qt.QPixmap(20, 20)
    pixmap.fill(qt.QColor(color))
    icon = qt.QIcon(pixmap)
    icon.addPixmap(pixmap, qt.QIcon.Selected)  # or the selection would tint it
    return icon
