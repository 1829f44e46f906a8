"""Every scan in the scene that has a record, whether it is open or not.

Slicer gives no notice before it saves a scene, so each record is kept up to date all the time.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from noduletype.case import ScanRecord
from noduletype.errors import InputError

from . import points
from .nodes import isInScene
from .open_scan import OpenScan
from .outline_editing import removeSavedOutlines
from .source import withHeaders
from .stored_scan import VOLUME_ROLE, StoredScan, recordNodes
from .tracker import Tracker
from .version_1 import upgradeScene
from .volumes import isShown, scanFromVolume


class ScansInScene:
    def __init__(self, onChange: Callable[[], None]) -> None:
        self._onChange = onChange
        self._trackers: dict[Any, Tracker] = {}  # by the record's node
        self._refusals: dict[Any, str] = {}  # for the records that cannot be read

    def trackers(self) -> list[Tracker]:
        return list(self._trackers.values())

    def sync(self, current: OpenScan | None) -> None:
        """Take over the records of a scene that was just loaded, and the edits to the points of closed scans."""
        self._adopt(current)
        for tracker in self._trackers.values():
            if tracker.hasNewPoints and not (current and tracker is current.tracker):
                with suppress(InputError):  # it is reported when the scan is opened
                    tracker.sync()

    def open(self, volumeNode: Any) -> Tracker:
        """Return a volume's tracker, with a new record if it has none. Raises InputError if the volume is unfit."""
        self._adopt(None)
        for node, refusal in self._refusals.items():
            if node.GetNodeReference(VOLUME_ROLE) is volumeNode:
                raise InputError(refusal)
        tracker = next((each for each in self._trackers.values() if each.stored.volumeNode is volumeNode), None)
        if tracker is None or not tracker.stored.record.header_facts:
            # A scan with stored results was accepted once, and they must open whatever its files look like today.
            scan = withHeaders(scanFromVolume(volumeNode), volumeNode, check=tracker is None)
            tracker = tracker or self._track(StoredScan.create(volumeNode, ScanRecord()))
            tracker.stored.takeHeaders(scan)
            tracker.forgetScan()
        self._hidePoints()  # an imported scene can bring another scan's along
        return tracker

    def setBlinded(self, isBlinded: bool) -> None:
        """Take every result out of the views and the tables, or bring the tables back."""
        if isBlinded:
            self._adopt(None)
            self._hidePoints()
        for tracker in self._trackers.values():
            if isBlinded:
                tracker.stored.table.remove()
            else:
                tracker.stored.table.rewrite()

    def release(self) -> None:
        for tracker in self._trackers.values():
            tracker.release()
        self._trackers, self._refusals = {}, {}

    def _adopt(self, current: OpenScan | None) -> None:
        for node in [node for node in self._trackers if not isInScene(node)]:
            self._trackers.pop(node).release()
        if not self._unknownNodes():
            return
        upgradeScene()
        removeSavedOutlines(current.outlineEdit if current else None)
        for node in self._unknownNodes():
            try:
                stored = self._track(StoredScan(node)).stored
            except InputError as error:
                self._refusals[node] = str(error)
                continue
            stored.table.rewrite()
            if stored.pointsNode:
                isOnScreen = bool(stored.volumeNode) and isShown(stored.volumeNode)
                stored.pointsNode.SetDisplayVisibility(isOnScreen)
                if isOnScreen:
                    points.offerToToolbar(stored.pointsNode)

    def _unknownNodes(self) -> list[Any]:
        return [node for node in recordNodes() if node not in self._trackers and node not in self._refusals]

    def _track(self, stored: StoredScan) -> Tracker:
        self._trackers[stored.node] = Tracker(stored, self._onChange)
        return self._trackers[stored.node]

    def _hidePoints(self) -> None:
        for tracker in self._trackers.values():
            if tracker.stored.pointsNode:
                tracker.stored.pointsNode.SetDisplayVisibility(False)
