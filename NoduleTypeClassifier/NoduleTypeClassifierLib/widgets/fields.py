"""Small widgets that the study's forms share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from noduletype.errors import InputError

from .style import Notice, Tone, button, column, row


@contextmanager
def errorsIn(notice: Notice, waitCursor: bool = True) -> Iterator[None]:
    """Show an InputError from the block in the notice, and any other error in Slicer's dialog."""
    with slicer.util.tryWithErrorDisplay(_("The study could not go on."), waitCursor=waitCursor):
        try:
            yield
        except InputError as error:
            notice.display(str(error), Tone.ERROR)


def form(*rows: tuple[str, Any]) -> Any:
    layout = qt.QFormLayout()
    layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
    for label, widget in rows:
        layout.addRow(label, widget)
    return layout


class PathField(qt.QWidget):
    """A path to type or to browse for: a file if there is a `nameFilter`, or else a folder."""

    def __init__(self, title: str, toolTip: str, nameFilter: str = "") -> None:
        super().__init__()
        self._title, self._nameFilter = title, nameFilter
        self.edit = qt.QLineEdit()
        self.edit.toolTip = toolTip
        self.edit.accessibleName = title
        self.browseButton = button(_("Browse…"), title, self._browse)
        column(self, row(self.edit, self.browseButton, stretch=0))

    def chosenPath(self) -> Path:
        """Return the path that was typed, or else the one that the empty field suggests."""
        text = self.edit.text.strip().strip('"') or self.edit.placeholderText  # Windows copies paths in quotes
        if not text:
            raise InputError(f"{self._title}.")
        return Path(text).expanduser().absolute()

    def _browse(self) -> None:
        if self._nameFilter:
            chosen = qt.QFileDialog.getOpenFileName(self, self._title, self.edit.text, self._nameFilter)
        else:
            chosen = qt.QFileDialog.getExistingDirectory(self, self._title, self.edit.text)
        if chosen:
            self.edit.text = chosen


class PathList(qt.QWidget):
    """Any number of paths; `ask` returns one more, or nothing."""

    def __init__(self, toolTip: str, ask: Callable[[], str]) -> None:
        super().__init__()
        self.paths: list[Path] = []
        self._ask = ask
        self._list = qt.QListWidget()
        self._list.toolTip = toolTip
        self._list.setFixedHeight(4 * self.fontMetrics().height())
        self._list.textElideMode = qt.Qt.ElideLeft
        self._list.horizontalScrollBarPolicy = qt.Qt.ScrollBarAlwaysOff
        self.addButton = button(_("Add…"), toolTip, self._add)
        self.clearButton = button(_("Clear"), _("Empty this list."), self._clear)
        column(self, self._list, row(self.addButton, self.clearButton))
        self._clear()

    def _add(self) -> None:
        if (chosen := self._ask()) and Path(chosen) not in self.paths:
            self.paths.append(Path(chosen))
            self._list.addItem(chosen)
            self._list.visible = self.clearButton.enabled = True

    def _clear(self) -> None:
        self.paths.clear()
        self._list.clear()
        self._list.visible = self.clearButton.enabled = False
