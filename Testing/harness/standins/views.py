"""The layout manager and its three slice views: Slicer's real slice logic, interactor style and displayable managers.

Drawing is done in software, so a view draws only when it is asked to.
"""

import re
from typing import ClassVar

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from harness.standins import stand_in

Qt = QtCore.Qt
VIEWS = {"Red": ("Axial", "#f34a33"), "Green": ("Coronal", "#6eb04b"), "Yellow": ("Sagittal", "#edd54c")}
DISPLAYABLE_MANAGERS = (
    "vtkMRMLCrosshairDisplayableManager",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLModelSliceDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager2D",
    "vtkMRMLRulerDisplayableManager",
)
BUTTONS = {Qt.MouseButton.LeftButton: "LeftButton", Qt.MouseButton.RightButton: "RightButton"}


@stand_in
class qMRMLSliceView(QtWidgets.QWidget):
    def __init__(self, logic, application):
        super().__init__()
        self._logic, self._frame = logic, QtGui.QImage()
        self._window, self._renderer = vtk.vtkRenderWindow(), vtk.vtkRenderer()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.AddRenderer(self._renderer)
        self._renderer.GetActiveCamera().ParallelProjectionOn()
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.EnableRenderOff()
        self._interactor.Enable()
        self._image = self._addImageActor()
        self._annotation = vtk.vtkCornerAnnotation()
        self._annotation.SetMaximumFontSize(14)
        self._renderer.AddViewProp(self._annotation)
        self._managers = self._addDisplayableManagers(application)
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(self._interactor)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # so neither hovering nor the wheel brings the keys back

    def _addImageActor(self):
        mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        mapper.SetColorWindow(255)
        mapper.SetColorLevel(127.5)
        actor.SetMapper(mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        self._renderer.AddViewProp(actor)
        return actor

    def _addDisplayableManagers(self, application):
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application)
        for name in DISPLAYABLE_MANAGERS:
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        managers = slicer.vtkMRMLDisplayableManagerGroup()
        managers.Initialize(factory, self._renderer)
        managers.SetMRMLDisplayableNode(self.mrmlSliceNode())
        return managers

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def VTKWidget(self):
        return self

    def cornerAnnotation(self):
        return self._annotation

    def renderWindow(self):
        return self._window

    def interactor(self):
        return self._interactor

    def scheduleRender(self):
        """Nothing looks at the view before the next screenshot, which draws it."""

    def forceRender(self):
        connection = self._logic.GetImageDataConnection()
        self._image.GetMapper().SetInputConnection(connection)
        self._image.SetVisibility(connection is not None)
        self._window.Render()
        width, height = self._window.GetSize()
        pixels = vtk.vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 0, pixels, 0)
        bottom_row_first = QtGui.QImage(bytes(pixels), width, height, 3 * width, QtGui.QImage.Format.Format_RGB888)
        self._frame = bottom_row_first.flipped(Qt.Orientation.Vertical)
        self.update()

    def _pixel(self, ras):
        to_xy = vtk.vtkMatrix4x4()
        vtk.vtkMatrix4x4.Invert(self.mrmlSliceNode().GetXYToRAS(), to_xy)
        x, y, _, _ = to_xy.MultiplyPoint([*map(float, ras), 1.0])
        return QtCore.QPoint(round(x), self.height() - 1 - round(y))

    def _send(self, name, event):
        modifiers, position = event.modifiers(), event.position().toPoint()
        control, shift = (bool(modifiers & m) for m in (Qt.ControlModifier, Qt.ShiftModifier))
        self._interactor.SetEventInformation(position.x(), self.height() - 1 - position.y(), control, shift)
        self._interactor.InvokeEvent(name)

    def paintEvent(self, _):
        with QtGui.QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.drawImage(0, 0, self._frame)

    def resizeEvent(self, _):
        self._window.SetSize(self.width(), self.height())
        self._interactor.SetSize(self.width(), self.height())
        self._logic.ResizeSliceNode(self.width(), self.height())

    def leaveEvent(self, _):
        self._interactor.InvokeEvent("LeaveEvent")

    def mouseMoveEvent(self, event):
        self._send("MouseMoveEvent", event)

    def mousePressEvent(self, event):
        self._send(f"{BUTTONS[event.button()]}PressEvent", event)

    def mouseReleaseEvent(self, event):
        self._send(f"{BUTTONS[event.button()]}ReleaseEvent", event)

    def keyPressEvent(self, event):
        symbol = event.text() if event.text().isalnum() else Qt.Key(event.key()).name.removeprefix("Key_")
        self._interactor.SetKeyEventInformation(
            0, 0, symbol if len(symbol) == 1 and symbol.isascii() else "\0", 1, symbol
        )
        for name in ("KeyPressEvent", "CharEvent"):
            self._interactor.InvokeEvent(name)


