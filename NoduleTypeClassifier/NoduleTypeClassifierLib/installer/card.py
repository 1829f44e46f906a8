"""The card that offers PyTorch. Nothing is downloaded until its button is pressed."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from ..widgets.style import Card, Notice, Tone, button, column, plainLabel, row, showText
from . import plan
from .job import InstallJob, Stage


def _buildName(build: plan.Build) -> str:
    if build.graphicsCard:
        return _("{card} (about 3 GB)").format(card=build.graphicsCard)
    return _("CPU only (about 200 MB)")


def _failure(job: InstallJob) -> str:
    if job.connectionErrors:
        return _("PyTorch could not be downloaded. Check the connection, and whether a firewall or proxy blocks it.")
    return _("PyTorch was not installed.")


class TorchInstaller(Card):
    """Offers to install PyTorch, and calls `onInstalled` once it can be imported. Its owner calls `cleanup`."""

    def __init__(self, onInstalled: Callable[[], Any]) -> None:
        super().__init__()
        self.job: InstallJob | None = None
        self._onInstalled = onInstalled
        self._builds: list[plan.Build] = []
        self._broken = False

        self.explanation = plainLabel(self._offer())
        self.notice = Notice()
        self.buildChoice = qt.QComboBox()
        self.buildChoice.toolTip = _("The CPU build is the smaller download, and is fast enough for reading.")
        self.buildChoice.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.installButton = button(_("Install"), _("Download PyTorch and add it to this Slicer"), self._install)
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
            plainLabel(_("PyTorch is needed to classify"), 1.1, bold=True),
            self.explanation,
            self.notice,
            row(self.buildChoice, self.installButton, stretch=0),
            row(self.progress, self.cancelButton, stretch=0),
            self.activity,
            self.outputSection,
            margin=10,
        )
        self._showControls(None)

    def showBroken(self, error: str) -> None:
        """Offer a reinstallation, because torch is there but importing it raised `error`."""
        self._broken = True
        self.explanation.text = _("PyTorch is installed but does not load. Reinstalling it usually mends that.")
        self.installButton.text = _("Reinstall")
        self.notice.display(error, Tone.ERROR)

    def cleanup(self) -> None:
        """Stop an installation that is running."""
        if self.job:
            self.job.cancel()

    def showEvent(self, event: Any) -> None:
        if not self._builds:  # asking the graphics driver takes a moment, which those who have torch are spared
            self._builds = plan.availableBuilds()
            self.buildChoice.addItems([_buildName(build) for build in self._builds])

    @staticmethod
    def _offer() -> str:
        old = plan.torchVersion()
        if old is not None:
            text = _("This Slicer has PyTorch {old}; {needed} or later is needed. It is replaced for all extensions.")
            return text.format(old=old, needed=plan.OLDEST_TORCH)
        return _(
            "It is downloaded once, and Slicer's own packages stay as they are. "
            "Follow-up advice from typed sizes and reading a study work without it."
        )

    def _install(self) -> None:
        self.notice.display("")
        self.job = InstallJob(self._builds[self.buildChoice.currentIndex], self._showJob, repair=self._broken)
        self.job.start()

    def _showControls(self, stage: Stage | None) -> None:
        running = stage in (Stage.DOWNLOADING, Stage.UNPACKING)
        self.buildChoice.visible = self.installButton.visible = not running and stage is not Stage.DONE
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
        elif job.stage is Stage.DONE and (self._broken or "torch" in sys.modules):  # the old torch is still loaded
            self.notice.display(_("PyTorch is installed. Save your work and restart Slicer to use it."))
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
            showText(self.activity, job.log[-1] if job.log else _("Looking for PyTorch..."))
