"""The training loop."""

from unittest import mock

import pytest
import torch

from noduletype.model.networks.triplets import CompactNetwork
from training.data.dataset import load_examples
from training.networks import loop
from training.networks.compact import CompactTask
from training.networks.specification import new_specification
from training_samples import write_list


def test_a_killed_run_resumes_to_the_very_same_weights(rows, tmp_path):
    examples = load_examples(write_list(tmp_path, rows), None, 0)

    def trained(name):
        torch.manual_seed(0)
        task = CompactTask(CompactNetwork(new_specification("compact").triplets), examples[3:], 160, "cpu")
        return loop.train(task, {0: examples[:3]}, tmp_path / name, seed=1)["network"]

    step = loop._step

    def dying(task, optimizer, number, seed):
        if number == 3:
            raise KeyboardInterrupt
        return step(task, optimizer, number, seed)

    with mock.patch.object(loop, "_step", dying), pytest.raises(KeyboardInterrupt):
        trained("killed.pt")
    with mock.patch.object(loop, "_step", wraps=step) as steps:
        resumed = trained("killed.pt")
    assert steps.call_count == 2
    assert all(torch.equal(tensor, resumed[name]) for name, tensor in trained("whole.pt").items())
