"""Typing as the reference does: estimate the readers' mean ratings, then see which side of its limits they fall on.

Every nodule has a texture and a spiculation rating, so this learns from all, where few are part-solid or spiculated.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noduletype.model.heads import RULE_ORDER, Heads, Linear
from noduletype.model.layers import RATINGS
from noduletype.nodule_type import TYPES

from .linear import combine, fit_logistic, logits, matrix
from .observations import Observation
from .rater import fit_rater

_DECIDED_BY = ("calcified", "texture", "texture", "spiculation")  # for each of `RULE_ORDER`
_RATED = ("calcified", "texture", "spiculation", "malignancy")
_LEAST_RATED = 20
# Fixed, because the networks have seen the training folds and would be trusted too much if these were fitted there.
_SOURCES = {"triplets": 1.0, "densenet": 1.0, "close_ups": 1.0, "measured": 2.0}


def with_rule(heads: Heads, nodules: Sequence[Observation], measurements: Sequence[str]) -> Heads:
    """`heads` with a rater and a rule, or as they are if too few of the nodules have ratings."""
    ratings = {name: np.array([one.example.ratings[RATINGS.index(name)] for one in nodules]) for name in _RATED}
    real = np.array([not one.is_simulated for one in nodules])
    ratings = {name: values for name, values in ratings.items() if np.isfinite(values[real]).sum() >= _LEAST_RATED}
    if not set(_DECIDED_BY) <= set(ratings):
        return heads
    trust = np.array([one.trust for one in nodules])
    rater = fit_rater(measurements, matrix([one.evidence for one in nodules], measurements), ratings, trust)
    evidence = [{**one.evidence, **rater(one.evidence)} for one in nodules]
    sources = {source: share for source, share in _SOURCES.items() if f"{source}.rated_texture" in evidence[0]}
    trust = real * 1.0  # simulations would blunt the limits
    types, steps = np.array([one.example.type_index for one in nodules]), []
    for kind, rating, output in zip(RULE_ORDER, _DECIDED_BY, np.eye(len(RULE_ORDER))):
        shares = {f"{source}.rated_{rating}": [share / sum(sources.values())] for source, share in sources.items()}
        consensus, fits = Linear(shares, [0.0]), types == TYPES.index(kind)
        step = fit_logistic(
            [{rating: mean} for mean in logits(consensus, evidence)], fits * 1.0, [rating], 0.1, trust=trust
        )
        steps.append((output, combine([(step.weights[rating][0], consensus)], step.bias[0])))
        trust = trust * ~fits  # the next step asks only about those that are left
    return replace(heads, rater=rater, rule=combine(steps))
