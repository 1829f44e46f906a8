"""Compares readers with the model against readers without it, and both against the model alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base import statistics
from ..questions import StudyQuestion
from .endpoints import (
    Endpoint,
    ReaderFigures,
    agreement_endpoints,
    outcome_endpoints,
    reader_figures,
    time_endpoint,
)
from .readings import Readings

TIME = "reading time"


class Contrast(NamedTuple):
    """One endpoint under two conditions, paired by reader and case."""

    subject: str  # a question's name, or TIME
    conditions: tuple[str, str]
    figures: ReaderFigures
    holm_p: float = np.nan  # adjusted for the others in its table


def endpoints_of(readings: Readings, question: StudyQuestion) -> list[Endpoint]:
    """List a question's endpoints. The first is its main one: against the outcome, the reference or other readers."""
    by_outcome = outcome_endpoints(question, readings.outcome) if readings.has_roc(question) else []
    return [*by_outcome, *agreement_endpoints(question, readings.reference(question))]


def effects_of_the_model(readings: Readings) -> list[Contrast]:
    """Compare every endpoint with and without the model. It is empty unless the study has both conditions."""
    if len(readings.first_phases) < 2:
        return []
    without, aided = (phase.condition for phase in readings.first_phases)
    subjects = [
        *((each.name, readings.values(each), endpoints_of(readings, each)) for each in readings.study.questions),
        (TIME, readings.seconds(), [time_endpoint(len(readings.study.cases))]),
    ]
    return _adjusted(
        Contrast(name, (without, aided), reader_figures(each, values, readings.reader_names, readings.jackknife))
        for name, values, endpoints in subjects
        for each in endpoints
    )


def against_the_model(readings: Readings) -> list[Contrast]:
    """Compare the readers with each model alone, on each main endpoint and on the cases that the model answered."""

    def comparisons(question: StudyQuestion, endpoint: Endpoint, model: str) -> Iterator[Contrast]:
        alone = readings.model_scores(model) if endpoint.key == "auc" else readings.model_values(question, model)
        for phase in readings.first_phases:
            values = np.array(np.broadcast_arrays(alone, phase.values(question)))
            figures = reader_figures(endpoint, values, readings.reader_names, readings.jackknife)
            yield Contrast(question.name, (model, phase.condition), figures)

    main = {question: endpoints_of(readings, question)[0] for question in readings.study.questions}
    return _adjusted(
        comparison
        for question, endpoint in main.items()
        for model in readings.study.models
        if endpoint.target is not None
        for comparison in comparisons(question, endpoint, model)
    )


def _adjusted(comparisons: Iterator[Contrast]) -> list[Contrast]:
    defined = [each for each in comparisons if each.figures.readers]
    adjusted = statistics.holm([each.figures.difference().p for each in defined])
    return [each._replace(holm_p=float(p)) for each, p in zip(defined, adjusted)]
