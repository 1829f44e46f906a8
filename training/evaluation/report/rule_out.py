"""Tests ruling nodules out by a threshold on the score."""

from __future__ import annotations

import numpy as np

from noduletype.evaluation.measures import Figures, share
from noduletype.evaluation.reference import Reference
from noduletype.evaluation.score_figures import in_scope
from noduletype.nodule_type import TYPES

from ...data.splits import paired_fold
from ...run_folder import VALIDATION
from .runs import FinishedRun


def rule_out(reference: Reference, run: FinishedRun) -> Figures | None:
    """Test each fold's threshold: the highest that misses no positive nodule of its validation fold."""
    if VALIDATION not in run.answers:
        return None
    validation = in_scope(reference, run.answers[VALIDATION], "malignant")
    validation = validation[(reference["malignant"][validation.nodules] == 1) & np.isfinite(validation.score)]
    folds = run.folds[validation.nodules]
    thresholds = dict(sorted((paired_fold(k), float(validation.score[folds == k].min())) for k in set(folds.tolist())))

    def ruled_out(label: str, value: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodules with this label, and which are ruled out. That needs a threshold and a score."""
        answers = in_scope(reference, run.centre, label)
        answers = answers[reference[label][answers.nodules] == value]
        return answers.nodules, answers.score < [thresholds.get(fold, -np.inf) for fold in run.folds[answers.nodules]]

    positives, missed = ruled_out("malignant", 1)
    missed_labels = (reference.labels[nodule] for nodule in positives[missed])
    return {
        "thresholds": thresholds,
        "negatives_ruled_out": share(reference, *ruled_out("malignant", 0)),
        "positives_missed": share(reference, positives, missed),
        "diagnosed_cancers_missed": share(reference, *ruled_out("diagnosis", 1)),
        "missed": [
            {"id": labels.id, "type": TYPES[labels.type_index].value, "long_mm": labels.long_mm, "score": score}
            for labels, score in zip(missed_labels, run.centre.of(positives[missed]).score)
        ],
    }
