"""Fitting the heads, and the cache of the features that they are fitted to."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from noduletype.model.feature_names import UnknownFeatureError
from noduletype.model.heads import Linear
from training.data.dataset import load_examples
from training.heads import observations
from training.heads.fit import _presence_head
from training.heads.observations import Observation, fit_to
from training_samples import write_list


def test_one_misplaced_point_in_the_validation_fold_does_not_switch_off_no_nodule():
    def nodules(*logits):
        return [Observation(None, {"densenet.presence": logit}) for logit in logits]

    network = Linear({"densenet.presence": [1.0]}, [0.0])
    assert _presence_head(nodules(-7, 3, 4, 5), network)({"densenet.presence": -2}) < 0
    assert _presence_head(nodules(-4, -3, 4, 5), network)({"densenet.presence": -2}) > 0


def test_a_misspelt_feature_is_an_error():
    clicks = [Observation(None, {"flatness": value}) for value in (0.0, 1.0)]
    with pytest.raises(UnknownFeatureError, match="flatnes"):
        fit_to(clicks, np.array([0.0, 1.0]), ["flatnes"], 1.0)


def test_cached_features_are_reused_only_by_the_same_code_and_networks(rows, tmp_path, analyzer):
    examples, weights = load_examples(write_list(tmp_path, rows), None, 0)[:1], analyzer.runner.weights

    def is_examined(weights):
        with mock.patch.object(observations, "_clicks", return_value=[]) as clicks:
            observations.observe(mock.Mock(weights=weights), examples, tmp_path)
        return clicks.called

    assert [is_examined(weights), is_examined(weights)] == [True, False]
    with mock.patch.object(observations, "source_digest", return_value="other code"):
        assert is_examined(weights)
    assert is_examined(
        replace(
            weights,
            specification=replace(weights.specification, crop=replace(weights.specification.crop, nodule_voxels=9)),
        )
    )
    triplets = {name: tensor + 1 for name, tensor in weights.parameters["triplets"].items()}
    assert is_examined(replace(weights, parameters={**weights.parameters, "triplets": triplets}))
