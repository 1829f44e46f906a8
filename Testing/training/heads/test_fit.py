"""Fitting the heads, and the cache of the features that they are fitted to."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from noduletype.model.feature_names import UnknownFeatureError
from training.data.dataset import load_examples
from training.heads import observations
from training.heads.fit import _PRESENCE_FEATURES, _presence_head
from training.heads.observations import Observation, fit_to
from training_samples import write_list


def test_one_misplaced_point_in_the_validation_fold_does_not_switch_off_no_nodule():
    def features(logit):
        return {**dict.fromkeys(_PRESENCE_FEATURES, 0.0), "densenet.presence": logit}

    def clicks(on_nodule, *logits):
        return [Observation(None, on_nodule, features(logit)) for logit in logits]

    training = clicks(True, *range(1, 9)) + clicks(False, *range(-8, 0))
    assert _presence_head(training, clicks(True, -7, 3, 4, 5), None)(features(-2)) < 0
    assert _presence_head(training, clicks(True, -4, -3, 4, 5), None)(features(-2)) > 0


def test_a_misspelt_feature_is_an_error_and_only_those_of_an_optional_part_may_be_absent():
    clicks, targets = [Observation(None, True, {"grain": value}) for value in (0.0, 1.0)], np.array([0.0, 1.0])
    assert list(fit_to(clicks, targets, ["grain", "close_ups.solid"], 1.0).weights) == ["grain"]
    with pytest.raises(UnknownFeatureError, match=r"close_ups\.soild"):
        fit_to(clicks, targets, ["grain", "close_ups.soild"], 1.0)
    with pytest.raises(KeyError, match="flatness"):
        fit_to(clicks, targets, ["grain", "flatness"], 1.0)


def test_cached_features_are_reused_only_by_the_same_code_and_networks(rows, tmp_path, analyzer):
    examples, weights = load_examples(write_list(tmp_path, rows), None, 0)[:1], analyzer.runner.weights

    def is_examined(weights):
        with mock.patch.object(observations, "_clicks", return_value=[]) as clicks:
            observations.observe(mock.Mock(weights=weights), examples, tmp_path)
        return clicks.called

    assert [is_examined(weights), is_examined(weights)] == [True, False]
    with mock.patch.object(observations, "source_digest", return_value="other code"):
        assert is_examined(weights)
    assert is_examined(replace(weights, specification=replace(weights.specification, cube_half_mm=26)))
    triplets = {name: tensor + 1 for name, tensor in weights.parameters["triplets"].items()}
    assert is_examined(replace(weights, parameters={**weights.parameters, "triplets": triplets}))
