"""Measures how well the types are predicted: by method, against readers, by subgroup and under harder conditions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from noduletype.base import statistics
from noduletype.base.statistics import Bootstrap, Estimate
from noduletype.nodule_type import TYPES, NoduleType

from ...data.clicks import TISSUES
from ...run_folder import CENTRE, VALIDATION
from .measures import Bands, Figures, calibration_bins, calibration_error, masks_of, share, summary
from .reference import Reference
from .runs import FinishedRun, Predictions

SUSPICIOUS_ABOVE = 3.4
_SIZES, _SLICES = Bands((6, 10, 20), "mm"), Bands((1.25, 2.0), "mm")
_INDEX = {kind: index for index, kind in enumerate(TYPES)}
_PERIFISSURAL = _INDEX[NoduleType.PERIFISSURAL]


class _Confusion:
    """A confusion matrix with its resampled versions."""

    def __init__(self, bootstrap: Bootstrap, truth: np.ndarray, answers: np.ndarray) -> None:
        self.counts = statistics.confusion_matrix(truth, answers, len(TYPES))
        self.resampled = bootstrap.confusions(truth, answers, len(TYPES))

    def overall(self, statistic: Callable[[np.ndarray], np.ndarray]) -> Estimate:
        return statistics.estimate(statistic(self.counts), statistic(self.resampled))

    def by_type(self, statistic: Callable[[np.ndarray], np.ndarray]) -> dict[str, Estimate]:
        pairs = zip(TYPES, statistic(self.counts), statistic(self.resampled).T)
        return {kind.value: statistics.estimate(value, resampled) for kind, value, resampled in pairs}

    def scores(self) -> Figures:
        return {
            "count": int(self.counts.sum()),
            "accuracy": self.overall(statistics.accuracy),
            "mean_f": self.overall(statistics.macro_f1),
            "kappa": self.overall(statistics.cohen_kappa),
            "f": self.by_type(statistics.f1_scores),
        }


def comparisons(reference: Reference, runs: Sequence[FinishedRun]) -> list[Figures]:
    """For each set of nodules that a run reports, compare all the runs that cover the set."""
    covered = [frozenset(run.centre.nodules.tolist()) for run in runs]
    results = []
    for nodules in sorted(dict.fromkeys(covered), key=len, reverse=True):
        order = np.array(sorted(nodules))
        answers = {run.name: run.centre.of(order) for run, own in zip(runs, covered) if nodules <= own}
        results.append(
            {
                "nodules": len(order),
                "folds": np.unique(reference["fold"][order]).tolist(),
                "methods": {name: _confusion(reference, each).scores() for name, each in answers.items()},
                "against_other_readers": _against_other_readers(reference, order, answers),
            }
        )
    return results


def type_details(reference: Reference, answers: Predictions) -> Figures:
    confusion, truth = _confusion(reference, answers), reference["type_index"][answers.nodules]
    part_solid = answers[truth == _INDEX[NoduleType.PART_SOLID]]
    return {
        **confusion.scores(),
        "precision": confusion.by_type(statistics.precision),
        "recall": confusion.by_type(statistics.recall),
        "confusion": confusion.counts.tolist(),
        "five_types": _confusion(reference, answers, _without_fissures).scores(),
        "right_with_no_nodule_as_wrong": share(reference, answers.nodules, answers.shown_types == truth),
        "called_no_nodule": share(reference, answers.nodules, ~answers.is_nodule),
        "part_solid_called_non_solid": share(
            reference, part_solid.nodules, part_solid.types == _INDEX[NoduleType.NON_SOLID]
        ),
        "costly_error": _costly_error(reference, answers),
        "calibration": _calibration(reference, answers, answers.types == truth),
    }


def subgroups(reference: Reference, answers: Predictions) -> Figures:
    groupings = {
        "long axis": _SIZES.masks(reference["long_mm"][answers.nodules]),
        "slice thickness": _SLICES.masks(reference["slice_mm"][answers.nodules]),
        "contrast": masks_of(reference["contrast"][answers.nodules]),
    }
    return {
        trait: {name: _subgroup(reference, answers[mask]) for name, mask in masks.items() if mask.any()}
        for trait, masks in groupings.items()
    }


def conditions(reference: Reference, run: FinishedRun) -> Figures:
    """Compare off-centre clicks and simulated scans with the centred click on the same nodules."""
    results = {}
    for condition, answers in run.answers.items():
        if condition not in (CENTRE, VALIDATION, *TISSUES):
            centred = run.centre.of(answers.nodules)
            results[condition] = {
                **_confusion(reference, answers).scores(),
                "centred_accuracy": _confusion(reference, centred).overall(statistics.accuracy),
                "same_answer": share(reference, answers.nodules, answers.shown_types == centred.shown_types),
                "called_no_nodule": share(reference, answers.nodules, ~answers.is_nodule),
                "dice": summary(reference, answers.nodules, answers.dice),
                "long_change_mm": summary(reference, answers.nodules, np.abs(answers.long_mm - centred.long_mm)),
                "median_centre_error_mm": summary(reference, answers.nodules, answers.moved_mm, np.median),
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


def _without_fissures(types: np.ndarray) -> np.ndarray:
    """Relabel perifissural as solid, for comparing with ratings, which cannot say perifissural."""
    return np.where(types == _PERIFISSURAL, _INDEX[NoduleType.SOLID], types)


def _confusion(
    reference: Reference, answers: Predictions, relabel: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> _Confusion:
    truth = reference["type_index"][answers.nodules]
    return _Confusion(reference.bootstrap(answers.nodules), relabel(truth), relabel(answers.types))


def _against_other_readers(
    reference: Reference, nodules: np.ndarray, methods: dict[str, Predictions]
) -> Figures | None:
    """Score each reader and each method against the same reference: the type that the other readers give."""
    table = np.array([reading[:3] for reading in reference.readings], int).reshape(-1, 3)
    read, own, others = table[np.isin(table[:, 0], nodules) & (table >= 0).all(1)].T
    if not len(read):
        return None
    bootstrap, others = reference.bootstrap(read), _without_fissures(others)
    reader = _Confusion(bootstrap, others, _without_fissures(own))
    results = {}
    for name, answers in methods.items():
        model = _Confusion(bootstrap, others, _without_fissures(answers.of(read).types))
        kappa = statistics.cohen_kappa
        lead = statistics.estimate(
            kappa(model.counts) - kappa(reader.counts), kappa(model.resampled) - kappa(reader.resampled)
        )
        results[name] = {**model.scores(), "kappa_above_reader": lead}
    return {"reader": reader.scores(), "methods": results}


def _costly_error(reference: Reference, answers: Predictions) -> Figures | None:
    suspicious = answers[reference["suspicion"][answers.nodules] > SUSPICIOUS_ABOVE]
    if not len(suspicious):
        return None
    benign = np.isin(suspicious.types, (_INDEX[NoduleType.CALCIFIED], _PERIFISSURAL))
    return {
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
    six = _confusion(reference, answers)
    return {
        "five_types": _confusion(reference, answers, _without_fissures).scores(),
        "perifissural_count": int(six.counts[_PERIFISSURAL].sum()),
        "perifissural_f": six.by_type(statistics.f1_scores)[NoduleType.PERIFISSURAL.value],
        "dice": summary(reference, answers.nodules, answers.dice),
    }
