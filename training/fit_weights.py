"""Trains the networks and fits the heads for one split of the folds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from noduletype.analysis.examination import examine
from noduletype.imaging.fingerprints import fingerprints_at
from noduletype.model.feature_names import RATINGS
from noduletype.model.heads import Heads
from noduletype.model.networks.parameters import new_network, parameters_of, with_parameters
from noduletype.model.networks.runner import Runner
from noduletype.model.training_record import TrainingRecord
from noduletype.model.weights import Weights
from noduletype.ratings import SHOWN_RATINGS

from .baselines.published import PublishedTask
from .data.example import Example, has_outlines
from .heads.fit import UNFITTED, ablated_heads, fit_heads
from .heads.observations import observe
from .heads.type_head import free_votes
from .networks.curves import draw_curves
from .networks.densenet import DenseTask
from .networks.loop import train
from .networks.pretrained import pretrained_view_network
from .networks.sites import Sites
from .networks.specification import new_specification
from .networks.task import Task
from .networks.views import ViewTask
from .settings import RunSettings

FINE_TUNING_RATE = 0.25  # as a share of the usual learning rate
FINE_TUNING_SAMPLES = 32_000
_MIN_RATED_NODULES = 20
_FINGERPRINTS_PER_CHEST = 10


class FittedWeights(NamedTuple):
    weights: Weights
    ablations: dict[str, Heads]  # heads that leave out a source of the type, or have only one, by their conditions


def fit_weights(
    settings: RunSettings,
    start: Weights | None,
    training: Sites,
    validation: Mapping[int, Sequence[Example]],
    folder: Path,
    device: str,
) -> dict[int, FittedWeights]:
    """Train the networks once, and return a set of weights for each validation fold.

    Each validation fold chooses its own checkpoints and calibrates its own heads.
    """
    if start and start.has_densenet:
        training = replace(training, examples=_with_sizes(training.examples, start))
    start = start or _untrained(settings, training.examples)
    tasks = _tasks(settings, start, training, device)
    states = {name: train(task, validation, folder / f"{name}.pt", settings.seed) for name, task in tasks.items()}
    draw_curves(tasks, states, folder / "curves.png")
    seen = start.training.extended(*_fingerprints(training))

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
            "nodules": {"training": len(training.examples), "validation": len(examples)},
            "whole_scans": len(training.chests),
        }
        with_fold = seen.extended(*_fingerprints(Sites(examples)))
        weights, ablations = replace(start, parameters=parameters, training=with_fold, id="", path=None), {}
        if not settings.is_published:  # a published network answers with its own softmax
            runner = Runner(weights, "cpu")
            clicks = observe(runner, training.examples, folder), observe(runner, examples, folder)
            is_rated = start.heads.estimates_ratings or _are_rated(training.examples)
            weights = replace(weights, heads=replace(fit_heads(*clicks, start.heads), estimates_ratings=is_rated))
            if start.heads.type is None and weights.heads.type:
                ablations, record["free_votes"] = ablated_heads(*clicks, weights.heads), free_votes(*clicks)
        fitted[fold] = FittedWeights(replace(weights, record=record), ablations)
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
        parameters["triplets"] = parameters_of(pretrained_view_network(settings.pretrained, specification.triplets))
    return Weights(settings.method, specification, parameters, UNFITTED, TrainingRecord(), {})


def _tasks(settings: RunSettings, start: Weights, training: Sites, device: str) -> dict[str, Task]:
    """Return the tasks in the order of their training: the view network learns from the outline network's mistakes."""

    def network(name: str) -> torch.nn.Module:
        return with_parameters(new_network(name, start.network, start.specification), start, name)

    def trained_runner() -> Runner:
        trained = {name: parameters_of(task.network) for name, task in tasks.items()}
        return Runner(replace(start, parameters={**start.parameters, **trained}), "cpu")

    tasks: dict[str, Task] = {}
    by_default = FINE_TUNING_SAMPLES if settings.start_from else None
    if start.has_densenet and has_outlines(training.examples):
        tasks["densenet"] = DenseTask(
            network("densenet"),
            start.specification.search,
            training,
            settings.samples_3d or by_default,
            device,
            settings.precision,
        )
    if settings.is_published:
        examples = training.examples
        tasks["triplets"] = PublishedTask(network("triplets"), examples, settings.samples, device, settings.precision)
    else:
        samples = settings.samples or by_default
        tasks["triplets"] = views = ViewTask(
            network("triplets"), training, samples, device, settings.precision, fits_views=start.has_densenet
        )
        if start.has_densenet:
            views.learn_from_searches(trained_runner)
    if settings.start_from:
        for task in tasks.values():
            task.peak_rate *= FINE_TUNING_RATE
    return tasks


def _with_sizes(examples: Sequence[Example], weights: Weights) -> list[Example]:
    """Measure the nodules that have neither a size nor an outline, so that their views are fitted as a click's are."""
    runner = Runner(weights, "cpu")

    def sized(example: Example) -> Example:
        if math.isfinite(example.long_mm) or example.outline_kji is not None:
            return example
        size = examine(example.scan(), example.center_lps, runner).size
        return replace(example, long_mm=size.long_mm) if size else example

    return list(map(sized, examples))


def _are_rated(examples: Sequence[Example]) -> bool:
    """Tell whether enough nodules have the ratings that a reader is shown, for the network to learn them."""
    columns = [RATINGS.index(name) for name in SHOWN_RATINGS]
    return sum(bool(np.isfinite(example.ratings[columns]).all()) for example in examples) >= _MIN_RATED_NODULES


def _fingerprints(sites: Sites) -> list[np.ndarray]:
    places = [(example.scan(), [example.center_lps]) for example in sites.examples]
    for chest in sites.chests:
        points_ijk = chest.background_ijk["vessel"][:_FINGERPRINTS_PER_CHEST]
        places.append((chest.scan(), list(points_ijk + chest.origin_lps)))
    return [fingerprints_at(scan, points_lps) for scan, points_lps in places]
