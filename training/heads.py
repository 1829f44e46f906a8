"""Fitting the heads.

What is measured from the outline is weighed on the training folds. The networks have seen those, so how far to trust
them, the calibration and the "no nodule" threshold come from the stopping fold.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noduletype.finding import SCORED_TYPES
from noduletype.model.heads import SIZE_EVIDENCE, Heads, Linear
from noduletype.nodule_type import TYPES, NoduleType

from .linear import combine, fit_blend, fit_logistic, logits
from .observations import Observation
from .type_rule import with_rule

SUSPICION_NAME = "Radiologist-suspicion score"
OUTCOME_NAME = "Outcome-trained malignancy score"

_ONE_HOT = np.eye(len(TYPES))
_SOLID, _PERIFISSURAL = TYPES.index(NoduleType.SOLID), TYPES.index(NoduleType.PERIFISSURAL)
# A near tie goes to the types that raise the follow-up. They are rare, and would otherwise seldom be named.
_LEAN = 0.4 * np.array([kind in (NoduleType.PART_SOLID, NoduleType.SPICULATED) for kind in TYPES])
_PRIORS = {"triplets": 0.15, "densenet": 0.1, "close_ups": 0.1, "rule": 0.4}
_BLEND_PENALTY = 30.0
_CORRECTION_PENALTY = 30.0
_BACKGROUND_REFUSED = 0.93

_SHAPE = (SIZE_EVIDENCE, "elongation", "flatness", "outline_certainty", "aerated_share")
_FISSURE = ("fissure", "fissure_offset", "fissure_flatness", "fissure_noise")
_MEASUREMENTS = (
    *(
        *_SHAPE,
        "slice_blur",
        "slice_smear",
        "grain",
        "partial_volume",
        "log_short",
        "log_volume",
        "fringe",
        "halo_hu",
        "lung_hu",
    ),
    *("low_hu", "median_hu", "high_hu", "spread_hu", "solid_share", "ground_glass_share"),
    *("calcium_peak", "calcium_share"),
)
_TYPE_EVIDENCE = (*_MEASUREMENTS, *_FISSURE)
_PERIFISSURAL_EVIDENCE = (*_SHAPE, *_FISSURE, "triplets.rated_margin")
_PRESENCE_EVIDENCE = (
    *(*_SHAPE, "log_short", "log_volume", "outline_peak", "buried", "median_hu"),
    *("densenet.presence", "densenet.presence_at_center"),
)
_SUSPICION_EVIDENCE = (
    *(SIZE_EVIDENCE, "calcium_peak", "densenet.malignancy", "densenet.rated_spiculation"),
    *("triplets.rated_spiculation", "triplets.rated_lobulation", "triplets.rated_texture"),
)


def _log_probabilities(network: str) -> Linear:
    return Linear({f"{network}.{kind}": row.tolist() for kind, row in zip(TYPES, _ONE_HOT)}, [0.0] * len(TYPES))


UNFITTED = Heads(_log_probabilities("triplets"))


def fit_heads(training: Sequence[Observation], stopping: Sequence[Observation], start: Heads) -> Heads:
    """Heads that `start` has are corrected, not replaced. One that the list has nothing to teach stays as it is."""
    stopping = [one for one in stopping if not one.is_simulated]
    heads = replace(start, type_from_triplets=_blend([_log_probabilities("triplets")], [1.2], _nodules(stopping)))
    training, stopping = ([one for one in group if one.is_outlined] for group in (training, stopping))
    nodules = _nodules(training)
    if not (nodules and _nodules(stopping)):
        return heads
    if len(nodules) < len(training):
        heads = replace(heads, presence=_presence_head(training, stopping, start.presence))
    if start.type is None:
        axial = [name for name in nodules[0].evidence if name.startswith("axial.")]
        heads = with_rule(heads, nodules, (*_MEASUREMENTS, *axial))
    nodules, stopping = (
        [replace(one, evidence=heads.extended(one.evidence)) for one in group]
        for group in (nodules, _nodules(stopping))
    )
    heads = replace(heads, type=_type_head(nodules, stopping, start.type))
    scored = [o for o in nodules if TYPES[o.example.type_index] in SCORED_TYPES and np.isfinite(o.example.malignant)]
    if len({one.example.malignant for one in scored}) == 2:
        labels = np.array([one.example.malignant for one in scored])
        name = OUTCOME_NAME if scored[0].example.has_outcome else SUSPICION_NAME
        suspicion = _fit(
            scored, labels, _SUSPICION_EVIDENCE, 15.0, start.suspicion if start.suspicion_name == name else None
        )
        heads = replace(heads, suspicion=suspicion, suspicion_name=name)
    return heads


def _type_head(training: Sequence[Observation], stopping: Sequence[Observation], start: Linear | None) -> Linear:
    if start:
        return _blend([_fit(training, _types(training), _TYPE_EVIDENCE, _CORRECTION_PENALTY, start)], [1.0], stopping)
    measured = _fit(training, _types(training), _TYPE_EVIDENCE, 1.5)
    priors = {source: prior for source, prior in _PRIORS.items() if f"{source}.solid" in training[0].evidence}
    experts = [*map(_log_probabilities, priors), measured]
    blend = _blend(experts, [*priors.values(), 1.05 - sum(priors.values())], stopping)
    # The networks barely see fissures: a perifissural nodule is a solid one, at odds that the fissure search gives.
    solid = [one for one in training if one.example.type_index in (_SOLID, _PERIFISSURAL)]
    if solid:
        odds = _fit(solid, _types(solid)[:, _PERIFISSURAL], _PERIFISSURAL_EVIDENCE, 1.0)
        blend = combine([(1.0, _perifissural_as_solid(blend)), (_ONE_HOT[_PERIFISSURAL], odds)])
    return combine([(1.0, blend)], _LEAN)


def _presence_head(training: Sequence[Observation], stopping: Sequence[Observation], start: Linear | None) -> Linear:
    head = _fit(training, np.array([one.on_nodule for one in training], float), _PRESENCE_EVIDENCE, 10.0, start)
    background = [one.evidence for one in stopping if not one.on_nodule]
    # Never stricter than even odds: a missed nodule costs more than an answer on a vessel.
    threshold = min(0.0, np.quantile(logits(head, background), _BACKGROUND_REFUSED)) if background else 0.0
    return combine([(1.0, head)], -threshold)


def _fit(
    clicks: Sequence[Observation],
    targets: np.ndarray,
    names: Sequence[str],
    penalty: float,
    start: Linear | None = None,
) -> Linear:
    evidence, trust = [one.evidence for one in clicks], np.array([one.trust for one in clicks])
    return fit_logistic(evidence, targets, [name for name in names if name in evidence[0]], penalty, start, trust)


def _blend(experts: Sequence[Linear], prior: Sequence[float], stopping: Sequence[Observation]) -> Linear:
    basis = np.stack([logits(expert, [one.evidence for one in stopping]) for expert in experts], -1)
    factors = fit_blend(basis, _types(stopping), np.array(prior), np.full(len(prior), _BLEND_PENALTY))
    return combine(list(zip(factors, experts)))


def _perifissural_as_solid(model: Linear) -> Linear:
    def tied(row: list[float]) -> list[float]:
        return [row[_SOLID if index == _PERIFISSURAL else index] for index in range(len(row))]

    return Linear({name: tied(row) for name, row in model.weights.items()}, tied(model.bias))


def _nodules(observations: Sequence[Observation]) -> list[Observation]:
    return [one for one in observations if one.on_nodule]


def _types(nodules: Sequence[Observation]) -> np.ndarray:
    return _ONE_HOT[[one.example.type_index for one in nodules]]
