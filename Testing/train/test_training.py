"""The whole training path on a tiny synthetic list."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from noduletype import Analyzer, InputError, Scan
from noduletype.io.images import write_scan
from noduletype.io.tables import write_csv
from noduletype.model.closeup import CloseUpNetwork
from noduletype.model.triplets import CompactNetwork, PublishedNetwork
from noduletype.model.weights import BUNDLED, load_weights
from noduletype.nodule_type import TYPES
from shapes import balls_scan
from training import loop
from training.__main__ import main
from training.dataset import load_examples
from training.heads import UNFITTED, _presence_head
from training.observations import Observation
from training.pretrained import resnet_name
from training.tasks.compact import CompactTask
from training.tasks.published import PublishedTask, balanced_triplets

DENSITIES = {"solid": 30, "non-solid": -620, "calcified": 900}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("Félix 肺"), np.random.default_rng(0), []
    for number in range(24):
        kind, diameter_mm = list(DENSITIES)[number % 3], rng.uniform(6, 13)
        scan = balls_scan(((0, 0, 0), diameter_mm, DENSITIES[kind]), half_mm=25, seed=number)
        mask = balls_scan(((0, 0, 0), diameter_mm, 860), half_mm=25, noise_hu=0).hu_kji > 0
        image, outline = folder / f"{number}.nrrd", folder / f"{number}-outline.nrrd"
        write_scan(image, scan)
        write_scan(outline, Scan(mask.astype(np.uint8), scan.ijk_to_lps))
        point = {"image": image, "x": 0, "y": 0, "z": 0}
        labels = {
            "type": kind,
            "outline": outline,
            "long_mm": diameter_mm,
            "outcome": "yes" if diameter_mm > 9 else "no",
        }
        rows.append({**point, "patient": f"P{number}", "fold": number // 3, **labels})
    return rows


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    """A file like the published ResNet-18, with random values."""
    path = tmp_path_factory.mktemp("resnet18") / "model.safetensors"
    trunk = CloseUpNetwork().trunk.state_dict()
    save_file({resnet_name(name): tensor for name, tensor in trunk.items()}, path)
    return path


def write_list(folder, rows, without=()):
    columns = [name for name in rows[0] if name not in without]
    write_csv(folder / "list.csv", columns, ([row[name] for name in columns] for row in rows))
    return folder / "list.csv"


def run(command, list_path, *options):
    return main([command, str(list_path), "--out", str(list_path.parent / "run"), "--device", "cpu", *options])


def test_a_tiny_training_learns_and_reports(rows, resnet, tmp_path):
    options = ("--samples", "1600", "--samples-3d", "1200", "--samples-close-up", "640", "--splits", "1")
    assert run("cross-validate", write_list(tmp_path, rows), *options, "--pretrained", str(resnet)) == 0
    with (tmp_path / "run" / "predictions.csv").open() as file:
        answers = [row for row in csv.DictReader(file) if row["condition"] == "centre"]
    assert [max(TYPES, key=lambda kind: float(row[kind.column])) for row in answers] == [*DENSITIES] * 2
    assert np.mean([float(row["dice"]) for row in answers]) > 0.6

    analyzer = Analyzer(tmp_path / "run" / "fold-0.npz")
    assert [analyzer.trained_on(f"P{number}") for number in (0, 3, 6)] == [False, True, True]
    assert "close_ups.solid" in analyzer.runner.weights.heads.type.weights
    assert analyzer.runner.weights.heads.suspicion_name.startswith("Outcome")
    assert (tmp_path / "run" / "without-0-1" / "curves.png").stat().st_size
    assert main(["report", str(tmp_path / "run"), "--out", str(tmp_path / "report")]) == 0


def test_a_list_with_only_types_trains_a_network_that_only_types(rows, tmp_path):
    bare = write_list(tmp_path, rows, without=("fold", "outline", "long_mm", "outcome"))
    assert run("train", bare, "--samples", "64") == 0
    assert load_weights(tmp_path / "run" / "weights.npz").densenet is None
    assert json.loads((tmp_path / "run" / "weights.json").read_bytes())["samples"] == {"triplets": 64}


def test_a_run_that_goes_on_under_newer_code_names_both_commits(rows, tmp_path):
    bare = write_list(tmp_path, rows, without=("outline",))
    for commit in ("older", "older", "newer"):
        with mock.patch("training.run.commit", return_value=commit):
            assert run("train", bare, "--samples", "32") == 0
    assert load_weights(tmp_path / "run" / "weights.npz").record["commit"] == "older newer"


def test_fine_tuning_without_outlines_keeps_the_outline_network_and_what_it_knew(rows, tmp_path, phantom, analyzer):
    bare = write_list(tmp_path, rows, without=("outline", "outcome"))
    assert run("train", bare, "--samples", "96", "--start-from", "bundled") == 0
    tuned, bundled = Analyzer(tmp_path / "run" / "weights.npz"), load_weights(BUNDLED)
    assert not torch.equal(tuned.runner.weights.triplets.merge[0].weight, bundled.triplets.merge[0].weight)
    assert tuned.trained_on("P1") and tuned.trained_on("LIDC-IDRI-0003")
    for nodule in phantom.nodules:  # three of the six types are not in the list
        before, after = (one.analyze(phantom.scan, nodule.center_lps) for one in (analyzer, tuned))
        assert after.size == before.size and after.is_nodule
        assert after.probabilities[before.type] > before.probabilities[before.type] / 3


def test_weights_of_format_version_1_can_be_fine_tuned(rows, tmp_path, phantom):
    old = Path(__file__).parents[1] / "core" / "model" / "weights-version-1.npz"
    assert (
        run("train", write_list(tmp_path, rows), "--samples", "32", "--samples-3d", "16", "--start-from", str(old)) == 0
    )
    calcified = next(nodule for nodule in phantom.nodules if nodule.type == "calcified")
    assert Analyzer(tmp_path / "run" / "weights.npz").analyze(phantom.scan, calcified.center_lps).type == "calcified"


@pytest.mark.parametrize(
    ("file", "without", "options", "cause"),
    [
        ("absent", (), (), "Cannot read"),
        ("list.csv", (), (), "not a ResNet-18"),
        (None, ("outline",), (), "needs the method compact and outlines"),
        (None, (), ("--method", "published-1"), "needs the method compact and outlines"),
        (None, (), ("--start-from", "bundled"), "not both"),
    ],
)
def test_a_pretrained_file_that_cannot_be_used_is_refused_before_the_run_starts(
    rows, resnet, tmp_path, capsys, file, without, options, cause
):
    pretrained = tmp_path / file if file else resnet
    assert run("train", write_list(tmp_path, rows, without), "--pretrained", str(pretrained), *options) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_killed_run_resumes_to_the_very_same_weights(rows, tmp_path):
    examples = load_examples(write_list(tmp_path, rows), None, 0)

    def trained(name):
        torch.manual_seed(0)
        task = CompactTask(CompactNetwork(), examples[3:], 160, "cpu")
        return loop.train(task, {0: examples[:3]}, tmp_path / name, seed=1)["network"]

    step = loop._step

    def dying(task, optimizer, number, seed):
        if number == 3:
            raise KeyboardInterrupt
        return step(task, optimizer, number, seed)

    with mock.patch.object(loop, "_step", dying), pytest.raises(KeyboardInterrupt):
        trained("killed.pt")
    with mock.patch.object(loop, "_step", wraps=step) as steps:
        resumed = trained("killed.pt")
    assert steps.call_count == 2
    assert all(torch.equal(tensor, resumed[name]) for name, tensor in trained("whole.pt").items())


def test_the_published_recipe(rows, tmp_path):
    examples = load_examples(write_list(tmp_path, rows), None, 0)[1:]
    counts = np.bincount([example.type_index for example, _, _ in balanced_triplets(examples)])
    assert counts[counts > 0] == pytest.approx(5000, abs=4)
    task = PublishedTask(PublishedNetwork(1), examples, None, "cpu")
    epoch = counts.sum() * 16 // 256
    assert (task.steps, len(task.check_steps())) == (200 * epoch, 200)
    assert [task.rate(n * epoch) for n in (49, 50, 199)] == pytest.approx([1e-3, 1e-3 / 3, 1e-3 / 27])


def test_mixed_precision_gives_nearly_the_same_gradient(rows, tmp_path, capsys):
    listed = write_list(tmp_path, rows)
    task = PublishedTask(PublishedNetwork(1), load_examples(listed, None, 0), None, "cpu")
    task.batch_size, gradients = 32, []
    task.network.eval()
    for task.precision in ("float32", "bfloat16"):
        loss = sum(task.losses(0, np.random.default_rng(0)))
        gradients.append(torch.autograd.grad(loss, task.network.merge[0].weight)[0].flatten())
    assert not torch.equal(*gradients) and torch.cosine_similarity(*gradients, dim=0) > 0.95
    assert run("train", listed, "--precision", "bfloat16") == 2
    assert "for the published networks" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"patient": "p0"}, "patient is in fold 7 here and in fold 0"),
        ({"fold": 8}, "0 to 7"),
        ({"type": "soft"}, "not a nodule type"),
        ({"patient": ""}, "needs a patient"),
        ({"x": 400}, "line 25.*outside the scan"),
        ({"outline": "absent.nrrd"}, "column outline"),
    ],
)
def test_a_bad_row_is_refused_by_cause(rows, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        load_examples(write_list(tmp_path, [*rows[:-1], {**rows[-1], **change}]), None, 0)


def test_readings_are_counted_and_held_to_their_scale(rows, tmp_path, capsys):
    listed = write_list(tmp_path, [{**row, "id": row["patient"]} for row in rows])
    (tmp_path / "readers.csv").write_text("id,texture\nP0,5\nP0,4\nQ1,3\n")
    assert load_examples(listed, tmp_path / "readers.csv", 0)[0].ratings[0] == 1
    assert "for 1 of the 24 nodules" in capsys.readouterr().out
    (tmp_path / "readers.csv").write_text("id,texture\nP0,5\nP0,0\n")
    with pytest.raises(InputError, match="line 3, column texture: 0 is not on"):
        load_examples(listed, tmp_path / "readers.csv", 0)


def test_a_code_for_unknown_is_not_taken_as_a_malignancy_rating(rows, tmp_path):
    with pytest.raises(InputError, match="line 2, column malignancy: 99 is not on"):
        load_examples(write_list(tmp_path, [{**row, "malignancy": 99} for row in rows]), None, 0)


def test_without_a_listed_size_the_outline_sizes_the_crops(rows, tmp_path):
    examples = load_examples(write_list(tmp_path, rows, without=("long_mm",)), None, 0)
    assert [2 * one.radius_mm for one in examples] == pytest.approx([row["long_mm"] for row in rows], abs=1.5)


def test_ratings_add_the_rule(rows, tmp_path):
    rated = [{**row, "id": f"{row['patient']}-{copy}"} for row in rows for copy in range(2)]
    ratings = {"solid": (5, 6, 1), "non-solid": (1, 6, 1), "calcified": (5, 3, 1)}
    columns = ("id", "texture", "calcification", "spiculation")
    write_csv(tmp_path / "readers.csv", columns, ((row["id"], *ratings[row["type"]]) for row in rated))
    options = ("--samples", "32", "--samples-3d", "16", "--samples-close-up", "32", "--start-from", "bundled")
    # The bundled networks outline at once, which new ones take a minute to learn.
    with mock.patch("training.run.load_weights", return_value=replace(load_weights(BUNDLED), heads=UNFITTED)):
        assert run("train", write_list(tmp_path, rated), *options) == 0
    analyzer = Analyzer(tmp_path / "run" / "weights.npz")
    assert "rule.non-solid" in analyzer.runner.weights.heads.type.weights
    for kind, hu in DENSITIES.items():
        assert analyzer.analyze(balls_scan(((0, 0, 0), 9, hu), half_mm=25, seed=99), (0, 0, 0)).type == kind


def test_one_misplaced_point_in_the_stopping_fold_does_not_switch_off_no_nodule():
    def clicks(on_nodule, *logits):
        return [Observation(None, on_nodule, {"densenet.presence": logit}) for logit in logits]

    training = clicks(True, *range(1, 9)) + clicks(False, *range(-8, 0))
    assert _presence_head(training, clicks(True, -7, 3, 4, 5), None)({"densenet.presence": -2}) < 0
    assert _presence_head(training, clicks(True, -4, -3, 4, 5), None)({"densenet.presence": -2}) > 0


def test_the_models_own_results_are_not_labels(rows, tmp_path):
    with pytest.raises(InputError, match="holds results"):
        load_examples(write_list(tmp_path, [{**row, "p_solid": 0.9} for row in rows]), None, 0)


def test_the_commands_of_the_training_page_run(rows, resnet, tmp_path, monkeypatch):
    """With a few samples each. The rebuild from LIDC-IDRI has its own tests, and the bundle goes to a scratch file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("training.__main__.BUNDLED", Path(shutil.copy(BUNDLED, tmp_path / "bundled.npz")))
    (tmp_path / "lidc").mkdir()
    shutil.copytree(resnet.parent, "resnet18")
    write_list(tmp_path, rows).rename("lidc/nodules.csv")
    write_list(tmp_path, rows).rename("mine.csv")
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    commands = [line.split()[3:] for line in page.splitlines() if line.startswith("python -m training")]
    assert len(commands) >= 6
    for words in commands:
        small = ["--samples", "128", "--samples-3d", "32", "--samples-close-up", "32"] * (
            words[0] in ("train", "cross-validate")
        )
        if words[0] != "lidc":
            assert main([*words, *small, *["--splits", "1", "--quick"] * (words[0] == "cross-validate")]) == 0, words
    assert load_weights(tmp_path / "bundled.npz").id == load_weights(tmp_path / "runs/bundled/weights.npz").id


def test_one_scan_under_two_patients_is_a_leak(rows, tmp_path):
    with pytest.raises(InputError, match="scan is in fold"):
        load_examples(write_list(tmp_path, [*rows[:-1], {**rows[-1], "image": rows[0]["image"]}]), None, 0)


def test_reporting_on_a_patient_of_the_starting_weights_is_a_leak(rows, tmp_path, capsys):
    leaky = write_list(tmp_path, [{**rows[0], "patient": "LIDC-IDRI-0003"}, *rows[1:]])
    assert run("cross-validate", leaky, "--start-from", "bundled") == 2
    assert "leak" in capsys.readouterr().err
    assert run("cross-validate", leaky) == 2
    assert "another start_from" in capsys.readouterr().err
