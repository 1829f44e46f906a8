"""Draws the training curves of a split."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from noduletype.base.output import whole_file

from .loop import VALIDATION_KEY
from .task import Task


def draw_curves(tasks: Mapping[str, Task], states: Mapping[str, dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(5 * len(tasks), 3.6), layout="constrained")
    for axes, (name, task) in zip(figure.subplots(1, len(tasks), squeeze=False)[0], tasks.items()):
        curve = states[name]["curve"]
        samples = [point["samples"] for point in curve]
        axes.plot(samples, [point["loss"] for point in curve], "k.-", label="training loss")
        for fold in states[name]["best"]:
            label = f"{task.validation_measure} on fold {fold}"
            axes.plot(samples, [point[VALIDATION_KEY][fold] for point in curve], ".-", label=label)
        axes.set(title=name, xlabel="samples")
        axes.legend(frameon=False)
    with whole_file(path) as partial:
        figure.savefig(partial)
