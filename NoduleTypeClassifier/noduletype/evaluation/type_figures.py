"""Measures how well the types are predicted: against the list, against readers and by subgroup."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..base import statistics
from ..base.statistics import Bootstrap, Estimate
from ..nodule_type import TYPES, NoduleType
from .measures import Bands, Figures, auc_of, calibration_bins, calibration_error, interval_of, masks_of, mean_of, share
from .predictions import Predictions
from .reference import NO_TYPE, Reference
from .score_figures import in_scope

SUSPICIOUS_ABOVE = 3.4
_SIZES, _SLICES = Bands((6, 10, 20), "mm"), Bands((1.25, 2.0), "mm")
_INDEX = {kind: index for index, kind in enumerate(TYPES)}
_PERIFISSURAL = _INDEX[NoduleType.PERIFISSURAL]


@dataclass(frozen=True, eq=False)
class Confusion:
    """A confusion matrix of the types, with its resampled versions."""

    counts: np.ndarray
    resampled: np.ndarray

    @classmethod
    def of(cls, bootstrap: Bootstrap, truth: np.ndarray, answers: np.ndarray) -> Confusion:
        count = len(TYPES)
        return cls(statistics.confusion_matrix(truth, answers, count), bootstrap.confusions(truth, answers, count))

    def balanced(self) -> Confusion:
        """Return the mean matrix of the samples that hold all of the rarest type and as many of each other."""
        totals = self.counts.sum(1)
        shares = (statistics.ratio(each, each.sum(-1, keepdims=True)) for each in (self.counts, self.resampled))
        return Confusion(*(np.nan_to_num(each) * totals[totals > 0].min() for each in shares))

    def overall(self, statistic: Callable[[np.ndarray], np.ndarray]) -> Estimate:
        return interval_of(statistic(self.counts), statistic(self.resampled))

    def by_type(self, statistic: Callable[[np.ndarray], np.ndarray]) -> dict[str, Estimate]:
        pairs = zip(TYPES, statistic(self.counts), statistic(self.resampled).T)
        return {kind.value: interval_of(value, resampled) for kind, value, resampled in pairs}

    def scores(self) -> Figures:
        return {
            "count": round(float(self.counts.sum())),
            "accuracy": self.overall(statistics.accuracy),
            "mean_f": self.overall(statistics.macro_f1),
            "kappa": self.overall(statistics.cohen_kappa),
            "f": self.by_type(statistics.f1_scores),
        }


def typed(reference: Reference, answers: Predictions) -> Predictions:
    """Select the answers that give a type, for nodules that have one in the list."""
    return answers[(reference["type_index"][answers.nodules] != NO_TYPE) & np.isfinite(answers.probabilities).all(1)]


def type_details(reference: Reference, answers: Predictions) -> Figures:
    """Compute the figures of the types. A list without any gets a `count` of 0, and the errors that need none."""
    errors = {
        "called_no_nodule": share(reference, answers.nodules, ~answers.is_nodule),
        "costly_error": _costly_error(reference, answers),
    }
    answers = typed(reference, answers)
    if not len(answers):
        return {"count": 0, **errors}
    confusion, truth = confusion_of(reference, answers), reference["type_index"][answers.nodules]
    part_solid = answers[truth == _INDEX[NoduleType.PART_SOLID]]
    return {
        **confusion.scores(),
        "precision": _exact_at_the_ends(confusion.by_type(statistics.precision), answers.types, reference, answers),
        "recall": _exact_at_the_ends(confusion.by_type(statistics.recall), truth, reference, answers),
        "confusion": confusion.counts.tolist(),
        "five_types": confusion_of(reference, answers, without_fissures).scores(),
        "right_with_no_nodule_as_wrong": share(reference, answers.nodules, answers.shown_types == truth),
        "part_solid_called_non_solid": share(
            reference, part_solid.nodules, part_solid.types == _INDEX[NoduleType.NON_SOLID]
        ),
        **errors,
        "calibration": _calibration(reference, answers, answers.types == truth),
    }


def subgroups(reference: Reference, answers: Predictions) -> Figures:
    groupings = {
        "long axis": _SIZES.masks(reference["long_mm"][answers.nodules]),
        "slice thickness": _SLICES.masks(reference["slice_mm"][answers.nodules]),
        "contrast": masks_of(reference["contrast"][answers.nodules]),
        "site": masks_of(reference["site"][answers.nodules]),
    }
    return {
        trait: {name: _subgroup(reference, answers[mask]) for name, mask in masks.items() if mask.any()}
        for trait, masks in groupings.items()
    }


def without_fissures(types: np.ndarray) -> np.ndarray:
    """Relabel perifissural as solid, for comparing with ratings, which cannot say perifissural."""
    return np.where(types == _PERIFISSURAL, _INDEX[NoduleType.SOLID], types)


def confusion_of(
    reference: Reference, answers: Predictions, relabel: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> Confusion:
    answers = typed(reference, answers)
    truth = reference["type_index"][answers.nodules]
    return Confusion.of(reference.bootstrap(answers.nodules), relabel(truth), relabel(answers.types))


def types_of_readings(reference: Reference, nodules: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, for each reading of these nodules: its nodule, its type and the other readers' type, of five types."""
    table = np.array([reading[:3] for reading in reference.readings], int).reshape(-1, 3)
    read, own, others = table[np.isin(table[:, 0], nodules) & (table != NO_TYPE).all(1)].T
    return read, without_fissures(own), without_fissures(others)


