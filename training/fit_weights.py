"""Trains the networks and fits the heads for one split of the folds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from noduletype.imaging.fingerprints import fingerprints_at
from noduletype.model.networks.parameters import build_networks, new_network, parameters_of
from noduletype.model.networks.runner import Runner
from noduletype.model.training_record import TrainingRecord
from noduletype.model.weights import Weights

from .baselines.published import PublishedTask
from .data.example import Example, has_outlines
from .heads.fit import UNFITTED, fit_heads
from .heads.observations import observe
from .networks.closeup import CloseUpTask
from .networks.compact import CompactTask
from .networks.curves import draw_curves
from .networks.densenet import DenseTask
from .networks.loop import train
from .networks.pretrained import pretrained_close_ups
from .networks.specification import new_specification
from .networks.task import Task
from .settings import RunSettings

FINE_TUNING_RATE = 0.25  # as a share of the usual learning rate


def fit_weights(
    settings: RunSettings,
    start: Weights | None,
    training: Sequence[Example],
    validation: Mapping[int, Sequence[Example]],
    folder: Path,
    device: str,
) -> dict[int, Weights]:
    """Train the networks once, and return a set of weights for each validation fold.

    Each validation fold chooses its own checkpoints and calibrates its own heads.
    """
    start = start or _untrained(settings, training)
    tasks = _tasks(settings, start, training, device)
    states = {name: train(task, validation, folder / f"{name}.pt", settings.seed) for name, task in tasks.items()}
    draw_curves(tasks, states, folder / "curves.png")

    fitted = {}
    for fold, examples in validation.items():
        best = {name: state["best"][fold] for name, state in states.items()}
        parameters = dict(start.parameters)
        for name, task in tasks.items():
            task.network.load_state_dict(best[name]["network"])
            parameters[name] = parameters_of(task.network)
        record: dict[str, Any] = {
            "samples": {name: task.steps * task.batch_size for name, task in tasks.items()},
            "samples_kept": {name: checkpoint["samples"] for name, checkpoint in best.items()},
            "nodules": {"training": len(training), "validation": len(examples)},
        }
        seen = start.training.extended(
            *(fingerprints_at(example.scan(), [example.center_lps]) for example in (*training, *examples))
        )
        weights = replace(start, parameters=parameters, training=seen, record=record, id="", path=None)
        if not settings.is_published:  # a published network answers with its own softmax
            runner = Runner(weights, device)
            heads = fit_heads(observe(runner, training, folder), observe(runner, examples, folder), start.heads)
            weights = replace(weights, heads=heads)
        fitted[fold] = weights
    return fitted


def _untrained(settings: RunSettings, training: Sequence[Example]) -> Weights:
    specification = new_specification(settings.method)
    names = ["triplets"]
    if has_outlines(training) and not settings.is_published:
        names.append("densenet")
    parameters = {}
    for name in names:
        torch.manual_seed(settings.seed)
        parameters[name] = parameters_of(new_network(name, settings.method, specification))
    if settings.pretrained:
        torch.manual_seed(settings.seed)
        parameters["close_ups"] = parameters_of(pretrained_close_ups(settings.pretrained, specification.close_up))
    return Weights(settings.method, specification, parameters, UNFITTED, TrainingRecord(), {})


def _tasks(settings: RunSettings, start: Weights, training: Sequence[Example], device: str) -> dict[str, Task]:
    networks = build_networks(start)
    tasks: dict[str, Task] = {}
    if settings.is_published:
        tasks["triplets"] = PublishedTask(networks["triplets"], training, settings.samples, device, settings.precision)
    else:
        tasks["triplets"] = CompactTask(networks["triplets"], training, settings.samples, device)
    # Fine-tuning without outlines trains the triplets alone: the others need the nodule's edge or its size.
    if start.has_densenet and has_outlines(training):
        tasks["densenet"] = DenseTask(networks["densenet"], training, settings.samples_3d, device)
        if start.has_close_ups:
            tasks["close_ups"] = CloseUpTask(networks["close_ups"], training, settings.samples_close_up, device)
    if settings.start_from:
        for task in tasks.values():
            task.peak_rate *= FINE_TUNING_RATE
    return tasks
