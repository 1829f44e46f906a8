"""How a study is read: its mode, questions, instructions and sessions. The study and its packs hold the same one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..errors import InputError
from ..io.tables import column_key
from .questions import TYPE, StudyQuestion, Value
from .terms import Mode

MAX_QUESTIONS = 12
MAX_INSTRUCTIONS_LENGTH = 20_000
MAX_WASHOUT_DAYS = 365


@dataclass(frozen=True)
class ReadingProtocol:
    mode: Mode = Mode.BLINDED
    questions: tuple[StudyQuestion, ...] = (TYPE,)
    instructions: str = ""
    sessions: int = 1  # 1 or 2; a crossover has 2
    washout_days: int = 0  # from a reader's last answer in the first session to their first in the second

    def __post_init__(self) -> None:
        names = [column_key(question.name) for question in self.questions]
        if not 1 <= len(names) <= MAX_QUESTIONS:
            raise InputError(f"A study asks from 1 to {MAX_QUESTIONS} questions, and this one has {len(names)}.")
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two questions are named {twice[0]}.")
        if not any(question.required for question in self.questions):
            raise InputError("At least one question must be required.")
        if self.sessions not in ((2,) if self.mode is Mode.CROSSOVER else (1, 2)):
            raise InputError("A study has one or two sessions, and a crossover has two.")
        if not 0 <= self.washout_days <= MAX_WASHOUT_DAYS:
            raise InputError(f"The wash-out lasts from 0 to {MAX_WASHOUT_DAYS} days.")
        if self.washout_days and self.sessions == 1:
            raise InputError("A wash-out needs a second session.")
        if len(self.instructions) > MAX_INSTRUCTIONS_LENGTH:
            raise InputError(f"The instructions are over the limit of {MAX_INSTRUCTIONS_LENGTH:,} characters.")

    @property
    def repeats(self) -> int:
        """Count how often a reader reads each case under the same condition."""
        return 1 if self.mode is Mode.CROSSOVER else self.sessions

    @property
    def asks_type(self) -> bool:
        return any(question.is_type for question in self.questions)

    def checked(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Return a case's answers as they are stored. Raises InputError if one is missing or not allowed."""
        if unasked := values.keys() - {question.name for question in self.questions}:
            raise InputError(f"This study does not ask for {min(unasked)}.")
        if missing := [question for question in self.questions if question.needs_answer(values)]:
            raise InputError(f"Answer this first: {missing[0].text}")
        return {each.name: each.checked(values[each.name]) for each in self.questions if each.name in values}

    def to_manifest(self) -> dict[str, Any]:
        """Return the entries that a study's or pack's manifest has for this."""
        rest = asdict(self)
        return {"mode": rest.pop("mode"), "protocol": rest}

    @classmethod
    def from_manifest(cls, manifest: dict[str, Any]) -> ReadingProtocol:
        """Read the protocol of a study or pack. Version 1 had only a mode."""
        if manifest["version"] == 1:
            return cls(Mode(manifest["mode"]))
        questions = tuple(map(StudyQuestion.from_json, manifest["protocol"]["questions"]))
        return cls(Mode(manifest["mode"]), **{**manifest["protocol"], "questions": questions})
