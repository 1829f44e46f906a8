"""Measures how well the malignancy score ranks nodules, always beside size alone."""

from __future__ import annotations

import numpy as np
from sklearn.metrics import roc_curve

from noduletype.finding import SCORE_MIN_LONG_MM, SCORED_TYPES
from noduletype.nodule_type import TYPES

from ...run_folder import VALIDATION
from .measures import Figures, auc, share
from .reference import Reference
from .runs import FinishedRun, Predictions

SCORE, MEASURED_LONG, MEASURED_VOLUME, LISTED_LONG = (
    "score",
    "measured long axis",
    "measured volume",
    "readers' long axis",
)


def score_figures(reference: Reference, run: FinishedRun) -> Figures | None:
    """Compute the score's figures. Returns None for a method without a score, or a list without both outcomes."""
    labelled = _ranking(reference, run.centre, "malignant")
    if labelled is None:
        return None
    return {
        "name": run.record.get("score_name") or "Malignancy score",
        "is_outcome": reference.examples[0].has_outcome,
        "labelled": labelled,
        "diagnosed": _ranking(reference, run.centre, "diagnosis"),
        "rule_out": _rule_out(reference, run),
    }


def _in_scope(reference: Reference, answers: Predictions, label: str) -> Predictions:
    """Select the scored nodules by the reference's type and size, so that every model is tested on the same ones."""
    long_mm = reference["long_mm"][answers.nodules]
    large = np.where(np.isnan(long_mm), answers.long_mm, long_mm) >= SCORE_MIN_LONG_MM
    scored = np.isin(reference["type_index"][answers.nodules], [TYPES.index(kind) for kind in SCORED_TYPES])
    return answers[large & scored & np.isfinite(reference[label][answers.nodules])]


def _ranking(reference: Reference, answers: Predictions, label: str) -> Figures | None:
    in_scope = _in_scope(reference, answers, label)
    scored = in_scope[np.isfinite(in_scope.score)]
    positive = reference[label][scored.nodules] == 1
    if positive.all() or not positive.any():
        return None
    rankings = {
        SCORE: scored.score,
        MEASURED_LONG: scored.long_mm,
        MEASURED_VOLUME: scored.volume_mm3,
        LISTED_LONG: reference["long_mm"][scored.nodules],
    }
    bootstrap = reference.bootstrap(scored.nodules)

    def curve(values: np.ndarray) -> Figures:
        false_rate, true_rate, _ = roc_curve(positive, values)
        return {
            "auc": bootstrap.of_rows(lambda rows: auc(positive[rows], values[rows])),
            "score_lead": bootstrap.of_rows(
                lambda rows: auc(positive[rows], scored.score[rows]) - auc(positive[rows], values[rows])
            )
            if values is not scored.score
            else None,
            "false_positive_rate": false_rate.tolist(),
            "true_positive_rate": true_rate.tolist(),
        }

    return {
        "count": len(scored),
        "positive": int(positive.sum()),
        "unscored": len(in_scope) - len(scored),
        "rankings": {name: curve(values) for name, values in rankings.items() if np.isfinite(values).all()},
    }


def _rule_out(reference: Reference, run: FinishedRun) -> Figures | None:
    """Test ruling out below a threshold: the highest that misses no positive nodule of the validation fold."""
    if VALIDATION not in run.answers:
        return None
    malignant, validation = reference["malignant"], _in_scope(reference, run.answers[VALIDATION], "malignant")
    validation = validation[(malignant[validation.nodules] == 1) & np.isfinite(validation.score)]
    thresholds = {
        int(fold): float(validation.score[validation.folds == fold].min()) for fold in np.unique(validation.folds)
    }

    def ruled_out(label: str, value: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodules with this label, and which are ruled out. That needs a threshold and a score."""
        answers = _in_scope(reference, run.centre, label)
        answers = answers[reference[label][answers.nodules] == value]
        return answers.nodules, answers.score < [thresholds.get(fold, -np.inf) for fold in answers.folds]

    positives, missed = ruled_out("malignant", 1)
    return {
        "thresholds": thresholds,
        "negatives_ruled_out": share(reference, *ruled_out("malignant", 0)),
        "positives_missed": share(reference, positives, missed),
        "diagnosed_cancers_missed": share(reference, *ruled_out("diagnosis", 1)),
        "missed": [
            {"id": example.id, "type": TYPES[example.type_index].value, "long_mm": example.long_mm, "score": score}
            for example, score in zip(
                (reference.examples[nodule] for nodule in positives[missed]), run.centre.of(positives[missed]).score
            )
        ],
    }
