"""Progress and Cancel for a job."""

from __future__ import annotations

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ..scene.job import Job
from .style import button, column, row


class JobBar(qt.QWidget):
    """Drives one job at a time, and is shown while it runs."""

    def __init__(self, onEnd: Callable[[Job, Exception | None], None]) -> None:
        """Make the bar. When a job has finished, failed or been cancelled, `onEnd` gets it and any error."""
        super().__init__()
        self._onEnd = onEnd
        self.job: Job | None = None
        self.bar = qt.QProgressBar()
        self.cancelButton = button(_("Cancel"), _("Stop this work."), self._cancel)
        column(self, row(self.bar, self.cancelButton, stretch=0))
        self._timer = qt.QTimer(self)
        self._timer.connect("timeout()", self._poll)
        self.visible = False

    def follow(self, job: Job | None) -> None:
        """Start to drive a job, or with None stop."""
        if job is self.job:
            return
        self.job, self.visible = job, job is not None
        if job is None:
            self._timer.stop()
        else:
            self._display(job)
            self._timer.start()

    def abandon(self) -> None:
        """Stop the job and drop its results, as when the module is unloaded."""
        if self.job:
            self.job.abandon()
        self.follow(None)

    def _poll(self) -> None:
        job, failure = self.job, None
        if job is None:
            return
        try:
            job.poll()
        except Exception as error:
            failure = error
            job.abandon()
        self._display(job)
        if not job.isRunning:
            self.follow(None)
            self._onEnd(job, failure)

    def _display(self, job: Job) -> None:
        self.bar.format = f"{job.title}: %p%"
        self.bar.setRange(0, max(job.total, 1))
        self.bar.value = job.done
        self.cancelButton.enabled = not job.isCancelled

    def _cancel(self) -> None:
        if self.job:
            self.job.cancel()
