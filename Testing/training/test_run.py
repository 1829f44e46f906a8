"""The whole training path on a tiny synthetic list."""

import csv
import json
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from noduletype import Analyzer
from noduletype.io.images import write_scan
from noduletype.io.tables import write_csv
from noduletype.model.weights import BUNDLED, load_weights
from noduletype.nodule_type import TYPES
from shapes import balls_scan, spotted_lung
from training.__main__ import main
from training.networks.curves import draw_curves
from training.networks.specification import new_specification
from training_samples import DENSITIES, run, write_list


@pytest.fixture
def few_rows(rows):
    """One nodule in each fold, of the three types in turn: the smallest list that trains."""
    return [rows[3 * fold + fold % 3] for fold in range(8)]


@pytest.fixture(autouse=True)
def curves(monkeypatch):
    """Leave out the picture of the training curves, which takes longer than a tiny training. One test draws it."""
    monkeypatch.setattr("training.fit_weights.draw_curves", lambda *arguments: None)


@pytest.fixture(autouse=True)
def few_outcomes(monkeypatch):
    """Let a tiny list train a score. The real minimum has its own tests."""
    monkeypatch.setattr("training.data.outcomes.MIN_PATIENTS", 0)


def test_a_tiny_training_learns_and_reports(rows, resnet, tmp_path, monkeypatch):
    monkeypatch.setattr("training.fit_weights.draw_curves", draw_curves)
    options = ("--samples", "1120", "--samples-3d", "640", "--splits", "1")
    assert run("cross-validate", write_list(tmp_path, rows), *options, "--pretrained", str(resnet)) == 0
    with (tmp_path / "run" / "predictions.csv").open() as file:
        answers = [row for row in csv.DictReader(file) if row["condition"] == "centre"]
    assert [max(TYPES, key=lambda kind: float(row[kind.column])) for row in answers] == [*DENSITIES] * 2
    assert np.mean([float(row["dice"]) for row in answers]) > 0.6

    analyzer = Analyzer(tmp_path / "run" / "fold-0.npz")
    assert analyzer.analyze(balls_scan(((0, 0, 0), 9, 30)), (0, 0, 0)).ratings is None  # the list has none
    assert analyzer.runner.weights.heads.suspicion_name.startswith("Outcome")
    assert (tmp_path / "run" / "without-0-1" / "curves.png").stat().st_size
    assert main(["report", str(tmp_path / "run"), "--out", str(tmp_path / "report")]) == 0
    assert "outline network" in (tmp_path / "report" / "report.html").read_text("utf-8")  # a row of the ablation table


def test_a_list_with_only_types_trains_a_network_that_only_types(rows, tmp_path):
    bare = write_list(tmp_path, rows, without=("fold", "outline", "long_mm", "outcome"))
    assert run("train", bare, "--samples", "64") == 0
    assert not load_weights(tmp_path / "run" / "weights.npz").has_densenet
    assert json.loads((tmp_path / "run" / "weights.json").read_bytes())["samples"] == {"triplets": 64}


def test_a_run_that_goes_on_under_newer_code_names_both_commits(few_rows, tmp_path):
    bare = write_list(tmp_path, few_rows, without=("outline",))
    for commit in ("older", "older", "newer"):
        with mock.patch("training.run.commit", return_value=commit):
            assert run("train", bare, "--samples", "32") == 0
    assert load_weights(tmp_path / "run" / "weights.npz").record["commit"] == "older newer"


def test_fine_tuning_without_outlines_keeps_the_outline_network_and_what_it_knew(
    few_rows, tmp_path, phantom, analyzer, capsys
):
    bare = write_list(tmp_path, few_rows, without=("outline", "outcome"))
    assert run("train", bare, "--samples", "96", "--start-from", "bundled") == 0
    assert "Before and after, on 1 nodule of 1 held-out patient" in capsys.readouterr().out
    answers = (tmp_path / "run" / "before-and-after" / "answers.csv").read_text("utf-8-sig").splitlines()
    assert [(row["id"], row["model"]) for row in csv.DictReader(answers)] == [("7", "before"), ("7", "after")]
    assert load_weights(tmp_path / "run" / "weights.npz").record["nodules"] == {"training": 6, "validation": 1}
    tuned, bundled = Analyzer(tmp_path / "run" / "weights.npz"), load_weights(BUNDLED)
    assert not np.array_equal(*(w.parameters["triplets"]["merge.1.weight"] for w in (tuned.runner.weights, bundled)))
    for nodule in phantom.nodules:  # three of the six types are not in the list
        before, after = (one.analyze(phantom.scan, nodule.center_lps) for one in (analyzer, tuned))
        assert after.size == before.size and after.is_nodule
        assert after.probabilities[before.type] > before.probabilities[before.type] / 3


