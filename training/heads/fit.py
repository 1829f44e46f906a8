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
from noduletype.model.feature_names import LOG_LONG, PRESENCE_AT_CENTER, SHAPE
from noduletype.model.heads import Heads, Linear
from noduletype.nodule_type import TYPES

from .linear import combine, logits
from .observations import Observation, fit_to
from .type_head import log_probabilities, triplets_head, type_head
from .type_rule import with_rule

SUSPICION_NAME = "Radiologist-suspicion score"
OUTCOME_NAME = "Outcome-trained malignancy score"
UNFITTED = Heads(log_probabilities("triplets"))

_MAX_SHARE_REJECTED = 0.01
_SIZE_SLOPE = 1.5
_PRESENCE_FEATURES = (
    *(*SHAPE, "log_short", "log_volume", "outline_peak", "buried", "median_hu"),
    *("densenet.presence", PRESENCE_AT_CENTER),
)
_SUSPICION_FEATURES = (
    *(LOG_LONG, "calcium_peak", "densenet.malignancy", "densenet.rated_spiculation"),
    *("triplets.rated_spiculation", "triplets.rated_lobulation", "triplets.rated_texture"),
    *("close_ups.rated_spiculation", "close_ups.rated_lobulation", "close_ups.rated_malignancy"),
    *("measured.rated_spiculation", "measured.rated_malignancy"),
)


def fit_heads(training: Sequence[Observation], validation: Sequence[Observation], start: Heads) -> Heads:
    """Fit the heads. One that `start` has is corrected, or stays as it is if the list has no labels for it."""
    validation = _real(validation)
    heads = replace(start, type_from_triplets=triplets_head(_nodules(validation)))
    training, validation = ([one for one in group if one.is_outlined] for group in (training, validation))
    nodules = _nodules(training)
    if not (nodules and _nodules(validation)):
        return heads
    if len(nodules) < len(training):
        heads = replace(heads, presence=_presence_head(training, validation, start.presence))
    if start.type is None:
        heads = with_rule(heads, nodules)
    nodules, validation = _with_derived(nodules, heads), _with_derived(_nodules(validation), heads)
    return _with_suspicion(replace(heads, type=type_head(nodules, validation, start.type)), nodules)


def _presence_head(training: Sequence[Observation], validation: Sequence[Observation], start: Linear | None) -> Linear:
    # Only nodules are simulated, so those clicks could teach that whatever is blurred is a nodule.
    real = _real(training)
    head = fit_to(real, np.array([one.on_nodule for one in real], float), _PRESENCE_FEATURES, 10.0, start)
    nodules = [one.features for one in _nodules(validation)]
    # We answer "no nodule" below a probability of 0.5. If that would reject too many of the validation nodules, the
    # threshold is lowered, because a missed nodule costs more than an answer on a vessel. The method "higher" skips the
    # lowest nodule, so that one misplaced point cannot switch the check off.
    threshold = min(0.0, np.quantile(logits(head, nodules), _MAX_SHARE_REJECTED, method="higher"))
    return combine([(1.0, head)], -threshold)


def _with_suspicion(heads: Heads, nodules: Sequence[Observation]) -> Heads:
    scored = [o for o in nodules if TYPES[o.example.type_index] in SCORED_TYPES and np.isfinite(o.example.malignant)]
    labels = np.array([one.example.malignant for one in scored])
    if len(set(labels)) < 2:
        return heads
    name = OUTCOME_NAME if scored[0].example.has_outcome else SUSPICION_NAME
    start = heads.suspicion if heads.suspicion_name == name else _by_size(scored, labels)
    return replace(heads, suspicion=fit_to(scored, labels, _SUSPICION_FEATURES, 15.0, start), suspicion_name=name)


def _by_size(scored: Sequence[Observation], labels: np.ndarray) -> Linear:
    """Make a score from size alone, for the fit to start from.

    Other features also reflect the size. Without this start, a reader's edit of the size would hardly move the score.
    """
    typical = np.mean([one.features[LOG_LONG] for one in scored])
    return Linear({LOG_LONG: [_SIZE_SLOPE]}, [logit(labels.mean()) - _SIZE_SLOPE * typical])


def _real(observations: Sequence[Observation]) -> list[Observation]:
    return [one for one in observations if not one.is_simulated]


def _nodules(observations: Sequence[Observation]) -> list[Observation]:
    return [one for one in observations if one.on_nodule]


def _with_derived(nodules: Sequence[Observation], heads: Heads) -> list[Observation]:
    return [replace(one, features=heads.with_derived(one.features)) for one in nodules]
