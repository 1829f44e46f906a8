"""Compares two sets of answers for the same nodules, and says whether the second is better or worse."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..base import statistics
from ..base.statistics import Estimate, format_estimate, format_number
from ..nodule_type import TYPES
from .measures import interval_of, volume_errors
from .predictions import Predictions
from .reference import Reference
from .score_figures import in_scope
from .type_figures import typed, types_of_readings, without_fissures

MIN_PATIENTS = 10  # with fewer, a bootstrap's interval is too narrow to call a difference clear


class _Figure(NamedTuple):
    label: str
    form: str
    higher_is_better: bool


FIGURES = {
    "accuracy": _Figure("Accuracy", ".3f", True),
    "mean_f": _Figure("Macro F1", ".3f", True),
    "kappa": _Figure("Kappa", ".3f", True),
    "kappa_against_other_readers": _Figure("Kappa against the other readers", ".3f", True),
    "called_no_nodule": _Figure('"No nodule" on nodules', ".1%", False),
    "dice": _Figure("Dice", ".3f", True),
    "long_error_mm": _Figure("Long axis error in mm, mean", ".2f", False),
    "median_volume_error": _Figure("Volume error, median", ".1%", False),
    "auc": _Figure("AUC of the score", ".3f", True),
    "auc_for_diagnosis": _Figure("AUC for the diagnosis", ".3f", True),
}


class PairedDifference(NamedTuple):
    """A figure of two models, on the nodules for which both have it. The difference is the second minus the first."""

    first: Estimate
    second: Estimate
    difference: Estimate
    patients: int
    gain: int  # 1 if the second is better, -1 if it is worse, and 0 if the difference is too small to print
    is_clear: bool  # chance does not explain it


def paired_differences(reference: Reference, first: Predictions, second: Predictions) -> dict[str, PairedDifference]:
    """Compare the answers on the nodules of `second`, in each of the `FIGURES` that can be computed."""
    results = {}
    for key, nodules, one, other in _resampled_figures(reference, first.of(second.nodules), second):
        difference, patients = (
            interval_of(other[0] - one[0], other[1:] - one[1:]),
            len(set(reference["patient"][nodules])),
        )
        if not np.isnan(difference.value):
            _, form, higher_is_better = FIGURES[key]
            is_shown = format_number(difference.value, form) != format_number(0, form)
            gain = int(np.sign(difference.value)) * (1 if higher_is_better else -1) * is_shown
            low, high = np.nan_to_num(difference[1:], nan=difference.value)  # every resample gave the same
            is_clear = is_shown and patients >= MIN_PATIENTS and bool(low > 0 or high < 0)
            before, after = (interval_of(each[0], each[1:]) for each in (one, other))
            results[key] = PairedDifference(before, after, difference, patients, gain, is_clear)
    return results


def judgement(paired: PairedDifference) -> str:
    if not paired.gain:
        return "the same"
    direction = "better" if paired.gain > 0 else "worse"
    return direction if paired.is_clear else f"{direction}, but it may be chance"


def difference_lines(differences: dict[str, PairedDifference]) -> Iterator[tuple[str, str]]:
    """Yield each figure's label, and how it changed."""
    for key, paired in differences.items():
        label, form, _ = FIGURES[key]
        values = " to ".join(format_number(each.value, form) for each in (paired.first, paired.second))
        yield label, f"{values}, by {format_estimate(paired.difference, '+' + form)}: {judgement(paired)}"


# A figure's key, its nodules, and for each model an array of its value followed by its resampled values.
_Resampled = tuple[str, np.ndarray, np.ndarray, np.ndarray]


def _resampled_figures(reference: Reference, first: Predictions, second: Predictions) -> Iterator[_Resampled]:
    nodules, both = second.nodules, (first, second)
    with_types = np.intersect1d(typed(reference, first).nodules, typed(reference, second).nodules)
    overall = {"accuracy": statistics.accuracy, "mean_f": statistics.macro_f1, "kappa": statistics.cohen_kappa}
    answers = [each.of(with_types).types for each in both]
    yield from _of_types(reference, with_types, reference["type_index"][with_types], answers, overall)
    read, _, others = types_of_readings(reference, nodules[np.isfinite(second.probabilities).all(1)])
    answers = [without_fissures(each.of(read).types) for each in both]
    yield from _of_types(reference, read, others, answers, {"kappa_against_other_readers": statistics.cohen_kappa})

    long_mm, volume_mm3 = reference["long_mm"][nodules], reference["volume_mm3"][nodules]
    for key, statistic, values in (
        ("called_no_nodule", np.mean, [~each.is_nodule * 1.0 for each in both]),
        ("dice", np.mean, [each.dice for each in both]),
        ("long_error_mm", np.mean, [np.abs(each.long_mm - long_mm) for each in both]),
        ("median_volume_error", np.median, [volume_errors(each.volume_mm3, volume_mm3) for each in both]),
    ):
        yield from _of_values(reference, nodules, np.array(values), key, statistic)

    def scored_by(model: Predictions, label: str) -> np.ndarray:
        return in_scope(reference, model[np.isfinite(model.score)], label).nodules

    for key, label in (("auc", "malignant"), ("auc_for_diagnosis", "diagnosis")):
        scored = np.intersect1d(scored_by(first, label), scored_by(second, label))
        if len(scored):
            bootstrap, positive = reference.bootstrap(scored), reference[label][scored] == 1
            scores = [each.of(scored).score for each in both]
            one, other = (np.r_[statistics.auc(positive, each), bootstrap.aucs(positive, each)] for each in scores)
            yield key, scored, one, other


def _of_types(
    reference: Reference,
    nodules: np.ndarray,
    truth: np.ndarray,
    answers: list[np.ndarray],
    figures: Mapping[str, Callable[[np.ndarray], np.ndarray]],
) -> Iterator[_Resampled]:
    if not len(nodules):
        return
    bootstrap, count = reference.bootstrap(nodules), len(TYPES)
    one, other = (
        np.vstack([statistics.confusion_matrix(truth, each, count)[None], bootstrap.confusions(truth, each, count)])
        for each in answers
    )
    yield from ((key, nodules, figure(one), figure(other)) for key, figure in figures.items())


def _of_values(
    reference: Reference, nodules: np.ndarray, values: np.ndarray, key: str, statistic: Callable[..., np.ndarray]
) -> Iterator[_Resampled]:
    """Summarise values (model, nodule) over the nodules for which both models have one."""
    known = np.isfinite(values).all(0)
    if known.any():
        values = values[:, known]
        resampled = reference.bootstrap(nodules[known]).resampled(lambda rows: statistic(values[:, rows], axis=1))
        one, other = np.vstack([statistic(values, axis=1), resampled.reshape(-1, 2)]).T
        yield key, nodules[known], one, other
