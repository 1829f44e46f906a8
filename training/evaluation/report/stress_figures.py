"""Measures what stray clicks and harder scans do to the answers."""

from __future__ import annotations

import numpy as np

from noduletype.base import statistics
from noduletype.evaluation.measures import Figures, auc_of, mean_of, median_of, share
from noduletype.evaluation.predictions import Predictions
from noduletype.evaluation.reference import Reference
from noduletype.evaluation.score_figures import in_scope
from noduletype.evaluation.type_figures import confusion_of

from ...data.clicks import TISSUES
from ...run_folder import ABLATIONS, CENTRE, VALIDATION
from .runs import FinishedRun


def conditions(reference: Reference, run: FinishedRun) -> Figures:
    """Compare off-centre clicks and simulated scans with the centred click on the same nodules."""
    results = {}
    for condition, answers in run.answers.items():
        if condition not in (CENTRE, VALIDATION, *TISSUES) and not condition.startswith(ABLATIONS):
            centred = run.centre.of(answers.nodules)
            results[condition] = {
                **confusion_of(reference, answers).scores(),
                "centred_accuracy": confusion_of(reference, centred).overall(statistics.accuracy),
                "same_answer": share(reference, answers.nodules, answers.shown_types == centred.shown_types),
                "called_no_nodule": share(reference, answers.nodules, ~answers.is_nodule),
                "dice": mean_of(reference, answers.nodules, answers.dice),
                "long_change_mm": mean_of(reference, answers.nodules, np.abs(answers.long_mm - centred.long_mm)),
                "median_centre_error_mm": median_of(reference, answers.nodules, answers.moved_mm),
                **_score_change(reference, centred, answers),
            }
    return results


def background(reference: Reference, run: FinishedRun) -> Figures:
    """Count how often a click on something else is answered "no nodule"."""
    clicks = {tissue: [run.answers[tissue]] for tissue in TISSUES if tissue in run.answers}
    if clicks:
        clicks["all"] = [answers for (answers,) in clicks.values()]
    return {
        name: share(
            reference, np.hstack([each.nodules for each in parts]), ~np.hstack([each.is_nodule for each in parts])
        )
        for name, parts in clicks.items()
    }


def _score_change(reference: Reference, centred: Predictions, answers: Predictions) -> Figures:
    """Compare the score with the unchanged one, on the nodules in its scope that have both."""
    centred = centred[np.isfinite(centred.score + answers.score)]
    scored, labelled = in_scope(reference, centred), in_scope(reference, centred, "malignant")
    return {
        "score_shift": mean_of(reference, scored.nodules, answers.of(scored.nodules).score - scored.score),
        "auc": auc_of(reference, answers.of(labelled.nodules)),
        "centred_auc": auc_of(reference, labelled),
    }
