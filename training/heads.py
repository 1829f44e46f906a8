"""Fitting the heads.

What is measured from the outline is weighed on the training folds. The networks have seen those, so how far to trust
them, the calibration and the "no nodule" threshold come from the stopping fold's real scans.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from noduletype.finding import SCORED_TYPES
from noduletype.model.heads import SIZE_EVIDENCE, Heads, Linear
from noduletype.nodule_type import TYPES

from .linear import combine, logits
from .observations import Observation, fit_to
from .type_head import SHAPE, log_probabilities, measurements, triplets_head, type_head
from .type_rule import with_rule

SUSPICION_NAME = "Radiologist-suspicion score"
OUTCOME_NAME = "Outcome-trained malignancy score"
UNFITTED = Heads(log_probabilities("triplets"))

_NODULES_REFUSED = 0.01
_SIZE_SLOPE = 1.5
_PRESENCE_EVIDENCE = (
    *(*SHAPE, "log_short", "log_volume", "outline_peak", "buried", "median_hu"),
    *("densenet.presence", "densenet.presence_at_center"),
)
_SUSPICION_EVIDENCE = (
    *(SIZE_EVIDENCE, "calcium_peak", "densenet.malignancy", "densenet.rated_spiculation"),
    *("triplets.rated_spiculation", "triplets.rated_lobulation", "triplets.rated_texture"),
    *("close_ups.rated_spiculation", "close_ups.rated_lobulation", "close_ups.rated_malignancy"),
    *("measured.rated_spiculation", "measured.rated_malignancy"),
)


def fit_heads(training: Sequence[Observation], stopping: Sequence[Observation], start: Heads) -> Heads:
    """Heads that `start` has are corrected, not replaced. One that the list has nothing to teach stays as it is."""
    stopping = _real(stopping)
    heads = replace(start, type_from_triplets=triplets_head(_nodules(stopping)))
    training, stopping = ([one for one in group if one.is_outlined] for group in (training, stopping))
    nodules = _nodules(training)
    if not (nodules and _nodules(stopping)):
        return heads
    if len(nodules) < len(training):
        heads = replace(heads, presence=_presence_head(training, stopping, start.presence))
    if start.type is None:
        heads = with_rule(heads, nodules, measurements(nodules))
    nodules, stopping = _extended(nodules, heads), _extended(_nodules(stopping), heads)
    return _with_suspicion(replace(heads, type=type_head(nodules, stopping, start.type)), nodules)


def _presence_head(training: Sequence[Observation], stopping: Sequence[Observation], start: Linear | None) -> Linear:
    # Only nodules are simulated, so those clicks could teach that whatever is blurred is a nodule.
    real = _real(training)
    head = fit_to(real, np.array([one.on_nodule for one in real], float), _PRESENCE_EVIDENCE, 10.0, start)
    nodules = [one.evidence for one in _nodules(stopping)]
    # Even odds, unless that would refuse nodules: a missed one costs more than an answer on a vessel.
    # "higher" passes over the lowest, so that one misplaced point cannot switch the check off.
    threshold = min(0.0, np.quantile(logits(head, nodules), _NODULES_REFUSED, method="higher"))
    return combine([(1.0, head)], -threshold)


def _with_suspicion(heads: Heads, nodules: Sequence[Observation]) -> Heads:
    scored = [o for o in nodules if TYPES[o.example.type_index] in SCORED_TYPES and np.isfinite(o.example.malignant)]
    labels = np.array([one.example.malignant for one in scored])
    if len(set(labels)) < 2:
        return heads
    name = OUTCOME_NAME if scored[0].example.has_outcome else SUSPICION_NAME
    start = heads.suspicion if heads.suspicion_name == name else _by_size(scored, labels)
    return replace(heads, suspicion=fit_to(scored, labels, _SUSPICION_EVIDENCE, 15.0, start), suspicion_name=name)


def _by_size(scored: Sequence[Observation], labels: np.ndarray) -> Linear:
    """The score's start. Other evidence also tells the size, so a reader's edit would hardly count without it."""
    typical = np.mean([one.evidence[SIZE_EVIDENCE] for one in scored])
    return Linear({SIZE_EVIDENCE: [_SIZE_SLOPE]}, [logit(labels.mean()) - _SIZE_SLOPE * typical])


def _real(observations: Sequence[Observation]) -> list[Observation]:
    return [one for one in observations if not one.is_simulated]


def _nodules(observations: Sequence[Observation]) -> list[Observation]:
    return [one for one in observations if one.on_nodule]


def _extended(nodules: Sequence[Observation], heads: Heads) -> list[Observation]:
    return [replace(one, evidence=heads.extended(one.evidence)) for one in nodules]
