"""`find`, `--part`, `--case` and `report`, with a scripted model."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from core.report.findings import finding
from noduletype import InputError, NoduleType, Scan
from noduletype.batch import Part
from noduletype.case import Case, Decision
from noduletype.cli import main
from noduletype.finding import FoundNodule
from noduletype.io.images import write_scan
from noduletype.io.nodule_list import read_nodule_list, read_scan_list
from noduletype.io.points import read_points
from noduletype.location import Lobe, Location, Side
from noduletype.report import report_text
from noduletype.study.definition import Study

MARKS_BY_SCAN = {"none": 0, "one": 1, "two": 2}


class ScriptedModel:
    """A scan's first voxel tells how many marks it has. The second mark is no nodule to the classifier."""

    device_name, weights_id, detector_id = "CPU", "test", "scripted"

    def __init__(self):
        self.searches = []
        self.stop_after = None

    def trained_on(self, scan, *patient_ids):
        return None

    def analyze(self, scan, point_lps):
        scan.require_inside(point_lps)
        x = point_lps[0]
        place = {"location": Location(Side.RIGHT, Lobe.RIGHT_UPPER), "series_number": 3, "image_number": round(x)}
        return finding(center=tuple(point_lps), is_nodule=x < 10, **place)

    def find(self, scan, min_detection=None):
        if len(self.searches) == self.stop_after:
            raise KeyboardInterrupt
        count = int(scan.hu_kji[0, 0, 0] + 900) // 100
        self.searches.append(count)
        marks = [FoundNodule(self.analyze(scan, (x, 2.5, 3)), detection) for x, detection in ((1, 0.9), (18, 0.7))]
        return [mark for mark in marks[:count] if mark.detection >= (min_detection or 0)]


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, count in MARKS_BY_SCAN.items():
        write_scan(f"{name}.nrrd", Scan(np.full((10, 10, 20), 100 * count - 900, np.int16), np.eye(4)))
    model = ScriptedModel()
    monkeypatch.setattr("noduletype.analysis.analyzer.Analyzer", lambda weights, device: model)
    return model


