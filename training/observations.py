"""The evidence of clicks on known places, gathered by the code that users run, for fitting the heads."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from noduletype.examination import examine
from noduletype.geometry import Point, as_point
from noduletype.io.output import write_text
from noduletype.model.heads import SIZE_EVIDENCE, Evidence, Linear
from noduletype.model.runner import Runner
from noduletype.scan import Scan

from .clicks import background_ijk
from .example import Example
from .linear import fit_logistic
from .simulate import other_scanners

_BACKGROUND_CHANCES = {"lung": 0.1, "vessel": 0.5, "chest wall": 0.2, "bone": 0.25}


@dataclass(frozen=True)
class Observation:
    example: Example
    on_nodule: bool
    evidence: Evidence
    is_simulated: bool = False  # the nodule as another scanner would show it

    @property
    def trust(self) -> float:
        """Its weight in a fit. Simulations teach what other scanners do, but must not outvote the real scans."""
        return 0.25 if self.is_simulated else 1.0

    @property
    def is_outlined(self) -> bool:
        return SIZE_EVIDENCE in self.evidence


def observe(runner: Runner, examples: Sequence[Example], cache: Path) -> list[Observation]:
    """Click every nodule, simulations of it, and some background. Finished folds are kept in the folder `cache`."""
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
    """`fit_logistic` on those of `names` that the weights in hand yield."""
    evidence, trust = [one.evidence for one in clicks], np.array([one.trust for one in clicks])
    return fit_logistic(evidence, targets, [name for name in names if name in evidence[0]], penalty, start, trust)


def _from_cache(example: Example, on_nodule: bool, evidence: dict[str, Any], is_simulated: bool) -> Observation:
    arrays = {name: np.array(value) if isinstance(value, list) else value for name, value in evidence.items()}
    return Observation(example, on_nodule, arrays, is_simulated)


def _clicks(runner: Runner, example: Example) -> list[dict[str, Any]]:
    def click(scan: Scan, point_lps: Point, *, on_nodule: bool, is_simulated: bool = False) -> dict[str, Any]:
        found = examine(scan, point_lps, runner).evidence
        evidence = {name: np.round(value, 5).tolist() for name, value in found.items()}
        return {"on_nodule": on_nodule, "evidence": evidence, "is_simulated": is_simulated}

    rng, clicks = example.rng(), [click(example.scan(), example.center_lps, on_nodule=True)]
    if runner.weights.densenet:
        for tissue, points_ijk in background_ijk(example).items():
            if rng.random() < _BACKGROUND_CHANCES[tissue]:
                clicks.append(click(example.scan(), as_point(points_ijk[-1] + example.origin_lps), on_nodule=False))
        for hu_kji in other_scanners(example.hu_kji, rng):
            clicks.append(click(example.scan(hu_kji), example.center_lps, on_nodule=True, is_simulated=True))
    return clicks
