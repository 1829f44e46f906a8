"""Reads the organiser's list of cases with its reference answers, and draws the study's cases from it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..base.geometry import Point
from ..base.values import counted, parse_number, parse_outcome, parse_yes_no
from ..errors import InputError
from ..io.nodule_list import ListedNodule, read_nodule_list
from ..io.tables import Table, column_key
from ..report.result_rows import RESULT_COLUMNS, is_results
from .design import Design
from .names import distinct_name, name_key
from .questions import ModelOutput, QuestionKind, StudyQuestion, Value
from .sampling import balanced, shuffled
from .terms import Label

MAX_CASES = 20_000
_PROBLEMS_NAMED = 20
_ALIASES = {"type": ("reference",), "patient": ("patient_id",)}


@dataclass(frozen=True, eq=False)
class ListedCase:
    entry: ListedNodule
    point_lps: Point
    patient: str | None
    references: dict[str, Label]
    reference_values: dict[str, Value]
    outcome: bool | None
    is_practice: bool

    def __str__(self) -> str:
        # What it is shuffled by. It has the scan's name so that nobody can undo the shuffle from the pack alone.
        return f"{self.entry.row.text('image')} {self.point_lps}"

    @property
    def label(self) -> Label | None:
        return next(iter(self.references.values()), None)

    @property
    def patient_key(self) -> str:
        return name_key(self.patient or str(self.entry.image))


@dataclass(frozen=True)
class CaseList:
    cases: list[ListedCase]
    references: tuple[str, ...]  # the observers who gave reference types
    reference_columns: dict[str, str]  # as in `Study`
    subgroups: tuple[str, ...]  # as the list spells them

    @classmethod
    def read(cls, path: Path | str, design: Design) -> CaseList:
        """Raise InputError, naming every bad row, unless all can be read."""
        required = [*design.references, *design.subgroups, *filter(None, [design.outcome])]
        nodules = read_nodule_list(path, required, _ALIASES, design.scans)
        table = nodules.table
        type_columns = _type_columns(table, design)
        others = [question for question in design.questions if not question.is_type]
        value_columns = {question: column for question in others if (column := _reference_column(table, question))}
        # A list may have columns of these names for something else, such as a patient's survival or their doctor's.
        outcome_column = design.outcome or "outcome"
        has_outcomes = bool(design.outcome) or _mostly_reads(table, outcome_column, parse_outcome)
        marks_practice = _mostly_reads(table, "practice", _is_marked)
        cases, problems = [], []
        line_of_id: dict[str, int] = {}
        for entry in nodules.entries:
            row = entry.row
            try:
                if entry.point_lps is None:
                    raise InputError(entry.error)
                if line_of_id.setdefault(entry.id, row.line) != row.line:
                    raise row.error(f"the id {entry.id} is also on line {line_of_id[entry.id]}.")
                labels = {name: row.parse(column, Label.parse) for name, column in type_columns.items()}
                values = {
                    question.name: row.parse(column, partial(_reference_value, question, table.decimal_marks))
                    for question, column in value_columns.items()
                }
                case = ListedCase(
                    entry,
                    entry.point_lps,
                    row.identifier("patient"),
                    references={name: label for name, label in labels.items() if label},
                    reference_values={name: value for name, value in values.items() if value is not None},
                    outcome=row.parse(outcome_column, parse_outcome) if has_outcomes else None,
                    is_practice=marks_practice and bool(row.parse("practice", _is_marked)),
                )
                cases.append(case)
            except InputError as error:
                problems.append(str(error))
        if problems:
            raise InputError(refusal(problems))
        columns = {question.name: column for question, column in value_columns.items()}
        if has_outcomes:
            columns["outcome"] = _spelled(table, outcome_column)
        subgroups = tuple(dict.fromkeys(_spelled(table, column) for column in design.subgroups))
        return cls(cases, tuple(type_columns), columns, subgroups)

    def draw(self, design: Design) -> tuple[list[ListedCase], list[ListedCase]]:
        """Return the cases that count, and those for practice, each in a shuffled order."""
        practice = [case for case in self.cases if case.is_practice]
        sample = pool = [case for case in self.cases if not case.is_practice]
        if design.is_balanced:
            first = next(iter(self.references), "")
            drawn = shuffled(pool, f"sample {design.seed}")
            labelled = [(case, case.references[first]) for case in drawn if first in case.references]
            sample = balanced(labelled, design.per_type)
            taken = set(sample)
            pool = [case for case in pool if case not in taken]
        practice += _for_practice(pool, sample, design)
        taken = set(practice)
        sample = [case for case in sample if case not in taken]
        if not sample:
            raise InputError("Every case of the list would be for practice, and none would count.")
        if (count := len(sample) + len(practice)) > MAX_CASES:
            raise InputError(f"A study holds at most {MAX_CASES:,} cases, and this one would have {count:,}.")
        # A shuffle of its own: in the order of the draw, the common types would come first.
        return shuffled(sample, f"order {design.seed}"), shuffled(practice, f"order {design.seed}")


def refusal(problems: Sequence[str]) -> str:
    """Return the message for a study that is not created."""
    more = [f"… and {len(problems) - _PROBLEMS_NAMED} more."] if len(problems) > _PROBLEMS_NAMED else []
    return "\n".join(["The study was not created.", *problems[:_PROBLEMS_NAMED], *more])


def _type_columns(table: Table, design: Design) -> dict[str, str]:
    """Return the column of each observer who gave reference types."""
    columns: dict[str, str] = {}
    usual = _organisers_own(table, "type")
    for column in design.references or ([usual] if table.has(usual) else []):
        columns[distinct_name("reference" if name_key(column) == usual else column, columns)] = column
    return columns


def _reference_column(table: Table, question: StudyQuestion) -> str | None:
    names = [question.name]
    if question.kind is QuestionKind.DIAMETER:
        names.append(f"{question.name}_mm")
    if question.name == "diameter" and question.model_output is ModelOutput.SIZE:
        names.append("long_mm")
    own = (_organisers_own(table, name) for name in names)
    return next((_spelled(table, name) for name in own if table.has(name)), None)


def _organisers_own(table: Table, column: str) -> str:
    """Return the name under which a list has the organiser's column. In results, the plain name holds the model's."""
    is_taken = is_results(table) and column_key(column) in map(column_key, RESULT_COLUMNS)
    return f"input_{column}" if is_taken else column


def _mostly_reads(table: Table, column: str, parser: Callable[[str], bool]) -> bool:
    """Tell whether the parser reads at least half of a column's filled cells, and there is one."""
    read = unread = 0
    for row in table:
        try:
            read += row.parse(column, parser) is not None
        except InputError:
            unread += 1
    return read >= max(1, unread)


