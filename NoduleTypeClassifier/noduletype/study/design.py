"""The organiser's choices, from which a study is created."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .protocol import ReadingProtocol
from .questions import TYPE, StudyQuestion
from .terms import USUAL_WASHOUT_DAYS, Mode


@dataclass(frozen=True)
class Design:
    mode: Mode = Mode.BLINDED
    seed: int = 0
    balanced: bool = False  # on the first reference
    per_type: int | None = None  # a balanced sample of this size
    references: Sequence[str] = ()  # columns of the list; by default `type`, if there is one
    scans: Path | None = None  # where the list's scans are, if not beside it
    questions: Sequence[StudyQuestion] = (TYPE,)
    instructions: str = ""
    practice: int = 0  # cases to draw for practice, besides those that the list marks
    sessions: int | None = None  # by default two for a crossover, and otherwise one
    washout_days: int | None = None  # by default the usual, if there are two sessions
    outcome: str = ""  # the list's column of proven outcomes; by default `outcome`, if there is one
    subgroups: Sequence[str] = ()  # columns of the list
    as_listed: bool = False  # go on even if the points look wrong or a nodule is listed twice

    @property
    def is_balanced(self) -> bool:
        return self.balanced or self.per_type is not None

    def protocol(self) -> ReadingProtocol:
        """Return how the study is read. Raises InputError if the choices contradict each other."""
        sessions = self.sessions
        if sessions is None:
            sessions = 2 if self.mode is Mode.CROSSOVER else 1
        washout_days = self.washout_days
        if washout_days is None:
            washout_days = USUAL_WASHOUT_DAYS if sessions > 1 else 0
        return ReadingProtocol(self.mode, tuple(self.questions), self.instructions.strip(), sessions, washout_days)