@pytest.fixture
def run(model, capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def find(run):
    def find(text, options="", out="marks.csv", status=0):
        Path("scans.csv").write_text(text, "utf-8")
        run(f"find --list scans.csv --out {out} {options}", status)
        return rows_of(out) if status < 2 else None

    return find


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def cells(rows, names):
    return [",".join(row[name] for name in names.split()) for row in rows]


def test_one_scan_as_text_and_json(run):
    text = run("find two.nrrd")
    assert "Mark 1 at LPS (1.0, 2.5, 3.0): solid\n  Detection: 0.90\n" in text
    assert "Place: right upper lobe, series 3, image 1" in text
    assert "No nodule was found here; it is typed because the search marked it." in text
    assert "Marks: none. The search can miss nodules" in run("find none.nrrd")
    (mark,) = json.loads(run("find two.nrrd --json --min-detection 0,8"))
    assert [mark[name] for name in ("image", "x", "detection", "lung_side")] == ["two.nrrd", 1, 0.9, "right"]


def test_a_list_gives_a_row_for_each_mark_and_is_a_list_itself(find, run):
    rows = find("image\ntwo.nrrd\nnone.nrrd\ngone.nrrd\none.nrrd\n", status=1)
    assert cells(rows, "id image x detection status type") == [
        "1-1,two.nrrd,1,0.9,ok,solid",
        "1-2,two.nrrd,18,0.7,ok,solid",
        "2,none.nrrd,,,no nodule,",
        "3,gone.nrrd,,,error,",
        "4-1,one.nrrd,1,0.9,ok,solid",
    ]
    assert "can miss" in rows[2]["message"]
    assert "passed over: 2" in run("batch marks.csv --out again.csv --insist")
    names = "id image type long_mm found_lobe image_number"
    assert cells(rows_of("again.csv"), names) == cells([rows[0], rows[1], rows[4]], names)


def test_marks_make_a_study_and_in_one_scan_a_list_of_points(find, run):
    find("image,type\ntwo.nrrd,calcified\nnone.nrrd,\n")
    run("study create marks.csv --out study --no-model --as-listed")
    study = Study.load(Path("study"))
    assert (len(study.cases), study.references) == (2, ())
    find("image\ntwo.nrrd\n")
    assert [point.point_lps for point in read_points("marks.csv")] == [(1, 2.5, 3), (18, 2.5, 3)]


def test_marks_in_another_folder_still_lead_to_their_scans(find, tmp_path):
    (tmp_path / "out").mkdir()
    (row,) = find("scan\none.nrrd\n", out="out/marks.csv")
    assert row["scan"] == "one.nrrd"
    assert read_nodule_list("out/marks.csv").entries[0].image.samefile("one.nrrd")


def test_a_list_of_nodules_is_searched_once_a_scan_and_says_nothing_of_the_marks(find, model):
    header = "id,image,x,lobe,coordinate_system,age,note\n"
    (row,) = find(header + "a,one.nrrd,5,lingula,RAS,70,first\nb,./one.nrrd,5,lingula,RAS,70,second\n")
    assert model.searches == [1]
    assert cells([row], "id x input_x input_lobe age note") == ["1-1,1,5,lingula,70,"]
    assert "From the list: age." in row["advice_basis"] and "lobe" in row["advice_basis"].split("From the model")[1]
    marks = read_nodule_list("marks.csv")
    assert marks.entries[0].point_lps == (1, 2.5, 3) and not marks.table.has("lobe")


def test_marks_have_distinct_ids_where_scans_share_one(find):
    assert cells(find("id,image\np,one.nrrd\np,two.nrrd\n"), "id input_id") == ["1-1,p", "2-1,p", "2-2,p"]


def test_each_series_of_a_folder_is_a_scan_and_a_bad_row_is_its_own(tmp_path):
    (tmp_path / "scans.csv").write_text("image,series\nct,2\nct,3\nct,2.0\n,4\n,4\n")
    entries = read_scan_list(tmp_path / "scans.csv").entries
    assert [(entry.series, bool(entry.error)) for entry in entries] == [("2", 0), ("3", 0), (None, 1), (None, 1)]


def test_marks_without_any_point_are_refused_as_a_list(find):
    find("image\nnone.nrrd\n")
    with pytest.raises(InputError, match="marked nothing"):
        read_nodule_list("marks.csv")


@pytest.mark.parametrize(("options", "searches"), [("", [2, 0, 1]), ("--min-detection 0.5", [2, 0, 2, 0, 1])])
def test_a_killed_search_resumes_unless_the_threshold_changed(find, model, options, searches):
    text = "image\ntwo.nrrd\nnone.nrrd\none.nrrd\n"
    model.stop_after = 2
    find(text, status=130)
    model.stop_after = None
    assert cells(find(text, options), "id") == ["1-1", "1-2", "2", "3-1"]
    assert model.searches == searches
    assert not Path("marks.csv.resume").exists()


@pytest.mark.parametrize("count", [2, 5])
def test_the_parts_together_are_the_whole(find, run, count):
    text = "image,x,y,z\ntwo.nrrd,1,1,1\nnone.nrrd,1,1,1\none.nrrd,1,1,1\ntwo.nrrd,2,1,1\n"
    parts = [f"--part {number}/{count}" for number in range(1, count + 1)]
    assert [row for part in parts for row in find(text, part)] == find(text)
    ids = []
    for part in parts:
        run(f"batch scans.csv --out part.csv {part}")
        ids.append(cells(rows_of("part.csv"), "id"))
    assert list(filter(None, ids)) == ([["1", "2", "4"], ["3"]] if count == 2 else [["1", "4"], ["2"], ["3"]])


@pytest.mark.parametrize("text", ["0/4", "5/4", "1/0", "2", "a/b", ""])
def test_an_impossible_part_is_refused(text):
    with pytest.raises(InputError, match="part"):
        Part.parse(text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("find one.nrrd --min-detection 50", "from 0 to 1"),
        ("find one.nrrd --out marks.csv", "--out is for --list"),
        ("find --list scans.csv --json --out marks.csv", "--json is for one SCAN"),
        ("find --list scans.csv", "needs --out"),
        ("find one.nrrd --case one.nrrd", "one of the inputs"),
        ("report case.json --out report.pdf", ".txt, .html or .csv"),
    ],
)
def test_options_that_cannot_work_are_refused_before_the_search(run, model, line, message):
    assert message in run(line, status=2)
    assert not model.searches


def test_batch_queries_a_lobe_on_the_wrong_side(run):
    Path("list.csv").write_text("image,x,y,z,lobe\none.nrrd,1,1,1,left lower\none.nrrd,1,1,1,right lower\n")
    run("batch list.csv --out results.csv")
    assert [row["message"][:14] for row in rows_of("results.csv")] == ["Check the side", ""]


