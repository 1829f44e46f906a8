"""Computes every number of the training report as plain data, and picks the headline figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from noduletype.base.statistics import RESAMPLES
from noduletype.evaluation.cohort import cohort
from noduletype.evaluation.figures import model_figures
from noduletype.evaluation.headline import format_share, headline
from noduletype.evaluation.measures import Figures
from noduletype.evaluation.reference import Reference

from ...run_folder import OFF_CENTRE
from .comparisons import ablations, comparisons
from .rule_out import rule_out
from .runs import FinishedRun
from .stress_figures import background, conditions

FORMAT_VERSION = 1


def compute(reference: Reference, runs: Sequence[FinishedRun]) -> Figures:
    """Compare all runs, and describe the first in full. A part that cannot be computed is None or empty."""
    main = runs[0]
    figures = model_figures(reference, main.name, main.centre, main.record.get("score_name"))
    if figures["score"]:
        figures["score"]["rule_out"] = rule_out(reference, main)
    return {
        "version": FORMAT_VERSION,
        "resamples": RESAMPLES,
        "runs": {run.name: _record(run) for run in runs},
        **figures,
        "comparisons": comparisons(reference, runs),
        "ablations": ablations(reference, main),
        "conditions": conditions(reference, main),
        "background_called_no_nodule": background(reference, main),
        "cohort": cohort(reference),
    }


def training_headline(figures: Figures) -> Iterator[tuple[str, str]]:
    """Yield each headline figure's label and value. A part that was not measured is left out."""
    yield "Method", f"{figures['method']}, out of fold on {figures['count']:,} nodules; 95% intervals in brackets"
    yield from headline(figures)
    if ruled_out := figures["score"] and figures["score"]["rule_out"]:
        yield "Rule-out clears, of the negatives", format_share(ruled_out["negatives_ruled_out"])
        yield "Rule-out misses, of the positives", format_share(ruled_out["positives_missed"])
    if OFF_CENTRE in figures["conditions"]:
        yield "Same answer off-centre", format_share(figures["conditions"][OFF_CENTRE]["same_answer"])
    if other_tissue := figures["background_called_no_nodule"]:
        yield '"No nodule" on other tissue', format_share(other_tissue["all"])


def _record(run: FinishedRun) -> Figures:
    kept = {name: run.record.get(name) for name in ("method", "samples", "seed", "commit")}
    return {**kept, "reported_folds": np.unique(run.folds[run.centre.nodules]).tolist(), "nodules": len(run.centre)}
