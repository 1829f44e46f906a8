"""Computes every number of the report as plain data, apart from the page that shows it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from noduletype.base.statistics import RESAMPLES, rounded

from .cohort import cohort
from .measures import Figures, Share
from .reference import Reference
from .runs import FinishedRun
from .score_figures import score_figures
from .size_figures import size_figures
from .type_figures import background, comparisons, conditions, subgroups, type_details

FORMAT_VERSION = 1


def compute(reference: Reference, runs: Sequence[FinishedRun]) -> Figures:
    """Compare all runs, and describe the first in full. A part that cannot be computed is None or empty."""
    main = runs[0]
    return {
        "version": FORMAT_VERSION,
        "method": main.name,
        "resamples": RESAMPLES,
        "perifissural_is_model_labelled": reference.fissures_are_model_labelled,
        "runs": {run.name: _record(run) for run in runs},
        "comparisons": comparisons(reference, runs),
        "types": type_details(reference, main.centre),
        "subgroups": subgroups(reference, main.centre),
        "conditions": conditions(reference, main),
        "background_called_no_nodule": background(reference, main),
        "size": size_figures(reference, main.centre),
        "score": score_figures(reference, main),
        "cohort": cohort(reference),
    }


def reader_agreement(figures: Figures) -> Figures | None:
    """Return the agreement with readers on all the nodules of the first run."""
    comparison = next(each for each in figures["comparisons"] if figures["method"] in each["methods"])
    return comparison["against_other_readers"]


def to_json(figures: Figures) -> str:
    """Write the figures as JSON.

    An estimate becomes `value`, `low` and `high`, and a share also has `hits` and `total`. NaN becomes null.
    """
    return json.dumps(_plain(figures), indent=1, ensure_ascii=False, allow_nan=False)


def _record(run: FinishedRun) -> Figures:
    kept = {name: run.record.get(name) for name in ("method", "samples", "seed", "commit")}
    return {**kept, "reported_folds": sorted(set(run.centre.folds.tolist())), "nodules": len(run.centre)}


def _plain(value: Any) -> Any:
    if isinstance(value, Share):
        return {"hits": value.hits, "total": value.total, **_plain(value.estimate)}
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return rounded(value) if isinstance(value, float) else value
