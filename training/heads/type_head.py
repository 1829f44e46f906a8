"""Fits the head that gives the type: a weighted sum of votes, and the odds that a solid nodule is perifissural."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from noduletype.model.feature_names import FISSURE, MEASUREMENTS, OVERSIZE, type_feature
from noduletype.model.heads import Linear
from noduletype.nodule_type import TYPES, NoduleType

from .linear import combine, fit_blend, logits
from .observations import Observation, fit_to

VIEWS, OUTLINE, MEASURED, FISSURE_SEARCH = SOURCES = "view network", "outline network", "measurements", "fissure search"

_ONE_HOT = np.eye(len(TYPES))
_SOLID, _PERIFISSURAL = TYPES.index(NoduleType.SOLID), TYPES.index(NoduleType.PERIFISSURAL)
# A near tie goes to the types that raise the follow-up, so that they are named about as often as they occur.
_BIAS = np.array([{NoduleType.PART_SOLID: 0.9, NoduleType.SPICULATED: 0.3}.get(kind, 0.0) for kind in TYPES])
# Each vote's weight before the validation fold corrects it. Where one is missing, the others share its part.
_PRIORS = {VIEWS: 0.5, OUTLINE: 0.3, MEASURED: 0.4}
_BLEND_PENALTY = 30.0
_CORRECTION_PENALTY = 30.0
_FREE_PENALTY = 0.1  # only so that the fit has a solution
_LYMPH_NODE_SHAPE = (OVERSIZE, "elongation", "aerated_share")


def log_probabilities(source: str) -> Linear:
    """Make the model that passes on a network's or the rule's log-probabilities unchanged."""
    return Linear({type_feature(source, kind): row.tolist() for kind, row in zip(TYPES, _ONE_HOT)}, [0.0] * len(TYPES))


def triplets_head(validation: Sequence[Observation]) -> Linear:
    """Calibrate the triplet network alone, for clicks that give no outline."""
    vote = log_probabilities("triplets")
    return combine([(_factors([vote], np.array([1.2]), validation).item(), vote)])


def type_head(
    training: Sequence[Observation], validation: Sequence[Observation], sources: Sequence[str] = SOURCES
) -> Linear:
    """Fit the type head for outlined nodules, from all the `SOURCES` or some of them."""
    votes = _votes(training, sources)
    prior = np.array([_PRIORS[source] for source in votes])
    prior *= sum(_PRIORS.values()) / prior.sum()
    factors = _factors(list(votes.values()), prior, validation, five_types=True)
    odds = _perifissural_odds(training, sources)
    return combine([*zip(factors, votes.values()), (_ONE_HOT[_PERIFISSURAL], odds)], _BIAS)


def corrected_type_head(training: Sequence[Observation], validation: Sequence[Observation], start: Linear) -> Linear:
    """Correct a type head when fine-tuning. A short list changes it little."""
    corrected = fit_to(training, _types(training), [*MEASUREMENTS, OVERSIZE, *FISSURE], _CORRECTION_PENALTY, start)
    return combine([(_factors([corrected], np.ones(1), validation).item(), corrected)])


def free_votes(training: Sequence[Observation], validation: Sequence[Observation]) -> dict[str, float]:
    """Fit the votes' weights with no starting values, to show which source the answer would rest on by itself."""
    votes = _votes([one for one in training if one.is_outlined], SOURCES)
    real = [one for one in validation if one.is_outlined and not one.is_simulated]
    factors = _factors(list(votes.values()), np.zeros(len(votes)), real, five_types=True, penalty=_FREE_PENALTY)
    return dict(zip(votes, factors.round(3).tolist()))


def _votes(training: Sequence[Observation], sources: Sequence[str]) -> dict[str, Linear]:
    """Return each source's log-probabilities. The networks barely see fissures, so perifissural counts as solid."""
    votes = {VIEWS: log_probabilities("triplets"), OUTLINE: log_probabilities("densenet")}
    if MEASURED in sources:
        votes[MEASURED] = fit_to(training, _types(training), MEASUREMENTS, 3.0)
    return {source: _perifissural_as_solid(vote) for source, vote in votes.items() if source in sources}


def _perifissural_odds(training: Sequence[Observation], sources: Sequence[str]) -> Linear:
    """Fit the log-odds of perifissural against solid, on real scans only: simulated thick slices hide the fissure.

    The view network's own odds serve only where there is nothing else. It has learned the few perifissural nodules of
    the training folds by heart, and would take their weight from the fissure.
    """
    names = [*(_LYMPH_NODE_SHAPE if MEASURED in sources else ()), *(FISSURE if FISSURE_SEARCH in sources else ())]
    nodules = [one for one in training if one.example.type_index in (_SOLID, _PERIFISSURAL) and not one.is_simulated]
    if nodules and names:
        return fit_to(nodules, _types(nodules)[:, _PERIFISSURAL], names, 2.0)
    perifissural, solid = (type_feature("triplets", TYPES[index]) for index in (_PERIFISSURAL, _SOLID))
    return Linear({perifissural: [1.0], solid: [-1.0]}, [0.0])


def _factors(
    models: Sequence[Linear],
    prior: np.ndarray,
    validation: Sequence[Observation],
    *,
    five_types: bool = False,
    penalty: float = _BLEND_PENALTY,
) -> np.ndarray:
    """Fit the weights of a sum of models to the validation fold. With `five_types`, perifissural counts as solid."""
    basis = np.stack([logits(model, [one.features for one in validation]) for model in models], -1)
    shares = _types(validation)
    if five_types:
        shares[:, _SOLID] += shares[:, _PERIFISSURAL]
        basis, shares = np.delete(basis, _PERIFISSURAL, 1), np.delete(shares, _PERIFISSURAL, 1)
    return fit_blend(basis, shares, prior, np.full(len(prior), penalty))


def _perifissural_as_solid(model: Linear) -> Linear:
    def tied(row: list[float]) -> list[float]:
        return [row[_SOLID if index == _PERIFISSURAL else index] for index in range(len(row))]

    return Linear({name: tied(row) for name, row in model.weights.items()}, tied(model.bias))


def _types(nodules: Sequence[Observation]) -> np.ndarray:
    return _ONE_HOT[[one.example.type_index for one in nodules]]
