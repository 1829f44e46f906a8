"""The module's two tabs. It is also the host that the observer study calls on."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from .classify.panel import ClassifyPanel
from .installer import torchInstalled
from .scene.logic import NoduleLogic
from .scene.model import ModelLoader
from .widgets import settings
from .widgets.style import column

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer

CLASSIFY_TAB, STUDY_TAB = 0, 1
_WIDTH_IN_LETTERS = 53  # enough for every state of both tabs


class ModulePanel(qt.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.logic = NoduleLogic(ModelLoader(settings.weightsPath(), torchInstalled))
        self.classify = ClassifyPanel(self.logic)
        self.study: Any = None
        self._entered: Any = None
        # The tab widget is only the bar: as a stack, it would be as tall as its tallest page.
        self.tabs = qt.QTabWidget()
        self.tabs.documentMode = True
        for title in (_("Classify"), _("Observer study")):
            self.tabs.addTab(qt.QWidget(), title)
        self.tabs.setFixedHeight(self.tabs.tabBar().sizeHint.height())
        self.tabs.connect("currentChanged(int)", lambda: self.enter())
        self._column = column(self, self.tabs, self.classify, spacing=2)
        # Slicer widens its panel to fit, which would shift the views under the pointer as soon as a result is shown.
        self.minimumWidth = _WIDTH_IN_LETTERS * self.fontMetrics().averageCharWidth()
        self.installEventFilter(self)

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        """Insist on the height that the wrapped text needs.

        Once the user has been to another module, Slicer's panel keeps the first height that it is told for a width.
        """
        if event.type() in (qt.QEvent.LayoutRequest, qt.QEvent.Resize):
            self.minimumHeight = max(self._column.heightForWidth(self.width), 0)
        return False

    def enter(self) -> None:
        self.exit()
        isStudy = self.tabs.currentIndex == STUDY_TAB
        if isStudy and self.study is None:
            from .study import StudyPanel

            self.study = StudyPanel(self)
            self._column.addWidget(self.study)
        self.classify.visible = not isStudy
        if self.study is not None:
            self.study.visible = isStudy
        self._entered = self.study if isStudy else self.classify
        self._entered.enter()

    def exit(self) -> None:
        page, self._entered = self._entered, None
        if page is not None:
            page.exit()

    def cleanup(self) -> None:
        self.exit()
        if self.study is not None:
            self.study.cleanup()
        self.classify.cleanup()
        self.logic.cleanup()

    # For the study

    def setReading(self, isReading: bool) -> None:
        if isReading != self.logic.isReading:
            self.logic.setReading(isReading)
            self.tabs.setTabEnabled(CLASSIFY_TAB, not isReading)

    def weightsPath(self) -> Path | None:
        return self.logic.model.weightsPath

    def analyzer(self) -> Analyzer:
        return self.logic.model.require()
