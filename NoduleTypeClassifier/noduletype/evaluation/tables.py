"""Builds the report's tables from its figures."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..base.page import Html, join, stacked_estimate, table, tag
from ..base.statistics import Estimate, Share, format_estimate
from ..nodule_type import TYPES, NoduleType
from .cohort import ALL_SITES
from .differences import FIGURES, PairedDifference, judgement
from .measures import Figures

_FIVE_TYPES = [kind for kind in TYPES if kind is not NoduleType.PERIFISSURAL]
AFTER_THE_NAME, AFTER_TWO_NAMES = slice(1, None), slice(2, None)  # the columns that hold numbers
OVERALL = {"accuracy": "Accuracy", "mean_f": "Macro F1", "kappa": "κ"}


def type_name(figures: Figures, kind: NoduleType) -> str:
    flagged = kind is NoduleType.PERIFISSURAL and figures["perifissural_is_model_labelled"]
    return f"{kind} (model-labelled)" if flagged else kind.value


def readers_table(agreement: Figures, source: str = "") -> Html:
    header = ("", *OVERALL.values(), *(f"F1 {kind}" for kind in _FIVE_TYPES), "κ minus a reader's")
    rows = [("one reader", *score_cells(agreement["reader"], _FIVE_TYPES), None)]
    for name, scores in agreement["methods"].items():
        rows.append((name, *score_cells(scores, _FIVE_TYPES), stacked_estimate(scores["kappa_above_reader"], "+.3f")))
    caption = f"The {agreement['reader']['count']:,} readings{source}."
    return table(header, rows, caption, numbers=AFTER_THE_NAME)


def precision_table(figures: Figures) -> Html:
    types = figures["types"]
    rows = [("Nodules", *map(sum, types["confusion"]))]
    for key, label in (("precision", "Precision"), ("recall", "Recall"), ("f", "F1")):
        rows.append((label, *map(stacked_estimate, types[key].values())))
    return table(("", *(type_name(figures, kind) for kind in TYPES)), rows, numbers=AFTER_THE_NAME)


def five_types_table(figures: Figures) -> Html:
    header = (*OVERALL.values(), *(f"F1 {kind}" for kind in _FIVE_TYPES))
    return table(header, [score_cells(figures["types"]["five_types"], _FIVE_TYPES)], numbers=slice(None))


def subgroups_table(figures: Figures) -> Html:
    """Tabulate each subgroup. A figure that no subgroup has is left out."""
    perifissural = type_name(figures, NoduleType.PERIFISSURAL)

    def estimates(group: Figures) -> dict[str, Estimate]:
        return {
            **{label: group["five_types"][key] for key, label in OVERALL.items()},
            f"F1 {perifissural}": group["perifissural_f"],
            "Dice": group["dice"],
            "Long axis error, mm": group["long_error_mm"],
            "AUC": group["auc"],
        }

    every = [estimates(group) for groups in figures["subgroups"].values() for group in groups.values()]
    shown = [label for label in every[0] if any(not math.isnan(each[label].value) for each in every)]

    def cells(group: Figures) -> Sequence[object]:
        return (group["count"], *(stacked_estimate(estimates(group)[label]) for label in shown))

    rows = _grouped(
        (trait, {name: cells(group) for name, group in groups.items()})
        for trait, groups in figures["subgroups"].items()
    )
    caption = "Accuracy, macro F1 and κ are over five types, with perifissural as solid." if "κ" in shown else None
    return table(("", "", "Nodules", *shown), rows, caption, numbers=AFTER_TWO_NAMES)


def differences_table(first: str, second: str, differences: Mapping[str, PairedDifference]) -> Html:
    rows = (
        (
            *(FIGURES[key].label, paired.patients),
            *(stacked_estimate(each, FIGURES[key].form) for each in (paired.first, paired.second)),
            *(stacked_estimate(paired.difference, "+" + FIGURES[key].form), judgement(paired)),
        )
        for key, paired in differences.items()
    )
    return table(("", "Patients", first, second, "Difference", f"{second} is"), rows, numbers=slice(1, 5))


def shares_table(what: str, shares: Iterable[tuple[str, Share]]) -> Html:
    rows = (
        (label, share.hits, share.total, format_estimate(share.estimate, ".1%"))
        for label, share in shares
        if share.total
    )
    return table((what, "Count", "Of", "Share"), rows, numbers=AFTER_THE_NAME)


def size_table(size: Figures) -> Html:
    measures = (
        ("dice", "Dice, mean", ".3f"),
        ("long_error_mm", "Long axis, mean error in mm", ".2f"),
        ("long_bias_mm", "Long axis, bias in mm", "+.2f"),
        ("short_error_mm", "Short axis, mean error in mm", ".2f"),
        ("median_volume_error", "Volume, median error", ".1%"),
    )
    rows = (
        (
            label,
            format_estimate(size[key], form),
            format_estimate(size["reader"][key], form) if key in size["reader"] else "–",
        )
        for key, label, form in measures
        if not math.isnan(size[key].value)
    )
    failed = f"{size['failed_outlines']} of {size['count']:,} outlines failed. They count as Dice 0 and have no size."
    header = ("", "Model against the list", "One reader against the others")
    has_readers = any(not math.isnan(each.value) for each in size["reader"].values())
    return table(header if has_readers else header[:2], rows, failed, numbers=AFTER_THE_NAME)


def auc_table(ranking: Figures, positive: str) -> Html:
    rows = (
        (
            name,
            format_estimate(curve["auc"], ".3f"),
            format_estimate(curve["score_lead"], "+.3f") if curve["score_lead"] else None,
        )
        for name, curve in ranking["rankings"].items()
    )
    caption = f"{ranking['count']:,} nodules, {ranking['positive']:,} of them {positive}."
    if ranking["unscored"]:
        caption += f" Left out: {ranking['unscored']} more with no outline, and so no score."
    return table(("Ranked by", "AUC", "The score's lead"), rows, caption, numbers=AFTER_THE_NAME)


def cohort_tables(cohort: Figures) -> Iterator[Html]:
    positive, negative = ("Cancer", "Benign") if cohort["is_outcome"] else ("Suspicion above 3", "Suspicion below 3")
    names = {"positive": positive, "negative": negative, "total": "Total"}
    for name, site in [(ALL_SITES.capitalize(), cohort[ALL_SITES]), *cohort["sites"].items()]:
        totals = site["nodules"]
        rows = [
            (key.capitalize(), "", *(f"{count:,}" for count in site[key].values())) for key in ("nodules", "patients")
        ]
        rows += _grouped(
            (trait, {label: [_percent(counts[key], totals[key]) for key in totals] for label, counts in groups.items()})
            for trait, groups in site["traits"].items()
        )
        heading = tag("h3", name) if cohort["sites"] else None
        yield join(heading, table(("", "", *map(names.get, totals)), rows, numbers=AFTER_TWO_NAMES))


def score_cells(scores: Figures, kinds: Sequence[NoduleType]) -> list[Html]:
    return [
        *(stacked_estimate(scores[key], ".3f") for key in OVERALL),
        *(stacked_estimate(scores["f"][kind.value]) for kind in kinds),
    ]


def _grouped(groups: Iterable[tuple[str, dict[str, Sequence[object]]]]) -> list[tuple]:
    return [
        ("" if place else trait.capitalize(), name, *cells)
        for trait, rows in groups
        for place, (name, cells) in enumerate(rows.items())
    ]


def _percent(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})" if total else "–"
