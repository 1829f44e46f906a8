"""With a scripted model, so that each kind of answer occurs. test_parity.py runs `batch` on the real one."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from noduletype import Finding, InputError, Scan
from noduletype.base.geometry import ViewSpec
from noduletype.batch import list_run
from noduletype.batch import run as batch
from noduletype.cli import main
from noduletype.finding import Size, Suspicion
from noduletype.io.images import write_scan
from noduletype.io.nodule_list import read_nodule_list
from noduletype.nodule_type import TYPES

AXIS = ((0, 0, 0), (1, 0, 0))
SCORE_NAME = "Radiologists' suspicion"
NOTHING, CRASH = 9, 8


class ScriptedModel:
    """A point's x is the index of its type, NOTHING or CRASH."""

    device_name, weights_id = "CPU", "scripted"

    def __init__(self):
        self.points = []
        self.stop_after = None

    def trained_on(self, scan, *patient_ids):
        return None

    def analyze(self, scan, point_lps):
        scan.require_inside(point_lps)
        if len(self.points) == self.stop_after:
            raise KeyboardInterrupt
        self.points.append(point_lps)
        x = int(point_lps[0])
        if x == CRASH:
            raise RuntimeError("out of luck")
        return Finding(
            *(point_lps, point_lps, x != NOTHING, {kind: 0.9 if kind is TYPES[x % 9] else 0.02 for kind in TYPES}),
            *((), ViewSpec((10,), 8, 1, "spread", False), self.weights_id),
            size=Size(12.04, 10, 700, -100, 4, AXIS, AXIS),
            suspicion=Suspicion(0, 0, SCORE_NAME),
            cautions=("Thick slices.",),
        )


@pytest.fixture
def model(monkeypatch):
    model = ScriptedModel()
    monkeypatch.setattr("noduletype.cli.batch.load_analyzer", lambda args: model)
    return model


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_scan(f"{name}.nrrd", Scan(np.full((10, 10, 10), -900, np.int16), np.eye(4)))

    def run(text, *options, status=0):
        (tmp_path / "list.csv").write_text(text, "utf-8")
        assert main(["batch", "list.csv", "--out", "results.csv", *options]) == status
        if status < 2:
            with (tmp_path / "results.csv").open(encoding="utf-8", newline="") as file:
                return list(csv.DictReader(file))
        return None

    return run


def rows_at(*xs):
    return "image,x,y,z\n" + "".join(f"{'ab'[index % 2]}.nrrd,{x},1,1\n" for index, x in enumerate(xs))


def test_columns_and_what_applies_to_each_answer(run):
    solid, part_solid, calcified, nothing = run(rows_at(0, 2, 3, NOTHING))
    assert ",".join(solid).startswith(
        "id,status,message,type,p_solid,p_non_solid,p_part_solid,p_calcified,p_perifissural,p_spiculated,"
        "long_mm,short_mm,solid_mm,volume_mm3,malignancy_score,"
    )
    shown = ("id", "status", "type", "p_solid", "long_mm", "solid_mm", "malignancy_score", "malignancy_score_name")
    assert [[row[name] for name in shown] for row in (solid, part_solid, calcified, nothing)] == [
        ["1", "ok", "solid", "0.9", "12.0", "", "50.0", SCORE_NAME],
        ["2", "ok", "part-solid", "0.02", "12.0", "4", "50.0", SCORE_NAME],
        ["3", "ok", "calcified", "0.02", "12.0", "", "", ""],
        ["4", "no nodule", "", "0.9", "", "", "", ""],
    ]
    assert solid["message"] == "Thick slices."
    assert "brock" not in solid


def test_insisting(run):
    (row,) = run(rows_at(NOTHING), "--insist")
    assert (row["status"], row["type"], row["malignancy_score"]) == ("ok", "solid", "50.0")
    assert "No nodule was found" in row["message"]


def test_bad_rows_get_their_reason_and_the_others_go_on(run):
    text = rows_at(500, "left", CRASH) + "absent.nrrd,1,1,1\nlist.csv,1,1,1\na.nrrd,1,1,1\n"
    *bad, good = run(text, status=1)
    for row, cause in zip(bad, ["outside", "not a number", "out of luck", "no such file", "not an image"]):
        assert (row["status"], row["type"], row["p_solid"]) == ("error", "", "")
        assert cause in row["message"]
    assert (good["id"], good["type"]) == ("6", "non-solid")


