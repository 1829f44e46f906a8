"""Collects what Slicer would only print: exceptions in slots and observers, and VTK's errors."""

import sys

import vtk


class Failures:
    def __init__(self):
        self._found = []
        self._output = vtk.vtkStringOutputWindow()  # also keeps VTK's messages off the terminal
        self._output.AddObserver(vtk.vtkCommand.ErrorEvent, self._on_vtk_error)
        self._previous = None

    def start(self):
        """PySide and VTK both hand a callback's exception to `sys.excepthook`."""
        self._previous = sys.excepthook, vtk.vtkOutputWindow.GetInstance()
        sys.excepthook = lambda _type, error, _traceback: self._found.append(error)
        vtk.vtkOutputWindow.SetInstance(self._output)

    def stop(self):
        sys.excepthook, output = self._previous
        vtk.vtkOutputWindow.SetInstance(output)

    def add(self, error):
        self._found.append(error)

    def take(self):
        found, self._found = self._found, []
        return found

    def check(self):
        if found := self.take():
            raise found[0]

    @vtk.calldata_type(vtk.VTK_STRING)
    def _on_vtk_error(self, _window, _event, text):
        self._found.append(VTKError(text.strip()))


class VTKError(AssertionError):
    """An error that C++ code wrote to Slicer's log."""
