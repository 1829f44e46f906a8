"""Defines the figures by which a reader is judged, in the form that multi-reader multi-case inference needs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base import statistics
from ...base.statistics import Estimate, Inference, Jackknife
from ..questions import StudyQuestion
from .observations import Scale, far_enough
from .readings import scale_of, unit_of

# From the jackknife, an observer's values, those they are judged by, and the cases' numbers, to a jackknifed figure.
Measure = Callable[[Jackknife, np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_SHARE, _KAPPA, _POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)
_SHORTEST_TIME_S = 0.1  # a logarithm needs more than zero


@dataclass(frozen=True, eq=False)
class Endpoint:
    key: str  # for tables
    name: str
    form: str
    bounds: tuple[float, float]
    measure: Measure
    target: np.ndarray | None  # what judges each case, or NaN; None if the readers judge each other


class ReaderFigures(NamedTuple):
    """An endpoint's jackknifed figures, with shape (condition, reader, 1 + patient)."""

    endpoint: Endpoint
    readers: list[str]
    figures: np.ndarray
    case_count: int
    patient_count: int

    @property
    def differences(self) -> np.ndarray:
        """Subtract each reader's figure under the first condition from that under the last."""
        return self.figures[-1] - self.figures[0]

    def infer(self, figures: np.ndarray, patient_count: int | None = None) -> Inference:
        """Infer the mean over readers of any combination of the figures."""
        over = statistics.over_reader_pairs if self.endpoint.target is None else statistics.over_readers
        return over(figures, patient_count or self.patient_count)

    def mean(self, condition: int) -> Estimate:
        """Estimate the mean over readers under one condition."""
        return Estimate(*np.clip(self.infer(self.figures[condition]).estimate, *self.endpoint.bounds).tolist())

    def difference(self) -> Inference:
        return self._within_reach(self.infer(self.differences))

    def own_differences(self) -> list[Inference]:
        """Infer each reader's difference, with only the patients as random."""
        return [self._within_reach(statistics.over_patients(each, self.patient_count)) for each in self.differences]

    def _within_reach(self, difference: Inference) -> Inference:
        """End an interval at the largest difference that there can be, which one from a few patients may exceed."""
        reach = self.endpoint.bounds[1] - self.endpoint.bounds[0]
        return difference._replace(estimate=Estimate(*np.clip(difference.estimate, -reach, reach).tolist()))


def reader_figures(
    endpoint: Endpoint,
    values: np.ndarray,
    readers: Sequence[str],
    jackknife: Jackknife,
    among: np.ndarray | None = None,
) -> ReaderFigures:
    """Compute an endpoint from answers (condition, reader, case), perhaps only `among` some of the cases.

    A reader is judged on the cases that they answered under every condition, so that the figures are paired.
    """
    is_read = ~np.isnan(values).any(0)
    is_read &= far_enough(is_read)[:, None]
    if among is not None:
        is_read &= among
    own: dict[int, list[np.ndarray]] = {}
    is_used = np.zeros(values.shape[2], bool)
    for judged, rows, others in _judgements(endpoint, values, is_read):
        figures = [endpoint.measure(jackknife, a[rows], b[rows], rows) for a, b in zip(values[:, judged[0]], others)]
        if not np.isnan(np.array(figures)[:, 0]).any():
            is_used[rows] = True
            for reader in judged:
                own.setdefault(reader, []).append(np.array(figures))
    means = [np.mean(own[reader], 0) for reader in sorted(own)]
    stack = np.stack(means, 1) if means else np.empty((len(values), 0, 1))
    names, rows = [readers[reader] for reader in sorted(own)], np.flatnonzero(is_used)
    return ReaderFigures(endpoint, names, stack, len(rows), jackknife.patient_count(rows))