def test_each_scan_is_loaded_once_and_the_order_is_kept(run, monkeypatch):
    loaded, read_scan = [], list_run.read_scan
    monkeypatch.setattr(list_run, "read_scan", lambda path, series: loaded.append(path.name) or read_scan(path, series))
    assert [row["type"] for row in run(rows_at(*range(6)))] == list(TYPES)
    assert loaded == ["a.nrrd", "b.nrrd"]


def test_own_columns_are_carried_and_never_pass_for_results(run):
    (row,) = run("ID,image,x,y,z,Type,long_mm,input_type,note,note\n007,a.nrrd,0,1,1,calcified,5,kept,=1+1,肺\n")
    assert (row["id"], row["type"], row["long_mm"]) == ("007", "solid", "12.0")
    assert list(row.items())[-5:] == [
        *[("input_input_Type", "calcified"), ("input_long_mm", "5"), ("input_type", "kept")],
        *[("note", "'=1+1"), ("input_note", "肺")],
    ]
    assert row["advice_basis"].startswith("Advice for a calcified nodule. From the list: type, long_mm.")


def test_risk_columns_give_the_advice_of_the_risk_command(run, capsys):
    inputs = {"type": "solid", "long_mm": "9.5", "short_mm": "8", "age": "64", "sex": "F", "lobe": "right-upper"}
    inputs.update(count="2", emphysema="yes", family_history="no", spiculated="no", setting="screening")
    cells = ";".join(inputs.values()).replace(".", ",")
    text = f"image;x;y;z;{';'.join(inputs)}\na.nrrd;3;1;1;{cells}\na.nrrd;3;1;1;{cells.replace('64', 'old')}"
    good, bad = run(text)
    capsys.readouterr()
    main(["risk", "--json", *(f"--{name.replace('_', '-')}={value}" for name, value in inputs.items())])
    expected = json.loads(capsys.readouterr().out)
    assert float(good["brock"]) == pytest.approx(expected["brock"], abs=1e-6)
    assert good["lung_rads_category"] == expected["lung_rads"]["category"] == "4A"
    assert (bad["type"], bad["brock"], bad["lung_rads"]) == ("calcified", "", "")
    assert "No advice: list.csv, line 3, column age" in bad["message"]


@pytest.mark.parametrize("sizes", ["5,9,", "5,4,6"])
def test_sizes_that_the_risk_command_refuses_give_no_advice(run, sizes):
    (row,) = run(f"image,x,y,z,type,long_mm,short_mm,solid_mm\na.nrrd,0,1,1,solid,{sizes}")
    assert (row["status"], row["type"], row["bts"]) == ("no advice", "solid", "")
    assert "cannot exceed" in row["message"]


def test_the_models_own_type_does_not_confirm_itself_when_results_are_run_again(run, tmp_path):
    (first,) = run("image,x,y,z,setting\na.nrrd,3,1,1,screening")
    (second,) = run((tmp_path / "results.csv").read_text("utf-8"))
    (confirmed,) = run("image,x,y,z,setting,type\na.nrrd,3,1,1,screening,calcified")
    assert [row["lung_rads_category"] for row in (first, second, confirmed)] == ["4A", "4A", "1"]
    (trimmed,) = run("image,x,y,z,setting,type,p_calcified\na.nrrd,3,1,1,screening,calcified,0.9")
    assert trimmed["lung_rads_category"] == "4A"


def test_a_listed_type_that_lightens_the_advice_says_so_and_keeps_the_heavier_beside_it(run):
    rows = "".join(f"a.nrrd,0,1,1,screening,{kind}\n" for kind in ("calcified", "solid", "spiculated", ""))
    lighter, *others = run(f"image,x,y,z,setting,type\n{rows}")
    assert (lighter["type"], lighter["lung_rads_category"]) == ("solid", "1")
    assert lighter["message"].startswith("The list's type, calcified, counts as confirmed and lightens the advice.")
    assert "Without the list's type: Category 4A" in lighter["lung_rads"]
    assert not any("list's type" in row["message"] + row["lung_rads"] for row in others)


KILLED_RUN = """
import os, runpy, sys
from noduletype.cli import batch, main
model = runpy.run_path(sys.argv[1])["ScriptedModel"]()
analyze = model.analyze
model.analyze = lambda *args: os._exit(9) if len(model.points) == 4 else analyze(*args)
batch.load_analyzer = lambda args: model
main(["batch", "list.csv", "--out", "results.csv"])
"""


