"""Answers the application's modal dialogs from a script, by pressing their buttons."""

from collections import deque

import qt

_AGREEING = (qt.QMessageBox.YesToAll, qt.QMessageBox.Ok, qt.QMessageBox.Yes)
_ANSWERED = "answeredByTheTest"
_REFUSING = (qt.QMessageBox.No, qt.QMessageBox.Cancel)


class Dialogs:
    """A dialog that has no answer waiting is closed, and fails the test."""

    def __init__(self):
        self.answers = deque()
        self.agrees_to_all = False  # whether every question is answered with Yes
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._look)
        self._timer.start(100)

    def answer(self, *answers):
        """Queue answers: True or False for a question, a path for a file dialog, or a function of the dialog."""
        self.answers.extend(answers)

    def stop(self):
        self._timer.stop()

    def _look(self):
        dialog = qt.QApplication.activeModalWidget()
        if dialog is None or dialog.inherits("QProgressDialog") or dialog.property(_ANSWERED):
            return
        dialog.setProperty(_ANSWERED, True)
        dialog.connect("finished(int)", lambda: dialog.setProperty(_ANSWERED, False))  # Slicer reuses some dialogs
        if self.agrees_to_all and dialog.inherits("QMessageBox"):
            _press(dialog, _AGREEING)
        elif not self.answers:
            labels = [label.text for label in dialog.findChildren("QLabel")]
            dialog.reject()
            raise AssertionError(f"A dialog opened that the test has no answer for: {dialog.windowTitle} {labels}")
        else:
            _give(dialog, self.answers.popleft())


def _give(dialog, answer):
    if callable(answer):
        answer(dialog)
    elif isinstance(answer, bool):
        _press(dialog, _AGREEING if answer else _REFUSING)
    else:
        dialog.findChild("QLineEdit", "fileNameEdit").text = str(answer)
        press_later(dialog.findChild("QDialogButtonBox").buttons()[0])


def _press(box, choices):
    press_later(next(button for button in map(box.button, choices) if button))


def press_later(button):
    """A press can open another dialog, which the timer can answer only once its own call has returned."""
    button.animateClick()
