"""Copies of the records that a comparison works on, and the way back into the scene."""

from __future__ import annotations

from collections.abc import Sequence

from noduletype.case import Case, Decision, Nodule, ScanRecord

from . import points
from .tracker import Tracker


class Drafts:
    """The core changes records in place, perhaps in a thread. So it gets these, while the reader goes on working."""

    def __init__(self, now: Tracker, earlier: Sequence[Tracker]) -> None:
        self._now = now
        self._originals = {tracker: tracker.stored.record.copy() for tracker in (*earlier, now)}
        self.records = {tracker: record.copy() for tracker, record in self._originals.items()}
        self.case = Case(list(self.records.values()))

    def write(self) -> list[Nodule]:
        """Store the changes, but none to a nodule that the reader has changed meanwhile.

        Returns the nodules of today's scan that were stored.
        """
        written = {
            tracker: _writeNodules(tracker, self.records[tracker], old) for tracker, old in self._originals.items()
        }
        for tracker, draft in self.records.items():
            stored, original = tracker.stored, self._originals[tracker]
            if draft.typed_facts != original.typed_facts:
                stored.setTypedFacts(draft.typed_facts)
            if draft.earlier != original.earlier:
                stored.record.earlier = draft.earlier
                stored.writeHeader()
            if tracker is not self._now and stored.pointsNode and written[tracker]:
                stored.pointsNode.SetDisplayVisibility(False)  # a new list is visible, and takes the next click
                points.offerToToolbar(self._now.stored.pointsNode)
        return written[self._now]


def _writeNodules(tracker: Tracker, draft: ScanRecord, original: ScanRecord) -> list[Nodule]:
    live = tracker.stored.record
    changed, removedIds = draft.changes_from(original)
    if tracker.stored.volumeNode is None:  # the record of a deleted volume stays as it was
        return []
    for noduleId in removedIds:
        if live.nodules.get(noduleId) is original.nodules[noduleId]:
            tracker.remove(original.nodules[noduleId])
    written = []
    for nodule in changed:
        before = original.nodules.get(nodule.id)
        known = None if before else live.nodule_at(nodule.center_lps, tuple(Decision))
        isMarkedMeanwhile = known is not None and known.id not in draft.nodules
        if live.nodules.get(nodule.id) is before and not isMarkedMeanwhile:
            tracker.put(nodule)
            written.append(live.nodules[nodule.id])
    return written
