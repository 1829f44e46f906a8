"""The section on ROC curves, sensitivity and specificity."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from ....base.charts import COLORS, Curve, Stroke, roc_chart
from ....base.page import Html, join, stacked_estimate, table, tag
from ..analysis import Analysis, QuestionResults
from ..diagnosis import Diagnosis
from .parts import AFTER_THE_NAME, Charts, folded, note

_SHARES = ("Sensitivity", "Specificity")
_INTERVALS = "A mean reader's 95% interval treats readers and patients as random; a single observer's, the patients."


def diagnostic_accuracy(analysis: Analysis, charts: Charts) -> Html:
    parts = join([_by_outcome(results, charts), _by_label(results)] for results in analysis.questions)
    return join(parts, note(_INTERVALS)) if parts else parts


def _by_outcome(results: QuestionResults, charts: Charts) -> Iterator[Html]:
    if not results.by_outcome:
        return
    question, has_mean = results.question, any(each.is_mean for each in results.by_outcome)
    main = [each for each in results.by_outcome if each.is_mean or not each.phase or not has_mean]
    single = [each for each in results.by_outcome if has_mean and each.phase and not each.is_mean]
    threshold = question.positive_from
    caption = "" if threshold is None else f"An answer of {question.worded(threshold)} or more counts as positive. "
    if any(each.phase is None for each in main):
        caption += "The model is judged by its score, on the cases that it scores, which may be fewer."
    yield tag("h3", f"{question.name} against the outcome")
    yield _outcome_table(main, caption)
    chart = roc_chart([*_curves(single, is_faint=True), *_curves(main)], f"ROC curves for {question.name}")
    faint = " Faint lines are single readers." if single else ""
    yield charts.add(
        f"roc-{results.stem}", chart, f"Empirical ROC curves for {question.name}, with their areas.{faint}"
    )
    if single:
        yield folded("Every reader", _outcome_table(single))


def _outcome_table(diagnoses: Iterable[Diagnosis], caption: str = "") -> Html:
    rows = (
        (_name(each), each.positives, each.negatives, stacked_estimate(each.auc, ".3f"), *_shares(each))
        for each in diagnoses
    )
    header = ("Observer", "Positive", "Negative", "Area under the curve", *_SHARES)
    return table(header, rows, caption, numbers=AFTER_THE_NAME)


def _curves(diagnoses: Iterable[Diagnosis], is_faint: bool = False) -> Iterator[Curve]:
    model_colors = itertools.cycle(COLORS[2:])
    for each in diagnoses:
        if not each.curve or (each.phase and each.phase.repeat > 1):
            continue
        if each.phase:
            stroke = Stroke(COLORS[each.phase.model_seen], 2.2, None if each.phase.model_seen else "6 3")
        else:
            stroke = Stroke(next(model_colors), 1.8, "2 2")
        if is_faint:
            yield Curve("", each.curve, Stroke(stroke.color, 1, opacity=0.25))
        else:
            name = f"{each.observer} {each.phase.condition}" if each.phase else f"{each.observer} alone"
            yield Curve(f"{name}: {each.auc.value:.3f} (n = {each.positives + each.negatives})", each.curve, stroke)


def _by_label(results: QuestionResults) -> Iterator[Html]:
    by_label: dict[str, list[Diagnosis]] = {}
    for each in results.by_label:
        by_label.setdefault(each.label, []).append(each)
    if by_label:
        observers = next(iter(by_label.values()))
        names = [join(what, tag("small", _name(each), class_="whose")) for each in observers for what in _SHARES]
        rows = (
            (label, max(each.positives for each in members), *(cell for each in members for cell in _shares(each)))
            for label, members in by_label.items()
        )
        yield tag("h3", f"{results.question.name} against the reference")
        yield table(("Reference", "Cases", *names), rows, "Each answer against all others.", numbers=AFTER_THE_NAME)


def _name(diagnosis: Diagnosis) -> str:
    return f"{diagnosis.observer} {diagnosis.phase.name if diagnosis.phase else 'alone'}"


def _shares(diagnosis: Diagnosis) -> list[Html]:
    return [stacked_estimate(share, ".0%") for share in (diagnosis.sensitivity, diagnosis.specificity)]
