"""The look that all panels share.

Fills are translucent and text keeps the theme's colour, so both themes work. They are painted, because a style sheet
would freeze the text's colour when the theme is switched.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any

import numpy as np
import qt
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk

from noduletype.nodule_type import NoduleType


def typeName(kind: NoduleType) -> str:
    return {
        NoduleType.SOLID: _("Solid"),
        NoduleType.NON_SOLID: _("Non-solid"),
        NoduleType.PART_SOLID: _("Part-solid"),
        NoduleType.CALCIFIED: _("Calcified"),
        NoduleType.PERIFISSURAL: _("Perifissural"),
        NoduleType.SPICULATED: _("Spiculated"),
    }[kind]


def listed(names: Sequence[str], most: int = 4) -> str:
    """Write names as "N1, N2, N3, N4 and 2 more"."""
    shown = ", ".join(names[:most])
    return _("{names} and {count} more").format(names=shown, count=len(names) - most) if len(names) > most else shown


def pixmapFromArray(pixels: np.ndarray) -> Any:
    """Make a pixmap from uint8 grey (row, column) or RGB (row, column, 3), with row 0 on top."""
    rows, columns = pixels.shape[:2]
    data = vtk.vtkImageData()
    data.SetDimensions(columns, rows, 1)
    data.GetPointData().SetScalars(numpy_to_vtk(pixels[::-1].reshape(rows * columns, -1), deep=True))
    image = qt.QImage()
    slicer.qMRMLUtils().vtkImageDataToQImage(data, image)
    return qt.QPixmap.fromImage(image)


def setTextSize(widget: Any, scale: float = 1.0, *, bold: bool = False) -> None:
    """Size a widget's text relative to the application's, which the user may have changed."""
    font = qt.QFont(qt.QApplication.font())
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    widget.setFont(font)


def plainLabel(text: str = "", scale: float = 1.0, *, bold: bool = False, wrap: bool = True) -> Any:
    """Return a label that never takes its text for markup."""
    label = qt.QLabel()
    label.textFormat = qt.Qt.PlainText
    label.wordWrap = wrap
    label.text = text
    label.minimumWidth = int(wrap)  # or one long word, such as a name, would widen the whole panel
    if bold or scale != 1:
        setTextSize(label, scale, bold=bold)
    return label


def showText(label: Any, text: str) -> None:
    """Set a label's text; an empty label takes no room."""
    label.text = text
    label.visible = bool(text)


