"""The harness's `Desktop`, for the real application: the same actions, done with the mouse and the keyboard."""

import tempfile
import time
from pathlib import Path
from unittest import mock

import ctk
import numpy as np
import pydicom
import qt
import slicer

from application.dialogs import Dialogs, press_later
from user import MODULE, User, settled

_EVENTS_S = 0.08  # for the window system's events to arrive
_LOG_ENTRY_ADDED = "entryAdded(ctkErrorLogLevel::LogLevel)"
_SAVE_FOLDER_COLUMN, _SAVE_FORMAT_COLUMN = 2, 1


class Desktop(User):
    """This Slicer with an empty scene, a fresh panel and empty settings, for use in a `with` block."""

    def __init__(self, device):
        super().__init__()
        self._device = device
        self._window = slicer.util.mainWindow()
        self._dock = self._window.findChild("QDockWidget", "PanelDockWidget")
        self._last_click = (None, 0.0)
        self._log = slicer.app.errorLogModel()

    def __enter__(self):
        self._failures.start()
        assert self._log.connect(_LOG_ENTRY_ADDED, self._on_log_entry)
        self.dialogs = Dialogs()
        qt.QSettings().remove(MODULE)
        slicer.app.clipboard().clear()
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        if hasattr(slicer.modules, f"{MODULE}Widget"):
            self.reload_module()
        self._window.activateWindow()
        self.settle()
        return self

    def __exit__(self, *_):
        try:
            self._dock.floating = False
            slicer.util.selectModule("Data")
            self.close_scene()
        finally:
            self.dialogs.stop()
            self._log.disconnect(_LOG_ENTRY_ADDED, self._on_log_entry)
            self._failures.stop()

    def settle(self):
        end = time.monotonic() + _EVENTS_S
        for _ in range(10):  # a zero timer may start another, and each nested layout takes a turn
            slicer.app.processEvents()
        while time.monotonic() < end:
            time.sleep(0.005)
            slicer.app.processEvents()
        qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.DeferredDelete)
        self._failures.check()

    def _on_log_entry(self, level):
        """Count what Slicer's own widgets write to its error log as failures."""
        if level >= ctk.ctkErrorLogLevel.Error:
            self._failures.add(AssertionError(self._log.logEntryDescription(self._log.logEntryCount() - 1)))

    # The application

    def open_module(self):
        self.select_module(MODULE)
        return slicer.util.getModuleWidget(MODULE)

    @property
    def clipboard(self):
        return slicer.app.clipboard().text()

    @settled
    def undock_panel(self):
        self._dock.floating = True
        self.wait(300)

    def press_place_button(self):
        """Press the button in Slicer's own toolbar that adds a point to the active list."""
        toolbar = self._window.findChild("QToolBar", "MouseModeToolBar")
        button = toolbar.widgetForAction(next(each for each in toolbar.actions() if each.name == "PlaceWidgetAction"))
        self.click(button, qt.QPoint(10, button.height // 2))

    # Data

    def load_dicom(self, folder):
        """Import a folder into a new DICOM database, and press Load in the DICOM module."""
        before = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        with self.expected_failures():  # of the browser while it has no database, and of the indexer
            self.select_module("DICOM")
            browser = slicer.modules.DICOMWidget.browserWidget
            browser.dicomBrowser.databaseDirectory = tempfile.mkdtemp(dir=slicer.app.temporaryPath)
            browser.dicomBrowser.createNewDatabaseDirectory()
            browser.dicomBrowser.importDirectory(str(folder), ctk.ctkDICOMBrowser.ImportDirectoryAddLink)
            browser.dicomBrowser.waitForImportFinished()
        browser.onSeriesSelected([pydicom.dcmread(next(Path(folder).glob("*.dcm"))).SeriesInstanceUID])
        # "Warnings detected during load. Load anyway?" Under --testing, Slicer 5.12 itself answers Cancel.
        with mock.patch.object(slicer.util, "confirmOkCancelDisplay", return_value=True):
            self.click(browser.loadButton)
            self.wait_until(lambda: len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) > len(before))
        return slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")[-1]

    @settled
    def save_scene(self, path, untick=()):
        """Save through File > Save Data, replacing what exists. Files whose name holds one of `untick` are left out."""

        def fill_in(dialog):
            table = dialog.findChild("QTableWidget", "FileWidget")
            formats = table.cellWidget(0, _SAVE_FORMAT_COLUMN)
            formats.currentIndex = next(n for n in range(formats.count) if path.suffix in formats.itemText(n))
            table.item(0, 0).setText(path.name)
            for row in range(table.rowCount):
                table.cellWidget(row, _SAVE_FOLDER_COLUMN).currentPath = str(path.parent)
                is_left_out = any(words in table.item(row, 0).text() for words in untick)
                table.item(row, 0).setCheckState(qt.Qt.Unchecked if is_left_out else qt.Qt.Checked)
            press_later(dialog.findChild("QDialogButtonBox", "ButtonBox").button(qt.QDialogButtonBox.Save))

        self.dialogs.answer(fill_in)
        self.dialogs.agrees_to_all = True
        assert slicer.app.ioManager().openSaveDataDialog()
        self.dialogs.agrees_to_all = False
        assert Path(path).is_file()

    # Segment Editor

    @property
    def _editor(self):
        return slicer.modules.SegmentEditorWidget.editor

    def add_segment(self):
        self.click(self._editor.findChild("QPushButton", "AddSegmentButton"))

    def paint(self, ras, diameter_mm, erase=False):
        """Click once with a round brush in the red view."""
        self._editor.setActiveEffectByName("Erase" if erase else "Paint")
        for name, value in {
            "BrushDiameterIsRelative": 0,
            "BrushAbsoluteDiameter": diameter_mm,
            "BrushSphere": 1,
        }.items():
            self._editor.activeEffect().setCommonParameter(name, value)
        with self.expected_failures():  # Slicer draws its brush once before it has a shape
            self.hover_at(ras)
        self.click_at(ras)
        self._editor.setActiveEffect(None)

    @settled
    def undo_in_segment_editor(self):
        self._editor.undo()

    # Mouse and keyboard

    def click(self, widget, position=None):
        """Scroll to a visible, enabled widget, and click it."""
        assert widget.visible, f"A user cannot see {widget}"
        assert widget.enabled, f"{widget} is disabled"
        if position is None:
            is_header = widget.inherits("ctkCollapsibleButton") or widget.inherits("QCheckBox")
            position = qt.QPoint(8, 10) if is_header else widget.rect.center()
        self.wait_until(lambda: self._point_at(widget, position), timeout_s=10)
        self._click(widget.mapToGlobal(position))

    def click_cell(self, table, row, column=0):
        table.scrollToItem(table.item(row, column))
        self.click(table.viewport(), table.visualItemRect(table.item(row, column)).center())

    def choose(self, box, text):
        """Open a combo box or node selector, and click the entry with this text."""
        combo = box if box.inherits("QComboBox") else box.findChild("QComboBox")
        row = next(index for index in range(combo.count) if combo.itemText(index) == text)
        view = combo.view()
        self.click(combo)
        for _ in range(3):
            self.wait(slicer.app.doubleClickInterval + 100)  # until then Qt takes a click for the one that opened it
            if view.visible:
                break
            # On a busy machine the button comes up so late that it shuts the list again. So leave no time between.
            self._device.button(True)
            self._device.button(False)
        assert view.visible, f"The list of {combo} does not open"
        entry = combo.model().index(row, 0, combo.rootModelIndex())
        view.scrollTo(entry)
        self._click(view.viewport().mapToGlobal(view.visualRect(entry).topLeft() + qt.QPoint(30, 6)))

    @settled
    def press(self, keys):
        """Press a key, such as "1", "Return" or "Ctrl+A", wherever the focus is."""
        self._device.key(keys)

    @settled
    def type(self, widget, text):
        """Replace a field's text key by key. The focus stays there."""
        self.click(widget)
        self.press("Ctrl+A")
        self.press("Del")
        self._device.text(text)

    @settled
    def hover_at(self, ras, view="Red"):
        """Scroll a slice view to the point and move the mouse over it. It lands on the nearest screen pixel."""
        self._view(view).mrmlSliceNode().JumpSliceByOffsetting(*map(float, ras))
        self._device.move(self._pixel(ras, view) + qt.QPoint(2, 0))
        self.settle()
        self._device.move(self._pixel(ras, view))

    def click_at(self, ras, view="Red"):
        self.hover_at(ras, view)
        self._click(self._pixel(ras, view))

    @settled
    def drag(self, start_ras, end_ras, view="Red", steps=4):
        """Drag within the slice that holds the start. The event loop runs between the steps."""
        self.hover_at(start_ras, view)
        self._device.button(True)
        for ras in np.linspace(start_ras, end_ras, steps + 1)[1:]:
            self.settle()
            self._device.move(self._pixel(ras, view))
        self.settle()
        self._device.button(False)

    @settled
    def _click(self, position):
        last_position, last_time = self._last_click
        if last_position is not None and (position - last_position).manhattanLength() < 10:  # not a double click
            self.wait(max(0, slicer.app.doubleClickInterval + 100 - 1000 * (time.monotonic() - last_time)))
        self._device.move(position)
        self.settle()
        self._device.button(True)
        self.settle()
        self._device.button(False)
        self._last_click = position, time.monotonic()

    def _point_at(self, widget, position):
        """Bring the mouse over a widget, and tell whether it is still there once the window has reacted.

        The Data Probe, for one, changes its height when the mouse leaves a view.
        """
        area = self._dock.findChild("QScrollArea", "ScrollArea")
        if area.isAncestorOf(widget):
            inside = widget.mapTo(area.widget(), position)
            area.ensureVisible(inside.x(), inside.y(), 0, 30)
        target = widget.mapToGlobal(position)
        self._device.move(target)
        self.settle()
        under = qt.QApplication.widgetAt(target)
        return (
            widget.mapToGlobal(position) == target
            and under is not None
            and (under == widget or widget.isAncestorOf(under))
        )

    def _view(self, name):
        return slicer.app.layoutManager().sliceWidget(name).sliceView()

    def _pixel(self, ras, view):
        widget = self._view(view)
        node = widget.mrmlSliceNode()
        xy = np.linalg.solve(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()), [*ras, 1.0])[:2]
        right, up = xy / node.GetDimensions()[:2]
        assert 0 < right < 1 and 0 < up < 1, f"{ras} is outside the {view} view"
        return widget.mapToGlobal(qt.QPoint(round(right * widget.width), round((1 - up) * widget.height) - 1))

    # Looking

    @property
    def panel_fits(self):
        """Whether what the panel holds fits the width that it had at the start."""
        self.settle()
        panel = slicer.util.getModuleWidget(MODULE).panel
        return panel.layout().minimumSize().width() <= panel.minimumWidth

    def screenshot(self, path, widget=None):
        """Save a widget or, by default, the window with its views."""
        self.settle()
        slicer.util.forceRenderAllViews()
        assert ctk.ctkWidgetsUtils.grabWidget(widget or self._window).save(str(path))
