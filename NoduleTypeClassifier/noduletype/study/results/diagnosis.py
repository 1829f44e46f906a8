"""Computes ROC curves, sensitivity and specificity."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...base import statistics
from ...base.statistics import UNDEFINED, Estimate, RocCurve, Share
from ..questions import ModelOutput, StudyQuestion
from .endpoints import detection_endpoints, outcome_endpoints, reader_figures
from .readings import Phase, Readings

MEAN_OF_READERS = "mean of readers"


class Diagnosis(NamedTuple):
    """How well one observer, or the mean reader, tells positive from negative cases."""

    observer: str
    phase: Phase | None  # None for a model
    positives: int
    negatives: int
    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate = UNDEFINED
    curve: RocCurve | None = None
    label: str = ""  # the reference's label that counts as positive; empty if the outcome does
    is_mean: bool = False


def against_outcome(readings: Readings, question: StudyQuestion) -> Iterator[Diagnosis]:
    """Judge each reader's answers, their mean, and each model's score by the outcome."""
    if not readings.has_roc(question):
        return
    threshold = None if question.positive_from is None else question.number(question.positive_from)
    for phase in readings.phases:
        values = phase.values(question)
        own = [_ranking(readings, name, phase, each, threshold) for name, each in zip(readings.reader_names, values)]
        area, *at_threshold = (
            reader_figures(endpoint, values[None], readings.reader_names, readings.jackknife)
            for endpoint in outcome_endpoints(question, readings.outcome)
        )
        if len(area.readers) > 1:
            curve = statistics.mean_roc_curve([e.curve for e in own if e.curve and e.observer in area.readers])
            sensitivity, specificity = [each.mean(0) for each in at_threshold] or (UNDEFINED, UNDEFINED)
            counts = _counts(readings.outcome, values)
            yield Diagnosis(
                MEAN_OF_READERS, phase, *counts, sensitivity, specificity, area.mean(0), curve, is_mean=True
            )
        yield from (each for each in own if each.positives or each.negatives)
    for model in readings.study.models:
        own_threshold = threshold if question.model_output is ModelOutput.SCORE else None
        alone = _ranking(readings, model, None, readings.model_scores(model), own_threshold)
        if alone.curve:
            yield alone


def against_reference(readings: Readings, question: StudyQuestion) -> Iterator[Diagnosis]:
    """Judge the mean reader and each model on each option of a choice that the reference uses, against all others."""
    reference = readings.reference(question)
    for code in np.unique(reference[~np.isnan(reference)]):
        truth, label = np.where(np.isnan(reference), np.nan, reference == code), question.options[int(code)]
        for phase in readings.first_phases:
            values = phase.values(question)
            sensitivity, specificity = (
                reader_figures(endpoint, values[None], readings.reader_names, readings.jackknife).mean(0)
                for endpoint in detection_endpoints(partial(np.equal, code), truth)
            )
            counts = _counts(truth, values)
            yield Diagnosis(MEAN_OF_READERS, phase, *counts, sensitivity, specificity, label=label, is_mean=True)
        for model in readings.study.models if question.model_output else ():
            values = readings.model_values(question, model)
            found, cleared = _shares(readings, values == code, truth)
            yield Diagnosis(model, None, found.total, cleared.total, found.estimate, cleared.estimate, label=label)


def _ranking(
    readings: Readings, observer: str, phase: Phase | None, values: np.ndarray, threshold: float | None
) -> Diagnosis:
    truth = np.where(np.isnan(values), np.nan, readings.outcome)
    rows, counts = np.flatnonzero(~np.isnan(truth)), _counts(truth, values[None])
    sensitivity = specificity = UNDEFINED
    if threshold is not None:
        sensitivity, specificity = (share.estimate for share in _shares(readings, values >= threshold, truth))
    if not all(counts):
        return Diagnosis(observer, phase, *counts, sensitivity, specificity)
    area, curve = (
        readings.bootstrap.auc(truth[rows], values[rows], rows),
        statistics.roc_curve(truth[rows], values[rows]),
    )
    return Diagnosis(observer, phase, *counts, sensitivity, specificity, area, curve)


def _shares(readings: Readings, is_called: np.ndarray, truth: np.ndarray) -> list[Share]:
    """Estimate one observer's sensitivity and specificity."""
    sides = (np.flatnonzero(truth == side) for side in (1, 0))
    return [readings.bootstrap.share(is_called[rows] == truth[rows], rows) for rows in sides]


def _counts(truth: np.ndarray, values: np.ndarray) -> tuple[int, int]:
    """Count the positive and the negative cases that have any of the values (observer, case)."""
    known = truth[~np.isnan(values).all(0)]
    return int((known == 1).sum()), int((known == 0).sum())