@stand_in
class qMRMLSliceWidget(QtWidgets.QWidget):
    def __init__(self, name, application):
        super().__init__()
        orientation, colour = VIEWS.get(name, ("Axial", "#888888"))
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application)
        self._logic.SetMRMLScene(application.GetMRMLScene())
        # The layout logic has already made the node of a view that only a description names.
        node = application.GetMRMLScene().GetSingletonNode(name, "vtkMRMLSliceNode") or self._logic.AddSliceNode(name)
        self._logic.SetSliceNode(node)
        node.SetDefaultOrientation(orientation)
        node.SetOrientation(orientation)
        application.GetSliceLogics().AddItem(self._logic)
        self._view = qMRMLSliceView(self._logic, application)
        bar = QtWidgets.QFrame(styleSheet=f"background: {colour}", minimumHeight=8, maximumHeight=8)
        column = QtWidgets.QVBoxLayout(self, spacing=0)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(bar)
        column.addWidget(self._view, 1)

    def sliceView(self):
        return self._view

    def sliceLogic(self):
        return self._logic

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self._logic.GetSliceCompositeNode()

    def setSliceOrientation(self, orientation):
        self.mrmlSliceNode().SetOrientation(orientation)

    def fitSliceToBackground(self):
        self._logic.FitSliceToBackground()


@stand_in
class qSlicerSingletonViewFactory(QtCore.QObject):
    def setTagName(self, name):
        self._tag = name

    def setWidget(self, widget):
        self._widget = widget

    def widget(self):
        return self._widget


@stand_in
class qSlicerLayoutManager(QtCore.QObject):
    """The layout number is kept in the real layout node, but the three slice views are always the ones shown.

    A registered widget is shown to their left while the layout's description names it, and so is a further slice view.
    """

    _layoutChanged = QtCore.Signal(int)
    _SIGNALS: ClassVar = {"layoutChanged(int)": "_layoutChanged"}
    threeDViewCount = tableViewCount = plotViewCount = property(lambda self: 0)

    def __init__(self, application):
        super().__init__()
        self._application = application
        self._widgets = {name: qMRMLSliceWidget(name, application) for name in VIEWS}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(application.GetMRMLScene())
        self._viewport = QtWidgets.QWidget()
        self._factories, self._further = [], {}
        self._logic.GetLayoutNode().AddObserver("ModifiedEvent", self._showRegisteredWidgets)
        beside, grid = QtWidgets.QHBoxLayout(self._viewport, spacing=2), QtWidgets.QGridLayout(spacing=2)
        beside.setContentsMargins(0, 0, 0, 0)
        beside.addLayout(grid, 1)
        for name, cell in {"Red": (0, 0, 1, 2), "Green": (1, 0), "Yellow": (1, 1)}.items():
            grid.addWidget(self._widgets[name], *cell)
        grid.setRowStretch(0, 3)
        grid.setRowStretch(1, 2)

    @property
    def layout(self):
        return self._logic.GetLayoutNode().GetViewArrangement()

    @layout.setter
    def layout(self, number):
        self.setLayout(number)

    def setLayout(self, number):
        self._logic.GetLayoutNode().SetViewArrangement(number)
        for name, widget in self._widgets.items():
            is_left_out = number == slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView and name != "Red"
            widget.mrmlSliceNode().SetMappedInLayout(not is_left_out if name in VIEWS else name in self._further)
        self._layoutChanged.emit(number)

    def registerViewFactory(self, factory):
        self._factories.append(factory)
        self._viewport.layout().insertWidget(0, factory._widget)
        self._showRegisteredWidgets()

    def _showRegisteredWidgets(self, *_):
        description = self._logic.GetLayoutNode().GetCurrentLayoutDescription() or ""
        for factory in self._factories:
            factory._widget.setVisible(f"<{factory._tag}" in description)
        names = set(re.findall(r'"vtkMRMLSliceNode" singletontag="(Nodule\w+)"', description))
        for name in self._further.keys() - names:
            widget = self._further.pop(name)
            widget.mrmlSliceNode().SetMappedInLayout(False)
            widget.hide()
        for name in names - self._further.keys():
            if name not in self._widgets:
                self._widgets[name] = qMRMLSliceWidget(name, self._application)
                self._viewport.layout().insertWidget(len(self._factories), self._widgets[name], 1)
            widget = self._further[name] = self._widgets[name]
            widget.mrmlSliceNode().SetMappedInLayout(True)
            widget.show()

    def layoutLogic(self):
        return self._logic

    def viewport(self):
        return self._viewport

    def sliceViewNames(self):
        return sorted(self._widgets)

    def sliceWidget(self, name):
        return self._widgets.get(name)

    def mrmlSliceLogics(self):
        return self._application.GetSliceLogics()

    def resetSliceViews(self):
        for widget in self._widgets.values():
            widget.fitSliceToBackground()
