"""The tables of computed figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ....base.statistics import UNDEFINED, Estimate, Inference, LimitsOfAgreement, rounded
from ....base.values import yes_no_unknown
from ...questions import StudyQuestion
from ...terms import LABELS, Role
from ..agreement import Agreement, Scores
from ..analysis import Analysis
from ..diagnosis import Diagnosis
from ..endpoints import ReaderFigures
from ..measurements import MeasurementAgreement
from ..readings import Phase
from ..repeatability import RepeatedLabels
from .cells import Rows, numbers, with_intervals

_SCORE_COLUMNS = (
    *("kappa", "low", "high", *with_intervals("accuracy", "mean_f")),
    *(f"f_{label.name.lower()}" for label in LABELS),
    *(*with_intervals("weighted_kappa"), "question", "repeat"),
)
_MEASUREMENT_COLUMNS = with_intervals("icc", "bias", "lower_limit", "upper_limit")
_TEST_COLUMNS = (*with_intervals("difference"), "standard_error", "degrees_of_freedom", "p")
_NO_LIMITS = LimitsOfAgreement(0, UNDEFINED, UNDEFINED, UNDEFINED)
_NO_TEST = Inference(UNDEFINED)


def cohort(analysis: Analysis) -> Rows:
    yield ("characteristic", "level", *analysis.cohort.columns)
    yield from ((row.characteristic, row.level, *row.cells) for row in analysis.cohort.rows)


def pairs(analysis: Analysis) -> Rows:
    yield ("model_seen", "a", "b", "role_a", "role_b", "n", *_SCORE_COLUMNS)
    for question, phase, agreement in _on_labels(analysis):
        for pair in agreement.pairs:
            roles = (agreement.observations.roles[name].value for name in (pair.a, pair.b))
            yield (
                yes_no_unknown(phase.model_seen),
                pair.a,
                pair.b,
                *roles,
                pair.n,
                *_scores(pair.scores, question, phase),
            )


def averages(analysis: Analysis) -> Rows:
    yield ("model_seen", "statistic", "group", "n", *_SCORE_COLUMNS)
    for question, phase, agreement in _on_labels(analysis):
        seen = yes_no_unknown(phase.model_seen)
        for name, pair_count, scores in (*agreement.averages, *agreement.pooled_averages):
            yield (seen, "mean over pairs", name, pair_count, *_scores(scores, question, phase))
        groups = [agreement.fleiss_kappa()]
        if agreement.pooled_averages:
            groups.append(agreement.fleiss_kappa("all humans", (Role.READER, Role.REFERENCE)))
        for name, case_count, kappa in groups:
            if case_count:
                scores = Scores(kappa, UNDEFINED, UNDEFINED, UNDEFINED, np.full(len(LABELS), np.nan))
                yield (seen, "Fleiss over cases", name, case_count, *_scores(scores, question, phase))


def confusion(analysis: Analysis) -> Rows:
    yield ("model_seen", "a", "b", "label_a", "label_b", "count", "question", "repeat")
    for question, phase, agreement in _on_labels(analysis):
        for pair in agreement.pairs:
            for (row, column), count in np.ndenumerate(pair.confusion):
                cell = (question.options[row], question.options[column], int(count))
                yield (yes_no_unknown(phase.model_seen), pair.a, pair.b, *cell, question.name, phase.repeat)


def measurements(analysis: Analysis) -> Rows:
    yield ("question", "model_seen", "repeat", "group", "a", "b", "n", *_MEASUREMENT_COLUMNS)
    for results in analysis.questions:
        for phase, agreement in results.agreements.items():
            if isinstance(agreement, MeasurementAgreement):
                start, group = (results.question.name, yes_no_unknown(phase.model_seen), phase.repeat), agreement.icc
                if group.case_count:
                    yield (*start, "readers", None, None, group.case_count, *_measured(group.icc, _NO_LIMITS))
                for each in agreement.pooled:
                    yield (*start, each.name, None, None, each.limits.n, *_measured(UNDEFINED, each.limits))
                for pair in agreement.pairs:
                    yield (*start, None, pair.a, pair.b, pair.limits.n, *_measured(pair.icc, pair.limits))


def repeatability(analysis: Analysis) -> Rows:
    label_columns = with_intervals("kappa", "weighted_kappa", "accuracy")
    yield ("question", "model_seen", "reader", "n", *label_columns, *_MEASUREMENT_COLUMNS)
    for results in analysis.questions:
        for repeat in results.repeats:
            start = (results.question.name, yes_no_unknown(repeat.phase.model_seen))
            if isinstance(repeat, RepeatedLabels):
                own = [(name, pair.n, pair.scores) for name, pair in repeat.by_reader.items()]
                for name, n, each in [("all readers", sum(n for _, n, _ in own), repeat.mean), *own]:
                    cells = numbers(each.kappa, each.weighted_kappa, each.accuracy)
                    yield (*start, name, n, *cells, *_measured(UNDEFINED, _NO_LIMITS))
            else:
                measured = [(name, pair.icc, pair.limits) for name, pair in repeat.by_reader.items()]
                for name, icc, limits in [("all readers", UNDEFINED, repeat.pooled.limits), *measured]:
                    yield (*start, name, limits.n, *[None] * len(label_columns), *_measured(icc, limits))


def comparisons(analysis: Analysis) -> Rows:
    what = ("question", "endpoint", "condition_a", "condition_b", "reader", "readers", "cases", "patients")
    yield (*what, *with_intervals("a", "b"), *_TEST_COLUMNS, "p_holm")
    for each in (*analysis.effects, *analysis.against_model):
        figures = each.figures
        start = (each.subject, figures.endpoint.key, *each.conditions)
        means = numbers(figures.mean(0), figures.mean(1))
        yield (*start, "mean of readers", *_sizes(figures), *means, *_test(figures.difference()), _p(each.holm_p))
        for name, (a, b), own in zip(figures.readers, figures.figures[..., 0].T, figures.own_differences()):
            yield (*start, name, 1, None, None, rounded(a), None, None, rounded(b), None, None, *_test(own), None)


def subgroups(analysis: Analysis) -> Rows:
    what = ("question", "endpoint", "column", "origin", "level", "readers", "cases", "patients")
    yield (*what, *with_intervals("without_model", "with_model"), *_TEST_COLUMNS, "p_against_rest")
    conditions = analysis.study.mode.conditions
    for results in analysis.questions:
        for grouping, level, figures, p in results.subgroups:
            means = (
                figures.mean(conditions.index(seen)) if seen in conditions else UNDEFINED for seen in (False, True)
            )
            test = _test(figures.difference() if len(conditions) > 1 else _NO_TEST)
            start = (results.question.name, figures.endpoint.key, grouping.name, grouping.origin.value, level)
            yield (*start, *_sizes(figures), *numbers(*means), *test, _p(p))


def diagnosis(analysis: Analysis) -> Rows:
    who = ("question", "observer", "model_seen", "repeat", "positive_class", "positives", "negatives")
    yield (*who, *with_intervals("auc", "sensitivity", "specificity"))
    for results in analysis.questions:
        for each in (*results.by_outcome, *results.by_label):
            cases = (each.label or "outcome", each.positives, each.negatives)
            yield (*_who(results.question, each), *cases, *numbers(each.auc, each.sensitivity, each.specificity))


def roc_points(analysis: Analysis) -> Rows:
    yield ("question", "observer", "model_seen", "repeat", "false_positive_rate", "true_positive_rate", "threshold")
    for results in analysis.questions:
        for each in results.by_outcome:
            options = results.question.options if each.phase else ()
            for *rates, threshold in zip(*each.curve or ()):
                shown = None if not np.isfinite(threshold) else options[int(threshold)] if options else float(threshold)
                yield (*_who(results.question, each), *numbers(rates), shown)


def _on_labels(analysis: Analysis) -> Iterator[tuple[StudyQuestion, Phase, Agreement]]:
    for results in analysis.questions:
        for phase, agreement in results.agreements.items():
            if isinstance(agreement, Agreement):
                yield results.question, phase, agreement


def _scores(scores: Scores, question: StudyQuestion, phase: Phase) -> Sequence[object]:
    by_type = scores.f1_scores if question.is_type else [np.nan] * len(LABELS)
    cells = numbers(scores.kappa, scores.accuracy, scores.macro_f1, by_type, scores.weighted_kappa)
    return (*cells, question.name, phase.repeat)


def _measured(icc: Estimate, limits: LimitsOfAgreement) -> Sequence[object]:
    return numbers(icc, limits.bias, limits.lower, limits.upper)


def _sizes(figures: ReaderFigures) -> Sequence[object]:
    return len(figures.readers), figures.case_count, figures.patient_count


def _test(test: Inference) -> Sequence[object]:
    return (*numbers(test.estimate, (test.standard_error, test.degrees_of_freedom)), _p(test.p))


def _p(p: float) -> float | None:
    """Keep four digits, since rounding to decimals would make a small p-value zero."""
    return None if np.isnan(p) else float(f"{p:.4g}")


def _who(question: StudyQuestion, each: Diagnosis) -> Sequence[object]:
    when = (yes_no_unknown(each.phase.model_seen), each.phase.repeat) if each.phase else (None, None)
    return (question.name, each.observer, *when)
