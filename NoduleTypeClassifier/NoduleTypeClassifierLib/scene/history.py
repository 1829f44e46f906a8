"""Undo for all that the reader does to a scan's record.

Nodules never change in place, so a step need only keep the ones that it replaced.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from noduletype.case import Nodule

from . import points
from .tracker import Tracker

MAX_STEPS = 500


@dataclass(frozen=True)
class _Step:
    title: str
    replaced: dict[str, Nodule]  # by ID, as they were
    madeIds: set[str]  # of the nodules that it added or changed
    typedFacts: dict[str, Any] | None  # as they were, if it changed them
    gesture: object
    onUndo: Callable[[], None]


class History:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._stored = tracker, tracker.stored
        self._steps: list[_Step] = []

    @property
    def title(self) -> str:
        """What `undo` would take back, or an empty string."""
        return next((step.title for step in reversed(self._steps) if self._stillHolds(step)), "")

    @contextmanager
    def step(self, title: str, gesture: object = None, onUndo: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Make one step of what the block changes. Blocks in a row with the same `gesture`, as in a drag, make one.

        `onUndo` takes back what the block changes outside this record.
        """
        record = self._stored.record
        before, typedFacts = dict(record.nodules), dict(record.typed_facts)
        yield
        replaced = {key: nodule for key, nodule in before.items() if _differs(nodule, record.nodules.get(key))}
        madeIds = {key for key, nodule in record.nodules.items() if _differs(nodule, before.get(key))}
        hasNewFacts = record.typed_facts != typedFacts
        continuesLast = gesture is not None and bool(self._steps) and self._steps[-1].gesture == gesture
        if (replaced or madeIds or hasNewFacts) and not continuesLast:
            self._steps.append(_Step(title, replaced, madeIds, typedFacts if hasNewFacts else None, gesture, onUndo))
            del self._steps[:-MAX_STEPS]

    def undo(self) -> Nodule | None:
        """Take back the last step. Returns the nodule that it brought back, if there is just one."""
        while self._steps and not self._stillHolds(self._steps[-1]):
            self._steps.pop()
        if not self._steps:
            return None
        step, record = self._steps.pop(), self._stored.record
        present = dict(record.nodules)
        for key in (step.madeIds - step.replaced.keys()) & present.keys():
            self._tracker.remove(present[key])
        for key in step.madeIds & present.keys():
            if self._stored.pointsNode and (key not in step.replaced or step.replaced[key].name != present[key].name):
                points.freeNumber(self._stored.pointsNode, present[key].name)
        for key, before in step.replaced.items():
            if key in present or key not in step.madeIds:
                self._tracker.put(_withPresentAnswer(before, present.get(key)))
        if step.typedFacts is not None:
            self._stored.setTypedFacts(step.typedFacts)
        step.onUndo()
        self._tracker.checkPlaces()  # the volume may have been moved or changed since
        return record.nodules.get(next(iter(step.replaced))) if len(step.replaced) == 1 else None

    def _stillHolds(self, step: _Step) -> bool:
        """Tell whether a step has anything to take back. Its nodules may have gone with the voxels under them."""
        return not step.madeIds or any(key in self._stored.record.nodules for key in step.madeIds)


def _differs(nodule: Nodule, other: Nodule | None) -> bool:
    return other is not nodule and (other is None or vars(other) != vars(nodule))


def _withPresentAnswer(before: Nodule, now: Nodule | None) -> Nodule:
    """Keep what the model has said of the same point since, as with other weights. Undo is for the reader's work."""
    if now is None or now.place is not before.place:
        return before
    return replace(before.reviewed(finding=now.review.finding), model_outline=now.model_outline, problem=now.problem)
