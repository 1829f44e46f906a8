import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from noduletype import Scan
from noduletype.cli import main
from noduletype.imaging.fingerprints import fingerprints_at
from noduletype.io.images import write_scan
from noduletype.io.tables import write_csv
from noduletype.model.training_record import TrainingRecord
from noduletype.model.weights import BUNDLED, load_weights, save_weights
from shapes import balls_scan, spotted_lung

OLD_WEIGHTS = Path(__file__).parents[2] / "frozen" / "weights-0.1.0.npz"
ROWS = [
    {"id": "<b>small</b>", "diameter": 8, "type": "solid", "outcome": "benign"},
    {"id": "large", "diameter": 14, "type": "solid", "outcome": "malignant"},
    {"id": "mislabelled", "diameter": 10, "type": "non-solid", "outcome": ""},
]
for row in ROWS:
    mm = row["diameter"]
    row.update(image=f"{mm}.nrrd", x=0, y=0, z=0, long_mm=mm, outline=f"{mm}-outline.nrrd")


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for row in ROWS:
        scan = balls_scan(((0, 0, 0), row["diameter"], 30), noise_hu=0)
        write_scan(row["image"], scan)
        write_scan(row["outline"], Scan((scan.hu_kji > -415).astype(np.uint8), scan.ijk_to_lps))

    def evaluate(columns, *options, rows=ROWS, status=0):
        columns = ("id", "image", *"xyz", *columns)
        write_csv("list.csv", columns, ([row.get(name) for name in columns] for row in rows))
        assert main(["evaluate", "list.csv", "--out", "out", *map(str, options)]) == status
        return json.loads(Path("out/figures.json").read_bytes()) if status < 2 else None

    return evaluate