def _is_marked(text: str) -> bool:
    return text.lower() in ("x", "practice") or parse_yes_no(text)


def _spelled(table: Table, column: str) -> str:
    return table.columns[table.positions(column)[0]]


def _reference_value(question: StudyQuestion, decimal_marks: str, text: str) -> Value:
    """Read a reference answer. On a scale of whole numbers, a mean of several opinions is rounded, halves up."""
    try:
        return question.parse(text, decimal_marks)
    except InputError:
        is_numbered = question.kind is QuestionKind.SCALE and all(map(str.isdecimal, question.options))
        if not is_numbered:
            raise
        mean = parse_number(text, decimal_marks)
        is_on_scale = min(map(int, question.options)) <= mean <= max(map(int, question.options))
        return question.checked(str(math.floor(mean + 0.5)) if is_on_scale else text)


def _for_practice(pool: list[ListedCase], sample: list[ListedCase], design: Design) -> list[ListedCase]:
    """Draw practice cases: of patients who have no other case in the study if it can, and of each type in turn."""
    if not 0 <= design.practice <= len(pool):
        spare = "that the sample leaves over" if design.is_balanced else "in the list"
        raise InputError(f"Cannot draw {design.practice} for practice from the {counted(len(pool), 'case')} {spare}.")
    in_sample = Counter(case.patient_key for case in sample)
    itself = 0 if design.is_balanced else 1
    turns: Counter[tuple[bool, Label | None]] = Counter()
    ranks = {}
    for case in shuffled(pool, f"practice {design.seed}"):
        shares_patient = in_sample[case.patient_key] > itself
        turns[shares_patient, case.label] += 1
        ranks[case] = (shares_patient, turns[shares_patient, case.label])
    return sorted(ranks, key=ranks.__getitem__)[: design.practice]