def test_a_classified_case_gives_the_panels_reports(run):
    Path("points.csv").write_text("id,x,y,z\nA,1,2,3\nB,15,2,3\n")
    run("classify one.nrrd --points points.csv --case case.json")
    (record,) = Case.load("case.json").scans
    run("report case.json --out report.txt --guideline bts")
    assert Path("report.txt").read_text("utf-8") == report_text(record.reviews, record.facts, "bts")
    run("report case.json --out report.csv")
    assert cells(rows_of("report.csv"), "id final_type final_lobe") == ["A,solid,right-upper", "B,,"]
    run("report case.json --out report.html --scan one.nrrd")
    assert "data:image/png" in Path("report.html").read_text("utf-8")
    assert "is not the scan of this case" in run("report case.json --out other.html --scan two.nrrd", status=2)


def test_the_marks_in_a_case_wait_for_a_reader(run):
    run("find two.nrrd --case case.json")
    assert "left out: 2" in run("report case.json --out report.txt")
    assert "No nodule has been accepted. Not final: 2 possible nodules" in Path("report.txt").read_text("utf-8")
    run("find none.nrrd --case case.json")
    run("report case.json --out report.txt")
    assert "The search found no lung nodule. Not final" in Path("report.txt").read_text("utf-8")
    assert "not the one that was searched" in run("report case.json --out report.html --scan two.nrrd", status=2)


def test_classify_and_find_write_a_report(run, model):
    run("find two.nrrd --report marks.TXT --guideline lung_rads")
    text = Path("marks.TXT").read_text("utf-8")
    assert "Category 4A" in text and "Not final: not reviewed." in text and "(series 3, image 18)" in text
    run("classify one.nrrd --lps 1 2 3 --report point.html")
    assert "data:image/png" in Path("point.html").read_text("utf-8")
    assert "in .txt or .html" in run("find two.nrrd --report marks.pdf", status=2)
    assert "Add --report" in run("find two.nrrd --guideline bts", status=2)
    assert model.searches == [2], "both are refused before the search"


@pytest.mark.parametrize(
    "work",
    [lambda mark: replace(mark, status=Decision.REJECTED), lambda mark: mark.reviewed(chosen_type=NoduleType.SOLID)],
)
def test_a_readers_work_is_never_overwritten(run, work):
    run("find one.nrrd --case case.json")
    case = Case.load("case.json")
    case.scans[0].put(work(*case.scans[0].nodules.values()))
    case.save("case.json")
    assert "holds a reader's work" in run("find one.nrrd --case case.json", status=2)


@pytest.mark.parametrize("damage", [None, "x", [], -1, 10**400], ids=lambda damage: str(damage)[:4])
def test_a_damaged_case_is_read_or_refused_and_never_crashes_a_report(run, damage):
    run("classify one.nrrd --lps 1 2 3 --case case.json")
    stored, refusals = json.loads(Path("case.json").read_text("utf-8")), 0
    for holder, key in list(values_in(stored)):
        sound, holder[key] = holder[key], damage
        Path("damaged.json").write_text(json.dumps(stored), "utf-8")
        holder[key] = sound
        try:
            for record in Case.load("damaged.json").scans:
                report_text(record.reviews, record.facts)
        except InputError:
            refusals += 1
    assert refusals > 20


def values_in(holder):
    """Each value of nested JSON, as its container and key. Of a list, only the first."""
    for key in holder if isinstance(holder, dict) else range(min(len(holder), 1)):
        yield holder, key
        if isinstance(holder[key], (dict, list)):
            yield from values_in(holder[key])


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\xfe\x00", b'{"format": "NoduleTypeClassifier case", "ver'])
def test_a_file_that_is_no_case_is_neither_read_nor_replaced(run, content):
    Path("case.json").write_bytes(content)
    assert "Cannot read case.json" in run("report case.json --out report.txt", status=2)
    assert "is not a case" in run("find one.nrrd --case case.json", status=2)


def test_a_case_with_several_scans_needs_a_choice(run):
    run("find one.nrrd --case first.json")
    run("find two.nrrd --case second.json")
    Case([*Case.load("first.json").scans, *Case.load("second.json").scans]).save("case.json")
    assert "--number" in run("report case.json --out report.txt", status=2)
    assert "left out: 2" in run("report case.json --out report.txt --number 2")
