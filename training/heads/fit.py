"""Fits all the heads of one set of weights.

The weights of the measurements are fitted on the training folds. The networks have seen those folds and look too good
there. So the networks' part in the type, the calibration and the "no nodule" threshold come from the real scans of the
validation fold.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from noduletype.finding import SCORED_TYPES
from noduletype.model.feature_names import LOG_LONG, MALIGNANCY, PRESENCE, rating_feature
from noduletype.model.heads import Heads, Linear
from noduletype.nodule_type import TYPES

from .linear import combine, fit_blend, logits
from .observations import Observation
from .type_head import SOURCES, VIEWS, corrected_type_head, log_probabilities, triplets_head, type_head

SUSPICION_NAME = "Radiologist-suspicion score"
OUTCOME_NAME = "Outcome-trained malignancy score"
UNFITTED = Heads(log_probabilities("triplets"))

_MAX_SHARE_REJECTED = 0.01
_STRICT_PRESENCE = Linear({PRESENCE: [1.0]}, [-0.35])  # a search ends on what looks most like a nodule, so 0 is too low
# The score's weights before the validation fold corrects them. Outcomes teach the outline network alone.
# For suspicion the views weigh more, because noise raises the outline network's estimate and not theirs.
_SCORE_PRIORS = {
    SUSPICION_NAME: {LOG_LONG: 1.3, MALIGNANCY: 0.3, rating_feature("triplets", "malignancy"): 0.7},
    OUTCOME_NAME: {LOG_LONG: 1.5, MALIGNANCY: 0.4, rating_feature("triplets", "spiculation"): 0.3},
}
_SCORE_PENALTY = 40.0
_SCORE_BIAS_PENALTY = 1.0


def fit_heads(training: Sequence[Observation], validation: Sequence[Observation], start: Heads) -> Heads:
    """Fit the heads. One that `start` has is corrected, or stays as it is if the list has no labels for it."""
    heads = replace(start, type_from_triplets=triplets_head(_real(validation)))
    training, validation = _outlined(training), _outlined(_real(validation))
    if not (training and validation):
        return heads
    fitted = corrected_type_head(training, validation, start.type) if start.type else type_head(training, validation)
    heads = replace(heads, type=fitted, presence=_presence_head(validation, start.presence or _STRICT_PRESENCE))
    return _with_suspicion(heads, _real(training), validation)


def ablated_heads(training: Sequence[Observation], validation: Sequence[Observation], heads: Heads) -> dict[str, Heads]:
    """Fit the type head again without each of its sources, and with the views alone. The keys name the conditions."""
    training, validation = _outlined(training), _outlined(_real(validation))
    choices = {f"without:{name}": [other for other in SOURCES if other != name] for name in SOURCES}
    choices[f"only:{VIEWS}"] = [VIEWS]
    return {name: replace(heads, type=type_head(training, validation, sources)) for name, sources in choices.items()}


def _presence_head(validation: Sequence[Observation], start: Linear) -> Linear:
    # If `start` would reject too many of the validation nodules, its threshold is lowered, because a missed nodule
    # costs more than an answer on a vessel. The method "higher" skips the lowest nodules, so that one misplaced point
    # cannot switch the check off.
    nodules = [one.features for one in validation]
    threshold = min(0.0, np.quantile(logits(start, nodules), _MAX_SHARE_REJECTED, method="higher"))
    return combine([(1.0, start)], -threshold)


def _with_suspicion(heads: Heads, training: Sequence[Observation], validation: Sequence[Observation]) -> Heads:
    """Add a score if the list has both labels. It starts from fixed weights, since one fold is too small to choose."""
    training, validation = _scored(training), _scored(validation)
    if len({one.example.malignant for one in training}) < 2:
        return heads
    name = OUTCOME_NAME if training[0].example.has_outcome else SUSPICION_NAME
    start = heads.suspicion if heads.suspicion_name == name else None
    if start is None:
        start = Linear({feature: [weight] for feature, weight in _SCORE_PRIORS[name].items()}, [0.0])
        typical = logits(start, [one.features for one in training]).mean()
        start = combine([(1.0, start)], logit(np.mean([one.example.malignant for one in training])) - typical)
    score = _corrected_score(start, validation) if validation else start
    return replace(heads, suspicion=score, suspicion_name=name)


def _corrected_score(start: Linear, validation: Sequence[Observation]) -> Linear:
    features, labels = [one.features for one in validation], np.array([one.example.malignant for one in validation])
    terms = [Linear({name: [1.0]}, [0.0]) for name in start.weights]
    terms = [*(combine([(1.0, term)], -logits(term, features).mean()) for term in terms), Linear({}, [1.0])]
    is_malignant = np.array([0.0, 1.0])
    basis = np.stack([logits(term, features) * is_malignant for term in terms], -1)
    penalties = np.array([*[_SCORE_PENALTY] * len(start.weights), _SCORE_BIAS_PENALTY])
    shares, offset = np.column_stack([1 - labels, labels]), logits(start, features) * is_malignant
    return combine([(1.0, start), *zip(fit_blend(basis, shares, np.zeros(len(terms)), penalties, offset), terms)])


def _scored(nodules: Sequence[Observation]) -> list[Observation]:
    return [o for o in nodules if TYPES[o.example.type_index] in SCORED_TYPES and np.isfinite(o.example.malignant)]


def _real(observations: Sequence[Observation]) -> list[Observation]:
    return [one for one in observations if not one.is_simulated]


def _outlined(observations: Sequence[Observation]) -> list[Observation]:
    return [one for one in observations if one.is_outlined]
