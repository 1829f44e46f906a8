"""The training loop."""

from unittest import mock

import pytest
import torch

from noduletype.model.networks.densenet import DenseNet
from noduletype.model.networks.triplets import ViewNetwork
from training.data.dataset import load_examples
from training.networks import loop
from training.networks.densenet import DenseTask
from training.networks.sites import Sites
from training.networks.specification import new_specification
from training.networks.views import ViewTask
from training_samples import write_list

SPEC = new_specification("compact")
TASKS = {
    "views": lambda sites: ViewTask(ViewNetwork(SPEC.triplets), sites, 160, "cpu"),
    "outline": lambda sites: DenseTask(DenseNet(SPEC.crop), SPEC.search, sites, 80, "cpu"),
}


@pytest.mark.parametrize("new_task", TASKS.values(), ids=TASKS)
def test_a_killed_run_resumes_to_the_very_same_weights(rows, tmp_path, new_task):
    examples = load_examples(write_list(tmp_path, rows), None, 0)[:9]

    def trained(name):
        torch.manual_seed(0)
        task = new_task(Sites(examples[3:]))
        if task.memory is not None:
            task.memory = [[0, 10.0 + index / 10, 10.0, 10.0, 6.0] for index in range(60)]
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
