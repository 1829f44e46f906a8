"""One run: four networks that each leave out two folds, their figures, and the weights that hold all four."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noduletype.analysis.detection import Detector
from noduletype.analysis.lungs import find_lungs
from noduletype.base.output import write_text
from noduletype.errors import InputError
from noduletype.model.detector_weights import DetectorWeights, load_detector_weights, save_detector_weights
from noduletype.model.networks.device import working_device
from noduletype.model.networks.parameters import parameters_of

from ..data.marks import ScanCase
from ..data.splits import CROSS_VALIDATION, Split
from .cases import CubeCase, read_cases
from .crops import INPUTS
from .figures import Searched, nodule_figures, tumour_figures
from .fitting import fit
from .froc import threshold_at
from .sampler import BATCH_SIZE, Sampler, cube_source, scan_source

DEFAULT_SAMPLES = 96_000
DEFAULT_FALSE_MARKS = 2.0  # a scan, at the weights' own threshold


@dataclass(frozen=True)
class DetectorSettings:
    nodules: Path
    scans: Path
    marks: Path
    samples: int
    precision: str
    seed: int

    def record(self) -> dict[str, Any]:
        """Describe the run, with the tables by name and checksum."""
        tables = {"nodules": self.nodules, "scans": self.scans, "marks": self.marks}
        named = {
            role: f"{path.name} sha256:{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
            for role, path in tables.items()
        }
        return {**named, "samples": self.samples, "precision": self.precision, "seed": self.seed}


def run_detector(
    settings: DetectorSettings, folder: Path, device: str | None, tuned_on: Collection[int] = ()
) -> tuple[Path, dict[str, Any]]:
    """Train the networks that the folder still lacks, and score them. Return the weights' path and the figures."""
    if settings.samples < BATCH_SIZE or settings.seed < 0:
        raise InputError(f"Training needs at least {BATCH_SIZE} samples, and a seed from 0.")
    device = working_device(device)
    cubes, scans = read_cases(settings.nodules, settings.scans, settings.marks, settings.seed)
    marked_scans = [scan for scan in scans if scan.is_fully_marked]
    _check_scans(settings, marked_scans, tuned_on)
    folder.mkdir(parents=True, exist_ok=True)

    members, searched_cubes, searched_scans = [], [], []
    for split in CROSS_VALIDATION:
        path = folder / f"{split.name}.npz"
        if not path.exists():
            print(f"Training {split.name}", flush=True)
            save_detector_weights(path, _trained(settings, split, cubes, marked_scans, device))
        members.append(load_detector_weights(path))
        if members[-1].record != settings.record():
            raise InputError(f"{folder} holds a run with other tables or settings. Choose a new --out.")
        detector = Detector(path, device)
        searched_cubes += [_searched(detector, cube) for cube in cubes if cube.fold in split.held_out]
        searched_scans += [_searched(detector, scan) for scan in marked_scans if scan.fold in split.held_out]

    false = [detection for scan in searched_scans for detection in scan.outcome.false]
    min_detection = round(threshold_at(false, len(searched_scans), DEFAULT_FALSE_MARKS), 2)
    parameters = {name: arrays for member in members for name, arrays in member.parameters.items()}
    path = folder / "detector.npz"
    save_detector_weights(path, DetectorWeights(INPUTS, parameters, min_detection, settings.record()))

    detector = Detector(path, device)
    reported_cubes = [each for each in searched_cubes if each.case.fold not in tuned_on]
    reported_scans = [each for each in searched_scans if each.case.fold not in tuned_on]
    figures = {
        "min_detection": min_detection,
        **nodule_figures(reported_cubes, reported_scans, min_detection),
        "tumours": tumour_figures([_searched(detector, s) for s in scans if not s.is_fully_marked], min_detection),
    }
    write_text(folder / "figures.json", json.dumps(figures, indent=1))
    return path, figures


def _check_scans(settings: DetectorSettings, scans: Sequence[ScanCase], tuned_on: Collection[int]) -> None:
    for split in CROSS_VALIDATION:
        if all(scan.fold in split.held_out for scan in scans):
            raise InputError(f"{settings.scans} has no fully marked scan to train on outside folds {split.held_out}.")
    if all(scan.fold in tuned_on for scan in scans):
        raise InputError(f"{settings.scans} has no fully marked scan to report on outside the folds of --tuned-on.")


def _trained(
    settings: DetectorSettings, split: Split, cubes: Sequence[CubeCase], scans: Sequence[ScanCase], device: str
) -> DetectorWeights:
    cubes = [cube for cube in cubes if cube.fold not in split.held_out]
    scans = [scan for scan in scans if scan.fold not in split.held_out]
    sampler = Sampler(list(map(cube_source, cubes)), [cube.type for cube in cubes], list(map(scan_source, scans)))
    seed = settings.seed * len(CROSS_VALIDATION) + CROSS_VALIDATION.index(split)
    network = fit(sampler, settings.samples, seed, device, settings.precision)
    # The threshold is known only when all four networks have been scored.
    return DetectorWeights(INPUTS, {split.name: parameters_of(network)}, 0.5, settings.record())


def _searched(detector: Detector, case: CubeCase | ScanCase) -> Searched:
    return Searched(case, detector.detect(case.scan, find_lungs(case.scan), min_detection=0.0))
