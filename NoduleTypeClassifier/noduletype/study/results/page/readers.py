"""The sections on readers' changes of mind and their times."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....base.page import Html, join, table, tag
from ...terms import LABELS
from ..analysis import Analysis
from ..changes import Changes
from ..cohort import format_quartiles
from ..readings import Phase
from .parts import AFTER_THE_NAME, count_matrix


def times(analysis: Analysis) -> Html:
    return join(map(_times, analysis.phases))


def _times(phase: Phase) -> Html:
    rows = []
    for (name, by_case), seconds in zip(phase.answers.items(), phase.seconds):
        confidences = [answer.confidence for answer in by_case.values() if answer.confidence]
        rows.append(
            (
                name,
                len(by_case),
                len(seconds) - len(by_case),
                format_quartiles(seconds, ".1f"),
                f"{np.nansum(seconds) / 60:.1f}",
                f"{np.mean(confidences):.1f}" if confidences else "–",
                sum(bool(answer.comment) for answer in by_case.values()),
            )
        )
    header = ("Reader", "Answered", "Open", "Median seconds (quartiles)", "Minutes", "Mean confidence", "Comments")
    caption = f"Answers {phase.name}. A case's time is that on screen for these answers, over all visits."
    return table(header, rows, caption, numbers=AFTER_THE_NAME)


def changes(analysis: Analysis) -> Html:
    if not analysis.changes:
        return Html()
    has_reference = bool(analysis.study.references)
    header = ["Reader", "Cases", "Differed from the model", "Changed", "To the model's", "From the model's", "Other"]
    if has_reference:
        header += ["To the reference's", "From the reference's"]

    def cells(name: object, each: Changes) -> Sequence[object]:
        share = f"{each.changed} ({each.changed / each.cases:.0%})" if each.cases else 0
        counts = (each.cases, each.differed, share, each.to_model, each.from_model, each.elsewhere)
        return (name, *counts, each.corrected, each.spoiled) if has_reference else (name, *counts)

    everyone = Changes.total(analysis.changes.values())
    rows = [*(cells(name, each) for name, each in analysis.changes.items()), cells(tag("strong", "All"), everyone)]
    moves = np.array([[everyone.moves[first, last] for last in LABELS] for first in LABELS])
    caption = "Each first type against the same reader's last after seeing the model."
    return join(
        table(header, rows, caption, numbers=AFTER_THE_NAME),
        count_matrix(moves, LABELS, "Changed types. Rows: the first; columns: the last.") if moves.any() else None,
    )
