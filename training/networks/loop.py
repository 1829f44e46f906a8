"""The training loop of every network. It is seeded, can be resumed, and picks checkpoints by validation folds."""

from __future__ import annotations

import copy
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from noduletype.base.output import whole_file

from ..data.example import Example
from .task import Task

_SAVE_EVERY_S = 30.0
VALIDATION_KEY = "stopping"  # of the validation measures in a curve's points; released checkpoints use this word


def train(task: Task, validation: Mapping[int, Sequence[Example]], checkpoint: Path, seed: int) -> dict[str, Any]:
    """Run a task, or what is left of it. Returns the `curve`, and under `best` each validation fold's checkpoint."""
    optimizer = task.optimizer()
    state: dict[str, Any] = {"step": 0, "curve": [], "best": {}, "losses": []}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        task.network.load_state_dict(state["network"])
        if state["step"] < task.steps:
            optimizer.load_state_dict(state["optimizer"])
            task.memory = state.get("memory")
    checks, saved_at = set(task.check_steps()), time.monotonic()
    while state["step"] < task.steps:
        state["losses"].append(_step(task, optimizer, state["step"], seed))
        state["step"] += 1
        if state["step"] in checks:
            _check(task, validation, state)
        if state["step"] in checks or time.monotonic() - saved_at > _SAVE_EVERY_S:
            state.update(
                network=task.network.state_dict(),
                optimizer=optimizer.state_dict() if state["step"] < task.steps else {},
            )
            state["memory"] = task.memory
            with whole_file(checkpoint) as partial:
                torch.save(state, partial)
            saved_at = time.monotonic()
            recent = np.mean(state["losses"][-50:])
            print(f"{checkpoint.stem}: step {state['step']} of {task.steps}, loss {recent:.3f}", flush=True)
    return state


def _step(task: Task, optimizer: torch.optim.Optimizer, step: int, seed: int) -> float:
    # Seeded by the step, so that a resumed run is the same as an unbroken one.
    rng = np.random.default_rng([seed, step])
    torch.manual_seed(int(rng.integers(2**62)))
    for group in optimizer.param_groups:
        group["lr"] = task.rate(step)
    task.network.train()
    optimizer.zero_grad()
    total = 0.0
    for loss in task.losses(step, rng):
        loss.backward()
        total += loss.item()
    optimizer.step()
    return total


def _check(task: Task, validation: Mapping[int, Sequence[Example]], state: dict[str, Any]) -> None:
    task.network.eval()
    with torch.no_grad():
        measures = {fold: task.validate(examples) for fold, examples in validation.items()}
    samples = state["step"] * task.batch_size
    since = state["curve"][-1]["samples"] // task.batch_size if state["curve"] else 0
    state["curve"].append(
        {"samples": samples, "loss": float(np.mean(state["losses"][since:])), VALIDATION_KEY: measures}
    )
    for fold, measure in measures.items():
        print(f"  after {samples} samples, {task.validation_measure} on fold {fold}: {measure:.3f}", flush=True)
        if not task.stops_early or fold not in state["best"] or measure <= state["best"][fold]["measure"]:
            network = copy.deepcopy(task.network.state_dict())
            state["best"][fold] = {"measure": measure, "samples": samples, "network": network}
