"""The figures that are printed, and that open a page."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from ..base.statistics import Share, format_estimate
from .measures import Figures
from .score_figures import SCORE


def headline(figures: Figures) -> Iterator[tuple[str, str]]:
    """Yield the label and value of each of a model's main figures. One that was not measured is left out."""
    types = figures["types"]
    if types["count"]:
        yield from _types(types, figures["perifissural_is_model_labelled"])
    if agreement := figures["against_other_readers"]:
        sides = (agreement["methods"][figures["method"]], agreement["reader"])
        model, reader = (format_estimate(each["kappa"], ".3f") for each in sides)
        yield "Kappa against the other readers", f"{model}; one reader {reader}"
    if costly := types["costly_error"]:
        which = "Malignant" if costly["is_outcome"] else "Suspicious"
        yield f"{which} called calcified or perifissural", format_share(costly["called_benign_type"])
    yield '"No nodule" on nodules', format_share(types["called_no_nodule"])
    if rejected := figures.get("no_nodule_on_non_nodules"):
        yield '"No nodule" on what is not a nodule', format_share(rejected)
    if size := figures["size"]:
        yield from _size(size)
    if figures["score"]:
        yield from _score(figures["score"])


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    """Set labels and values in two columns, for a terminal."""
    return "\n".join(f"{label + ':':<44} {value}" for label, value in lines)


def format_share(share: Share) -> str:
    if not share.total:
        return "none to count"
    return f"{share.hits:,} of {share.total:,}, {format_estimate(share.estimate, '.1%')}"


def _types(types: Figures, is_model_labelled: bool) -> Iterator[tuple[str, str]]:
    yield "Accuracy", format_estimate(types["accuracy"], ".3f")
    yield 'Accuracy with "no nodule" as wrong', format_estimate(types["right_with_no_nodule_as_wrong"].estimate, ".3f")
    remark = "; perifissural is model-labelled" if is_model_labelled else ""
    yield "Macro F1", format_estimate(types["mean_f"], ".3f") + remark
    yield "Macro F1 with perifissural as solid", format_estimate(types["five_types"]["mean_f"], ".3f")
    yield "Kappa", format_estimate(types["kappa"], ".3f")
    yield "Calibration error", format_estimate(types["calibration"]["error"], ".3f")
    yield "Part-solid called non-solid", format_share(types["part_solid_called_non_solid"])


def _size(size: Figures) -> Iterator[tuple[str, str]]:
    for key, label, form in (
        ("dice", "Dice", ".3f"),
        ("long_error_mm", "Long axis error in mm, mean", ".2f"),
        ("long_bias_mm", "Long axis bias in mm", "+.2f"),
        ("median_volume_error", "Volume error, median", ".1%"),
    ):
        if not math.isnan(size[key].value):
            yield label, format_estimate(size[key], form)
    yield "Outlines that failed", f"{size['failed_outlines']:,} of {size['count']:,}"


def _score(score: Figures) -> Iterator[tuple[str, str]]:
    against = "outcome" if score["is_outcome"] else "readers' suspicion"
    for what, ranking in ((against, score["labelled"]), ("diagnosis", score["diagnosed"])):
        for name, curve in ranking["rankings"].items() if ranking else ():
            label = f"AUC for {what}, {ranking['count']} nodules" if name == SCORE else f"  {name} alone"
            yield label, format_estimate(curve["auc"], ".3f")
