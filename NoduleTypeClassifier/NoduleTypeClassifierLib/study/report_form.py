"""The organiser's last step: write the report, and show its main figures."""

from __future__ import annotations

from pathlib import Path

import qt
from slicer.i18n import tr as _

from noduletype.base.statistics import format_estimate
from noduletype.study.agreement import Scores
from noduletype.study.analysis import Phase
from noduletype.study.definition import Study
from noduletype.study.report import write_report

from ..widgets.fields import PathList, errorsIn, form
from ..widgets.style import Notice, Tone, button, column, plainLabel, row, showText
from .setup_form import studyField

_MOST_ROWS_IN_VIEW = 10


class ReportForm(qt.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._page = Path()
        self.studyField = studyField()
        self.answersList = PathList(
            _("A reader's pack, or any folder with .sqlite files. Those in the study's folder always count."),
            lambda: qt.QFileDialog.getExistingDirectory(self, _("Choose a folder with answers")),
        )
        self.writeButton = button(_("Write report"), _("A page and CSV tables, in the study's folder."), self._write)
        self.openButton = button(_("Open the page"), _("All tables and the gallery, in your browser."), self._open)
        self.notice, self.caption = Notice(), plainLabel()
        self.table = qt.QTableWidget(0, 3)
        self.table.setHorizontalHeaderLabels([_("Observers"), _("κ (95% interval)"), _("Accuracy")])
        self.table.editTriggers = qt.QAbstractItemView.NoEditTriggers
        self.table.wordWrap = False
        self.table.verticalHeader().visible = False
        self.table.verticalHeader().defaultSectionSize = round(1.6 * self.fontMetrics().height())
        self.table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        self.table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        fields = form((_("Study"), self.studyField), (_("Answers"), self.answersList))
        column(self, fields, row(self.writeButton, self.openButton), self.notice, self.caption, self.table)
        self.forget()

    def forget(self) -> None:
        self.table.setRowCount(0)
        self.table.visible = self.openButton.enabled = False
        self.notice.display("")
        showText(self.caption, "")

    def _write(self) -> None:
        self.forget()
        with errorsIn(self.notice):
            analysis, self._page = write_report(Study.load(self.studyField.chosenPath()), self.answersList.paths)
            self.notice.display("\n".join(analysis.cautions()), Tone.CAUTION)
            self.openButton.enabled = True
            self._display(analysis.phases[0])

    def _display(self, phase: Phase) -> None:
        showText(self.caption, _("With the model in view:") if phase.model_seen else _("Without seeing the model:"))
        cells = [
            *(_cells(_("Mean {group}").format(group=each.name), each.scores) for each in phase.averages),
            *(
                (_("Fleiss, {group}").format(group=each.name), format_estimate(each.kappa), "")
                for each in phase.fleiss_kappas
            ),
            *(_cells(f"{pair.a} – {pair.b}", pair.scores) for pair in phase.agreement.pairs),
        ]
        self.table.setRowCount(len(cells))
        for line, texts in enumerate(cells):
            for place, text in enumerate(texts):
                self.table.setItem(line, place, qt.QTableWidgetItem(text))
        rowsHeight = min(len(cells), _MOST_ROWS_IN_VIEW) * self.table.verticalHeader().defaultSectionSize
        self.table.setFixedHeight(rowsHeight + self.table.horizontalHeader().sizeHint.height() + 4)
        self.table.visible = True

    def _open(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._page)))


def _cells(name: str, scores: Scores) -> tuple[str, str, str]:
    return name, format_estimate(scores.kappa), f"{scores.accuracy.value:.0%}"
