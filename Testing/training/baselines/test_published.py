"""The training recipe of Ciompi et al."""

import numpy as np
import pytest
import torch

from noduletype.model.networks.triplets import PublishedNetwork
from training.baselines.published import PublishedTask, balanced_triplets
from training.data.dataset import load_examples
from training.networks.specification import new_specification
from training_samples import run, write_list


def test_the_published_recipe(rows, tmp_path):
    examples = load_examples(write_list(tmp_path, rows), None, 0)[1:]
    counts = np.bincount([example.type_index for example, _, _ in balanced_triplets(examples)])
    assert counts[counts > 0] == pytest.approx(5000, abs=4)
    task = PublishedTask(PublishedNetwork(new_specification("published-1").triplets), examples, None, "cpu")
    epoch = counts.sum() * 16 // 256
    assert (task.steps, len(task.check_steps())) == (200 * epoch, 200)
    assert [task.rate(n * epoch) for n in (49, 50, 199)] == pytest.approx([1e-3, 1e-3 / 3, 1e-3 / 27])


def test_mixed_precision_gives_nearly_the_same_gradient(rows, tmp_path, capsys):
    listed = write_list(tmp_path, rows)
    task = PublishedTask(
        PublishedNetwork(new_specification("published-1").triplets), load_examples(listed, None, 0), None, "cpu"
    )
    task.batch_size, gradients = 32, []
    task.network.eval()
    for task.precision in ("float32", "bfloat16"):
        loss = sum(task.losses(0, np.random.default_rng(0)))
        gradients.append(torch.autograd.grad(loss, task.network.merge[0].weight)[0].flatten())
    assert not torch.equal(*gradients) and torch.cosine_similarity(*gradients, dim=0) > 0.95
    assert run("cross-validate", listed, "--method", "svm-intensity", "--precision", "bfloat16") == 2
    assert "is for the networks" in capsys.readouterr().err
