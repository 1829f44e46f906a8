"""Gives the answers that count as one long table, which is what an analysis starts from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .collect import Reader
from .definition import Study, StudyCase
from .questions import StudyQuestion, Value


class AnswerRow(NamedTuple):
    """A reader's last answer to one question, for one case, under one condition."""

    reader: str
    case: StudyCase
    question: StudyQuestion
    model_seen: bool
    repeat: int  # 2 where the case was read again under the same condition, and otherwise 1
    session: int
    value: Value
    seconds: float  # the case's time on screen under this condition, for all its questions and over all visits
    confidence: int | None
    comment: str


def answer_rows(study: Study, readers: Iterable[Reader]) -> Iterator[AnswerRow]:
    """Yield every answer that counts. Practice cases, replaced answers and unanswered questions have no row."""
    cases = {case.id: case for case in study.cases}
    for reader in readers:
        last, seconds = {}, defaultdict[tuple[str, bool, int], float](float)
        for answer in reader.answers:
            key = (answer.case, answer.model_seen, reader.repeat(answer))
            last[key] = answer
            seconds[key] += answer.seconds
        for key, answer in last.items():
            for question in study.questions:
                if question.name in answer.values:
                    yield AnswerRow(
                        reader=reader.name,
                        case=cases[answer.case],
                        question=question,
                        model_seen=answer.model_seen,
                        repeat=reader.repeat(answer),
                        session=answer.session,
                        value=answer.values[question.name],
                        seconds=seconds[key],
                        confidence=answer.confidence,
                        comment=answer.comment,
                    )
