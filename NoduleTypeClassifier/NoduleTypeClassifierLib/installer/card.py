"""A card that offers a package. Nothing is downloaded until its button is pressed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from ..widgets.style import Card, Notice, Tone, button, column, plainLabel, row, showText
from .job import InstallJob, Stage


def _failure(job: InstallJob) -> str:
    if job.connectionErrors:
        text = _("{name} could not be downloaded. Check the connection, and whether a firewall or proxy blocks it.")
        return text.format(name=job.name)
    return _("{name} was not installed.").format(name=job.name)


class InstallCard(Card):
    """Offers to install a package, and calls `onInstalled` once it can be imported. Its owner calls `cleanup`."""

    def __init__(self, name: str, title: str, offer: str, onInstalled: Callable[[], Any], choice: Any = None) -> None:
        """`choice` is a widget to stand beside the button."""
        super().__init__()
        self.job: InstallJob | None = None
        self._name, self._onInstalled = name, onInstalled
        self._choice = qt.QWidget() if choice is None else choice

        self.explanation = plainLabel(offer)
        self.notice = Notice()
        self.installButton = button(_("Install"), _("Download it and add it to this Slicer"), self._install)
        self.progress = qt.QProgressBar()
        self.cancelButton = button(_("Cancel"), _("Stop the download"), self.cleanup)
        self.activity = plainLabel(scale=0.9)
        self.output = qt.QPlainTextEdit()
        self.output.readOnly = True
        self.output.setFixedHeight(140)
        self.outputSection = ctk.ctkCollapsibleButton()
        self.outputSection.text = _("Output of pip")
        column(self.outputSection, self.output)
        self.outputSection.collapsed = True
        column(
            self,
            plainLabel(title, 1.1, bold=True),
            self.explanation,
            self.notice,
            row(self._choice, self.installButton, stretch=0),
            row(self.progress, self.cancelButton, stretch=0),
            self.activity,
            self.outputSection,
            margin=10,
        )
        self._showControls(None)

    @property
    def isDone(self) -> bool:
        return self.job is not None and self.job.stage is Stage.DONE

    def cleanup(self) -> None:
        """Stop an installation that is running."""
        if self.job:
            self.job.cancel()

    def _commands(self, folder: Path) -> list[list[str]]:
        """Return the arguments of each run of pip."""
        raise NotImplementedError

    def _needsRestart(self) -> bool:
        return False

    def _install(self) -> None:
        self.notice.display("")
        self.job = InstallJob(self._name, self._commands, self._showJob)
        self.job.start()

    def _showControls(self, stage: Stage | None) -> None:
        running = stage in (Stage.DOWNLOADING, Stage.UNPACKING)
        self._choice.visible = self.installButton.visible = not running and stage is not Stage.DONE
        self.progress.visible = self.cancelButton.visible = self.activity.visible = running
        self.cancelButton.enabled = stage is Stage.DOWNLOADING
        self.outputSection.visible = stage is not None

    def _showJob(self) -> None:
        job = self.job
        assert job is not None
        self._showControls(job.stage)
        if self.output.plainText != "\n".join(job.log):
            self.output.plainText = "\n".join(job.log)
            self.output.verticalScrollBar().value = self.output.verticalScrollBar().maximum
        if job.running:
            self._showProgress(job)
        elif job.stage is Stage.FAILED:
            self.installButton.text = _("Try again")
            self.notice.display(f"{_failure(job)}\n\n{job.error}", Tone.ERROR)
        elif job.stage is Stage.DONE and self._needsRestart():
            self.notice.display(
                _("{name} is installed. Save your work and restart Slicer to use it.").format(name=job.name)
            )
        elif job.stage is Stage.DONE:
            self._onInstalled()

    def _showProgress(self, job: InstallJob) -> None:
        doneMb, totalMb = (size // 10**6 for size in job.downloaded or (0, 0))
        self.progress.setRange(0, totalMb)  # with no range, the bar shows that it is busy
        self.progress.value = doneMb
        self.progress.format = _("%v of %m MB")
        if job.stage is Stage.UNPACKING:
            showText(self.activity, _("Unpacking. This can take a few minutes."))
        else:
            showText(self.activity, job.log[-1] if job.log else _("Looking for {name}...").format(name=job.name))
