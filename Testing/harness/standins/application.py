"""`slicer.app` and the main window."""

from typing import ClassVar

from PySide6 import QtCore, QtWidgets

from harness import mrml
from harness.standins import stand_in
from harness.standins.modules import qSlicerLoadableModule, qSlicerModuleManager, qSlicerModuleSelectorToolBar
from harness.standins.segment_editor import SegmentEditorModule
from harness.standins.storage import ctkDICOMDatabase, qSlicerCoreIOManager
from harness.standins.views import qSlicerLayoutManager

PANEL_WIDTH = 380
MODULES_WITHOUT_LOGIC = ("Welcome", "Data", "DICOM", "SampleData")


class ModulePanelArea(QtWidgets.QScrollArea):
    """Like Slicer's, it never scrolls sideways: it grows to fit what it holds, and the views give way."""

    def __init__(self):
        super().__init__(widgetResizable=True, frameShape=QtWidgets.QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(QtCore.Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(PANEL_WIDTH)

    def sizeHint(self):
        return QtCore.QSize(self.minimumWidth(), 600)

    def event(self, event):
        if event.type() == QtCore.QEvent.Type.LayoutRequest and (content := self.widget()):
            needed = content.minimumSizeHint().width() + self.verticalScrollBar().sizeHint().width()
            self.setMinimumWidth(max(PANEL_WIDTH, needed))
        return super().event(event)


@stand_in
class qSlicerMainWindow(QtWidgets.QMainWindow):
    def __init__(self, modules, layouts):
        super().__init__()
        self._panel = ModulePanelArea()
        self._dock = QtWidgets.QDockWidget(objectName="PanelDockWidget")
        self._dock.setTitleBarWidget(QtWidgets.QWidget())
        self._dock.setWidget(self._panel)
        self.addDockWidget(QtCore.Qt.DockWidgetArea.LeftDockWidgetArea, self._dock)
        self._selector = qSlicerModuleSelectorToolBar(modules, self._panel)
        self.setCentralWidget(layouts.viewport())
        self.statusBar().setSizeGripEnabled(False)

    def moduleSelector(self):
        return self._selector


@stand_in
class qSlicerApplication(QtWidgets.QApplication):
    _started = QtCore.Signal()
    _SIGNALS: ClassVar = {"startupCompleted()": "_started"}
    majorVersion, minorVersion = property(lambda self: 5), property(lambda self: 12)
    temporaryPath = property(lambda self: str(self._folder))
    cachePath = property(lambda self: str(self._folder / "cache"))
    defaultScenePath = property(lambda self: str(self._folder))

    def __init__(self, folder):
        super().__init__(["Slicer", "-platform", "offscreen"])
        self.setApplicationName("Slicer")
        self.setOrganizationName("slicer.org")
        QtCore.QSettings.setDefaultFormat(QtCore.QSettings.Format.IniFormat)
        QtCore.QSettings.setPath(QtCore.QSettings.Format.IniFormat, QtCore.QSettings.Scope.UserScope, str(folder))
        self._folder, self._settings = folder, QtCore.QSettings()
        self._testing, self._paused = False, 0
        self._scene, self._logic, logics = mrml.create_scene(folder)
        self._io, self._dicom, self._modules = qSlicerCoreIOManager(), ctkDICOMDatabase(), qSlicerModuleManager()
        for name, logic in {**logics, **dict.fromkeys(MODULES_WITHOUT_LOGIC)}.items():
            self._modules._load(qSlicerLoadableModule(name, logic))
        self._modules._load(SegmentEditorModule("SegmentEditor"))
        self._layouts = qSlicerLayoutManager(self._logic)
        self._window = qSlicerMainWindow(self._modules, self._layouts)

    def mrmlScene(self):
        return self._scene

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layouts if self._window.objectName() else None

    def moduleManager(self):
        return self._modules

    def coreIOManager(self):
        return self._io

    def dicomDatabase(self):
        return self._dicom

    def settings(self):
        return self._settings

    userSettings = settings

    def testingEnabled(self):
        return self._testing

    def pauseRender(self):
        self._paused += 1

    def resumeRender(self):
        self._paused -= 1
