"""Runs the organiser's long steps as jobs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from ..scene.job import Job
from ..widgets.fields import errorsIn
from ..widgets.job_bar import JobBar
from ..widgets.style import Notice, delayedCall, reveal

Progress = Callable[[int, int], None]
_LAYOUT_MS = 50


class StudyJobs:
    """Runs one step at a time, with a progress bar. It calls `setBusy` to disable the forms meanwhile."""

    def __init__(self, setBusy: Callable[[bool], None]) -> None:
        self._setBusy = setBusy
        self._notice: Notice | None = None
        self._isFinished = False
        self.bar = self._wanted = JobBar(self._onEnd)
        self._revealTimer = delayedCall(self.bar, _LAYOUT_MS, lambda: reveal(self._wanted, centered=True))

    def start(self, title: str, work: Callable[[Progress], Any], onDone: Callable[[Any], None], notice: Notice) -> None:
        """Run `work(progress)` and pass its result to `onDone`. If it fails or is cancelled, the notice says so."""

        def finish(result: Any) -> None:
            self._isFinished = True
            onDone(result)

        self._notice, self._isFinished = notice, False
        self._setBusy(True)
        self.bar.follow(Job(title, lambda job: work(job.report), finish))
        self._reveal(self.bar)

    def _onEnd(self, _job: Job, error: Exception | None) -> None:
        assert self._notice is not None
        self._setBusy(False)
        if error:
            with errorsIn(self._notice):
                raise error
        elif not self._isFinished:
            self._notice.display(_("Cancelled. Nothing was written."))
        self._reveal(self._notice if self._notice.text else self._notice.parentWidget())

    def _reveal(self, widget: Any) -> None:
        """Scroll to a widget once the layout has made room for it. The forms are longer than the panel."""
        self._wanted = widget
        self._revealTimer.start()
