"""Picks out a study's main figures and what limits them, for the page, the command line and the panel."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.statistics import Estimate, format_estimate, format_number, format_p
from ...base.values import counted
from ..definition import Study
from ..terms import Mode
from .agreement import Agreement
from .analysis import Analysis, QuestionResults
from .comparisons import TIME, Contrast
from .groupings import MAX_LEVELS
from .observations import far_enough
from .readings import unit_of

_FEW_READERS, _FEW_PATIENTS = 5, 30
_A_NUMBER = re.compile(r"-?\d+(\.\d+)?")


class Headline(NamedTuple):
    group: str
    name: str
    figure: str  # with its 95% interval


def headlines(analysis: Analysis) -> Iterator[Headline]:
    """Yield how the readers agree on each question, then what the model changed."""
    for results in analysis.questions:
        group = f"{results.question.name}, {analysis.phases[0].name}"
        yield from (Headline(group, *each) for each in _main_figures(analysis, results))
    for subject, members in itertools.groupby(analysis.effects, lambda effect: effect.subject):
        for place, effect in enumerate(members):
            endpoint = effect.figures.endpoint
            if place == 0 or endpoint.key == "kappa":
                name = endpoint.name if subject == TIME else f"{endpoint.name}, {subject}"
                yield Headline("without the model → with it; p-values unadjusted", name, format_effect(effect))


def key_to_readers(analysis: Analysis) -> str:
    """Say who is behind each pseudonym. It is empty if the report has the real names."""
    key = ", ".join(f"{pseudonym} is {name}" for pseudonym, name in analysis.key.items())
    return key and f"For you alone, and in none of the files: {key}."


def format_effect(effect: Contrast) -> str:
    """Write a comparison, such as "0.61 → 0.66: +0.05 (+0.01 to +0.09), p = 0.021"."""
    figures, difference = effect.figures, effect.figures.difference()
    before, after = (format_number(figures.mean(condition).value, figures.endpoint.form) for condition in (0, 1))
    p = format_p(difference.p)
    test = "" if p == "–" else f", p < {p[1:]}" if p.startswith("<") else f", p = {p}"
    return f"{before} → {after}: {format_difference(difference.estimate, figures.endpoint.form)}{test}"


def format_difference(difference: Estimate, form: str) -> str:
    """Write a difference with its sign and interval. One between percentages is in percentage points."""
    return format_estimate(difference, f"+{form}").replace("%", " points", 1).replace("%", "")


def cautions(analysis: Analysis) -> Iterator[str]:
    """Yield what anyone who quotes the figures has to know."""
    yield from _about_readers(analysis)
    yield from _about_models(analysis.study)
    study = analysis.study
    if study.mode is Mode.ASSISTED:
        yield "Readers saw the model throughout, which tends to raise their agreement."
    if (patients := len({case.patient for case in study.cases})) < _FEW_PATIENTS:
        yield f"With {counted(patients, 'patient')}, intervals from resampling them tend to be too narrow."
    for column in set(study.subgroups) - {each.name for each in analysis.groupings}:
        yield f"The planned subgroups by {column} are not shown: it has more than {MAX_LEVELS} different values."


def model_cautions(study: Study, model: str) -> list[tuple[str, list[str]]]:
    """List each of a model's cautions with the ids of its cases, the most common first.

    Sentences that differ only in a figure are one, with … in its place.
    """
    cases, wordings = defaultdict(list), defaultdict(set)
    for case in study.cases:
        for sentence in case.verdicts[model].cautions:
            pattern = _A_NUMBER.sub("#", sentence)
            cases[pattern].append(case.id)
            wordings[pattern].add(sentence)
    return sorted(((_common(wordings[each]), ids) for each, ids in cases.items()), key=lambda item: -len(item[1]))


def _common(sentences: set[str]) -> str:
    figures = zip(*([match[0] for match in _A_NUMBER.finditer(sentence)] for sentence in sentences))
    shown = (same[0] if len(set(same)) == 1 else "…" for same in figures)
    return _A_NUMBER.sub(lambda _: next(shown), min(sentences))


def _main_figures(analysis: Analysis, results: QuestionResults) -> Iterator[tuple[str, str]]:
    agreement = results.agreements[analysis.phases[0]]
    if isinstance(agreement, Agreement):
        for name, _, scores in agreement.averages:
            if agreement.is_ordinal:
                yield f"Mean weighted κ, {name}", format_estimate(scores.weighted_kappa)
            else:
                yield f"Mean κ, {name}", format_estimate(scores.kappa)
    else:
        if agreement.icc.case_count:
            yield "ICC of the readers", format_estimate(agreement.icc.icc)
        for pooled in agreement.pooled:
            lower, upper = (format_number(limit.value, "+.1f") for limit in pooled.limits[2:])
            yield f"Limits of agreement, {pooled.name}", f"{lower} to {upper} {unit_of(results.question)}"
    for each in results.by_outcome:
        if each.phase is None or (each.phase is analysis.phases[0] and (each.is_mean or len(analysis.readers) == 1)):
            cases = counted(each.positives + each.negatives, "case")
            whose = each.observer if each.phase else f"{each.observer}'s score"
            yield f"Area under the ROC curve, {whose}", f"{format_estimate(each.auc, '.3f')} on {cases}"


def _about_readers(analysis: Analysis) -> Iterator[str]:
    total, names = len(analysis.study.cases), analysis.readings.reader_names
    if unfinished := analysis.unfinished:
        counts = "; ".join(f"{name} {analysis.done_count(name)} of {total}" for name in unfinished)
        yield f"Not finished: {counts}. Each pair is compared on the cases that both have answered."
        is_far = far_enough(~np.isnan(analysis.readings.seconds().sum(0)))
        if behind := [name for name, far in zip(names, is_far) if not far]:
            yield f"Too few complete cases to count in the tests: {', '.join(behind)}."
    if idle := [reader.name for reader in analysis.everyone.included if not reader.answers]:  # often a mistyped name
        yield f"Began but answered nothing, and left out: {', '.join(idle)}."
    yield from analysis.everyone.cautions()
    if len({reader.header.extent for reader in analysis.readers}) > 1:
        yield "The readers' packs were cropped differently, so not all of them saw the same part of each scan."
    if analysis.effects and len(names) == 1:
        yield "One reader says nothing about readers in general, so only that reader's own intervals are given."
    elif analysis.effects and len(names) < _FEW_READERS:
        yield f"With {len(names)} readers only a large effect can be shown, and a p-value near 0.05 is not reliable."


def _about_models(study: Study) -> Iterator[str]:
    total = len(study.cases)
    for model in study.models:
        name = "the model" if len(study.models) == 1 else f"the model “{model}”"
        trained_on = Counter(case.trained_on[model] for case in study.cases)
        if trained_on[True]:
            yield f"For {trained_on[True]} of {total} cases {name} was trained on the patient, which may flatter it."
        if trained_on[None]:
            yield f"For {trained_on[None]} of {total} cases it is unknown whether {name} was trained on the patient."
        if found := model_cautions(study, model):
            count = sum(bool(case.verdicts[model].cautions) for case in study.cases)
            which = f", most often ({len(found[0][1])})" if len(found) > 1 else ""
            yield f"On {count} of {total} cases {name} gave a caution{which}: {found[0][0]}"
