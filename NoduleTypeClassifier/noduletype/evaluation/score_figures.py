"""Measures how well the malignancy score ranks nodules, always beside size alone."""

from __future__ import annotations

import numpy as np

from ..base.statistics import auc, roc_curve
from ..finding import SCORE_MIN_LONG_MM, SCORED_TYPES
from ..nodule_type import TYPES
from .measures import Figures, interval_of
from .predictions import Predictions
from .reference import NO_TYPE, Reference

SCORE, MEASURED_LONG, MEASURED_VOLUME, LISTED_LONG = (
    "score",
    "measured long axis",
    "measured volume",
    "readers' long axis",
)


def score_figures(reference: Reference, answers: Predictions, name: str | None) -> Figures | None:
    """Compute the score's figures. Returns None for a method without a score, or a list without both outcomes."""
    labelled, diagnosed = (_ranking(reference, answers, label) for label in ("malignant", "diagnosis"))
    if labelled is None and diagnosed is None:
        return None
    name = name or "Malignancy score"
    return {"name": name, "is_outcome": reference.is_outcome, "labelled": labelled, "diagnosed": diagnosed}


def in_scope(reference: Reference, answers: Predictions, label: str | None = None) -> Predictions:
    """Select the scored nodules by the reference's type and size, so that every model is tested on the same ones.

    A nodule without a listed size goes by the measured one. With `label`, only those that have it are selected.
    """
    long_mm = reference["long_mm"][answers.nodules]
    small = np.where(np.isnan(long_mm), answers.long_mm, long_mm) < SCORE_MIN_LONG_MM
    scored = np.isin(reference["type_index"][answers.nodules], [NO_TYPE, *map(TYPES.index, SCORED_TYPES)])
    return answers[~small & scored & (np.isfinite(reference[label][answers.nodules]) if label else True)]


def _ranking(reference: Reference, answers: Predictions, label: str) -> Figures | None:
    eligible = in_scope(reference, answers, label)
    scored = eligible[np.isfinite(eligible.score)]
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
    score_auc, score_aucs = auc(positive, scored.score), bootstrap.aucs(positive, scored.score)

    def curve(values: np.ndarray) -> Figures:
        false_rate, true_rate, _ = roc_curve(positive, values)
        area, areas = auc(positive, values), bootstrap.aucs(positive, values)
        return {
            "auc": interval_of(area, areas),
            "score_lead": None if values is scored.score else interval_of(score_auc - area, score_aucs - areas),
            "false_positive_rate": false_rate.tolist(),
            "true_positive_rate": true_rate.tolist(),
        }

    return {
        "count": len(scored),
        "positive": int(positive.sum()),
        "unscored": len(eligible) - len(scored),
        "rankings": {name: curve(values) for name, values in rankings.items() if np.isfinite(values).all()},
    }