def read(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_the_figures_are_those_of_batchs_answers_and_weights_are_paired(evaluate, capsys):
    figures = evaluate(("type", "long_mm", "outline", "outcome"), "--weights", "bundled", OLD_WEIGHTS)
    assert "From bundled to weights-0.1.0" in capsys.readouterr().out
    assert main(["batch", "list.csv", "--out", "results.csv"]) == 0
    results, (own, old) = read("results.csv"), figures["models"].values()
    right = [result["type"] == row["type"] for result, row in zip(results, ROWS)]
    errors_mm = [abs(float(result["long_mm"]) - row["long_mm"]) for result, row in zip(results, ROWS)]
    assert own["types"]["accuracy"]["value"] == pytest.approx(np.mean(right), abs=1e-6)
    assert own["size"]["long_error_mm"]["value"] == pytest.approx(np.mean(errors_mm), abs=0.05)
    assert own["size"]["dice"]["value"] > 0.7 and own["score"]["labelled"]["count"] == 2
    change = figures["differences"]["weights-0.1.0"]["dice"]["difference"]["value"]
    assert change == pytest.approx(old["size"]["dice"]["value"] - own["size"]["dice"]["value"], abs=1e-5)
    assert "mislabelled" in [case["id"] for case in own["worst_cases"]["The most confident wrong types"]]
    page = Path("out/report.html").read_text("utf-8")
    assert "<b>" not in page and "&lt;b&gt;small" in page and "data:image/png" in page and "<svg" in page
    assert "Not measured" not in page and ".nrrd" not in page


@pytest.mark.parametrize(("column", "part"), [("long_mm", "size"), ("outline", "size"), ("outcome", "score")])
def test_any_one_reference_is_enough(evaluate, column, part):
    own = evaluate([column])["models"]["bundled"]
    assert [name for name in ("size", "score") if own[name]] == [part] and own["types"]["count"] == 0
    assert Path("out/report.html").read_text("utf-8").count("Not measured") == 2


def test_a_bad_row_is_left_out_and_named_and_an_empty_label_counts_for_nothing(evaluate):
    rows = [ROWS[0], {**ROWS[1], "type": ""}, {**ROWS[0], "id": "gone", "image": "gone.nrrd"}, {**ROWS[2], "x": 99}]
    figures = evaluate(["type"], rows=rows, status=1)
    assert (figures["nodules"], figures["models"]["bundled"]["types"]["count"]) == (2, 1)
    assert figures["cautions"][0].startswith("Left out: 2 rows")
    answers = read("out/answers.csv")
    assert [row["counted"] for row in answers] == ["yes", "yes", "no", "no"] and "outside" in answers[3]["error"]


def test_training_scans_are_left_out_or_said_to_flatter(evaluate):
    seen = spotted_lung(0)
    write_scan("seen.nrrd", seen)
    save_weights(
        Path("w.npz"), replace(load_weights(BUNDLED), training=TrainingRecord(fingerprints_at(seen, [(0,) * 3])))
    )
    rows = [{**ROWS[0], "image": "seen.nrrd"}, ROWS[1]]
    for listed, options, count, caution in (
        (rows, (), 1, "Left out: 1 nodule"),
        (rows, ("--keep-training-scans",), 2, "flatter"),
        (rows[:1], (), 1, "flatter"),
    ):
        figures = evaluate(["type"], *options, "--weights", "w.npz", rows=listed)
        assert figures["nodules"] == count and caution in figures["cautions"][0]


def test_a_patient_is_left_out_whole_if_one_of_their_scans_was_trained_on(evaluate, monkeypatch):
    monkeypatch.setattr("noduletype.analysis.analyzer.Analyzer.trained_on", lambda *_: next(answers))
    answers, rows = iter([False, True, False]), [{**row, "patient": name} for row, name in zip(ROWS, "aab")]
    assert evaluate(["type", "patient"], rows=rows)["nodules"] == 1
    assert [row["trained_on"] for row in read("out/answers.csv")] == ["yes", "yes", "no"]


def test_points_that_are_not_a_nodule_have_a_figure_of_their_own(evaluate):
    rows = [ROWS[0], {**ROWS[1], "type": "Not a nodule"}, {**ROWS[0], "id": "lung", "x": 18, "type": "no nodule"}]
    figures = evaluate(["type"], rows=rows)
    own, answers = figures["models"]["bundled"], read("out/answers.csv")
    assert (figures["nodules"], own["types"]["called_no_nodule"]["total"]) == (1, 1)
    share = own["no_nodule_on_non_nodules"]
    assert (share["hits"], share["total"]) == (sum(row["is_nodule"] == "0" for row in answers[1:]), 2)
    assert own["worst_cases"]["Not a nodule, but taken for one"][0]["id"] == "large"


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("type", "not a nodule", "Add some nodules"),
        ("type", "", "nothing to compare with"),
        ("type", "fluffy", "line 2, column type"),
        ("outcome", "perhaps", "line 2, column outcome"),
        ("p_solid", 0.5, "holds results"),
        ("outline", "gone.nrrd", "No row of the list could be answered"),
    ],
)
def test_a_list_that_cannot_be_used_is_refused_by_cause(evaluate, capsys, column, value, cause):
    evaluate([column], rows=[{**ROWS[0], column: value}], status=2)
    assert cause in capsys.readouterr().err and not Path("out").exists()


def test_a_recall_of_all_has_the_exact_interval_and_points_that_miss_are_pointed_out(evaluate):
    figures = evaluate(["type"], rows=[{**ROWS[0], "x": 18}])
    assert "name the columns r, a, s" in figures["cautions"][0]
    recall = figures["models"]["bundled"]["types"]["recall"]["solid"]
    assert recall["high"] - recall["low"] == pytest.approx(0.975)


def test_readings_of_another_list_are_refused(evaluate, capsys):
    write_csv("theirs.csv", ("id", "type"), [("other", "solid")])
    evaluate(["type"], "--readers", "theirs.csv", status=2)
    assert "No id in theirs.csv" in capsys.readouterr().err


def test_the_list_is_never_overwritten(tmp_path, capsys):
    write_csv(tmp_path / "answers.csv", ("image", *"xyz", "type"), [("a.nrrd", 0, 0, 0, "solid")])
    assert main(["evaluate", str(tmp_path / "answers.csv"), "--out", str(tmp_path)]) == 2
    assert "one of the inputs" in capsys.readouterr().err


def test_it_needs_none_of_trainings_packages():
    code = "import sys, noduletype.evaluation.validation; assert not {'sklearn', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
