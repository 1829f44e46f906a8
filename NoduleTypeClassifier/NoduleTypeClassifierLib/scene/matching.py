"""What the reader does to the selected nodule's match, and what a click on an earlier scan means."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from noduletype.base.geometry import Point
from noduletype.case import Nodule
from noduletype.compare import Comparer
from noduletype.errors import InputError

from . import points
from .comparing import Comparing
from .tracker import Tracker
from .volumes import brightestInSlab

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer


class Matching:
    def __init__(self, tracker: Tracker, comparing: Comparing, analyzer: Callable[[], Analyzer]) -> None:
        self._tracker, self._stored, self._comparing, self._analyzer = tracker, tracker.stored, comparing, analyzer
        self._awaitedId = ""  # of the nodule that the next click on an earlier scan is matched to

    @property
    def isPicking(self) -> bool:
        return bool(self._awaitedId) and points.isPlacing(self._stored.pointsNode)

    def startPicking(self) -> None:
        """Have the next click on an earlier scan make or move the selected nodule's match."""
        if nodule := self._stored.selected:
            points.startPlacing(self._tracker.ensurePointList(), False)
            self._awaitedId, self._comparing.problem = nodule.id, ""

    def stopPicking(self) -> None:
        self._awaitedId = ""

    def takeClicks(self) -> Nodule | None:
        """Act on the points that were just placed on an earlier scan. Returns today's nodule for the last of them."""
        comparing, nodule = self._comparing, None
        awaitedId = self._awaitedId if self._awaitedId in self._stored.record.nodules else ""
        if not points.isPlacing(self._stored.pointsNode):
            self._awaitedId = ""
        scanIds = {tracker.stored.volumeNode: scanId for scanId, tracker in comparing.earlier.items()}
        volumes = [*scanIds, self._stored.volumeNode] if awaitedId else list(scanIds)
        for click in self._tracker.takeClicksOn(volumes) if scanIds else ():
            comparing.problem = ""
            try:
                if click.placedOn not in scanIds:
                    raise InputError("That click was on today's CT. Press Match, and click on the earlier one.")
                nodule = self._takeClick(click.pointLps, scanIds[click.placedOn], awaitedId)
            except InputError as error:
                comparing.problem = str(error)
        return nodule

    def breakMatch(self) -> None:
        """Say that the shown earlier scan does not have the selected nodule."""
        self._decide("breaking the match of", Comparer.break_match)

    def confirm(self) -> None:
        """Agree that the selected nodule is matched, new or resolved."""
        self._decide("confirming the comparison of", Comparer.confirm)

    def _takeClick(self, pointLps: Point, scanId: str, awaitedId: str) -> Nodule | None:
        pointLps = brightestInSlab(self._comparing.earlier[scanId].scan, pointLps)
        if not awaitedId:
            return self._comparing.markEarlier(pointLps, scanId, self._analyzer())
        title = f"the match of {self._stored.record.nodules[awaitedId].name}"
        self._comparing.decide(title, self._analyzer(), lambda each: each.set_match(awaitedId, pointLps, scanId))
        return self._stored.record.nodules.get(awaitedId)

    def _decide(self, title: str, act: Callable[[Comparer, str, str], object]) -> None:
        comparing, nodule, shown = self._comparing, self._stored.selected, self._comparing.shown
        if nodule and shown:
            comparing.problem = ""
            try:
                comparing.decide(
                    f"{title} {nodule.name}", self._analyzer(), lambda each: act(each, nodule.id, shown.scan_id)
                )
            except InputError as error:
                comparing.problem = str(error)
