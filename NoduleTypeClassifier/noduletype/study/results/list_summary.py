"""Gives the agreement within anyone's table as text or as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...base.statistics import Bootstrap, Estimate, format_estimate, format_number, rounded
from ...base.values import counted
from ..terms import Role
from .agreement import Agreement, Pair, Scores
from .measurements import MeasuredPair, MeasurementAgreement
from .observations import Observations, Scale


def compare(observations: Observations, seed: int = 0) -> Agreement | MeasurementAgreement:
    kind = MeasurementAgreement if observations.scale is Scale.MEASURE else Agreement
    return kind(observations, Bootstrap(observations.patients, seed=abs(seed)))


def as_json(agreement: Agreement | MeasurementAgreement) -> dict[str, Any]:
    observations = agreement.observations
    start = {
        "version": 1,
        "scale": observations.scale.value,
        "readers": observations.named(Role.READER),
        "unread": observations.unread_count,
    }
    if isinstance(agreement, MeasurementAgreement):
        icc = {"n": agreement.icc.case_count, "readers": agreement.icc.readers, **_interval(agreement.icc.icc)}
        return {**start, "icc": icc, "pairs": list(map(_measured_pair, agreement.pairs))}
    fleiss = agreement.fleiss_kappa()
    return {
        **start,
        "labels": observations.labels,
        "pairs": [_labelled_pair(agreement, pair) for pair in agreement.pairs],
        "fleiss": {"n": fleiss.case_count, **_interval(fleiss.kappa, "kappa")},
    }


def as_text(agreement: Agreement | MeasurementAgreement) -> str:
    lines = _label_lines(agreement) if isinstance(agreement, Agreement) else _measurement_lines(agreement)
    return "\n".join([*lines, f"Rows not read (the label is empty or NA): {agreement.observations.unread_count:,}"])


def _interval(estimate: Estimate, name: str = "value", prefix: str = "") -> dict[str, float | None]:
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), map(rounded, estimate)))


def _labelled_pair(agreement: Agreement, pair: Pair) -> dict[str, Any]:
    return {
        "a": pair.a,
        "b": pair.b,
        "n": pair.n,
        **_interval(pair.scores.kappa, "kappa"),
        **(_interval(pair.scores.weighted_kappa, "weighted_kappa", "weighted_") if agreement.is_ordinal else {}),
        "accuracy": rounded(pair.scores.accuracy.value),
        "f": dict(zip(agreement.observations.labels, map(rounded, pair.scores.f1_scores))),
        "confusion": pair.confusion.tolist(),
    }


def _measured_pair(pair: MeasuredPair) -> dict[str, Any]:
    n, *limits = pair.limits
    estimates = zip(("icc", "bias", "lower_limit", "upper_limit"), (pair.icc, *limits))
    return {"a": pair.a, "b": pair.b, "n": n, **{name: _interval(each) for name, each in estimates}}


def _label_lines(agreement: Agreement) -> Iterator[str]:
    def cells(name: str, cases: object, scores: Scores) -> list[str]:
        kappas = [scores.kappa, *[scores.weighted_kappa] * agreement.is_ordinal]
        figures = (format_number(scores.accuracy.value, ".1%"), format_number(scores.macro_f1.value))
        return [name, str(cases), *figures, *map(format_estimate, kappas)]

    header = ["pair", " cases", "accuracy", "macro F1", "Cohen's kappa (95% interval)"]
    rows = [cells(f"{pair.a} - {pair.b}", pair.n, pair.scores) for pair in agreement.pairs]
    if len(rows) > 1:
        are_readers = set(agreement.observations.roles.values()) == {Role.READER}
        rows += [cells("mean" if are_readers else f"mean {name}", "", each) for name, _, each in agreement.averages]
    yield from _aligned([header + ["weighted kappa (quadratic)"] * agreement.is_ordinal, *rows])
    fleiss = agreement.fleiss_kappa()
    yield f"Fleiss' kappa on {counted(fleiss.case_count, 'case')}: {format_estimate(fleiss.kappa)}"
    yield f"Labels: {(' < ' if agreement.is_ordinal else ', ').join(agreement.observations.labels)}"


def _measurement_lines(agreement: MeasurementAgreement) -> Iterator[str]:
    def cells(pair: MeasuredPair) -> list[str]:
        n, bias, lower, upper = pair.limits
        limits = f"{format_number(lower.value, '+.2f')} to {format_number(upper.value, '+.2f')}"
        return [f"{pair.a} - {pair.b}", str(n), format_estimate(pair.icc), format_estimate(bias, "+.2f"), limits]

    header = ["pair", "cases", "ICC (95% interval)", "mean difference", "limits of agreement"]
    yield from _aligned([header, *map(cells, agreement.pairs)])
    readers, case_count, icc = agreement.icc
    yield f"ICC on the {counted(case_count, 'case')} measured by all of {', '.join(readers)}: {format_estimate(icc)}"
    yield "The ICC is two-way random, absolute agreement, single rater."


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Set the first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *(cell.rjust(width) for cell, width in zip(cells, widths))])
