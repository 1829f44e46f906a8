"""Computes one model's figures as plain data, apart from the page that shows them."""

from __future__ import annotations

import json
from typing import Any

from ..base.statistics import Share, rounded
from .measures import Figures
from .predictions import Predictions
from .reference import Reference
from .score_figures import score_figures
from .size_figures import size_figures
from .type_figures import against_other_readers, subgroups, type_details

PAGE, FIGURES = "report.html", "figures.json"


def model_figures(reference: Reference, name: str, answers: Predictions, score_name: str | None) -> Figures:
    """Score the answers against whichever references there are. A part that cannot be computed is None or empty."""
    return {
        "method": name,
        "count": len(answers),
        "perifissural_is_model_labelled": reference.fissures_are_model_labelled,
        "types": type_details(reference, answers),
        "against_other_readers": against_other_readers(reference, answers.nodules, {name: answers}),
        "subgroups": subgroups(reference, answers),
        "size": size_figures(reference, answers),
        "score": score_figures(reference, answers, score_name),
    }


def to_json(figures: Figures) -> str:
    """Write the figures as JSON.

    An estimate becomes `value`, `low` and `high`, and a share also has `hits` and `total`. NaN becomes null.
    """
    return json.dumps(_plain(figures), indent=1, ensure_ascii=False, allow_nan=False)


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
