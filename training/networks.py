"""From examples to weights files, for one split."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from noduletype.model.densenet import DenseNet
from noduletype.model.runner import Runner
from noduletype.model.triplets import TRIPLET_NETWORKS, PublishedNetwork
from noduletype.model.weights import Weights, patient_key

from .curves import draw_curves
from .example import Example
from .heads import UNFITTED, fit_heads
from .loop import train
from .observations import observe
from .pretrained import pretrained_close_ups
from .settings import Settings
from .tasks.base import Task
from .tasks.closeup import CloseUpTask
from .tasks.compact import CompactTask
from .tasks.dense import DenseTask
from .tasks.published import PublishedTask

FINE_TUNING_RATE = 0.25


def fit_weights(
    settings: Settings,
    start: Weights | None,
    training: Sequence[Example],
    stopping: Mapping[int, Sequence[Example]],
    folder: Path,
    device: str,
) -> dict[int, Weights]:
    """Train once; then each stopping fold picks its own checkpoints and calibrates its own heads."""
    weights = copy.deepcopy(start) if start else _untrained(settings, training)
    tasks = _tasks(settings, weights, training, device)
    states = {name: train(task, stopping, folder / f"{name}.pt", settings.seed) for name, task in tasks.items()}
    draw_curves(tasks, states, folder / "curves.png")

    fitted = {}
    for fold, examples in stopping.items():
        best = {name: state["best"][fold] for name, state in states.items()}
        for name, task in tasks.items():
            task.network.load_state_dict(best[name]["network"])
        kept = {name: choice["samples"] for name, choice in best.items()}
        record: dict[str, Any] = {
            "samples": {name: task.steps * task.batch_size for name, task in tasks.items()},
            "samples_kept": kept,
            "nodules": {"training": len(training), "stopping": len(examples)},
        }
        heads = weights.heads
        if not isinstance(weights.triplets, PublishedNetwork):  # which answers with its own softmax
            runner, cache = Runner(weights, device), folder / "-".join(["clicks", *map(str, kept.values())])
            heads = fit_heads(observe(runner, training, cache), observe(runner, examples, cache), weights.heads)
        patients = weights.patients | {patient_key(example.patient) for example in (*training, *examples)}
        fitted[fold] = replace(copy.deepcopy(weights), heads=heads, patients=patients, record=record)
    return fitted


def _untrained(settings: Settings, training: Sequence[Example]) -> Weights:
    torch.manual_seed(settings.seed)
    triplets = TRIPLET_NETWORKS[settings.method]()
    torch.manual_seed(settings.seed)
    densenet = DenseNet() if has_outlines(training) and not isinstance(triplets, PublishedNetwork) else None
    torch.manual_seed(settings.seed)
    close_ups = pretrained_close_ups(settings.pretrained) if settings.pretrained else None
    return Weights(settings.method, triplets, densenet, UNFITTED, frozenset(), {}, close_ups=close_ups)


def _tasks(settings: Settings, weights: Weights, training: Sequence[Example], device: str) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    if isinstance(weights.triplets, PublishedNetwork):
        tasks["triplets"] = PublishedTask(weights.triplets, training, settings.samples, device, settings.precision)
    else:
        tasks["triplets"] = CompactTask(weights.triplets, training, settings.samples, device)
    # Fine-tuning without outlines trains the triplets alone: the others need the nodule's edge or its size.
    if weights.densenet and has_outlines(training):
        tasks["densenet"] = DenseTask(weights.densenet, training, settings.samples_3d, device)
        if weights.close_ups:
            tasks["close_ups"] = CloseUpTask(weights.close_ups, training, settings.samples_close_up, device)
    if settings.start_from:
        for task in tasks.values():
            task.peak_rate *= FINE_TUNING_RATE
    return tasks


def has_outlines(examples: Sequence[Example]) -> bool:
    return any(example.outline_kji is not None for example in examples)
