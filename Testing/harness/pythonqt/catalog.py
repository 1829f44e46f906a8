"""Which members a class has in Slicer.

The answer comes from slicer-api.json, a list extracted from the sources of Slicer, CTK and PythonQt, where that is
beside the checkout. Without it, and for a class that it leaves out, Qt's own meta-objects and the stand-ins answer.
"""

import enum
import functools
import inspect
import json
import os
from dataclasses import dataclass
from pathlib import Path

from PySide6 import QtCore

SHARED = Path(os.environ.get("NODULETYPE_SHARED", Path(__file__).resolve().parents[4] / "shared"))
API_FILE = SHARED / "slicer" / "slicer-api.json"
API = json.loads(API_FILE.read_text(encoding="utf-8")) if API_FILE.is_file() else {}
CLASSES = API.get("classes", {})
OLDEST_SLICER = (5, 8)

PYTHONQT_METHODS = {"className", "connect", "delete", "disconnect"}  # added to every QObject
HIDDEN_PROPERTIES = {("QTimer", "singleShot")}  # PythonQt keeps the static method instead
ANY_COUNT = range(16)


class Kind(enum.Enum):
    PROPERTY = enum.auto()
    METHOD = enum.auto()
    SIGNAL = enum.auto()
    ENUM = enum.auto()


@dataclass(frozen=True)
class Member:
    kind: Kind
    writable: bool = False
    counts: tuple = ()  # accepted numbers of arguments, called on an object
    static_counts: tuple = ()


def release(text):
    return tuple(map(int, text.split(".")))


@functools.cache
def member(cls, name):
    """What `name` is on this PySide or stand-in class, in PythonQt's order of precedence, or None."""
    entries = _entries(cls)
    for entry in entries:
        if declared := _declared(entry, "properties", name):
            return Member(Kind.PROPERTY, writable=not declared.endswith("readonly"))
    counts, static_counts = (
        tuple(count for entry in entries for count in _declared(entry, section, name) or ())
        for section in ("methods", "static")
    )
    if counts or static_counts:
        return Member(Kind.METHOD, counts=counts, static_counts=static_counts)
    if any(signature.startswith(f"{name}(") for signature in signals(cls)):
        return Member(Kind.SIGNAL)
    if any(name in entry.get("enums", ()) and _supported(entry, name) for entry in entries):
        return Member(Kind.ENUM)
    return None


@functools.cache
def signals(cls):
    return [s for entry in _entries(cls) for s in entry.get("signals", ()) if _supported(entry, s)]


def constructor_counts(cls):
    entry = CLASSES.get(cls.__name__)
    return entry.get("constructor", (0, 1)) if entry else ANY_COUNT


def is_taken(cls, name):
    """Whether any Slicer has a member of this name, so that a Python subclass cannot use it for an attribute."""
    sections = ("properties", "methods", "static", "enums")
    listed = any(name in entry.get(section, ()) for entry in _entries(cls) for section in sections)
    return listed or member(cls, name) is not None


def is_virtual(cls, name):
    """Whether Qt calls a Python subclass's method of this name."""
    return any(name in entry.get("virtual", ()) for entry in _entries(cls))


def _declared(entry, section, name):
    return entry.get(section, {}).get(name) if _supported(entry, name) else None


def _supported(entry, name):
    since = release(entry.get("since", {}).get(name, "5.6"))
    return since <= OLDEST_SLICER and name not in entry.get("missingInQt6", ())


@functools.cache
def _entries(cls):
    if cls.__name__ in CLASSES:
        return _listed(cls.__name__)
    if not cls.__module__.startswith(("PySide6", "harness")):
        return []
    return [introspect(cls), *(entry for base in cls.__bases__ for entry in _entries(base))]


def _listed(name):
    bases = CLASSES[name].get("bases") or ()
    if not bases and name.endswith("Event") and name != "QEvent":  # the list leaves these bases out
        bases = ["QEvent"]
    return [CLASSES[name], *(entry for base in bases for entry in _listed(base))]


def introspect(cls):
    """The class's own members, laid out like an entry of slicer-api.json."""
    entry = {"properties": {}, "methods": {}, "static": {}, "enums": [], "signals": list(vars(cls).get("_SIGNALS", ()))}
    for name, value in vars(cls).items():
        if name.startswith("_") or isinstance(value, QtCore.Signal) or name == "staticMetaObject":
            continue
        if isinstance(value, property):
            entry["properties"][name] = "writable" if value.fset else "readonly"
        elif isinstance(value, enum.EnumMeta):
            entry["enums"] += value.__members__
        elif isinstance(value, int):
            entry["enums"].append(name)
        elif isinstance(value, staticmethod):
            entry["static"][name] = ANY_COUNT
        elif not inspect.isclass(value):
            entry["methods"][name] = ANY_COUNT
    if cls.__module__.startswith("PySide6"):
        _add_meta_object(entry, cls)
    return entry


def _add_meta_object(entry, cls):
    overridable = ("Event", "event", "eventFilter", "izeHint", "eightForWidth", "accept", "reject")
    entry["virtual"] = [name for name in entry["methods"] if name.endswith(overridable)]
    if not issubclass(cls, QtCore.QObject):
        return
    meta = cls.staticMetaObject
    for index in range(meta.propertyOffset(), meta.propertyCount()):
        found = meta.property(index)
        if (cls.__name__, found.name()) not in HIDDEN_PROPERTIES:
            entry["properties"][found.name()] = "writable" if found.isWritable() else "readonly"
    for index in range(meta.methodOffset(), meta.methodCount()):
        if meta.method(index).methodType() == QtCore.QMetaMethod.MethodType.Signal:
            entry["signals"].append(meta.method(index).methodSignature().data().decode())
    if cls is QtCore.QObject:
        entry["properties"]["name"] = "writable"
        entry["methods"].update(dict.fromkeys(PYTHONQT_METHODS, ANY_COUNT))
