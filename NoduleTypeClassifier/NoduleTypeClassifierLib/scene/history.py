"""Accepting, rejecting and deleting nodules, in a way that can be undone."""

from __future__ import annotations

from noduletype.case import Decision, Nodule
from noduletype.nodule_type import NoduleType

from .tracker import Tracker


class History:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._before: list[Nodule] = []  # each nodule as it was before it was decided on or deleted

    @property
    def canUndo(self) -> bool:
        return bool(self._before)

    def decide(self, proposal: Nodule, status: Decision, chosenType: NoduleType | None = None) -> None:
        """Accept or reject a proposal. Accepting gives it the next nodule's name, and the type if there is one."""
        self._before.append(proposal)
        name = "" if status is Decision.ACCEPTED else proposal.name
        self._tracker.setStatus(
            proposal.reviewed(name=name, chosen_type=chosenType or proposal.review.chosen_type), status
        )

    def delete(self, nodule: Nodule) -> None:
        self._before.append(nodule)
        self._tracker.remove(nodule)

    def undo(self) -> Nodule | None:
        """Take back the last decision or deletion, and return the nodule. Sizes edited since a decision stay."""
        nodules = self._tracker.stored.record.nodules
        while self._before:
            before = self._before.pop()
            if before.status is Decision.ACCEPTED:
                restored = before
                self._tracker.forgetScan()  # so that it is checked against the volume as that is now
            elif before.id in nodules:
                restored = nodules[before.id].reviewed(name=before.name, chosen_type=before.review.chosen_type)
            else:  # its point has been deleted or dragged away since
                continue
            self._tracker.setStatus(restored, before.status)
            return self._tracker.stored.record.nodules[before.id]
        return None
