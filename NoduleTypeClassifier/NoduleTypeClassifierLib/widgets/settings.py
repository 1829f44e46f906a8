"""What is remembered: guideline, setting, weights file, two folders and the folds. Nothing about a patient."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import ctk
import qt

from .style import column

GUIDELINE, SETTING, WEIGHTS, FOLDER, PACK = "guideline", "setting", "weights", "folder", "pack"


def recall(key: str, default: str = "") -> str:
    return str(qt.QSettings().value(f"NoduleTypeClassifier/{key}", default))


def remember(key: str, value: str) -> None:
    qt.QSettings().setValue(f"NoduleTypeClassifier/{key}", value)


def weightsPath() -> Path | None:
    return Path(recall(WEIGHTS)) if recall(WEIGHTS) else None


def fold(key: str, title: str, *parts: Any, isOpen: bool = False) -> Any:
    """Return a section that is open or folded as the user last left it."""
    section = ctk.ctkCollapsibleButton()
    section.text = title
    section.focusPolicy = qt.Qt.TabFocus  # as for `button`
    contents = qt.QWidget()
    column(contents, *parts, margin=6)
    column(section, contents)
    section.collapsed = recall(f"fold/{key}", "open" if isOpen else "shut") == "shut"
    section.connect("contentsCollapsed(bool)", lambda shut: remember(f"fold/{key}", "shut" if shut else "open"))
    return section
