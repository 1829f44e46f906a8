"""Provides `qt` and `ctk`, and completes `slicer`."""

import importlib
import pkgutil
import sys
import types

import slicer
from PySide6 import QtCore, QtGui, QtWidgets

from harness import standins
from harness.pythonqt import catalog, qobject  # noqa: F401 (qobject registers its replacements)
from harness.pythonqt.proxy import proxy_class

# PythonQt wraps these too, though slicer-api.json leaves them out.
UNLISTED_QT_CLASSES = {
    "QDate",
    "QDateEdit",
    "QDateTime",
    "QFileInfo",
    "QLineF",
    "QLinearGradient",
    "QPainterPath",
    "QToolTip",
}


def _qt_class(name):
    found = next((getattr(m, name) for m in (QtWidgets, QtGui, QtCore) if hasattr(m, name)), None)
    listed = not catalog.CLASSES or name in catalog.CLASSES or name in UNLISTED_QT_CLASSES
    if not (name.startswith("Q") and listed and isinstance(found, type)):
        raise AttributeError(f"qt.{name} is not known to exist in Slicer")
    return proxy_class(found)


def _provide(name, module=None, **members):
    module = sys.modules[name] = module or types.ModuleType(name)
    vars(module).update(members)
    if name.startswith("slicer."):
        setattr(slicer, name.removeprefix("slicer."), module)
    return module


def install():
    for name in slicer.util.__all__:  # the slicer-core package copies these onto `slicer`; the application does not
        vars(slicer).pop(name, None)
    _provide("qt", __getattr__=_qt_class)
    ctk = _provide("ctk")
    for found in pkgutil.iter_modules(standins.__path__):
        importlib.import_module(f"{standins.__name__}.{found.name}")
    for cls in standins.REGISTERED:
        setattr(ctk if cls.__name__.startswith("ctk") else slicer, cls.__name__, proxy_class(cls))
    _provide("slicer.modules")
    _provide("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
    _provide("slicer.ScriptedLoadableModule", importlib.import_module("harness.scripted"))
    _provide("SampleData", importlib.import_module("harness.sample_data"))
    _provide("DICOMLib", DICOMUtils=importlib.import_module("harness.dicom_utils"))