def reveal(widget: Any, *, centered: bool = False) -> None:
    """Scroll the module panel until a widget is in sight, or with `centered` until it is in the middle."""
    area = widget.parentWidget()
    while area is not None and not area.inherits("QScrollArea"):
        area = area.parentWidget()
    if area is not None:
        area.ensureWidgetVisible(widget, 0, area.height // 2 if centered else 0)


def button(text: str, toolTip: str, onClick: Callable[[], Any]) -> Any:
    """Return a button that a click does not give the focus to.

    With the focus on a button, the arrow keys would go on to a combo box and change it, in place of scrolling.
    """

    def finishFieldAndAct() -> None:
        focus = qt.QApplication.focusWidget()
        if focus is not None and (focus.inherits("QLineEdit") or focus.inherits("QComboBox")):
            focus.clearFocus()  # which enters what was typed
        onClick()

    widget = qt.QPushButton(text)
    widget.toolTip = toolTip
    widget.focusPolicy = qt.Qt.TabFocus
    widget.connect("clicked()", finishFieldAndAct)
    return widget


def fitToText(*buttons: Any) -> None:
    """Make buttons no wider than their text. Qt's own minimum would widen the panel."""
    for widget in buttons:
        widget.setFixedWidth(widget.fontMetrics().horizontalAdvance(widget.text) + 14)


def delayedCall(owner: Any, delayMs: int, call: Callable[[], Any]) -> Any:
    """Return a timer that calls once each time it is started. It belongs to `owner`, and so cannot outlive it."""
    timer = qt.QTimer(owner)
    timer.setSingleShot(True)
    timer.interval = delayMs
    timer.connect("timeout()", call)
    return timer


def column(parent: Any, *parts: Any, margin: int = 0, spacing: int = 6) -> Any:
    """Give `parent` a layout that holds the widgets and layouts from top to bottom."""
    layout = _filled(qt.QVBoxLayout(parent), parts, spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    return layout


def row(*parts: Any, stretch: int | None = None) -> Any:
    """Return a layout with the widgets and layouts side by side. Part number `stretch` takes the spare width."""
    layout = _filled(qt.QHBoxLayout(), parts, 6)
    if stretch is not None:
        layout.setStretch(stretch, 1)
    return layout


def _filled(layout: Any, parts: tuple[Any, ...], spacing: int) -> Any:
    layout.setSpacing(spacing)
    for part in parts:
        if part.isWidgetType():
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


class ComboBox(qt.QComboBox):
    """A combo box that neither the wheel nor a stray key can change in passing, and that does not widen the panel."""

    def __init__(self, toolTip: str, entries: Iterable[str], onChoose: Callable[[int], Any]) -> None:
        super().__init__()
        self.toolTip = toolTip
        self.wasClicked = False  # whether it has the focus from the mouse, and not from Tab or the program
        self.focusPolicy = qt.Qt.StrongFocus
        self.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        self.minimumContentsLength = 6
        self.addItems(list(entries))
        self.connect("activated(int)", onChoose)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()

    def mousePressEvent(self, event: Any) -> None:
        self.wasClicked = True
        qt.QComboBox.mousePressEvent(self, event)

    def focusOutEvent(self, event: Any) -> None:
        if self.window().focusWidget() is not self:  # a popup or another window takes the focus only for a while
            self.wasClicked = False
        qt.QComboBox.focusOutEvent(self, event)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in (qt.Qt.Key_Return, qt.Qt.Key_Enter, qt.Qt.Key_Escape):
            self.clearFocus()  # which switches the module's keys on again
        elif not (self.wasClicked and event.text().isalnum()):  # N, meant for the next nodule, would choose "No"
            qt.QComboBox.keyPressEvent(self, event)


class Card(qt.QFrame):
    """A rounded panel that sets a group of facts apart."""

    def paintEvent(self, _event: Any) -> None:
        painter = qt.QPainter(self)
        painter.setRenderHint(qt.QPainter.Antialiasing)
        painter.setPen(qt.QPen(qt.QColor(128, 128, 128, 80)))
        painter.setBrush(qt.QBrush(qt.QColor(128, 128, 128, 20)))
        painter.drawRoundedRect(qt.QRectF(0.5, 0.5, self.width - 1.0, self.height - 1.0), 5.0, 5.0)
        painter.end()


class Tone(Enum):
    """Red, green and blue of a notice."""

    QUIET = (128, 128, 128)
    INFO = (86, 180, 233)
    CAUTION = (230, 159, 0)
    ERROR = (213, 62, 0)


class Notice(qt.QLabel):
    """A tinted strip with a message, hidden while there is none."""

    def __init__(self, scale: float = 1.0) -> None:
        super().__init__()
        self.textFormat = qt.Qt.PlainText
        self.wordWrap = True
        self.textInteractionFlags = qt.Qt.TextSelectableByMouse
        self.minimumWidth = 1
        self.setContentsMargins(9, 4, 5, 4)
        self.visible = False
        self.tone = Tone.INFO
        setTextSize(self, scale)

    def display(self, text: str, tone: Tone = Tone.INFO) -> None:
        self.tone = tone
        showText(self, text)

    def paintEvent(self, event: Any) -> None:
        painter = qt.QPainter(self)
        painter.fillRect(0, 0, self.width, self.height, qt.QColor(*self.tone.value, 42))
        painter.fillRect(0, 0, 3, self.height, qt.QColor(*self.tone.value))
        painter.end()
        qt.QLabel.paintEvent(self, event)
