"""Builds the report's tables from its figures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from noduletype.base.page import Html, join, stacked_estimate, table, tag
from noduletype.base.statistics import format_estimate, format_number
from noduletype.nodule_type import TYPES, NoduleType

from .cohort import ALL_SITES
from .measures import Figures, Share

_FIVE_TYPES = [kind for kind in TYPES if kind is not NoduleType.PERIFISSURAL]
_AFTER_THE_NAME, _AFTER_TWO_NAMES = slice(1, None), slice(2, None)  # the columns that hold numbers
_OVERALL = {"accuracy": "Accuracy", "mean_f": "Macro F1", "kappa": "κ"}


def type_name(figures: Figures, kind: NoduleType) -> str:
    flagged = kind is NoduleType.PERIFISSURAL and figures["perifissural_is_model_labelled"]
    return f"{kind} (model-labelled)" if flagged else kind.value


def runs_table(figures: Figures) -> Html:
    rows = (
        (
            name,
            "; ".join(f"{network} {count:,}" for network, count in (run["samples"] or {}).items()),
            ", ".join(map(str, run["reported_folds"])),
            run["nodules"],
            run["seed"],
            run["commit"],
        )
        for name, run in figures["runs"].items()
    )
    header = ("Method", "Samples seen in a training", "Folds reported", "Nodules", "Seed", "Commit")
    return table(header, rows, numbers=slice(3, 5))


def methods_table(figures: Figures, comparison: Figures) -> Html:
    header = ("Method", *_OVERALL.values(), *(f"F1 {type_name(figures, kind)}" for kind in TYPES))
    rows = ((name, *_scores(scores, TYPES)) for name, scores in comparison["methods"].items())
    caption = f"The {comparison['nodules']:,} nodules of folds {_listed(comparison['folds'])}."
    return table(header, rows, caption, numbers=_AFTER_THE_NAME)


def readers_table(comparison: Figures) -> Html:
    agreement = comparison["against_other_readers"]
    header = ("", *_OVERALL.values(), *(f"F1 {kind}" for kind in _FIVE_TYPES), "κ minus a reader's")
    rows = [("one reader", *_scores(agreement["reader"], _FIVE_TYPES), None)]
    for name, scores in agreement["methods"].items():
        rows.append((name, *_scores(scores, _FIVE_TYPES), stacked_estimate(scores["kappa_above_reader"], "+.3f")))
    caption = f"The {agreement['reader']['count']:,} readings of folds {_listed(comparison['folds'])}."
    return table(header, rows, caption, numbers=_AFTER_THE_NAME)


def precision_table(figures: Figures) -> Html:
    types = figures["types"]
    rows = [("Nodules", *map(sum, types["confusion"]))]
    for key, label in (("precision", "Precision"), ("recall", "Recall"), ("f", "F1")):
        rows.append((label, *map(stacked_estimate, types[key].values())))
    return table(("", *(type_name(figures, kind) for kind in TYPES)), rows, numbers=_AFTER_THE_NAME)


def five_types_table(figures: Figures) -> Html:
    header = (*_OVERALL.values(), *(f"F1 {kind}" for kind in _FIVE_TYPES))
    return table(header, [_scores(figures["types"]["five_types"], _FIVE_TYPES)], numbers=slice(None))


def subgroups_table(figures: Figures) -> Html:
    def cells(group: Figures) -> Sequence[object]:
        five = group["five_types"]
        apart = (group["perifissural_count"], stacked_estimate(group["perifissural_f"]))
        return (five["count"], *_scores(five, ()), *apart, stacked_estimate(group["dice"], ".3f"))

    perifissural = type_name(figures, NoduleType.PERIFISSURAL)
    header = ("", "", "Nodules", *_OVERALL.values(), perifissural.capitalize(), f"F1 {perifissural}", "Dice")
    rows = _grouped(
        (trait, {name: cells(group) for name, group in groups.items()})
        for trait, groups in figures["subgroups"].items()
    )
    caption = "Accuracy, macro F1 and κ are over five types, with perifissural as solid."
    return table(header, rows, caption, numbers=_AFTER_TWO_NAMES)


def conditions_table(figures: Figures) -> Html:
    header = (
        *("Condition", "Clicks", "Same answer", "Accuracy", "Accuracy, centred and unchanged", "Macro F1"),
        *("“No nodule”", "Dice", "Change in long axis, mm", "Centre found within, median mm"),
    )
    rows = (
        (
            *(name, each["count"], stacked_estimate(each["same_answer"].estimate, ".1%")),
            *(stacked_estimate(each[key], ".3f") for key in ("accuracy", "centred_accuracy", "mean_f")),
            *(stacked_estimate(each["called_no_nodule"].estimate, ".1%"), stacked_estimate(each["dice"], ".3f")),
            *(stacked_estimate(each[key]) for key in ("long_change_mm", "median_centre_error_mm")),
        )
        for name, each in figures["conditions"].items()
    )
    caption = "An answer that changes between a type and “no nodule” is not the same."
    return table(header, rows, caption, numbers=_AFTER_THE_NAME)


def shares_table(what: str, shares: Iterable[tuple[str, Share]]) -> Html:
    rows = (
        (label, share.hits, share.total, format_estimate(share.estimate, ".1%"))
        for label, share in shares
        if share.total
    )
    return table((what, "Count", "Of", "Share"), rows, numbers=_AFTER_THE_NAME)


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
    )
    failed = f"{size['failed_outlines']} of {size['count']:,} outlines failed. They count as Dice 0 and have no size."
    return table(("", "Model against the list", "One reader against the others"), rows, failed, numbers=_AFTER_THE_NAME)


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
    return table(("Ranked by", "AUC", "The score's lead"), rows, caption, numbers=_AFTER_THE_NAME)


def missed_table(missed: Sequence[Figures]) -> Html:
    rows = (
        (each["id"], each["type"], format_number(each["long_mm"], ".1f"), f"{each['score']:.1f}") for each in missed
    )
    return table(("Missed nodule", "Reference type", "Long axis, mm", "Score"), rows, numbers=_AFTER_TWO_NAMES)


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
        yield join(heading, table(("", "", *map(names.get, totals)), rows, numbers=_AFTER_TWO_NAMES))


def _scores(scores: Figures, kinds: Sequence[NoduleType]) -> list[Html]:
    return [
        *(stacked_estimate(scores[key], ".3f") for key in _OVERALL),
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


def _listed(folds: Sequence[int]) -> str:
    return ", ".join(map(str, folds))