def _judgements(
    endpoint: Endpoint, values: np.ndarray, is_read: np.ndarray
) -> Iterator[tuple[tuple[int, ...], np.ndarray, Sequence[np.ndarray]]]:
    """Yield the readers to whom a figure belongs, its cases, and what the first is compared with in each condition."""
    readers = np.flatnonzero(is_read.any(1)).tolist()
    if endpoint.target is None:
        for a, b in itertools.combinations(readers, 2):
            yield (a, b), np.flatnonzero(is_read[a] & is_read[b]), list(values[:, b])
    else:
        for reader in readers:
            rows = np.flatnonzero(is_read[reader] & ~np.isnan(endpoint.target))
            yield (reader,), rows, [endpoint.target] * len(values)


def outcome_endpoints(question: StudyQuestion, outcome: np.ndarray) -> list[Endpoint]:
    """List the area under the ROC curve and, if the question has a threshold, sensitivity and specificity."""
    area = Endpoint("auc", "Area under the ROC curve", ".3f", _SHARE, lambda j, a, b, rows: j.auc(b, a, rows), outcome)
    if question.positive_from is None:
        return [area]
    threshold = question.number(question.positive_from)
    return [area, *detection_endpoints(lambda values: values >= threshold, outcome)]


def detection_endpoints(is_called: Callable[[np.ndarray], np.ndarray], truth: np.ndarray) -> list[Endpoint]:
    """List the sensitivity and specificity of a call, against a truth of 1, 0 or NaN."""

    def share_right(jackknife: Jackknife, values: np.ndarray, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return jackknife.mean(is_called(values) == target, rows)

    return [
        Endpoint(name.lower(), name, ".1%", _SHARE, share_right, np.where(truth == side, truth, np.nan))
        for name, side in (("Sensitivity", 1), ("Specificity", 0))
    ]


def agreement_endpoints(question: StudyQuestion, reference: np.ndarray) -> list[Endpoint]:
    """List the endpoints against the reference, then that between readers."""
    scale, count = scale_of(question), len(question.options)
    measure: Measure
    if scale is Scale.MEASURE:
        key, name = "mean_absolute_difference", f"Mean absolute difference ({unit_of(question)})"
        bounds, measure = _POSITIVE, _mean_absolute_difference
    elif scale is Scale.ORDINAL:
        key, name = "weighted_kappa", "Weighted κ"
        bounds, measure = _KAPPA, _of_confusions(statistics.weighted_kappa, count)
    else:
        key, name = "kappa", "Cohen's κ"
        bounds, measure = _KAPPA, _of_confusions(statistics.cohen_kappa, count)
    accuracy = Endpoint("accuracy", "Accuracy against the reference", ".1%", _SHARE, _share_equal, reference)
    against = Endpoint(key, f"{name} against the reference", ".2f", bounds, measure, reference)
    between = Endpoint(f"{key}_between_readers", f"{name} between readers", ".2f", bounds, measure, None)
    judged = {Scale.NOMINAL: [accuracy, against], Scale.ORDINAL: [against, accuracy], Scale.MEASURE: [against]}
    return [between] if np.isnan(reference).all() else [*judged[scale], between]


def time_endpoint(case_count: int) -> Endpoint:
    """Define the reading time as a geometric mean, which a coffee break with a case on screen hardly moves."""

    def geometric_mean(jackknife: Jackknife, seconds: np.ndarray, _: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.exp(jackknife.mean(np.log(np.maximum(seconds, _SHORTEST_TIME_S)), rows))

    return Endpoint(
        "seconds", "Seconds per case (geometric mean)", ".1f", _POSITIVE, geometric_mean, np.zeros(case_count)
    )


def _of_confusions(summary: Callable[[np.ndarray], np.ndarray], label_count: int) -> Measure:
    return lambda jackknife, a, b, rows: summary(jackknife.confusions(a, b, label_count, rows))


def _share_equal(jackknife: Jackknife, a: np.ndarray, b: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return jackknife.mean(a == b, rows)


def _mean_absolute_difference(jackknife: Jackknife, a: np.ndarray, b: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return jackknife.mean(np.abs(a - b), rows)
