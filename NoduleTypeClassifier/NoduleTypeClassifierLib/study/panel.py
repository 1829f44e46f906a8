"""The study tab: the reader's way in and the organiser's steps, or, while someone reads, only their case."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from noduletype.study.definition import Study
from noduletype.study.names import MAX_NAME_LENGTH, reader_name
from noduletype.study.pack import Pack
from noduletype.study.reading import Reading

from ..widgets import settings
from ..widgets.fields import PathField, errorsIn, form
from ..widgets.style import Card, Notice, button, column, plainLabel
from .export_form import ExportForm
from .jobs import StudyJobs
from .readers_form import ReadersForm
from .reading_view import ReadingView
from .report_form import ReportForm
from .session import StudySession
from .setup_form import SetupForm
from .viewer import sceneHasData

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer


class Host(Protocol):
    """What this tab needs from the module."""

    def setReading(self, isReading: bool) -> None: ...

    def weightsPath(self) -> Path | None: ...

    def analyzer(self) -> Analyzer: ...


class StudyPanel(qt.QWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host
        self._observers = slicer.util.VTKObservationMixin()
        self.readingView: ReadingView | None = None
        self.home = qt.QWidget()
        self.jobs = StudyJobs(lambda isBusy: self.home.setEnabled(not isBusy))
        self.setupForm = SetupForm(host, self.jobs, self._onCreated)
        self.exportForm = ExportForm(self.jobs)
        self.reportForm = ReportForm(self.jobs)
        self.readersForm = ReadersForm(self.reportForm.studyField, self.reportForm.answersList, self.reportForm.forget)
        self.sections = [
            _section(_("1. Set up a study"), self.setupForm),
            _section(_("2. Export the readers' pack"), self.exportForm),
            _section(_("3. Analyse the answers"), self.reportForm, self.readersForm),
        ]
        column(self.home, self._readCard(), plainLabel(_("For the organiser"), bold=True), *self.sections, spacing=8)
        self._column = column(self, self.jobs.bar, self.home, margin=6)
        self._column.addStretch(1)

    def enter(self) -> None:
        if self.readingView:
            self.readingView.setActive(True)

    def exit(self) -> None:
        if self.readingView:
            self.readingView.setActive(False)

    def cleanup(self) -> None:
        self.jobs.bar.abandon()
        self._stopReading()

    def _readCard(self) -> Any:
        self.packField = PathField(_("Choose the folder of the pack"), _("The folder that the organiser gave you."))
        self.packField.edit.text = settings.recall(settings.PACK)
        # The name is not remembered: on a shared workstation the next reader would answer under it.
        self.nameEdit = qt.QLineEdit()
        self.nameEdit.maxLength = MAX_NAME_LENGTH
        self.nameEdit.toolTip = _("Give the same name each time to go on where you stopped. Letter case is ignored.")
        self.nameEdit.connect("returnPressed()", self._startReading)
        self.startButton = button(_("Start reading"), _("Open your first unanswered case."), self._startReading)
        self.notice = Notice()
        card = Card()
        fields = form((_("Pack"), self.packField), (_("Your name"), self.nameEdit))
        column(card, plainLabel(_("Read a study"), 1.15, bold=True), fields, self.startButton, self.notice, margin=8)
        return card

    def _onCreated(self, study: Study) -> None:
        self.exportForm.studyField.edit.text = self.reportForm.studyField.edit.text = str(study.folder)
        self.sections[1].collapsed = False

    def _startReading(self) -> None:
        self.notice.display("")
        with errorsIn(self.notice, waitCursor=False):
            pack, name = Pack.load(self.packField.chosenPath()), reader_name(self.nameEdit.text)
            question = _("Reading starts from an empty scene. Close this one? What you have not saved will be lost.")
            if not sceneHasData() or slicer.util.confirmOkCancelDisplay(question):
                self._begin(StudySession(Reading(pack, name)))
                settings.remember(settings.PACK, str(pack.folder))

    def _begin(self, session: StudySession) -> None:
        self._host.setReading(True)
        for organisersForm in (self.setupForm, self.reportForm, self.readersForm):
            organisersForm.forget()
        self.nameEdit.text = ""
        self.home.visible = False
        self._observers.addObserver(slicer.mrmlScene, slicer.mrmlScene.EndCloseEvent, self._stopReading)
        self.readingView = ReadingView(session, self._stopReading)
        self._column.insertWidget(0, self.readingView)
        self.readingView.begin()

    def _stopReading(self, *_event: object) -> None:
        view, self.readingView = self.readingView, None
        if view:
            self._observers.removeObservers()
            view.cleanup()
            view.visible = False
            view.deleteLater()
            self.home.visible = True
            self._host.setReading(False)


def _section(title: str, *content: Any) -> Any:
    section = ctk.ctkCollapsibleButton()
    section.text = title
    column(section, *content, margin=6)
    section.collapsed = True
    return section
