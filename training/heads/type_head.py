"""Fits the head that gives the type, as a weighted sum of the networks, the rule and a model of the measurements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from noduletype.model.feature_names import FISSURE, MEASUREMENTS, SHAPE, type_feature
from noduletype.model.heads import Linear
from noduletype.nodule_type import TYPES, NoduleType

from .linear import combine, fit_blend, logits
from .observations import Observation, fit_to

_PERIFISSURAL_FEATURES = (*SHAPE, *FISSURE, "triplets.rated_margin")

_ONE_HOT = np.eye(len(TYPES))
_SOLID, _PERIFISSURAL = TYPES.index(NoduleType.SOLID), TYPES.index(NoduleType.PERIFISSURAL)
# A near tie goes to the types that raise the follow-up, so that they are named about as often as they occur.
_BIAS = np.array([0.6 if kind in (NoduleType.PART_SOLID, NoduleType.SPICULATED) else 0.0 for kind in TYPES])
# Each source's factor before the validation fold corrects it. Where one is missing, the others share its part.
_PRIORS = {"triplets": 0.2, "densenet": 0.05, "close_ups": 0.2, "rule": 0.35, "measured": 0.25}
_BLEND_PENALTY = 30.0
_CORRECTION_PENALTY = 30.0


def log_probabilities(source: str) -> Linear:
    """Make the model that passes on a network's or the rule's log-probabilities unchanged."""
    return Linear({type_feature(source, kind): row.tolist() for kind, row in zip(TYPES, _ONE_HOT)}, [0.0] * len(TYPES))


def triplets_head(validation: Sequence[Observation]) -> Linear:
    """Calibrate the triplet network alone, for clicks that give no outline."""
    return _blend([log_probabilities("triplets")], [1.2], validation)


def type_head(training: Sequence[Observation], validation: Sequence[Observation], start: Linear | None) -> Linear:
    """Fit the type head for outlined nodules, or correct the head `start` when fine-tuning."""
    names = [*MEASUREMENTS, *FISSURE]
    if start:
        return _blend([fit_to(training, _types(training), names, _CORRECTION_PENALTY, start)], [1.0], validation)
    sources = [source for source in _PRIORS if type_feature(source, NoduleType.SOLID) in training[0].features]
    models = {source: log_probabilities(source) for source in sources}
    models["measured"] = fit_to(training, _types(training), names, 10.0)
    prior = np.array([_PRIORS[source] for source in models])
    prior *= sum(_PRIORS.values()) / prior.sum()
    # The networks barely see fissures. So perifissural is first treated as solid, and the fissure features then
    # give the odds between the two.
    blend = _blend(list(map(_perifissural_as_solid, models.values())), prior.tolist(), validation, five_types=True)
    return combine([(1.0, blend), (_ONE_HOT[_PERIFISSURAL], _perifissural_odds(training))], _BIAS)


def _perifissural_odds(training: Sequence[Observation]) -> Linear:
    """Fit the log-odds of perifissural against solid, on real scans only: simulated thick slices hide the fissure."""
    solid = [one for one in training if one.example.type_index in (_SOLID, _PERIFISSURAL) and not one.is_simulated]
    if not solid:
        return Linear({}, [0.0])
    shape = Linear({"close_ups.perifissural": [0.3], "close_ups.solid": [-0.3]}, [0.0])
    start = shape if "close_ups.solid" in solid[0].features else None
    return fit_to(solid, _types(solid)[:, _PERIFISSURAL], _PERIFISSURAL_FEATURES, 1.0, start)


def _blend(
    models: Sequence[Linear], prior: Sequence[float], validation: Sequence[Observation], *, five_types: bool = False
) -> Linear:
    """Fit the weighted sum of models to the validation fold. With `five_types`, perifissural counts as solid."""
    basis = np.stack([logits(model, [one.features for one in validation]) for model in models], -1)
    shares = _types(validation)
    if five_types:
        shares[:, _SOLID] += shares[:, _PERIFISSURAL]
        basis, shares = np.delete(basis, _PERIFISSURAL, 1), np.delete(shares, _PERIFISSURAL, 1)
    factors = fit_blend(basis, shares, np.array(prior), np.full(len(prior), _BLEND_PENALTY))
    return combine(list(zip(factors, models)))


def _perifissural_as_solid(model: Linear) -> Linear:
    def tied(row: list[float]) -> list[float]:
        return [row[_SOLID if index == _PERIFISSURAL else index] for index in range(len(row))]

    return Linear({name: tied(row) for name, row in model.weights.items()}, tied(model.bias))


def _types(nodules: Sequence[Observation]) -> np.ndarray:
    return _ONE_HOT[[one.example.type_index for one in nodules]]