def against_other_readers(reference: Reference, nodules: np.ndarray, methods: dict[str, Predictions]) -> Figures | None:
    """Score each reader and each method against the same reference: the type that the other readers give."""
    read, own, others = types_of_readings(reference, nodules)
    if not len(read):
        return None
    bootstrap = reference.bootstrap(read)
    reader = Confusion.of(bootstrap, others, own)
    results = {}
    for name, answers in methods.items():
        model = Confusion.of(bootstrap, others, without_fissures(answers.of(read).types))
        kappa = statistics.cohen_kappa
        lead = interval_of(kappa(model.counts) - kappa(reader.counts), kappa(model.resampled) - kappa(reader.resampled))
        results[name] = {**model.scores(), "kappa_above_reader": lead}
    return {"reader": reader.scores(), "methods": results}


def _exact_at_the_ends(
    shares: dict[str, Estimate], types: np.ndarray, reference: Reference, answers: Predictions
) -> dict[str, Estimate]:
    """Give a share of none or all, among the answers with each of `types`, the exact interval that resampling lacks."""

    def exact(index: int, value: float) -> Estimate:
        nodules = answers.nodules[types == index]
        return share(reference, nodules, np.full(len(nodules), value)).estimate

    numbered = enumerate(shares.items())
    return {name: exact(index, each.value) if each.value in (0, 1) else each for index, (name, each) in numbered}


def _costly_error(reference: Reference, answers: Predictions) -> Figures | None:
    is_outcome = reference.is_outcome and (reference["malignant"] == 1).any()
    is_suspicious = reference["malignant"] == 1 if is_outcome else reference["suspicion"] > SUSPICIOUS_ABOVE
    suspicious = answers[is_suspicious[answers.nodules]]
    if not len(suspicious):
        return None
    benign = np.isin(suspicious.types, (_INDEX[NoduleType.CALCIFIED], _PERIFISSURAL))
    return {
        "is_outcome": bool(is_outcome),
        "called_benign_type": share(reference, suspicious.nodules, benign),
        "called_no_nodule": share(reference, suspicious.nodules, ~suspicious.is_nodule),
        "ids": reference["id"][suspicious.nodules[benign]].tolist(),
    }


def _calibration(reference: Reference, answers: Predictions, right: np.ndarray) -> Figures:
    confidence = answers.probabilities.max(1)
    bins = calibration_bins(confidence)
    bootstrap = reference.bootstrap(answers.nodules)
    return {
        "error": bootstrap.of_rows(lambda rows: calibration_error(confidence[rows], right[rows])),
        "bins": [
            {
                "confidence": float(confidence[mask].mean()),
                "right": share(reference, answers.nodules[mask], right[mask]),
            }
            for mask in bins == np.unique(bins)[:, None]
        ],
    }


def _subgroup(reference: Reference, answers: Predictions) -> Figures:
    six, scored = (
        confusion_of(reference, answers),
        in_scope(reference, answers[np.isfinite(answers.score)], "malignant"),
    )
    long_errors_mm = np.abs(answers.long_mm - reference["long_mm"][answers.nodules])
    return {
        "count": len(answers),
        "five_types": confusion_of(reference, answers, without_fissures).scores(),
        "perifissural_count": int(six.counts[_PERIFISSURAL].sum()),
        "perifissural_f": six.by_type(statistics.f1_scores)[NoduleType.PERIFISSURAL.value],
        "dice": mean_of(reference, answers.nodules, answers.dice),
        "long_error_mm": mean_of(reference, answers.nodules, long_errors_mm),
        "auc": auc_of(reference, scored),
    }
