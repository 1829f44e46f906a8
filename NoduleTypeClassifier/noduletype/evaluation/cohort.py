"""Counts the nodules by site, trait and outcome, as in the cohort table of Baldwin et al., Thorax 2020."""

from __future__ import annotations

import numpy as np

from ..guidelines import INPUTS
from .measures import Bands, Figures, masks_of
from .reference import Reference

ALL_SITES = "all sites"
_SIZES = Bands((5, 7, 10, 15), "mm")
_AGES = Bands((49, 59, 69, 79, 89), "years")
_DECADES = ("0 to 49", "50 to 59", "60 to 69", "70 to 79", "80 to 89", "90 or more")


def cohort(reference: Reference) -> Figures:
    """Count each site's positive, negative and all nodules, for every trait that any nodule has."""
    malignant, patients = reference["malignant"], reference["patient"]
    outcomes = {"total": np.ones(len(malignant), bool)}
    if np.isfinite(malignant).any():
        outcomes = {"positive": malignant == 1, "negative": malignant == 0, **outcomes}
    traits = {trait: _with_unknown(masks) for trait, masks in _traits(reference).items() if np.any([*masks.values()])}

    def counts(mask: np.ndarray) -> dict[str, int]:
        return {name: int((mask & outcome).sum()) for name, outcome in outcomes.items()}

    def site(here: np.ndarray) -> Figures:
        return {
            "nodules": counts(here),
            "patients": {name: len(set(patients[here & outcome])) for name, outcome in outcomes.items()},
            "traits": {
                trait: {name: counts(here & mask) for name, mask in masks.items()} for trait, masks in traits.items()
            },
        }

    sites = _with_unknown(masks) if (masks := masks_of(reference["site"])) else {}
    return {
        "is_outcome": reference.is_outcome,
        ALL_SITES: site(outcomes["total"]),
        "sites": {name: site(here) for name, here in sites.items()},
    }


def _traits(reference: Reference) -> dict[str, dict[str, np.ndarray]]:
    def choices(name: str) -> dict[str, np.ndarray]:
        return {choice.value: reference[name] == choice.value for choice in INPUTS[name].choices}

    return {
        "sex": choices("sex"),
        "long axis": _SIZES.masks(reference["long_mm"]),
        "age": dict(zip(_DECADES, _AGES.masks(np.floor(reference["age"])).values())),
        "contrast": masks_of(reference["contrast"]),
        "lobe": choices("lobe"),
        "spiculation": {"yes": reference["spiculated"], "no": ~reference["spiculated"]},
    }


def _with_unknown(masks: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    unknown = ~np.any([*masks.values()], 0)
    return {**masks, "not given": unknown} if unknown.any() else masks
