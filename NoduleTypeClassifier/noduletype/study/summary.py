"""Tells the organiser what a new study is, in the same words on the command line and in the panel."""

from __future__ import annotations

from collections.abc import Iterator

from ..base.values import counted
from .definition import Study
from .terms import Label


def design_sentences(study: Study) -> Iterator[str]:
    names = (question.name if question.required else f"{question.name} (optional)" for question in study.questions)
    yield f"Questions: {', '.join(names)}."
    if study.practice_cases:
        yield f"Readers begin with {counted(len(study.practice_cases), 'further case')} for practice."
    if study.protocol.sessions > 1:
        yield f"A reader's second session opens {counted(study.protocol.washout_days, 'day')} after their first ends."
    yield f"Reference labels: {', '.join(study.references) or 'none'}. Models: {', '.join(study.models) or 'none'}."
    for name, column in study.reference_columns.items():
        yield f"The reference for {name} is the column {column}."
    if "outcome" not in study.reference_columns and any(question.ranks_cases for question in study.questions):
        yield "There will be no ROC curves: they need a column of outcomes, each malignant or benign."


def model_cautions(study: Study) -> Iterator[str]:
    """Yield what the organiser should know of the models' answers before sending a pack out."""
    total = counted(len(study.cases), "case")
    for model in study.models:
        who = "The model" if len(study.models) == 1 else f"The model {model}"
        verdicts = [case.verdicts[model] for case in study.cases]
        trained_on = [case.trained_on[model] for case in study.cases]
        if count := sum(verdict.label is Label.NOT_A_NODULE for verdict in verdicts):
            yield f"{who} finds no nodule in {count} of {total}."
        if count := sum(bool(verdict.cautions) for verdict in verdicts):
            yield f"{who} gives its answer with a caution in {count} of {total}."
        if count := trained_on.count(True):
            yield f"{who} was trained on {count} of {total}, which flatters it."
        if count := trained_on.count(None):
            yield f"{who} may have been trained on {count} of {total}: that is unknown."
