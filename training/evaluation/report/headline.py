"""The figures that are printed, and that open the page."""

from __future__ import annotations

from collections.abc import Iterator

from noduletype.base.statistics import format_estimate

from ...run_folder import OFF_CENTRE
from .figures import reader_agreement
from .measures import Figures, Share
from .score_figures import SCORE


def headline(figures: Figures) -> Iterator[tuple[str, str]]:
    """Yield each headline figure's label and value. A part that was not measured is left out."""
    types = figures["types"]
    yield "Method", f"{figures['method']}, out of fold on {types['count']:,} nodules; 95% intervals in brackets"
    yield "Accuracy", format_estimate(types["accuracy"], ".3f")
    yield 'Accuracy with "no nodule" as wrong', format_estimate(types["right_with_no_nodule_as_wrong"].estimate, ".3f")
    remark = "; perifissural is model-labelled" if figures["perifissural_is_model_labelled"] else ""
    yield "Macro F1", format_estimate(types["mean_f"], ".3f") + remark
    yield "Macro F1 with perifissural as solid", format_estimate(types["five_types"]["mean_f"], ".3f")
    if agreement := reader_agreement(figures):
        model, reader = (
            format_estimate(each["kappa"], ".3f")
            for each in (agreement["methods"][figures["method"]], agreement["reader"])
        )
        yield "Kappa against the other readers", f"{model}; one reader {reader}"
    yield "Calibration error", format_estimate(types["calibration"]["error"], ".3f")
    if types["costly_error"]:
        yield "Suspicious called calcified or perifissural", format_share(types["costly_error"]["called_benign_type"])
    yield "Part-solid called non-solid", format_share(types["part_solid_called_non_solid"])
    yield from _clicks(figures)
    if size := figures["size"]:
        yield "Dice", f"{format_estimate(size['dice'], '.3f')}; {size['failed_outlines']} outlines failed"
        yield "Long axis error in mm, mean", format_estimate(size["long_error_mm"])
        yield "Volume error, median", format_estimate(size["median_volume_error"], ".1%")
    if figures["score"]:
        yield from _score(figures["score"])


def format_share(share: Share) -> str:
    return (
        f"{share.hits:,} of {share.total:,}, {format_estimate(share.estimate, '.1%')}"
        if share.total
        else "none to count"
    )


def _clicks(figures: Figures) -> Iterator[tuple[str, str]]:
    if OFF_CENTRE in figures["conditions"]:
        yield "Same answer off-centre", format_share(figures["conditions"][OFF_CENTRE]["same_answer"])
    if background := figures["background_called_no_nodule"]:
        yield '"No nodule" on other tissue', format_share(background["all"])
        yield '"No nodule" on nodules', format_share(figures["types"]["called_no_nodule"])


def _score(score: Figures) -> Iterator[tuple[str, str]]:
    against = "outcome" if score["is_outcome"] else "readers' suspicion"
    for what, ranking in ((against, score["labelled"]), ("diagnosis", score["diagnosed"])):
        for name, curve in ranking["rankings"].items() if ranking else ():
            label = f"AUC for {what}, {ranking['count']} nodules" if name == SCORE else f"  {name} alone"
            yield label, format_estimate(curve["auc"], ".3f")
    if rule_out := score["rule_out"]:
        yield "Rule-out clears, of the negatives", format_share(rule_out["negatives_ruled_out"])
        yield "Rule-out misses, of the positives", format_share(rule_out["positives_missed"])
