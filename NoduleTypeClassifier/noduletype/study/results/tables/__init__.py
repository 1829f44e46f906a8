"""Makes the report's CSV tables. Only cases.csv has the organiser's whole list."""

from __future__ import annotations

import itertools

from ..analysis import Analysis
from . import answers, figures
from .cells import Rows


def tables(analysis: Analysis) -> dict[str, Rows]:
    """Return the rows of each table, by its file's name. Tables that not every study has are left out if empty."""
    first, *others = analysis.questions
    files = {
        "answers.csv": answers.every_answer(analysis),
        "labels.csv": answers.labels(analysis, first.question),
        **{f"labels-{each.stem}.csv": answers.labels(analysis, each.question) for each in others},
        "cases.csv": answers.cases(analysis),
        "readers.csv": answers.readers(analysis),
        "cohort.csv": figures.cohort(analysis),
        "pairs.csv": figures.pairs(analysis),
        "averages.csv": figures.averages(analysis),
        "confusion.csv": figures.confusion(analysis),
    }
    optional = {
        "comparisons.csv": figures.comparisons(analysis),
        "diagnosis.csv": figures.diagnosis(analysis),
        "roc.csv": figures.roc_points(analysis),
        "measurements.csv": figures.measurements(analysis),
        "repeatability.csv": figures.repeatability(analysis),
        "subgroups.csv": figures.subgroups(analysis),
        **{f"imrmc-{each.stem}.csv": answers.imrmc(analysis, each.question) for each in analysis.questions},
    }
    for name, rows in optional.items():
        if len(start := list(itertools.islice(rows, 2))) == 2:
            files[name] = itertools.chain(start, rows)
    return files
