"""The sections with tests: the model's effect on readers, readers against the model, and subgroups."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from ....base.charts import ForestRow, forest_chart
from ....base.page import Html, join, stacked_estimate, table, tag
from ....base.statistics import Estimate, format_number, format_p
from ...terms import Mode
from ..analysis import Analysis, QuestionResults
from ..comparisons import TIME, Contrast
from ..endpoints import Endpoint, ReaderFigures
from .parts import Charts, note, side_by_side

_RANDOM = (
    "Means over readers. Their 95% intervals treat readers and patients as random, unlike those in the sections on "
    "agreement. Differences between percentages are in points. "
)
_CASES = "Cases (patients)"
_NO_INTERVAL = "An interval needs two readers (three for a figure between readers), and answers that vary."


def with_against_without(analysis: Analysis, charts: Charts) -> Html:
    if not analysis.effects:
        return Html()
    header = ("Question", "Endpoint", "Readers", _CASES, "Without the model", "With the model")
    rows = ((each.subject, each.figures.endpoint.name, *_compared(each)) for each in analysis.effects)
    time = " The time with the model includes the first look, so it can only be longer."
    caption = f"{_RANDOM}{_NO_INTERVAL}{time if analysis.study.mode is Mode.SEQUENTIAL else ''}"
    stems = {TIME: "time", **{results.question.name: results.stem for results in analysis.questions}}
    main = (next(members) for _, members in itertools.groupby(analysis.effects, lambda each: each.subject))
    return join(
        _tests_table(header, rows, caption),
        side_by_side(_by_reader(each, charts, stems[each.subject]) for each in main if each.figures.differences.any()),
    )


def against_the_model(analysis: Analysis) -> Html:
    if not analysis.against_model:
        return Html()
    header = ("Question", "Endpoint", "Readers", _CASES, "The model alone", "Mean reader")
    several = len(analysis.study.models) > 1
    rows = (
        (
            each.subject,
            join(
                each.figures.endpoint.name,
                tag("small", f"“{each.conditions[0]}” and " * several, "readers ", each.conditions[1], class_="whose"),
            ),
            *_compared(each),
        )
        for each in analysis.against_model
    )
    caption = (
        "On the cases for which the model has an answer; its ROC curve is that of its score. The difference is the "
        "readers' figure minus the model's. A large p-value does not show that they are equally good."
    )
    return _tests_table(header, rows, caption)


def subgroups(analysis: Analysis, charts: Charts) -> Html:
    parts = [list(_subgroups(analysis, results, charts)) for results in analysis.questions if results.subgroups]
    what = "the model's effect" if len(analysis.study.mode.conditions) > 1 else "the figure"
    caption = f"{_RANDOM}The last column asks whether {what} differs from that in the other cases. It is not adjusted."
    counted = "Cases count where the figure is defined: an ROC curve needs both outcomes."
    return join(parts, note(f"{caption} {counted}")) if parts else Html()


def _subgroups(analysis: Analysis, results: QuestionResults, charts: Charts) -> Iterator[Html]:
    endpoint, conditions = results.subgroups[0].figures.endpoint, analysis.readings.first_phases
    is_paired = len(conditions) > 1
    rows, forest = [], []
    for _, members in itertools.groupby(results.subgroups, lambda each: id(each.grouping)):
        for place, (grouping, level, figures, p) in enumerate(members):
            means = [figures.mean(condition) for condition in range(len(conditions))]
            shown = figures.difference().estimate if is_paired else means[0]
            cells = [*(stacked_estimate(mean, endpoint.form) for mean in means), *[_signed(shown, figures)] * is_paired]
            name = None if place else join(grouping.name, tag("small", grouping.origin, class_="interval"))
            rows.append((name, level, _cases(figures), *cells, format_p(p)))
            if figures.case_count:
                forest.append(ForestRow(f"{grouping.name}: {level}", shown))
    names = [*(phase.condition.capitalize() for phase in conditions), *["Difference"] * is_paired]
    yield tag("h3", f"{results.question.name}: {endpoint.name}")
    yield table(("By", "Subgroup", _CASES, *names, "p against the rest"), rows, numbers=slice(2, None))
    if any(abs(row.estimate.value) > 0 for row in forest):
        axis, form = endpoint.name, endpoint.form
        chart = _effect_chart(forest, endpoint) if is_paired else forest_chart(forest, axis, form, None)
        caption = f"{endpoint.name} for {results.question.name}, by subgroup."
        yield charts.add(f"subgroups-{results.stem}", chart, caption)


def _tests_table(header: Sequence[str], rows: Iterator[Sequence[object]], caption: str) -> Html:
    tests = table((*header, "Difference", "df", "p", "Holm's p"), rows, caption, numbers=slice(2, None))
    return tag("div", tests, class_="tests")


def _compared(comparison: Contrast) -> Sequence[object]:
    figures, test = comparison.figures, comparison.figures.difference()
    return (
        len(figures.readers),
        _cases(figures),
        *(stacked_estimate(figures.mean(condition), figures.endpoint.form) for condition in (0, 1)),
        tag("strong", _signed(test.estimate, figures)),
        format_number(test.degrees_of_freedom, ".1f"),
        format_p(test.p),
        format_p(comparison.holm_p),
    )


def _cases(figures: ReaderFigures) -> Html:
    return join(f"{figures.case_count:,}", tag("small", f"({figures.patient_count:,})", class_="interval"))


def _signed(difference: Estimate, figures: ReaderFigures) -> Html:
    return Html(stacked_estimate(difference, f"+{figures.endpoint.form}").replace("%", ""))


def _by_reader(effect: Contrast, charts: Charts, stem: str) -> Html:
    figures = effect.figures
    rows = [ForestRow(name, own.estimate) for name, own in zip(figures.readers, figures.own_differences())]
    rows.append(ForestRow("Mean", figures.difference().estimate, is_summary=True))
    caption = f"The model's effect on {effect.subject}, by reader. A reader's interval treats only patients as random."
    return charts.add(f"effect-{stem}", _effect_chart(rows, figures.endpoint), caption)


def _effect_chart(rows: Sequence[ForestRow], endpoint: Endpoint) -> Html:
    axis, form = f"{endpoint.name}: change with the model", f"+{endpoint.form}"
    if form.endswith("%"):
        rows = [row._replace(estimate=Estimate(*(100 * each for each in row.estimate))) for row in rows]
        axis, form = f"{axis} (points)", form.replace("%", "f")
    return forest_chart(rows, axis, form, title=axis)
