"""Compares methods with each other, and a model with itself when a part is taken away."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noduletype.evaluation.differences import paired_differences
from noduletype.evaluation.measures import Figures
from noduletype.evaluation.predictions import Predictions
from noduletype.evaluation.reference import Reference
from noduletype.evaluation.type_figures import against_other_readers, confusion_of
from noduletype.nodule_type import TYPES

from ...data.splits import FOLD_COUNT, paired_fold
from ...run_folder import ABLATIONS
from .runs import FinishedRun


def comparisons(reference: Reference, runs: Sequence[FinishedRun]) -> list[Figures]:
    """For each set of nodules that a run reports, compare all the runs that cover the set."""
    covered = [frozenset(run.centre.nodules.tolist()) for run in runs]
    results = []
    for nodules in sorted(dict.fromkeys(covered), key=len, reverse=True):
        order, answers, balanced = np.array(sorted(nodules)), {}, {}
        for run in (run for run, own in zip(runs, covered) if nodules <= own):
            answers[run.name] = run.centre.of(order)
            balanced[run.name] = confusion_of(reference, answers[run.name]).balanced().scores()
            if run.record["method"].startswith("published"):
                answers[f"{run.name}, prior corrected"] = _with_prior(reference, answers[run.name], run.folds)
        results.append(
            {
                "nodules": len(order),
                "folds": np.unique(runs[0].folds[order]).tolist(),
                "methods": {name: confusion_of(reference, each).scores() for name, each in answers.items()},
                "balanced": balanced,
                "against_other_readers": against_other_readers(reference, order, answers),
            }
        )
    return results


def ablations(reference: Reference, run: FinishedRun) -> Figures:
    """Compare each `without:NAME` and `only:NAME` with the whole model, on the same held-out nodules."""
    return {
        condition: paired_differences(reference, run.centre, answers)
        for condition, answers in run.answers.items()
        if condition.startswith(ABLATIONS)
    }


def _with_prior(reference: Reference, answers: Predictions, folds: np.ndarray) -> Predictions:
    """Apply Bayes' rule to a network that trained on balanced types, with their shares in its own training folds."""
    counts = np.array(
        [
            np.bincount(reference["type_index"][~np.isin(folds, (fold, paired_fold(fold)))], minlength=len(TYPES))
            for fold in range(FOLD_COUNT)
        ]
    )
    odds = answers.probabilities * counts[folds[answers.nodules]]
    return replace(answers, probabilities=odds / odds.sum(1, keepdims=True).clip(1e-300))
