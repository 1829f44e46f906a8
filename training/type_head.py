"""Fitting the head that gives the type: a blend of the networks, the rule and the measurements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from noduletype.model.heads import SIZE_EVIDENCE, Linear
from noduletype.nodule_type import TYPES, NoduleType

from .linear import combine, fit_blend, logits
from .observations import Observation, fit_to

SHAPE = (SIZE_EVIDENCE, "elongation", "flatness", "outline_certainty", "aerated_share")
_FISSURE = ("fissure", "fissure_offset", "fissure_flatness", "fissure_noise")
_MEASUREMENTS = (
    *(*SHAPE, "log_short", "log_volume", "fringe", "halo_hu", "lung_hu"),
    *("low_hu", "median_hu", "high_hu", "spread_hu", "solid_share", "ground_glass_share"),
    *("calcium_peak", "calcium_share", "slice_blur", "slice_smear", "grain", "partial_volume"),
)
_PERIFISSURAL_EVIDENCE = (*SHAPE, *_FISSURE, "triplets.rated_margin")

_ONE_HOT = np.eye(len(TYPES))
_SOLID, _PERIFISSURAL = TYPES.index(NoduleType.SOLID), TYPES.index(NoduleType.PERIFISSURAL)
# A near tie goes to the types that raise the follow-up, so that they are named about as often as they occur.
_LEAN = 0.6 * np.array([kind in (NoduleType.PART_SOLID, NoduleType.SPICULATED) for kind in TYPES])
# Each source's factor before the stopping fold corrects it. Where one is missing, the others share its part.
_PRIORS = {"triplets": 0.2, "densenet": 0.05, "close_ups": 0.2, "rule": 0.35, "measured": 0.25}
_BLEND_PENALTY = 30.0
_CORRECTION_PENALTY = 30.0


def log_probabilities(source: str) -> Linear:
    return Linear({f"{source}.{kind}": row.tolist() for kind, row in zip(TYPES, _ONE_HOT)}, [0.0] * len(TYPES))


def measurements(nodules: Sequence[Observation]) -> list[str]:
    """The names of the evidence that is measured from the voxels."""
    return [*_MEASUREMENTS, *(name for name in nodules[0].evidence if name.startswith("axial."))]


def triplets_head(stopping: Sequence[Observation]) -> Linear:
    return _blend([log_probabilities("triplets")], [1.2], stopping)


def type_head(training: Sequence[Observation], stopping: Sequence[Observation], start: Linear | None) -> Linear:
    names = [*measurements(training), *_FISSURE]
    if start:
        return _blend([fit_to(training, _types(training), names, _CORRECTION_PENALTY, start)], [1.0], stopping)
    experts = {source: log_probabilities(source) for source in _PRIORS if f"{source}.solid" in training[0].evidence}
    experts["measured"] = fit_to(training, _types(training), names, 10.0)
    prior = np.array([_PRIORS[source] for source in experts])
    prior *= sum(_PRIORS.values()) / prior.sum()
    # The networks barely see fissures: a perifissural nodule is a solid one, at odds that the fissure search gives.
    blend = _blend(list(map(_perifissural_as_solid, experts.values())), prior.tolist(), stopping, five_types=True)
    return combine([(1.0, blend), (_ONE_HOT[_PERIFISSURAL], _perifissural_odds(training))], _LEAN)


def _perifissural_odds(training: Sequence[Observation]) -> Linear:
    """From real scans only: simulated thick slices hide the fissure that gave the label."""
    solid = [one for one in training if one.example.type_index in (_SOLID, _PERIFISSURAL) and not one.is_simulated]
    if not solid:
        return Linear({}, [0.0])
    shape = Linear({"close_ups.perifissural": [0.3], "close_ups.solid": [-0.3]}, [0.0])
    start = shape if "close_ups.solid" in solid[0].evidence else None
    return fit_to(solid, _types(solid)[:, _PERIFISSURAL], _PERIFISSURAL_EVIDENCE, 1.0, start)


def _blend(
    experts: Sequence[Linear], prior: Sequence[float], stopping: Sequence[Observation], *, five_types: bool = False
) -> Linear:
    """With `five_types`, perifissural counts as solid."""
    basis = np.stack([logits(expert, [one.evidence for one in stopping]) for expert in experts], -1)
    shares = _types(stopping)
    if five_types:
        shares[:, _SOLID] += shares[:, _PERIFISSURAL]
        basis, shares = np.delete(basis, _PERIFISSURAL, 1), np.delete(shares, _PERIFISSURAL, 1)
    factors = fit_blend(basis, shares, np.array(prior), np.full(len(prior), _BLEND_PENALTY))
    return combine(list(zip(factors, experts)))


def _perifissural_as_solid(model: Linear) -> Linear:
    def tied(row: list[float]) -> list[float]:
        return [row[_SOLID if index == _PERIFISSURAL else index] for index in range(len(row))]

    return Linear({name: tied(row) for name, row in model.weights.items()}, tied(model.bias))


def _types(nodules: Sequence[Observation]) -> np.ndarray:
    return _ONE_HOT[[one.example.type_index for one in nodules]]
