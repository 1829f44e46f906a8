"""The card that offers highdicom."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from noduletype.errors import InputError

from . import plan
from .card import InstallCard


class HighdicomInstaller(InstallCard):
    def __init__(self, onInstalled: Callable[[], Any]) -> None:
        offer = _("It is downloaded once (under 10 MB), and Slicer's own packages stay as they are.")
        super().__init__("highdicom", _("highdicom is needed to export to DICOM"), offer, onInstalled)

    def _commands(self, folder: Path) -> list[list[str]]:
        return plan.highdicomCommands(folder)


def highdicomInstalled() -> bool:
    """Tell whether there is a highdicom. Raises InputError for one that is too old, which is never replaced."""
    version = plan.highdicomVersion()
    if version is not None and version < plan.OLDEST_HIGHDICOM:
        text = _(
            "This Slicer has highdicom {old}, which another extension may rely on; {needed} or later is needed. To be "
            "offered a newer one, run this in the Python console and restart: slicer.util.pip_uninstall('highdicom')"
        )
        raise InputError(text.format(old=version, needed=plan.OLDEST_HIGHDICOM))
    return version is not None
