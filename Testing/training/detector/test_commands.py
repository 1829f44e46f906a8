import csv
import importlib.util
import json

import numpy as np
import pytest

from noduletype.analysis.detection import Detector
from noduletype.io.images import write_scan
from noduletype.io.tables import write_csv
from noduletype.model.detector_weights import load_detector_weights
from training.__main__ import main
from training.data.lidc.database import read_database
from training.detector import run as detector_run
from training.detector.cases import read_cases
from training.detector.sampler import Sampler, cube_source, scan_source
from training_samples import run, write_list

MARK_COLUMNS = ("image", "x", "y", "z", "diameter_mm", "kind")


@pytest.fixture(scope="module")
def chest(phantom, tmp_path_factory):
    path = tmp_path_factory.mktemp("chest") / "chest.nrrd"
    write_scan(path, phantom.scan, compress=False)
    return path


@pytest.fixture
def tables(rows, phantom, chest, tmp_path):
    def write(scan_folds):
        marks = [(number, 0, 0, 0, row["long_mm"], "nodule") for number, row in enumerate(rows, 1)]
        marks += [(name, *n.center_lps, n.diameter_mm, "nodule") for name in scan_folds for n in phantom.nodules]
        write_csv(tmp_path / "marks.csv", MARK_COLUMNS, marks)
        scans = [(name, str(chest), name, fold) for name, fold in scan_folds.items()]
        write_csv(tmp_path / "scans.csv", ("id", "image", "patient", "fold"), scans)
        return write_list(tmp_path, rows)

    return write


def test_a_run_keeps_each_patient_from_the_network_that_is_scored_on_them(tables, tmp_path, capsys, monkeypatch):
    seen = []  # the patients of each training, with | after each
    monkeypatch.setattr(detector_run, "cube_source", lambda cube: seen.append(cube.patient) or cube_source(cube))
    monkeypatch.setattr(detector_run, "scan_source", lambda scan: seen.append(scan.patient) or scan_source(scan))
    monkeypatch.setattr(detector_run, "Sampler", lambda *sources: seen.append("|") or Sampler(*sources))
    assert run("detector", tables({"P0": 0, "other": 5}), "--samples", "16", "--tuned-on", "0", "1") == 0
    assert len(load_detector_weights(tmp_path / "run" / "detector.npz").parameters) == 4
    without_4_5 = set(" ".join(seen).split("|")[2].split())
    assert set(seen) - without_4_5 == {"|", "other", *(f"P{number}" for number in range(12, 18))}
    figures = json.loads((tmp_path / "run" / "figures.json").read_text())
    assert (figures["nodules"], figures["scans"]) == (18, 1)
    assert Detector(tmp_path / "run" / "detector.npz").default_min_detection == figures["min_detection"]

    assert run("detector", tmp_path / "list.csv", "--samples", "32") != 0
    assert "holds a run with other tables or settings" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("scan_folds", "message"), [({"P0": 3, "other": 5}, "would leak"), ({"P0": 0}, "no fully marked scan to train on")]
)
def test_scans_that_cannot_be_cross_validated_are_refused(tables, capsys, scan_folds, message):
    assert run("detector", tables(scan_folds)) != 0
    assert message in capsys.readouterr().err


def test_false_marks_are_drawn_again_and_nodules_are_not_taken_for_them(tables, tmp_path):
    cubes, (scan,) = read_cases(tables({"P0": 0}), tmp_path / "scans.csv", tmp_path / "marks.csv", 0)
    del cubes[0].marks[0]  # its ball is now a false mark, and the only one
    cubes[0].marks.append(cubes[1].marks[0]._replace(center_lps=cubes[1].marks[0].center_lps + 100))
    sampler = Sampler([cube_source(cube) for cube in cubes[:3]], [cube.type for cube in cubes[:3]], [scan_source(scan)])
    false_marks = sampler._false_in_cubes
    false_marks.refresh(Detector(device="cpu")._networks[0])
    drawn = [false_marks.draw(np.random.default_rng(seed)) for seed in range(20)]
    on_a_ball = [source.marks for source, point_lps in drawn if abs(point_lps).max() < 2]
    assert len(on_a_ball) > 15
    assert all(marks is cubes[0].marks for marks in on_a_ball)


@pytest.mark.skipif(importlib.util.find_spec("pylidc") is None, reason="pylidc is not installed")
def test_luna16s_marks_go_to_their_scan_and_to_the_cubes_near_them(real_series, tmp_path):
    patient = "LIDC-IDRI-0003"
    (uid,) = (series.uid for series in read_database() if series.patient == patient)
    header = ("seriesuid", "coordX", "coordY", "coordZ", "diameter_mm")
    write_csv(tmp_path / "annotations.csv", header, [(uid, 1, 2, 3, 8.5), ("1.2.3", 1, 2, 3, 6)])
    write_csv(tmp_path / "annotations_excluded.csv", header, [(uid, 20, 2, 3, -1), (uid, 90, 2, 3, 4)])
    nodule = {"id": "a", "image": real_series[patient], "x": 1, "y": 2, "z": 3, "patient": patient, "fold": 6}
    options = ["--download", str(real_series[patient]), "--luna16", str(tmp_path)]
    assert main(["detector-lists", str(write_list(tmp_path, [nodule])), *options]) == 0

    def cells(name, *columns):
        with (tmp_path / name).open(encoding="utf-8", newline="") as file:
            return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]

    assert cells("scans.csv", "id", "patient", "fold") == [(uid, patient, "6")]
    near = [("8.5", "nodule"), ("", "irrelevant")]
    expected = [("a", *mark) for mark in near] + [(uid, *mark) for mark in [*near, ("4.0", "irrelevant")]]
    assert cells("marks.csv", "image", "diameter_mm", "kind") == expected
