"""What a test does in place of a person at the Slicer window."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import slicer
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtTest import QTest

from harness import dialogs, themes
from harness.pythonqt.proxy import unwrap, wrap
from harness.standins.application import PANEL_WIDTH, qSlicerApplication
from harness.standins.modules import qSlicerScriptedLoadableModule
from harness.standins.mrml_widgets import qMRMLNodeComboBox
from harness.standins.storage import read_series, save_as_mrml
from user import User, settled

Qt = QtCore.Qt
LEFT, NO_BUTTON, NO_KEYS = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
MODULE_FILE = Path(__file__).resolve().parents[2] / "NoduleTypeClassifier" / "NoduleTypeClassifier.py"
WINDOW_SIZE = (1600, 900)


@functools.cache
def _application():
    """Qt allows one in a process."""
    folder = Path(tempfile.mkdtemp(prefix="slicer-harness-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    app = qSlicerApplication(folder)
    app.setStyle(themes.create_style())
    app.setFont(QtGui.QFont("DejaVu Sans", 9))
    slicer.app, slicer.mrmlScene, slicer.dicomDatabase = wrap(app), app.mrmlScene(), wrap(app.dicomDatabase())
    return app


class Desktop(User):
    """A Slicer with an empty scene and empty settings, for use in a `with` block.

    `main_window=False` and `testing=True` stand for Slicer's --no-main-window and --testing.
    """

    def __init__(self, main_window=True, testing=False):
        super().__init__()
        self.dialogs, self._app = dialogs.script, _application()
        self._window, self._loaded = self._app._window, []
        self._app._testing = testing
        self._window.setObjectName("qSlicerMainWindow" if main_window else "")  # slicer.util finds it by this name

    def __enter__(self):
        self._failures.start()
        self.dialogs.reset()
        self._app.settings().clear()
        self._app.clipboard().clear()
        self._app.dicomDatabase()._forget()
        self._window.resize(*WINDOW_SIZE)
        self._window._panel.setMinimumWidth(PANEL_WIDTH)  # the last test's module may have widened it
        self._window.resizeDocks([self._window._dock], [PANEL_WIDTH], Qt.Orientation.Horizontal)
        self._app._layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        for widget in self._app._layouts._widgets.values():
            widget.sliceView().renderWindow().StereoRenderOff()  # VTK turns it on when the key 3 reaches a view
        self._window.show()
        self._window.activateWindow()
        self.set_theme("light")
        return self

    def __exit__(self, *_):
        try:
            self._window._dock.setFloating(False)
            self.quit()
        finally:
            self._app.mrmlScene().Clear(0)
            self._failures.stop()
        self._failures.check()
        assert self._app.overrideCursor() is None, "The wait cursor was left on"
        assert self._app._paused == 0, "Rendering was left paused"

    # The application

    def load_module(self, path=MODULE_FILE):
        """What Slicer does at start-up."""
        if path.stem not in self._loaded:
            self._app.moduleManager()._load(qSlicerScriptedLoadableModule(path))
            self._loaded.append(path.stem)
            self._app._started.emit()
            slicer.app.disconnect("startupCompleted()")
            self.settle()

    @settled
    def open_module(self, path=MODULE_FILE):
        """Switch to the module, and return its Python widget."""
        self.load_module(path)
        if self._app.layoutManager():
            self._window.moduleSelector().selectModule(path.stem)
        return slicer.util.getModuleWidget(path.stem)

    def quit(self):
        """Unload the modules as Slicer does on exit. `open_module` then starts afresh, with the settings kept."""
        try:
            self._window.moduleSelector().selectModule("Welcome")
        finally:
            while self._loaded:
                self._app.moduleManager()._unload(self._loaded.pop())
            vars(slicer.modules).pop("sampleDataSources", None)
        self.settle()

    @settled
    def show(self, widget):
        """Put a lone widget in the module panel."""
        self.leave_module()
        holder = self._app.moduleManager().module("Data").widgetRepresentation()
        column = holder.layout() or QtWidgets.QVBoxLayout(holder)
        while column.count():
            column.takeAt(0).widget().deleteLater()
        column.addWidget(unwrap(widget), alignment=Qt.AlignmentFlag.AlignTop)
        self._window.moduleSelector().selectModule("Data")

    @settled
    def undock_panel(self):
        self._window._dock.setFloating(True)

    @settled
    def press_place_button(self):
        """Press the button in Slicer's own toolbar that adds a point to the active list."""
        interaction = self._app.applicationLogic().GetInteractionNode()
        interaction.SetCurrentInteractionMode(interaction.Place)

    @settled
    def set_theme(self, theme):
        self._app.setPalette(themes.palette(theme))

    @property
    def clipboard(self):
        return self._app.clipboard().text()

    # Time and failures

    def settle(self):
        for _ in range(10):  # a zero timer may start another, and each nested layout takes a turn
            self._app.processEvents()
            self._app.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
        self._failures.check()

    # Data

    @settled
    def load_dicom(self, folder):
        """Import a folder with its subfolders, and load the one series at its top as the DICOM module does."""
        self._app.dicomDatabase()._index(Path(folder).glob("*/*.dcm"))
        return read_series(Path(folder).glob("*.dcm"), self._app.dicomDatabase())

    @settled
    def save_scene(self, path, untick=()):
        """Save as .mrb or .mrml, replacing what exists. Files whose name holds one of `untick` are left out."""
        if path.suffix == ".mrml":
            save_as_mrml(path, untick)
        else:
            assert slicer.util.saveScene(str(path), {})

    # Segment Editor

    @property
    def _editor(self):
        assert slicer.util.selectedModule() == "SegmentEditor"
        return self._window._panel.widget()

    @settled
    def add_segment(self):
        self._editor._addSegment()

    @settled
    def paint(self, ras, diameter_mm, erase=False):
        """Click once with a round brush."""
        self._editor._paint(ras, diameter_mm, erase)

    @settled
    def undo_in_segment_editor(self):
        self._editor._undo()

    # Mouse and keyboard

    @settled
    def click(self, widget, position=None):
        """Click a visible, enabled widget."""
        real = _usable(widget)
        if position is None:
            candidates = (real.rect().center(), QtCore.QPoint(8, real.height() // 2), QtCore.QPoint(8, 8))
            position = next(p for p in candidates if not hasattr(real, "hitButton") or real.hitButton(p))
        QTest.mouseClick(real, LEFT, NO_KEYS, unwrap(position))

    def click_cell(self, table, row, column=0):
        real = _usable(table)
        index = real.model().index(row, column)
        real.scrollTo(index)
        self.click(real.viewport(), real.visualRect(index).center())

    @settled
    def choose(self, box, text):
        """Pick the entry with this text in a combo box or node selector."""
        real = _usable(box)
        combo = real._combo if isinstance(real, qMRMLNodeComboBox) else real
        index = combo.findText(text)
        QTest.mouseClick(combo, LEFT)
        combo.hidePopup()
        self._window.activateWindow()
        self.settle()
        assert index >= 0, f"No entry {text!r} among {[combo.itemText(i) for i in range(combo.count())]}"
        combo.setCurrentIndex(index)
        combo.activated.emit(index)

    @settled
    def press(self, keys):
        """Press a key, such as "1", "Return" or "Ctrl+Shift+N", wherever the focus is."""
        combination = QtGui.QKeySequence(keys)[0]
        QTest.keyClick(self._window.windowHandle(), combination.key(), combination.keyboardModifiers())

    @settled
    def type(self, widget, text):
        """Replace a field's text key by key. The focus stays there."""
        _usable(widget).setFocus()
        self.press("Ctrl+A")
        self.press("Delete")
        for character in text:
            if character.isascii():
                QTest.keyClick(self._window.windowHandle(), character)
            else:
                event = QtGui.QKeyEvent(QtCore.QEvent.Type.KeyPress, 0, NO_KEYS, character)
                self._app.sendEvent(self._app.focusWidget(), event)

    @settled
    def hover_at(self, ras, view="Red"):
        """Scroll a slice view to the point and move the mouse over it. It lands on the nearest screen pixel."""
        self._view(view).mrmlSliceNode().JumpSliceByOffsetting(*map(float, ras))
        self._mouse(QtCore.QEvent.Type.MouseMove, ras, view, NO_BUTTON)

    @settled
    def click_at(self, ras, view="Red"):
        self.hover_at(ras, view)
        self._window.activateWindow()
        self.settle()
        QTest.mouseClick(self._view(view), LEFT, NO_KEYS, self._pixel(ras, view))

    @settled
    def drag(self, start_ras, end_ras, view="Red", steps=4):
        """Drag within the slice that holds the start. The event loop runs between the steps."""
        self.hover_at(start_ras, view)
        QTest.mousePress(self._view(view), LEFT, NO_KEYS, self._pixel(start_ras, view))
        for step in range(1, steps + 1):
            ras = [a + (b - a) * step / steps for a, b in zip(start_ras, end_ras)]
            self._mouse(QtCore.QEvent.Type.MouseMove, ras, view, LEFT)
            self.settle()
        QTest.mouseRelease(self._view(view), LEFT, NO_KEYS, self._pixel(end_ras, view))

    def _view(self, name):
        return self._app._layouts.sliceWidget(name).sliceView()

    def _pixel(self, ras, view):
        pixel = self._view(view)._pixel(ras)
        assert self._view(view).rect().contains(pixel), f"{ras} is outside the {view} view"
        return pixel

    def _mouse(self, kind, ras, view, held):
        pixel = QtCore.QPointF(self._pixel(ras, view))
        self._app.sendEvent(self._view(view), QtGui.QMouseEvent(kind, pixel, pixel, NO_BUTTON, held, NO_KEYS))

    # Looking

    @property
    def panel(self):
        """The Qt widget in the module panel."""
        return wrap(self._window._panel.widget())

    @property
    def panel_fits(self):
        """Whether what the panel holds fits the width that it had at the start."""
        self.settle()
        panel = self._window._panel.widget().layout().itemAt(0).widget()
        return panel.minimumSizeHint().width() <= max(panel.minimumWidth(), PANEL_WIDTH)

    def screenshot(self, path, widget=None, height=None):
        """Save a widget, such as `panel` at its whole length, or by default the window with its slice views."""
        if height:
            self._window.resize(WINDOW_SIZE[0], height)
        self.settle()
        if widget is None:
            slicer.util.forceRenderAllViews()
        assert unwrap(self._window if widget is None else widget).grab().save(str(path))
        self.settle()


def _usable(widget):
    real = unwrap(widget)
    assert real.isVisible(), f"A user cannot see {real}"
    assert real.isEnabled(), f"{real} is disabled"
    return real
