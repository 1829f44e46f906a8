"""Holds a reader's answers to one case until they are saved, and moves through its questions key by key."""

from __future__ import annotations

import math

from ..errors import InputError
from ..finding import Axis
from .answers import Note, ReaderAnswer
from .questions import QuestionKind, StudyQuestion, Value


class AnswerSheet:
    """`press`, `choose` and `confirm` return whether the sheet is complete with that, so that it is time to save."""

    def __init__(self, questions: tuple[StudyQuestion, ...], saved: ReaderAnswer | None = None) -> None:
        self.questions = questions
        self.values: dict[str, Value] = dict(saved.values) if saved else {}
        self.calipers: dict[str, Axis] = dict(saved.calipers) if saved else {}
        self.confidence = saved.confidence if saved else None
        self.comment = saved.comment if saved else ""
        self.position = 0
        self.typed = ""  # the beginning of a number, which becomes the answer when the reader moves on

    @property
    def question(self) -> StudyQuestion:
        return self.questions[self.position]

    @property
    def value(self) -> Value | None:
        return self.values.get(self.question.name)

    @property
    def note(self) -> Note:
        return Note(self.confidence, self.comment.strip(), dict(self.calipers))

    @property
    def is_on_last_question(self) -> bool:
        return self.position == len(self.questions) - 1

    def press(self, key: str) -> bool:
        """Take a digit or a decimal mark: it chooses an option, or goes on a number."""
        if not self.question.options:
            self.typed += "." if key == "," else key
            return False
        option = dict(zip(self.question.keys, self.question.options)).get(key)
        return option is not None and self.choose(option)

    def choose(self, option: str) -> bool:
        self.set(option)
        return self.confirm()

    def set(self, value: Value) -> None:
        """Answer the current question, and stay on it."""
        self.values[self.question.name] = self.question.checked(value)
        self.calipers.pop(self.question.name, None)
        self.typed = ""

    def measure(self, caliper_lps: Axis) -> None:
        """Answer the current question, which asks for a diameter, with a caliper's length."""
        assert self.question.kind is QuestionKind.DIAMETER
        self.set(round(math.dist(*caliper_lps), 1))
        self.calipers[self.question.name] = caliper_lps

    def clear(self) -> None:
        """Take the answer to the current question away."""
        self.values.pop(self.question.name, None)
        self.calipers.pop(self.question.name, None)
        self.typed = ""

    def confirm(self) -> bool:
        """Go on to the next question or, from the last, `finish`."""
        if self.is_on_last_question:
            return self.finish()
        self.go_to(self.position + 1)
        return False

    def finish(self) -> bool:
        """Return True, or go to the first required question that has no answer and raise InputError."""
        self.take_typed()
        for position, question in enumerate(self.questions):
            if question.needs_answer(self.values):
                self.position = position
                raise InputError("This question needs an answer.")
        return True

    def step_back(self) -> bool:
        """Erase the last digit or else go to the previous question. Returns False at the very start of the case."""
        if self.typed:
            self.typed = self.typed[:-1]
        elif self.position:
            self.position -= 1
        else:
            return False
        return True

    def go_to(self, position: int) -> None:
        self.take_typed()
        self.position = position

    def take_typed(self) -> None:
        """Make what was typed the answer. If it is not allowed, it is dropped and InputError says why."""
        typed, self.typed = self.typed.strip(), ""
        if typed:
            self.set(self.question.parse(typed, ".,"))
