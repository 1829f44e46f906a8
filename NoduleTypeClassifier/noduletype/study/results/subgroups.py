"""Computes each question's main endpoint within subgroups of the cases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..questions import StudyQuestion
from .comparisons import endpoints_of
from .endpoints import ReaderFigures, reader_figures
from .groupings import UNKNOWN, Grouping
from .readings import Readings


class Subgroup(NamedTuple):
    grouping: Grouping
    level: str
    figures: ReaderFigures
    p_against_rest: (
        float  # whether the model's effect, or without one the figure itself, differs from the other levels'
    )


def subgroups(readings: Readings, question: StudyQuestion, groupings: Sequence[Grouping]) -> Iterator[Subgroup]:
    endpoint, values = endpoints_of(readings, question)[0], readings.values(question)

    def among(cases: np.ndarray) -> ReaderFigures:
        return reader_figures(endpoint, values, readings.reader_names, readings.jackknife, cases)

    for grouping in groupings:
        is_known = ~grouping.levels.get(UNKNOWN, np.zeros(values.shape[2], bool))
        for level, cases in grouping.levels.items():
            own = among(cases)
            p = np.nan if level == UNKNOWN else p_of_contrast(own, among(is_known & ~cases))
            yield Subgroup(grouping, level, own, p)


def p_of_contrast(own: ReaderFigures, rest: ReaderFigures) -> float:
    """Test whether two sets of cases differ in the effect or, under one condition, in the figure itself."""
    if not own.readers or own.readers != rest.readers:
        return np.nan
    first, second = (each.differences if len(each.figures) > 1 else each.figures[0] for each in (own, rest))
    return own.infer(first - second, min(own.patient_count, rest.patient_count)).p
