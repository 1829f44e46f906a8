"""Builds the tables that only the training report has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from noduletype.base.page import Html, stacked_estimate, table
from noduletype.base.statistics import UNDEFINED, format_estimate, format_number
from noduletype.evaluation.differences import FIGURES
from noduletype.evaluation.measures import Figures
from noduletype.evaluation.tables import AFTER_THE_NAME, AFTER_TWO_NAMES, OVERALL, score_cells, type_name
from noduletype.nodule_type import TYPES

_ABLATED = ("accuracy", "mean_f", "kappa", "kappa_against_other_readers", "auc")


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


def methods_table(figures: Figures, methods: Figures, caption: str) -> Html:
    header = ("Method", *OVERALL.values(), *(f"F1 {type_name(figures, kind)}" for kind in TYPES))
    rows = ((name, *score_cells(scores, TYPES)) for name, scores in methods.items())
    return table(header, rows, caption, numbers=AFTER_THE_NAME)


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
    return table(header, rows, caption, numbers=AFTER_THE_NAME)


def score_conditions_table(figures: Figures) -> Html:
    rows = (
        (
            *(name, stacked_estimate(each["score_shift"], "+.1f")),
            *(stacked_estimate(each[key], ".3f") for key in ("auc", "centred_auc")),
        )
        for name, each in figures["conditions"].items()
    )
    header = ("Condition", "Mean shift in the score, of 100", "AUC", "AUC, centred and unchanged")
    return table(header, rows, "On the nodules in the score's scope that have both scores.", numbers=AFTER_THE_NAME)


def missed_table(missed: Sequence[Figures]) -> Html:
    rows = (
        (each["id"], each["type"], format_number(each["long_mm"], ".1f"), f"{each['score']:.1f}") for each in missed
    )
    return table(("Missed nodule", "Reference type", "Long axis, mm", "Score"), rows, numbers=AFTER_TWO_NAMES)


def listed(folds: Sequence[int]) -> str:
    return ", ".join(map(str, folds))


def ablation_table(ablations: Figures) -> Html:
    keys = _ablated_figures(ablations)
    header = ("", *(label for key in keys for label in (FIGURES[key].label, "Change")))
    whole = {key: next(each[key].first for each in ablations.values() if key in each) for key in keys}
    rows = [("the whole model", *(cell for key in keys for cell in (stacked_estimate(whole[key], ".3f"), None)))]
    for condition, differences in ablations.items():
        cells: list[Html] = []
        for paired in map(differences.get, keys):
            cells.append(stacked_estimate(paired.second if paired else UNDEFINED, ".3f"))
            cells.append(stacked_estimate(paired.difference if paired else UNDEFINED, "+.3f"))
        rows.append((_spelled(condition), *cells))
    caption = "Each change is from the whole model, on the same nodules and the same resamples."
    return table(header, rows, caption, numbers=AFTER_THE_NAME)


def ablation_lines(ablations: Figures) -> Iterator[tuple[str, str]]:
    """Yield the same table as labels and values, for a terminal."""
    for condition, differences in ablations.items():
        for key in _ablated_figures({condition: differences}):
            paired = differences[key]
            change = format_estimate(paired.difference, "+.3f")
            yield f"{_spelled(condition)}, {FIGURES[key].label}", f"{paired.second.value:.3f}, by {change}"


def _ablated_figures(ablations: Figures) -> list[str]:
    return [key for key in _ABLATED if any(key in differences for differences in ablations.values())]


def _spelled(condition: str) -> str:
    return condition.replace(":", " ", 1)
