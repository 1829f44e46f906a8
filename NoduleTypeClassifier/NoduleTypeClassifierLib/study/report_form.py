"""The organiser's last step: write the report, and show its main figures."""

from __future__ import annotations

import itertools
from pathlib import Path

import qt
from slicer.i18n import tr as _

from noduletype.base.page import tag
from noduletype.study.definition import Study
from noduletype.study.results.analysis import Analysis
from noduletype.study.results.report import write_report
from noduletype.study.results.summary import cautions, headlines, key_to_readers

from ..widgets.fields import PathList, errorsIn, form
from ..widgets.style import Notice, Tone, button, column, plainLabel, row, showText
from .fields import studyField
from .jobs import StudyJobs


class ReportForm(qt.QWidget):
    def __init__(self, jobs: StudyJobs) -> None:
        super().__init__()
        self._jobs, self._page = jobs, Path()
        self.studyField = studyField()
        self.answersList = PathList(
            _("A reader's pack, or any folder with .sqlite files. Those in the study's folder always count."),
            lambda: qt.QFileDialog.getExistingDirectory(self, _("Choose a folder with answers")),
        )
        self.subgroupsEdit = qt.QLineEdit()
        self.subgroupsEdit.placeholderText = _("optional, such as: site, size:6/8")
        self.subgroupsEdit.toolTip = _("Columns of your list, with commas between. size:6/8 cuts a column at 6 and 8.")
        self.namesBox = qt.QCheckBox(_("Write the readers' names"))
        self.namesBox.toolTip = _("Otherwise the page, tables and charts call them R1, R2 and so on.")
        self.writeButton = button(
            _("Write report"), _("A page, tables and charts, in the study's folder."), self._write
        )
        self.openButton = button(_("Open the page"), _("The whole report, in your browser."), self._open)
        self.notice, self.figuresLabel, self.keyLabel = Notice(), plainLabel(), plainLabel()
        self.figuresLabel.textFormat = qt.Qt.RichText
        fields = form(
            (_("Study"), self.studyField), (_("Answers"), self.answersList), (_("Subgroups"), self.subgroupsEdit)
        )
        buttons = row(self.writeButton, self.openButton)
        column(self, fields, self.namesBox, buttons, self.notice, self.figuresLabel, self.keyLabel)
        self.forget()

    def forget(self) -> None:
        self.openButton.enabled = False
        self.notice.display("")
        showText(self.figuresLabel, "")
        showText(self.keyLabel, "")

    def _write(self) -> None:
        self.forget()
        with errorsIn(self.notice):
            study, answers = Study.load(self.studyField.chosenPath()), list(self.answersList.paths)
            by = [name.strip() for name in self.subgroupsEdit.text.split(",") if name.strip()]
            realNames = self.namesBox.checked
            self._jobs.start(
                _("Writing the report"),
                lambda progress: write_report(study, answers, by=by, real_names=realNames, progress=progress),
                lambda written: self._display(*written),
                self.notice,
            )

    def _display(self, analysis: Analysis, page: Path) -> None:
        self._page, self.openButton.enabled = page, True
        self.notice.display("\n".join(cautions(analysis)), Tone.CAUTION)
        paragraphs = (
            tag("p", tag("b", group), ([tag("br"), f"{each.name}: {each.figure}"] for each in members))
            for group, members in itertools.groupby(headlines(analysis), lambda headline: headline.group)
        )
        showText(self.figuresLabel, "".join(paragraphs))
        showText(self.keyLabel, key_to_readers(analysis))

    def _open(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._page)))
