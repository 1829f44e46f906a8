"""The clicks whose answers are pinned, and how an answer is compared with the one that release 0.2.0 gave."""

import csv

import numpy as np
import pytest

from noduletype import read_scan
from shapes import balls_scan


def synthetic_clicks(phantom):
    """Name → (scan, point): the phantom's six nodules, and shapes that take the search's other paths."""
    clicks = {nodule.type.value: (phantom.scan, nodule.center_lps) for nodule in phantom.nodules}
    clicks["mass"] = balls_scan(((0, 0, 0), 44, 30), half_mm=45), (5, 0, 0)
    clicks["large, clicked at its edge"] = balls_scan(((0, 0, 0), 24, -100)), (10, 2, 1)
    clicks["small, beside another"] = balls_scan(((0, 0, 0), 4, -200), ((11, 0, 0), 12, 30)), (-2, 1, 0)
    clicks["sunk into a wall"] = (
        balls_scan(((0, 0, 0), 900, 20), ((0, 0, 0), 9, 400), ((0, 0, 13), 22, -860)),
        (0, 0, 0),
    )
    clicks["just too large for the fissure search"] = balls_scan(((0, 0, 0), 16, 30)), (0, 0, 0)
    clicks["lung"] = balls_scan(((0, 0, 0), 10, 30)), (11, 0, 0)
    return clicks


def real_clicks(shared, ids):
    with (shared / "data" / "nodules.csv").open() as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    for name in ids:
        yield name, (read_scan(shared / "data" / rows[name]["image"]), [float(rows[name][axis]) for axis in "xyz"])


def answer_of(finding):
    answer = {"is_nodule": float(finding.is_nodule), **{str(kind): p for kind, p in finding.probabilities.items()}}
    if finding.size:
        sizes = ("long_mm", "short_mm", "volume_mm3", "mean_hu", "solid_mm")
        answer.update({name: getattr(finding.size, name) for name in sizes})
        answer["score"] = finding.suspicion.at(finding.size.long_mm)
    return answer


def features_of(analyzer, scan, point):
    features = analyzer.examine(scan, point).features
    return {name: float(np.mean(value)) for name, value in features.items()}


def nearly(pinned):
    """Allows for float32 arithmetic in another order, as on another CPU or torch, and for no more."""
    return pytest.approx(pinned, rel=5e-4, abs=5e-4)
