"""A mouse and a keyboard. Positions are on the screen, and keys are named as in QKeySequence."""

import shutil
import subprocess

import qt
import slicer


def best_device():
    is_x11 = slicer.app.platformName == "xcb"
    return X11Device() if is_x11 and shutil.which("xdotool") else QtDevice()


class X11Device:
    """Events from the X server, which Slicer cannot tell from a person's."""

    description = "X11 events from xdotool"
    _KEYSYMS = (("Esc", "Escape"), ("Del", "Delete"), ("Backspace", "BackSpace"))

    def move(self, position):
        self._send("mousemove", position.x(), position.y())

    def button(self, is_down):
        self._send("mousedown" if is_down else "mouseup", 1)

    def key(self, keys):
        *modifiers, name = keys.split("+")
        keysym = name.lower() if len(name) == 1 else dict(self._KEYSYMS).get(name, name)
        self._send("key", "+".join([*map(str.lower, modifiers), keysym]))

    def text(self, text):
        self._send("type", "--delay", 2, "--", text)

    def _send(self, *words):
        # Slicer's own library paths would break a system program.
        subprocess.run(["xdotool", *map(str, words)], check=True, env=slicer.util.startupEnvironment())
        qt.QCursor.pos()  # a round trip to the server, after which its events are in Qt's queue


class QtDevice:
    """Events made in Qt, for systems without xdotool. They bypass the window system, but not Qt's shortcuts."""

    description = "Qt events"

    def __init__(self):
        self._position, self._grabber = qt.QPoint(), None

    def move(self, position):
        self._position = position
        self._mouse(qt.QEvent.MouseMove, qt.Qt.NoButton)

    def button(self, is_down):
        if is_down:
            self._grabber = self._widget()
            self._give_focus(self._grabber)
            self._mouse(qt.QEvent.MouseButtonPress, qt.Qt.LeftButton)
        else:
            target, self._grabber = self._grabber, None
            self._mouse(qt.QEvent.MouseButtonRelease, qt.Qt.LeftButton, target)

    def key(self, keys):
        *modifiers, name = keys.split("+")
        code = getattr(qt.Qt, "Key_" + {"Esc": "Escape", "Del": "Delete"}.get(name, name))
        modifier = {"": qt.Qt.NoModifier, "Ctrl": qt.Qt.ControlModifier, "Shift": qt.Qt.ShiftModifier}[
            "".join(modifiers)
        ]
        self._key(code, modifier, name.lower() if len(name) == 1 and not modifiers else "")

    def text(self, text):
        for character in text:
            self._key(ord(character.upper()), qt.Qt.NoModifier, character)

    def _widget(self):
        return qt.QApplication.widgetAt(self._position)

    def _give_focus(self, widget):
        if widget.window() is not qt.QApplication.activePopupWidget():
            qt.QApplication.setActiveWindow(widget.window())
        while widget is not None and not widget.focusPolicy & qt.Qt.ClickFocus:
            widget = widget.parentWidget()
        if widget is not None:
            widget.setFocus(qt.Qt.MouseFocusReason)

    def _mouse(self, kind, changed, target=None):
        target = target or self._grabber or self._widget()
        if target is not None:
            local, screen = qt.QPointF(target.mapFromGlobal(self._position)), qt.QPointF(self._position)
            held = qt.Qt.LeftButton if self._grabber else qt.Qt.NoButton
            qt.QApplication.postEvent(target, qt.QMouseEvent(kind, local, screen, changed, held, qt.Qt.NoModifier))

    def _key(self, code, modifier, text):
        for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
            target = qt.QApplication.focusWidget() or qt.QApplication.activeWindow() or slicer.util.mainWindow()
            qt.QApplication.sendEvent(target, qt.QKeyEvent(kind, code, modifier, text))
