"""Clicks on places whose truth is known, and collects their features with the code that users run."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from noduletype.analysis.examination import examine
from noduletype.base.output import write_text
from noduletype.imaging.scan import Scan
from noduletype.model.feature_names import LOG_LONG, Features, known
from noduletype.model.heads import Linear
from noduletype.model.networks.runner import Runner
from noduletype.model.weights import Weights

from ..data.example import Example
from ..data.simulate import other_scanner
from ..settings import source_digest
from .linear import fit_logistic


@dataclass(frozen=True)
class Observation:
    """The features of one click, on an example's nodule."""

    example: Example
    features: Features
    is_simulated: bool = False  # the nodule as another scanner would show it

    @property
    def sample_weight(self) -> float:
        """Return the click's weight in a fit.

        Simulations teach what other scanners do, but must not outweigh real scans.
        """
        return 0.25 if self.is_simulated else 1.0

    @property
    def is_outlined(self) -> bool:
        return LOG_LONG in self.features


def observe(runner: Runner, examples: Sequence[Example], folder: Path) -> list[Observation]:
    """Click every nodule, and a simulation of it.

    Finished folds are cached in `folder`, and reused only by the same networks under the same source code.
    """
    cache = folder / f"features-{_cache_key(runner.weights)}"
    observations = []
    for fold in sorted({example.fold for example in examples}):
        members = {example.id: example for example in examples if example.fold == fold}
        path = cache / f"fold-{fold}.json"
        if not path.exists():
            print(f"heads: examining fold {fold}", flush=True)
            write_text(path, json.dumps({name: _clicks(runner, example) for name, example in members.items()}))
        for name, clicks in json.loads(path.read_bytes()).items():
            observations += [_from_cache(members[name], **click) for click in clicks]
    return observations


def fit_to(
    clicks: Sequence[Observation],
    targets: np.ndarray,
    names: Sequence[str],
    penalty: float,
    start: Linear | None = None,
) -> Linear:
    """Run `fit_logistic` on the named features of some clicks, with their sample weights."""
    sample_weights = np.array([click.sample_weight for click in clicks])
    return fit_logistic([click.features for click in clicks], targets, known(names), penalty, start, sample_weights)


def _cache_key(weights: Weights) -> str:
    digest = hashlib.sha256(f"{source_digest()} {weights.specification}".encode())
    for tensors in weights.parameters.values():
        for tensor in tensors.values():
            digest.update(tensor.tobytes())
    return digest.hexdigest()[:12]


def _from_cache(example: Example, features: dict[str, Any], is_simulated: bool) -> Observation:
    arrays = {name: np.array(value) if isinstance(value, list) else value for name, value in features.items()}
    return Observation(example, arrays, is_simulated)


def _clicks(runner: Runner, example: Example) -> list[dict[str, Any]]:
    def click(scan: Scan, *, is_simulated: bool) -> dict[str, Any]:
        features = examine(scan, example.center_lps, runner).features
        rounded = {name: np.round(value, 5).tolist() for name, value in features.items()}
        return {"features": rounded, "is_simulated": is_simulated}

    clicks = [click(example.scan(), is_simulated=False)]
    if runner.weights.has_densenet:
        clicks.append(click(example.scan(other_scanner(example.hu_kji, example.rng())), is_simulated=True))
    return clicks