def test_weights_of_an_earlier_format_cannot_be_fine_tuned(few_rows, tmp_path, capsys):
    old = Path(__file__).parents[1] / "frozen" / "weights-0.1.0.npz"
    assert run("train", write_list(tmp_path, few_rows), "--start-from", str(old)) == 2
    assert "fine-tune the bundled weights" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "without", "options", "cause"),
    [
        ("absent", (), (), "Cannot read"),
        ("list.csv", (), (), "not a ResNet-18"),
        (None, (), ("--method", "published-1"), "only the method compact"),
        (None, (), ("--start-from", "bundled"), "not both"),
    ],
)
def test_a_pretrained_file_that_cannot_be_used_is_refused_before_the_run_starts(
    few_rows, resnet, tmp_path, capsys, file, without, options, cause
):
    pretrained = tmp_path / file if file else resnet
    assert run("train", write_list(tmp_path, few_rows, without), "--pretrained", str(pretrained), *options) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_the_commands_of_the_training_page_run(few_rows, resnet, tmp_path, monkeypatch):
    """With a few samples each. The rebuild from LIDC-IDRI has its own tests, and the bundle goes to a scratch file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("training.__main__.BUNDLED", Path(shutil.copy(BUNDLED, tmp_path / "bundled.npz")))
    (tmp_path / "lidc").mkdir()
    shutil.copytree(resnet.parent, "resnet18")
    write_list(tmp_path, few_rows).rename("lidc/nodules.csv")
    write_list(tmp_path, few_rows).rename("mine.csv")
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    page = page.replace(" --scans lidc/scans.csv --marks lidc/marks.csv", "")  # whole scans have their own test
    commands = [line.split()[3:] for line in page.splitlines() if line.startswith("python -m training")]
    assert len(commands) >= 6
    small = ["--samples", "32", "--samples-3d", "16"]
    options = {"train": small, "cross-validate": [*small, "--splits", "1", "--quick"], "report": []}
    options["clicks"] = ["--lesions", "1"]
    for words in commands:
        if words[0] in options:
            assert main([*words, *options[words[0]]]) == 0, words
    assert load_weights(tmp_path / "bundled.npz").id == load_weights(tmp_path / "runs/bundled/weights.npz").id


def test_whole_scans_are_trained_on_and_recognised_unless_their_fold_is_held_out(few_rows, tmp_path, phantom, capsys):
    write_scan(tmp_path / "chest.nrrd", phantom.scan)
    write_csv(tmp_path / "scans.csv", ("id", "image", "patient", "fold"), [("chest", "chest.nrrd", "phantom", 2)])
    marks = [("chest", *nodule.center_lps, nodule.diameter_mm, "nodule") for nodule in phantom.nodules]
    write_csv(tmp_path / "marks.csv", ("image", "x", "y", "z", "diameter_mm", "kind"), marks)
    listed, scans = write_list(tmp_path, few_rows), ("--scans", str(tmp_path / "scans.csv"))
    assert run("train", listed, *scans) == 2
    assert "needs --marks" in capsys.readouterr().err
    options = ("--marks", str(tmp_path / "marks.csv"), "--samples", "32", "--samples-3d", "16", "--quick")
    assert run("cross-validate", listed, *scans, *options, "--folds", "0", "3") == 0
    records = [json.loads((tmp_path / "run" / f"fold-{fold}.json").read_bytes()) for fold in (0, 3)]
    assert [record["whole_scans"] for record in records] == [1, 0]
    assert Analyzer(tmp_path / "run" / "fold-0.npz").trained_on(phantom.scan)
    assert not Analyzer(tmp_path / "run" / "fold-3.npz").trained_on(phantom.scan)


def test_reporting_on_a_patient_of_the_starting_weights_is_a_leak(few_rows, tmp_path, capsys):
    scans = [spotted_lung(seed) for seed in range(3)]
    for fold, scan in enumerate(scans):
        few_rows[fold] = {**few_rows[fold], "image": tmp_path / f"{fold}.nrrd"}
        write_scan(few_rows[fold]["image"], scan)
    first = write_list(tmp_path / "first", few_rows, without=("outline",))
    assert run("cross-validate", first, "--samples", "32", "--splits", "1", "--quick") == 0
    start = tmp_path / "first" / "run" / "fold-0.npz"
    assert [Analyzer(start).trained_on(scan) for scan in scans] == [None, True, True]  # tested, validated, trained

    leaky = write_list(tmp_path, [{**row, "patient": f"pseudonym {row['fold']}"} for row in few_rows])
    assert run("cross-validate", leaky, "--start-from", str(start)) == 2
    assert "leak" in capsys.readouterr().err
    assert run("cross-validate", leaky) == 2
    assert "another start_from" in capsys.readouterr().err


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_run_is_not_resumed_with_other_inputs(few_rows, tmp_path, capsys, is_recorded):
    bare, record_path = write_list(tmp_path, few_rows, without=("outline",)), tmp_path / "run" / "run.json"
    assert run("train", bare, "--samples", "32") == 0
    if not is_recorded:  # as release 0.2.0 wrote it
        record = json.loads(record_path.read_bytes())
        del record["specification"]
        record_path.write_text(json.dumps(record))
    else:
        record = json.loads(record_path.read_bytes())
        record["specification"]["crop"]["voxels"] += 8
        record_path.write_text(json.dumps(record))
    assert run("train", bare, "--samples", "32") == 2
    assert "another specification" in capsys.readouterr().err


def test_the_recipe_has_the_specification_of_the_bundled_weights():
    assert new_specification("compact") == load_weights(BUNDLED).specification
