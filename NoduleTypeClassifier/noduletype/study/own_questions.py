"""Turns what an organiser types, in a table or in the panel, into questions and instructions."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..base.values import is_unknown
from ..errors import InputError
from ..io.tables import TableRow, column_key, read_table
from .protocol import MAX_INSTRUCTIONS_LENGTH
from .questions import BUILT_IN, MAX_OPTIONS, ModelOutput, QuestionKind, StudyQuestion, option_key

MAX_NAME_LENGTH = 40
MAX_TEXT_LENGTH = 500
_ALIASES = {"question": ("text",), "options": ("choices", "answers"), "positive_from": ("positive",)}
_COLUMNS_OF_THE_LIST = ("id", "image", "series", "x", "y", "z", "patient", "practice", "outcome", "reference")
_BETWEEN_OPTIONS = re.compile(r"[|\r\n]")
_BEFORE_DEFINITION = re.compile(r":\s")


class TypedQuestion(NamedTuple):
    """A question as it is typed. Without a kind it is the built-in one of that name, with whatever else is given."""

    name: str
    kind: str = ""
    text: str = ""
    options: str = ""  # as in "smooth: an even edge | lobulated | spiculated"
    required: bool = True
    positive_from: str = ""
    model: str = ""  # "size" or "score": what of the model's answer the readers' is compared with

    def question(self) -> StudyQuestion:
        """Raise InputError, with the question's name, if it cannot be asked."""
        name = " ".join(self.name.split())
        if not column_key(name) or len(name) > MAX_NAME_LENGTH:
            raise InputError(f"Each question needs a name of at most {MAX_NAME_LENGTH} characters, such as margin.")
        try:
            question = self._own(name) if self.kind.strip() else self._built_in(name)
            question = replace(question, text=" ".join(self.text.split()) or question.text, required=self.required)
            if max(map(len, (question.text, *question.options, *question.definitions))) > MAX_TEXT_LENGTH:
                raise InputError(f"its text, and each option and definition, has at most {MAX_TEXT_LENGTH} characters.")
            if self.model.strip():
                question = replace(question, model_output=_model_output(self.model, question.kind))
            if self.positive_from.strip():
                if question.kind is QuestionKind.CHOICE:
                    raise InputError("a choice has no order, so no answer is positive. Make it a scale.")
                question = replace(question, positive_from=question.parse(self.positive_from))
        except InputError as error:
            raise InputError(f"The question {name}: {error}") from None
        return question

    def _built_in(self, name: str) -> StudyQuestion:
        question = next((each for each in BUILT_IN.values() if column_key(each.name) == column_key(name)), None)
        if question is None:
            raise InputError(f"it needs a kind, since it is none of the built-in {', '.join(BUILT_IN)}.")
        definitions = dict(zip(question.options, question.definitions))
        for option, definition in _split_options(self.options, question.kind):
            known = str(question.parse(option))
            definitions[known] = definition or definitions[known]
        return replace(question, definitions=tuple(definitions.values()))

    def _own(self, name: str) -> StudyQuestion:
        kind = next((each for each in QuestionKind if each.value == self.kind.strip().lower()), None)
        if kind is None:
            raise InputError(f"'{self.kind}' is no kind of question. Use one of: {', '.join(QuestionKind)}.")
        if column_key(name) == "type":
            raise InputError("this name is kept for the built-in question. Leave its kind empty, or rename yours.")
        if column_key(name) in _COLUMNS_OF_THE_LIST:
            raise InputError("the list of cases uses this name for something else. Choose another.")
        pairs = _split_options(self.options, kind)
        options, definitions = (tuple(pair[part] for pair in pairs) for part in (0, 1))
        if kind.has_options and not 2 <= len(options) <= MAX_OPTIONS:
            raise InputError(f"a {kind} has 2 to {MAX_OPTIONS} options with | between them, as in no | yes.")
        if len(set(map(option_key, options))) < len(options):
            raise InputError("an option is there twice.")
        return StudyQuestion(name, kind, name, options, definitions if any(definitions) else ())


def read_questions(path: Path | str) -> list[TypedQuestion]:
    """Read a table with one question a row. Each is checked."""
    table = read_table(path, ("name",), _ALIASES)
    if not table.rows:
        raise InputError(f"{path} has a header but no questions.")
    return [_typed_question(row) for row in table]


def read_instructions(path: Path | str) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_INSTRUCTIONS_LENGTH + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not plain UTF-8 text. Save the instructions as that.")
    if len(text) > MAX_INSTRUCTIONS_LENGTH:
        raise InputError(f"{path} is over the limit of {MAX_INSTRUCTIONS_LENGTH:,} characters.")
    return text


def _typed_question(row: TableRow) -> TypedQuestion:
    def cell(column: str) -> str:
        return "" if is_unknown(row.text(column)) else row.text(column)

    typed = TypedQuestion(
        name=cell("name"),
        kind=cell("kind"),
        text=cell("question"),
        options=cell("options"),
        required=row.yes_no("required") is not False,
        positive_from=cell("positive_from"),
        model=cell("model"),
    )
    try:
        typed.question()
    except InputError as error:
        raise row.error(str(error)) from None
    return typed


def _split_options(text: str, kind: QuestionKind) -> list[tuple[str, str]]:
    """Return each option with its definition, which may be empty."""
    parts = [[*_BEFORE_DEFINITION.split(part, 1), ""] for part in _BETWEEN_OPTIONS.split(text) if part.strip()]
    if parts and not kind.has_options:
        raise InputError(f"a {kind} has no options.")
    pairs = [(" ".join(part[0].split()), " ".join(part[1].split())) for part in parts]
    if not all(option for option, _ in pairs):
        raise InputError("a definition has no option before its colon.")
    return pairs


def _model_output(text: str, kind: QuestionKind) -> ModelOutput:
    fitting = {QuestionKind.DIAMETER: ModelOutput.SIZE, QuestionKind.RATING: ModelOutput.SCORE}.get(kind)
    if fitting is None or text.strip().lower() != fitting.value:
        raise InputError("a diameter can be compared with the model's size, and a rating with its score.")
    return fitting
