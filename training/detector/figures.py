"""The detector's figures: sensitivity on the cubes, at rates of false marks that the whole scans give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from noduletype.analysis.detection import Detection
from noduletype.base.statistics import RESAMPLES, estimate
from noduletype.nodule_type import TYPES

from ..data.marks import ScanCase
from .cases import CubeCase
from .froc import FALSE_MARK_RATES, Outcome, judge, sensitivities, threshold_at

_SIZE_BANDS_MM = ((0, 6), (6, 10), (10, 20), (20, np.inf))
_SUBGROUP_RATE = 2.0


@dataclass(frozen=True, eq=False)
class Searched:
    """A cube or a scan, with every mark that the detector gave it."""

    case: CubeCase | ScanCase
    detections: list[Detection]

    @cached_property
    def outcome(self) -> Outcome:
        return judge(self.detections, self.case.marks)


def nodule_figures(cubes: Sequence[Searched], scans: Sequence[Searched], min_detection: float) -> dict[str, Any]:
    best_hits = np.array([max(cube.outcome.hits[0], default=0.0) for cube in cubes])
    false = [detection for scan in scans for detection in scan.outcome.false]
    is_found = best_hits > threshold_at(false, len(scans), _SUBGROUP_RATE)
    types = [cube.case.type for cube in cubes if isinstance(cube.case, CubeCase)]
    diameters_mm = np.array([cube.case.marks[0].diameter_mm for cube in cubes])
    subgroups = {kind.value: np.array([each is kind for each in types]) for kind in TYPES}
    for low, high in _SIZE_BANDS_MM:
        subgroups[f"{low} to {high} mm"] = (diameters_mm >= low) & (diameters_mm < high)

    def kept(detections: Sequence[float]) -> int:
        return sum(detection >= min_detection for detection in detections)

    marks_on_scan_nodules = [kept(hits) for scan in scans for hits in scan.outcome.hits]
    return {
        "nodules": len(cubes),
        "scans": len(scans),
        "sensitivity": _curve(cubes, scans, best_hits),
        "subgroups": {name: [int(is_found[rows].sum()), int(rows.sum())] for name, rows in subgroups.items()},
        "at_min_detection": {
            "cubes_found": int((best_hits >= min_detection).sum()),
            "cubes_marked_twice": sum(kept(cube.outcome.hits[0]) > 1 for cube in cubes),
            "scan_nodules": len(marks_on_scan_nodules),
            "scan_nodules_found": sum(count > 0 for count in marks_on_scan_nodules),
            "false_marks": {scan.case.id: kept(scan.outcome.false) for scan in scans},
            "all_marks": {scan.case.id: kept([each.detection for each in scan.detections]) for scan in scans},
        },
    }


def tumour_figures(scans: Sequence[Searched], min_detection: float) -> dict[str, Any]:
    """For each scan, the detections of the marks on each of its tumours, and how many marks it has elsewhere."""
    return {
        scan.case.id: {
            "on_tumours": [[round(hit, 3) for hit in hits if hit >= min_detection] for hits in scan.outcome.hits],
            "elsewhere": sum(detection >= min_detection for detection in scan.outcome.false),
        }
        for scan in scans
    }


def describe(figures: dict[str, Any]) -> str:
    lines = [f"Out of fold: {figures['nodules']} nodules, and false marks in {figures['scans']} whole scans."]
    for name, (value, low, high) in figures["sensitivity"].items():
        lines.append(f"  {name}: {value:.3f} ({low:.3f} to {high:.3f})")
    lines.append(f"At {_SUBGROUP_RATE:g} false marks a scan:")
    lines += [f"  {name}: {found} of {count}" for name, (found, count) in figures["subgroups"].items()]
    lines.append(f"At the default threshold, {figures['min_detection']}:")
    for name, value in {**figures["at_min_detection"], **figures["tumours"]}.items():
        lines.append(f"  {name}: {value}")
    return "\n".join(lines)


def _curve(cubes: Sequence[Searched], scans: Sequence[Searched], best_hits: np.ndarray) -> dict[str, Any]:
    """Intervals resample the patients of the cubes and those of the scans, so they include the threshold's error."""

    def measured(cube_rows: Sequence[int], scan_rows: Sequence[int]) -> np.ndarray:
        false = [detection for row in scan_rows for detection in scans[row].outcome.false]
        values = sensitivities(best_hits[list(cube_rows)], false, len(scan_rows))
        return np.append(values, values.mean())

    def resampled(patients: list[list[int]]) -> list[int]:
        return [row for drawn in rng.integers(len(patients), size=len(patients)) for row in patients[drawn]]

    rng = np.random.default_rng(0)
    cube_patients, scan_patients = _rows_by_patient(cubes), _rows_by_patient(scans)
    values = measured(range(len(cubes)), range(len(scans)))
    resamples = np.array([measured(resampled(cube_patients), resampled(scan_patients)) for _ in range(RESAMPLES)])
    names = [*(f"at {rate:g} false marks a scan" for rate in FALSE_MARK_RATES), "mean (CPM)"]
    return {name: estimate(value, others) for name, value, others in zip(names, values, resamples.T)}


def _rows_by_patient(searched: Sequence[Searched]) -> list[list[int]]:
    rows: dict[str, list[int]] = {}
    for row, each in enumerate(searched):
        rows.setdefault(each.case.patient, []).append(row)
    return list(rows.values())
