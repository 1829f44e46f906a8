"""Export to DICOM, with its progress and, on first use, the offer of highdicom."""

from __future__ import annotations

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from noduletype.errors import InputError

from ..installer import HighdicomInstaller, highdicomInstalled
from ..scene.dicom_results import exportInJob, requireExportable
from ..scene.job import Job
from ..scene.open_scan import OpenScan
from ..widgets.job_bar import JobBar
from ..widgets.style import Notice, Tone, button, column


class DicomExport(qt.QWidget):
    """Holds the progress bar and the offer. Its owner places `button`, and calls `cleanup`."""

    def __init__(self, current: Callable[[], OpenScan], guideline: Callable[[], str], notice: Notice) -> None:
        super().__init__()
        self._current, self._guideline, self._notice = current, guideline, notice
        self.button = button(
            _("Export to DICOM"),
            _("Add a measurement report, the outlines and key images to this study in Slicer's DICOM database."),
            self._start,
        )
        self.jobBar = JobBar(self._onEnd)
        self.installer: HighdicomInstaller | None = None
        self._column = column(self, self.jobBar)
        self.visible = False

    def cleanup(self) -> None:
        self.jobBar.abandon()
        if self.installer is not None:
            self.installer.cleanup()

    def _start(self) -> None:
        self._notice.display("")
        try:
            requireExportable(self._current())
            if highdicomInstalled():
                self.jobBar.follow(exportInJob(self._current(), self._guideline(), self._onExported))
            elif self.installer is None:
                self.installer = HighdicomInstaller(self._onInstalled)
                self._column.addWidget(self.installer)
        except InputError as error:
            self._notice.display(str(error), Tone.ERROR)
        self._display()

    def _onInstalled(self) -> None:
        # The export does not start by itself: by now another patient's scan may be open.
        self._notice.display(_("highdicom is installed. Press Export to DICOM again."))
        self._display()

    def _onExported(self) -> None:
        self._notice.display(_("The results are in this study in the DICOM module, which can send them."))

    def _onEnd(self, _job: Job, failure: Exception | None) -> None:
        self._display()
        if failure:
            self._notice.display(str(failure), Tone.ERROR)
            if not isinstance(failure, InputError):
                raise failure

    def _display(self) -> None:
        isOffering = self.installer is not None and not self.installer.isDone
        if self.installer is not None:
            self.installer.visible = isOffering
        self.button.enabled = self.jobBar.job is None
        self.visible = isOffering or self.jobBar.job is not None