def test_a_killed_run_resumes_with_the_same_results(run, model, tmp_path):
    expected = run(rows_at(*range(6)))
    (tmp_path / "results.csv").write_text("earlier results")
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, __file__]).returncode == 9
    assert (tmp_path / "results.csv").read_text() == "earlier results"
    model.points.clear()
    assert run(rows_at(*range(6))) == expected
    assert len(model.points) == 2
    assert list(tmp_path.glob("results.*")) == [tmp_path / "results.csv"]


@pytest.mark.parametrize("origin", ["release 0.2.0", "damaged"])
def test_a_journal_that_cannot_be_used_is_started_again(run, model, tmp_path, origin):
    expected = run(rows_at(0, 1))
    journal = tmp_path / "results.csv.resume"
    if origin == "damaged":
        model.stop_after = 3
        run(rows_at(0, 1), status=130)
        journal.write_bytes(journal.read_bytes()[:5000])
    else:  # two nodules of the phantom, written by that release. Never regenerate it.
        journal.write_bytes((Path(__file__).parents[2] / "frozen" / "journal-0.2.0.resume").read_bytes())
    model.stop_after, model.points = None, []
    assert run(rows_at(0, 1)) == expected
    assert len(model.points) == 2
    assert not journal.exists()


def test_of_two_batches_with_one_output_the_second_is_refused(run, model, tmp_path):
    run(rows_at(0, 1))
    first, second = (batch.Batch(read_nodule_list("list.csv"), out) for out in (Path("r.csv"), tmp_path / "r.csv"))

    def start_the_second(done, total):
        with pytest.raises(InputError, match="another run is writing it"):
            second.run(model)

    first.run(model, start_the_second)
    with pytest.raises(InputError, match="another run has just written it"):
        second.run(model)
    assert (tmp_path / "r.csv").read_bytes() == (tmp_path / "results.csv").read_bytes()
    assert list(tmp_path.glob("r.*")) == [tmp_path / "r.csv"]


def test_a_second_run_forgets_the_errors_whose_cause_is_gone(run, model, tmp_path):
    expected = run(rows_at(0, 1))
    (tmp_path / "b.nrrd").rename("away")
    again = batch.Batch(read_nodule_list("list.csv"), Path("again.csv"))
    again.run(model)
    assert [entry.id for entry in again.errors] == ["2"]
    (tmp_path / "away").rename("b.nrrd")
    again.run(model)
    assert again.errors == {}
    assert list(csv.DictReader(Path("again.csv").read_text("utf-8").splitlines())) == expected


@pytest.mark.parametrize(("change", "rows_done_again"), [("nothing", 0), ("row", 1), ("scan", 2), ("weights", 3)])
def test_resuming_never_reuses_a_stale_row(run, model, change, rows_done_again):
    model.stop_after = 3
    run(rows_at(0, 1, 2, 3), status=130)
    model.stop_after, model.points = None, []
    if change == "scan":
        write_scan("a.nrrd", Scan(np.full((11, 10, 10), -900, np.int16), np.eye(4)))
    elif change == "weights":
        model.weights_id = "other"
    run(rows_at(5 if change == "row" else 0, 1, 2, 3))
    assert len(model.points) == 1 + rows_done_again


@pytest.mark.parametrize("out", ["list.csv", "b.nrrd", ".", "results.xlsx"])
def test_an_unfit_output_is_refused_before_any_work(run, model, out, tmp_path):
    run(rows_at(0, 1), "--out", out, status=2)
    assert not model.points
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nrrd", "b.nrrd", "list.csv"]


def test_values_that_contradict_the_model_or_are_a_childs_get_no_advice(run):
    cells = [(0, "16,,"), (0, "60,20,"), (0, "60,,yes"), (NOTHING, "60,,yes"), (0, "064Y,,")]
    text = "image,x,y,z,age,short_mm,resolved\n" + "".join(f"a.nrrd,{x},1,1,{rest}\n" for x, rest in cells)
    *refused, resolved, dicom_age = run(text)
    for row, cause in zip(refused, ["for adults", "cannot exceed the model's long axis", "the model finds one"]):
        assert (row["status"], row["bts"]) == ("no advice", "") and cause in row["message"]
    assert resolved["bts"].startswith("BTS 2015: Discharge.")
    assert dicom_age["status"] == "ok" and "age" not in dicom_age["missing"].split()


def test_an_error_at_a_point_is_written_in_its_wording_for_files(run, model, monkeypatch):
    def refuse(scan, point_lps):
        raise InputError("Refused on 2020-01-02.", "Refused.")

    monkeypatch.setattr(model, "analyze", refuse)
    assert run(rows_at(0), status=1)[0]["message"] == "Refused."
