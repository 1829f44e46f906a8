"""The sections on agreement between observers, and of each reader with themselves."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from ....base.charts import ForestRow, bland_altman_chart, forest_chart
from ....base.page import Html, join, stacked_estimate, table, tag
from ....base.statistics import UNDEFINED, Estimate, LimitsOfAgreement, format_estimate, format_number
from ....base.values import counted
from ...questions import QuestionKind, StudyQuestion
from ...terms import Role
from ..agreement import Agreement, Scores
from ..analysis import Analysis, QuestionResults
from ..measurements import MeasurementAgreement, PooledDifferences
from ..observations import Scale
from ..readings import Phase, scale_of, unit_of
from ..repeatability import RepeatedLabels
from .parts import AFTER_THE_NAME, Charts, count_matrix, folded, note, phase_stem, shaded, side_by_side

_MOST_DOTS = 3000
_MOST_MATRICES = 100


def between_observers(results: QuestionResults, charts: Charts) -> Html:
    parts = []
    for phase, agreement in results.agreements.items():
        if not agreement.pairs:
            content = tag("p", "No case has been answered by two observers yet.")
        elif isinstance(agreement, Agreement):
            content = _on_labels(results, phase, agreement, charts)
        else:
            content = _on_measurements(results, phase, agreement, charts)
        parts.append([tag("h3", f"Read {phase.name}"), content])
    return join(parts, note("The 95% intervals resample patients, and hold for these readers. A dash is undefined."))


def within_readers(analysis: Analysis, charts: Charts) -> Html:
    def parts(results: QuestionResults) -> Iterator[Html]:
        question = results.question
        for repeat in results.repeats:
            yield tag("h3", f"{question.name}, {repeat.phase.condition}")
            if isinstance(repeat, RepeatedLabels):
                own = [(name, pair.n, pair.scores) for name, pair in repeat.by_reader.items()]
                everyone = (tag("strong", "Mean"), sum(n for _, n, _ in own), repeat.mean)
                yield _scores_table(question, ("Reader", "Cases"), [*own, everyone])
            else:
                rows = [(name, pair.icc, pair.limits) for name, pair in repeat.by_reader.items()]
                pooled = (tag("strong", "All"), UNDEFINED, repeat.pooled.limits)
                yield _limits_table(question, "Reader", [*rows, pooled], "The second session minus the first.")
                yield _bland_altman(results, repeat.phase, repeat.pooled, charts)

    return join(map(parts, analysis.questions))


def _on_labels(results: QuestionResults, phase: Phase, agreement: Agreement, charts: Charts) -> Html:
    question, stem = results.question, f"kappa-{results.stem}-{phase_stem(phase)}"
    kappa_name, fleiss = "Weighted κ" if agreement.is_ordinal else "Cohen's κ", agreement.fleiss_kappa()
    means = [(tag("strong", name), count, scores) for name, count, scores in agreement.averages]
    each_pair = [(f"{pair.a} – {pair.b}", pair.n, pair.scores) for pair in agreement.pairs]
    rows = [ForestRow(name, _kappa(agreement, scores)) for name, _, scores in agreement.averages]
    chart = forest_chart(rows, kappa_name, guide=None, title=f"{kappa_name} for {question.name}")
    matrices = [
        count_matrix(pair.confusion, question.options, f"Rows: {pair.a}; columns: {pair.b}.")
        for pair in agreement.pairs
        if len(agreement.pairs) <= _MOST_MATRICES
    ]
    of_readers = f"Fleiss' κ of the readers on {counted(fleiss.case_count, 'case')}: {format_estimate(fleiss.kappa)}."
    return join(
        _scores_table(question, ("Mean over pairs", "Pairs"), means) if means else None,
        tag("p", of_readers) if fleiss.case_count else None,
        charts.add(stem, chart, f"{kappa_name} for {question.name}, {phase.name}: means over pairs.")
        if len(rows) > 1
        else None,
        folded(f"{kappa_name} for every pair", _kappa_matrix(agreement)),
        folded("Accuracy and F1 for every pair", _scores_table(question, ("Pair", "Cases"), each_pair)),
        folded(
            "Confusion matrices",
            tag("div", matrices, class_="confusions") if matrices else note("They are in confusion.csv."),
        ),
    )


def _kappa(agreement: Agreement, scores: Scores) -> Estimate:
    return scores.weighted_kappa if agreement.is_ordinal else scores.kappa


def _scores_table(question: StudyQuestion, what: Sequence[str], rows: Iterable[tuple[object, int, Scores]]) -> Html:
    is_ordinal = scale_of(question) is Scale.ORDINAL
    f1_names = (f"F1 {label}" for label in question.options)
    header = (*what, *["Weighted κ"] * is_ordinal, "Cohen's κ", "Same answer", "Macro F1", *f1_names)

    def cells(name: object, count: int, scores: Scores) -> Sequence[object]:
        return (
            name,
            count,
            *[stacked_estimate(scores.weighted_kappa)] * is_ordinal,
            stacked_estimate(scores.kappa),
            stacked_estimate(scores.accuracy, ".0%"),
            stacked_estimate(scores.macro_f1),
            *map(format_number, scores.f1_scores),
        )

    return tag("div", table(header, (cells(*row) for row in rows), numbers=AFTER_THE_NAME), class_="scores")


def _kappa_matrix(agreement: Agreement) -> Html:
    names = list(agreement.observations.roles)
    kappas = {(pair.b, pair.a): _kappa(agreement, pair.scores) for pair in agreement.pairs}

    def cell(row: int, column: int) -> object:
        kappa = kappas.get((names[row], names[column]))
        if kappa is None:
            return "–" if column < row else None
        return shaded(stacked_estimate(kappa), kappa.value)

    rows = ([names[row], *(cell(row, column) for column in range(len(names) - 1))] for row in range(1, len(names)))
    return tag("div", table(("", *names[:-1]), rows), class_="matrix")


def _on_measurements(results: QuestionResults, phase: Phase, agreement: MeasurementAgreement, charts: Charts) -> Html:
    question, group = results.question, agreement.icc
    is_first = phase is next(iter(results.agreements))
    plotted = [each for each in agreement.pooled if is_first or each.name.startswith(Role.READER.value)]
    of_readers = (
        f"Intraclass correlation of {counted(len(group.readers), 'reader')}, on the "
        f"{counted(group.case_count, 'case')} that all of them answered: {format_estimate(group.icc)}."
    )
    pooled = [(tag("strong", each.name), None, each.limits) for each in agreement.pooled]
    caption = "The first minus the second. Two readers count in both orders, so their mean difference is zero."
    each_pair = [(f"{pair.a} – {pair.b}", pair.icc, pair.limits) for pair in agreement.pairs]
    return join(
        tag("p", of_readers) if group.case_count else None,
        _limits_table(question, "Pooled over pairs", pooled, caption) if pooled else None,
        _relative_limits(agreement) if pooled and question.kind is QuestionKind.DIAMETER else None,
        side_by_side(_bland_altman(results, phase, each, charts) for each in plotted),
        folded("ICC and limits for every pair", _limits_table(question, "Pair", each_pair)),
    )


def _limits_table(
    question: StudyQuestion,
    what: str,
    rows: Sequence[tuple[object, Estimate | None, LimitsOfAgreement]],
    caption: str = "",
) -> Html:
    names = (f"{name} ({unit_of(question)})" for name in ("Mean difference", "Lower limit", "Upper limit"))
    header = (what, "Differences", *names, *["ICC"] * (rows[0][1] is not None))
    cells = (
        (name, f"{n:,}", *(stacked_estimate(each, "+.2f") for each in limits), stacked_estimate(icc) if icc else None)
        for name, icc, (n, *limits) in rows
    )
    return table(header, cells, caption, numbers=AFTER_THE_NAME)


def _relative_limits(agreement: MeasurementAgreement) -> Html:
    """State the limits as shares too, since differences between diameters grow with the nodule."""
    limits = (
        f"{each.name} {format_number(each.relative.lower.value, '+.0%')} to "
        f"{format_number(each.relative.upper.value, '+.0%')}"
        for each in agreement.pooled
    )
    return tag("p", f"Limits as shares of the two diameters' mean: {'; '.join(limits)}.")


def _bland_altman(results: QuestionResults, phase: Phase, pooled: PooledDifferences, charts: Charts) -> Html:
    step, name, unit = math.ceil(len(pooled.means) / _MOST_DOTS), results.question.name, unit_of(results.question)
    axes = (f"Mean {name} ({unit})", f"Difference, {pooled.name} ({unit})")
    chart = bland_altman_chart(pooled.means[::step], pooled.differences[::step], pooled.limits, *axes)
    caption = (
        f"Differences in {name}, {pooled.name}, read {phase.condition}. The lines are their mean and the limits of "
        "agreement, and the bands 95% intervals." + f" One point in {step} is drawn." * (step > 1)
    )
    between = "-".join(re.findall("[a-z]+", pooled.name.partition(":")[0]))
    return charts.add(f"bland-altman-{results.stem}-{phase_stem(phase)}-{between}", chart, caption)
