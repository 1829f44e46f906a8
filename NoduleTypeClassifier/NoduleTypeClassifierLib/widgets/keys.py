"""Single-key shortcuts that work in the slice views and in an undocked panel, but never in a field."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
import slicer

# Qt holds shortcuts back for text fields only, although all of these take keys for themselves.
_FIELD_CLASSES = ("QComboBox", "QAbstractSpinBox", "QCheckBox", "QAbstractItemView")
_FOCUS_CHANGED = "focusChanged(QWidget*,QWidget*)"


def shortcut(widget: Any, keys: str, onPress: Callable[[], Any]) -> Any:
    """Bind a key in all of Slicer's windows, for as long as the widget is shown and enabled."""
    binding = qt.QShortcut(widget)
    binding.setKey(qt.QKeySequence(keys))
    binding.setContext(qt.Qt.ApplicationShortcut)
    binding.setAutoRepeat(False)
    binding.connect("activated()", onPress)
    return binding


class Keyboard:
    """The keys of one tab."""

    def __init__(self) -> None:
        self._bindings: list[tuple[str, Any]] = []
        self._lists: list[Any] = []
        self._isActive = False
        self._lastViewName = "Red"

    def bind(self, widget: Any, keys: str, onPress: Callable[[], Any]) -> None:
        """Bind a key for as long as the widget is shown and enabled."""
        binding = shortcut(widget, keys, onPress)
        binding.enabled = self._isActive
        self._bindings.append((keys, binding))

    def allowIn(self, listWidget: Any) -> None:
        """Keep the keys on while a read-only list or table has the focus."""
        self._lists.append(listWidget)

    def setActive(self, isActive: bool) -> None:
        """Switch the keys on or off. They must be off before the tab is deleted."""
        if isActive != self._isActive:
            (slicer.app.connect if isActive else slicer.app.disconnect)(_FOCUS_CHANGED, self._onFocusChanged)
        self._isActive = isActive
        self._onFocusChanged()

    def focusViews(self) -> None:
        """Give the focus to the slice view that had it last, so that its arrow keys scroll."""
        views = _sliceViews()
        view = views.get(self._lastViewName) or next(iter(views.values()), None)
        if view is not None:
            view.window().activateWindow()
            view.VTKWidget().setFocus()
        elif focus := qt.QApplication.focusWidget():
            focus.clearFocus()

    def _isModulePanel(self, widget: Any) -> bool:
        isScrollArea = widget is not None and widget.inherits("QScrollArea")
        return isScrollArea and any(widget.isAncestorOf(binding.parent()) for _, binding in self._bindings)

    def _onFocusChanged(self) -> None:
        focus = qt.QApplication.focusWidget()
        if self._isActive and self._isModulePanel(focus) and _sliceViews():
            # A click on a button or a label gives the focus to Slicer's panel, where the arrow keys are of no use.
            self.focusViews()
            return
        isInField = focus is not None and focus not in self._lists and any(map(focus.inherits, _FIELD_CLASSES))
        turnsCamera = _isInThreeDView(focus)  # there, the keypad's digits are Slicer's
        for keys, binding in self._bindings:
            binding.enabled = self._isActive and not isInField and not (turnsCamera and keys.isdigit())
        if self._isActive and focus is not None:
            for name, view in _sliceViews().items():
                if view.isAncestorOf(focus):
                    self._lastViewName = name


def _sliceViews() -> dict[str, Any]:
    """Return the slice views that are on screen, by name."""
    layouts = slicer.app.layoutManager()
    views = {name: layouts.sliceWidget(name).sliceView() for name in layouts.sliceViewNames()} if layouts else {}
    return {name: view for name, view in views.items() if view.visible}


def _isInThreeDView(widget: Any) -> bool:
    while widget is not None and not widget.inherits("qMRMLThreeDView"):
        widget = widget.parentWidget()
    return widget is not None
