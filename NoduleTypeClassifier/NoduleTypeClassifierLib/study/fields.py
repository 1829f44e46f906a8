"""Fields that several of the organiser's forms have."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from ..widgets.fields import PathField


class NumberBox(qt.QSpinBox):
    """A spin box that the wheel passes over, so that scrolling a long form changes nothing in it."""

    def __init__(self, toolTip: str, lowest: int, highest: int, suffix: str = "") -> None:
        super().__init__()
        self.toolTip, self.suffix = toolTip, suffix
        self.focusPolicy = qt.Qt.StrongFocus
        self.setRange(lowest, highest)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


def studyField() -> PathField:
    return PathField(_("Choose the study's folder"), _("The folder in which the study was created."))


def folderBeside(typedPath: str, name: str) -> str:
    """Suggest a folder beside the path that was typed or pasted. The text is empty until there is one."""
    return str(Path(typedPath.strip(' "')).parent / name) if typedPath else ""
