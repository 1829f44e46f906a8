"""The reader's guideline and setting. Each follows from the other where it can, and both are remembered."""

from __future__ import annotations

from noduletype.guidelines import GUIDELINES, INPUTS
from noduletype.guidelines.facts import Setting

from ..scene.open_scan import OpenScan
from ..widgets import settings


class GuidelineChoice:
    def __init__(self) -> None:
        stored = settings.recall(settings.GUIDELINE)
        self.key = stored if stored in GUIDELINES else next(iter(GUIDELINES))

    def chooseGuideline(self, key: str, current: OpenScan) -> None:
        self._rememberGuideline(key)
        if len(fitting := _settingsOf(key)) == 1:
            self.chooseSetting(fitting[0], current)

    def chooseSetting(self, given: object, current: OpenScan) -> None:
        setting = INPUTS["setting"].parse(given)
        current.setValue("setting", setting)
        settings.remember(settings.SETTING, setting.value if setting else "")
        if setting and setting not in _settingsOf(self.key):
            self._rememberGuideline(next(key for key in GUIDELINES if setting in _settingsOf(key)))

    def startScan(self, current: OpenScan) -> None:
        """Give the remembered setting to a scan that nobody has worked on. A stored read stays as it was left."""
        record, setting = current.record, settings.recall(settings.SETTING)
        if setting in tuple(Setting) and not (record.nodules or record.search or record.typed_facts):
            current.stored.setFact("setting", setting)

    def _rememberGuideline(self, key: str) -> None:
        self.key = key
        settings.remember(settings.GUIDELINE, key)


def _settingsOf(key: str) -> list[Setting]:
    """Return the settings that a guideline is for."""
    limits = [limit for limit in GUIDELINES[key].scope if limit.name == "setting"]
    return [setting for setting in Setting if all(limit.holds(setting) for limit in limits)]
