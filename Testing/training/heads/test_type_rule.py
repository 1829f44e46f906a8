"""The rating regressor and the rule, on made-up features whose ratings are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from noduletype.model.feature_names import RATINGS
from noduletype.nodule_type import TYPES, NoduleType
from training.heads.fit import UNFITTED
from training.heads.observations import Observation
from training.heads.type_rule import with_rule

MEASUREMENTS = ("median_hu", "calcium_share", "axial.tortuosity")


def nodule(density, calcium, roughness, rated=True):
    ratings = dict.fromkeys(RATINGS, np.nan)
    if rated:
        ratings.update(texture=np.tanh(2 * density), calcified=calcium, spiculation=roughness**2)
    fits = {"calcified": calcium > 0.6, "non-solid": density < -0.4, "part-solid": density < 0.1}
    kind = next((kind for kind, fit in fits.items() if fit), "spiculated" if roughness**2 > 0.5 else "solid")
    example = SimpleNamespace(ratings=list(ratings.values()), type_index=TYPES.index(NoduleType(kind)))
    return Observation(example, True, dict(zip(MEASUREMENTS, (density, calcium, roughness))))


def nodules(count, seed, rated=True):
    return [nodule(*values, rated) for values in np.random.default_rng(seed).uniform(-1, 1, (count, 3))]


def test_new_nodules_are_typed_by_their_ratings_even_if_some_in_the_list_have_none():
    heads = with_rule(UNFITTED, nodules(500, 0) + nodules(100, 1, rated=False), MEASUREMENTS)
    right = []
    for one in nodules(200, 2):
        features = heads.with_derived(one.features)
        probabilities = {index: np.exp(features[f"rule.{kind}"]).item() for index, kind in enumerate(TYPES)}
        assert probabilities.pop(TYPES.index(NoduleType.PERIFISSURAL)) == probabilities[0]
        assert sum(probabilities.values()) == pytest.approx(1, abs=0.001)
        right.append(max(probabilities, key=probabilities.get) == one.example.type_index)
    assert np.mean(right) > 0.9


def test_a_list_with_few_ratings_gets_no_rule():
    assert with_rule(UNFITTED, nodules(10, 0) + nodules(100, 1, rated=False), MEASUREMENTS) == UNFITTED
