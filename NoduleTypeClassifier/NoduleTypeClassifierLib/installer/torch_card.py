"""The card that offers PyTorch."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from ..widgets.style import Tone
from . import plan
from .card import InstallCard


class TorchInstaller(InstallCard):
    def __init__(self, onInstalled: Callable[[], Any]) -> None:
        choice = qt.QComboBox()
        choice.toolTip = _("The CPU build is the smaller download, and is fast enough for reading.")
        choice.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        super().__init__("PyTorch", _("PyTorch is needed to classify"), _offer(), onInstalled, choice)
        self.buildChoice = choice
        self._builds: list[plan.Build] = []
        self._broken = False

    def showBroken(self, error: str) -> None:
        """Offer a reinstallation, because torch is there but importing it raised `error`."""
        self._broken = True
        self.explanation.text = _("PyTorch is installed but does not load. Reinstalling it usually mends that.")
        self.installButton.text = _("Reinstall")
        self.notice.display(error, Tone.ERROR)

    def showEvent(self, event: Any) -> None:
        if not self._builds:  # asking the graphics driver takes a moment, which those who have torch are spared
            self._builds = plan.availableBuilds()
            self.buildChoice.addItems([_buildName(build) for build in self._builds])

    def _commands(self, folder: Path) -> list[list[str]]:
        plan.removeBrokenTorchMetadata()
        return plan.torchCommands(self._builds[self.buildChoice.currentIndex], folder, repair=self._broken)

    def _needsRestart(self) -> bool:
        return self._broken or "torch" in sys.modules  # the old torch is still loaded


def _buildName(build: plan.Build) -> str:
    if build.graphicsCard:
        return _("{card} (about 3 GB)").format(card=build.graphicsCard)
    return _("CPU only (about 200 MB)")


def _offer() -> str:
    old = plan.torchVersion()
    if old is not None:
        text = _("This Slicer has PyTorch {old}; {needed} or later is needed. It is replaced for all extensions.")
        return text.format(old=old, needed=plan.OLDEST_TORCH)
    return _(
        "It is downloaded once, and Slicer's own packages stay as they are. "
        "Follow-up advice from typed sizes and reading a study work without it."
    )
