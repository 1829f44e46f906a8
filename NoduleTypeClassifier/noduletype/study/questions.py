"""Defines what readers are asked about each case, and the questions that are built in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Union

from ..base.values import parse_number, without_zero_decimals
from ..errors import InputError
from .terms import LABELS, Label, Word

Value = Union[str, float]  # an option's text, or a rating or diameter

DIGITS = tuple("1234567890")
MAX_OPTIONS = len(DIGITS)
MAX_RATING = 100
MAX_DIAMETER_MM = 500


class QuestionKind(Word):
    CHOICE = "choice"
    SCALE = "scale"  # a choice whose options are in order, lowest first
    RATING = "rating"  # from 0 to 100
    DIAMETER = "diameter"  # in mm

    @property
    def has_options(self) -> bool:
        return self in (QuestionKind.CHOICE, QuestionKind.SCALE)


class ModelOutput(Word):
    """What of a model's frozen answer is compared with the readers' answers to a question."""

    TYPE = "type"
    SIZE = "size"  # the longest axial diameter
    SCORE = "score"


@dataclass(frozen=True)
class StudyQuestion:
    name: str  # names its column, in the organiser's list and in the report
    kind: QuestionKind
    text: str
    options: tuple[str, ...] = ()  # of a choice or scale
    definitions: tuple[str, ...] = ()  # none, or one for each option
    required: bool = True
    model_output: ModelOutput | None = None
    positive_from: Value | None = None  # the lowest answer that counts as positive, for sensitivity and specificity

    @property
    def is_type(self) -> bool:
        return self.model_output is ModelOutput.TYPE

    @property
    def ranks_cases(self) -> bool:
        """Tell whether the answers can be judged by an outcome, in an ROC curve."""
        return self.kind in (QuestionKind.SCALE, QuestionKind.RATING) or self.positive_from is not None

    @property
    def keys(self) -> tuple[str, ...]:
        """Return the key for each option: 1 for the first and so on, unless every option is itself a digit."""
        are_digits = all(option in DIGITS for option in self.options)
        return self.options if are_digits else DIGITS[: len(self.options)]

    def needs_answer(self, given: Mapping[str, Value]) -> bool:
        """Tell whether a case with these answers still lacks this one. What is not a nodule needs no diameter."""
        is_moot = self.kind is QuestionKind.DIAMETER and given.get(TYPE.name) == Label.NOT_A_NODULE.value
        return self.required and not is_moot and self.name not in given

    def number(self, value: Value) -> float:
        """Return an answer as a number. For a choice or scale that is the option's place, from 0."""
        return float(self.options.index(str(value)) if self.options else value)

    def parse(self, text: str, decimal_marks: str = "") -> Value:
        """Read an answer as a person types it. Raises InputError for one that this question does not allow."""
        if self.is_type:
            return Label.parse(text).value
        if not self.options:
            return self.checked(parse_number(text.removesuffix("%"), decimal_marks))
        typed = option_key(text)
        return self.checked(next((option for option in self.options if option_key(option) == typed), text))

    def checked(self, value: Value) -> Value:
        """Return an answer as it is stored. Raises InputError for one that this question does not allow."""
        if self.options:
            if str(value) not in self.options:
                raise InputError(f"'{value}' is no answer to {self.name}. Use one of: {', '.join(self.options)}.")
            return str(value)
        given = without_zero_decimals(str(value))
        if self.kind is QuestionKind.RATING:
            if isinstance(value, str) or not 0 <= value <= MAX_RATING:
                raise InputError(f"The answer to {self.name} is a number from 0 to {MAX_RATING}, not {given}.")
        elif isinstance(value, str) or not 0 < value <= MAX_DIAMETER_MM:
            raise InputError(f"The answer to {self.name} is over 0 and at most {MAX_DIAMETER_MM} mm, not {given}.")
        return float(value)

    def worded(self, value: Value) -> str:
        """Write an answer for a reader."""
        if self.options:
            return str(value)
        return f"{value:.1f} mm" if self.kind is QuestionKind.DIAMETER else f"{value:g}"

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> StudyQuestion:
        parts = {
            "kind": QuestionKind(stored["kind"]),
            "options": tuple(stored["options"]),
            "definitions": tuple(stored["definitions"]),
            "model_output": stored["model_output"] and ModelOutput(stored["model_output"]),
        }
        return cls(**{**stored, **parts})


def option_key(text: str) -> str:
    """Return a key that is equal for options that differ only in letter case, spacing, or 4.0 for 4."""
    return "".join(without_zero_decimals(text).casefold().split())


TYPE = StudyQuestion(
    "type",
    QuestionKind.CHOICE,
    "What is at the centre of the box?",
    tuple(label.value for label in LABELS),
    (
        "Soft-tissue density throughout. It hides the vessels that run through it.",
        "Ground glass only: denser than lung, but vessels and airway walls show through.",
        "Ground glass together with a solid part.",
        "Mostly or wholly as dense as bone. Check in the mediastinal window.",
        "Solid, smooth, and oval, lentiform or triangular, on a fissure: a typical lymph node.",
        "Solid, with strands that radiate from its edge into the lung.",
        "A vessel, scar, artefact or anything else that is no nodule.",
    ),
    model_output=ModelOutput.TYPE,
)

BUILT_IN = {
    question.name: question
    for question in (
        TYPE,
        StudyQuestion(
            "malignancy",
            QuestionKind.SCALE,
            "How likely is it to be malignant?",
            ("1", "2", "3", "4", "5"),
            ("Highly unlikely", "Moderately unlikely", "Indeterminate", "Moderately suspicious", "Highly suspicious"),
            positive_from="4",
        ),
        StudyQuestion(
            "lung-rads",
            QuestionKind.SCALE,
            "Which Lung-RADS category does this nodule have?",
            ("1", "2", "3", "4A", "4B", "4X"),
            ("Negative", "Benign", "Probably benign", "Suspicious", "Very suspicious", "With further suspicious signs"),
            positive_from="3",
        ),
        StudyQuestion(
            "probability",
            QuestionKind.RATING,
            "How probable is cancer, from 0 to 100?",
            model_output=ModelOutput.SCORE,
            positive_from=50.0,
        ),
        StudyQuestion(
            "diameter", QuestionKind.DIAMETER, "Measure the longest axial diameter.", model_output=ModelOutput.SIZE
        ),
    )
}
