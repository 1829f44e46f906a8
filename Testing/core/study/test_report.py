import dataclasses
import html
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from statsmodels.stats import inter_rater

from noduletype.base.statistics import Bootstrap
from noduletype.cli import main
from noduletype.errors import InputError
from noduletype.study.answers import Note
from noduletype.study.collect import collect_readers
from noduletype.study.definition import Study
from noduletype.study.pack import Pack
from noduletype.study.plan import Step
from noduletype.study.questions import TYPE
from noduletype.study.reading import Reading
from noduletype.study.results.agreement import Agreement, average
from noduletype.study.results.label_list import read_observations
from noduletype.study.results.list_summary import compare
from noduletype.study.results.observations import Observations
from noduletype.study.results.page.cases import most_disputed
from noduletype.study.results.report import write_report
from noduletype.study.terms import Label, Mode, Role
from study_benchmark import study_times
from study_samples import PATIENT_NAME, make_study, read_rows

FROZEN = Path(__file__).resolve().parents[2] / "frozen"


def reference(study, case_id):
    return next(case.references["reference"] for case in study.cases if case.id == case_id)


def read(study, pack, clock, name, wrong=(), count=12):
    """Answer with the reference label, but "not a nodule" for the cases in `wrong`."""
    session, given = Reading(pack, name), {}
    for _ in range(count):
        case = session.case.id
        given[case] = Label.NOT_A_NODULE if case in wrong else reference(study, case)
        clock.answer(session, given[case])
    return given


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", " ", page.read_text(encoding="utf-8")))


def test_every_pair_matches_scikit_learn_with_an_unfinished_reader(tmp_path, clock):
    study, pack = make_study(tmp_path)
    given = {
        "Ann": read(study, pack, clock, "Ann", {"C0001", "C0002"}),
        "Ben": read(study, pack, clock, "Ben", {"C0001", "C0005", "C0009"}, count=7),
        "reference": {case.id: case.references["reference"] for case in study.cases},
        "model": {case.id: case.verdicts["model"].label for case in study.cases},
    }
    Reading(pack, "Anm")
    _, page = write_report(study, [pack.folder], real_names=True)
    pairs = read_rows(page.with_name("pairs.csv"))
    assert len({frozenset((row["a"], row["b"])) for row in pairs}) == len(pairs) == 6
    for row in pairs:
        shared = given[row["a"]].keys() & given[row["b"]].keys()
        a, b = ([given[name][case].value for case in shared] for name in (row["a"], row["b"]))
        assert int(row["n"]) == len(shared)
        assert float(row["kappa"]) == pytest.approx(metrics.cohen_kappa_score(a, b), abs=1e-6)
        assert float(row["accuracy"]) == pytest.approx(metrics.accuracy_score(a, b), abs=1e-6)
        assert float(row["f_solid"]) == pytest.approx(
            metrics.f1_score(a, b, labels=["solid"], average=None)[0], abs=1e-6
        )
    averages = {row["group"]: row for row in read_rows(page.with_name("averages.csv"))}
    assert list(averages)[:3] == ["reader–reader", "reader–reference", "reader–model"]
    groups = {name: [name.split("–")] for name in list(averages)[:4]}
    groups["human–human"] = [["reader", "reader"], ["reader", "reference"]]
    for group, roles in groups.items():
        kappas, counts = zip(*((float(r["kappa"]), int(r["n"])) for r in pairs if [r["role_a"], r["role_b"]] in roles))
        assert float(averages[group]["kappa"]) == pytest.approx(np.average(kappas, weights=counts), abs=1e-5)
    assert "human–human" not in text_of(page)
    votes, _ = inter_rater.aggregate_raters([[given["Ann"][case].value, b.value] for case, b in given["Ben"].items()])
    assert float(averages["readers"]["kappa"]) == pytest.approx(inter_rater.fleiss_kappa(votes), abs=1e-6)
    for sentence in ("2, of whom 1 finished", "Ben 7 of 12", "left out: Anm", "3 of 12 cases the model was trained on"):
        assert sentence in text_of(page)
    again = compare(read_observations(page.with_name("labels.csv")))
    lows = [pair.scores.kappa.low for pair in again.pairs]
    assert lows == pytest.approx([float(row["low"]) for row in pairs], abs=1e-6)
    assert again.fleiss_kappa().kappa.value == pytest.approx(float(averages["readers"]["kappa"]), abs=1e-6)


def test_the_last_revision_counts_and_all_are_exported_beside_the_model(tmp_path, clock):
    study, pack = make_study(tmp_path)
    session = Reading(pack, "Ann")
    clock.answer(session, Label.SOLID, seconds=4)
    session.back()
    clock.answer(session, Label.CALCIFIED, seconds=3)
    _, page = write_report(study, [session.file.path])
    rows = read_rows(page.with_name("answers.csv"))
    assert [(row["label"], row["revision"], row["counts"]) for row in rows] == [
        ("solid", "0", "no"),
        ("calcified", "1", "yes"),
    ]
    assert (rows[0]["model_p_part_solid"], rows[0]["model_weights"]) == ("0.6125", "feedface1234")
    assert rows[0]["reference"] == reference(study, session.order[0])
    assert [row["label"] for row in read_rows(page.with_name("labels.csv")) if row["role"] == "reader"] == ["calcified"]
    assert read_rows(page.with_name("readers.csv"))[0]["median_seconds"] == "7.0"


def test_sequential_answers_before_and_after_are_kept_apart(tmp_path, clock):
    study, pack = make_study(tmp_path, mode=Mode.SEQUENTIAL)
    session, to_model = Reading(pack, "Ann"), 0
    while session.case:
        truth = reference(study, session.case.id)
        clock.answer(session, truth)
        to_model += session.suggestion.label is not truth
        clock.answer(session, session.suggestion.label)
    analysis, page = write_report(study, [pack.folder])
    accuracy = {(r["model_seen"], r["a"], r["b"]): float(r["accuracy"]) for r in read_rows(page.with_name("pairs.csv"))}
    assert accuracy["no", "R1", "reference"] == accuracy["yes", "R1", "model"] == 1
    assert accuracy["yes", "R1", "reference"] == accuracy["no", "R1", "model"] < 0.5
    assert dataclasses.astuple(analysis.changes["R1"])[:-1] == (12, to_model, to_model, 0, 0, 0, to_model)
    assert analysis.changes["R1"].moves[Label.SOLID, Label.PART_SOLID] == 2
    assert "What the model changed" in text_of(page)


def test_each_way_of_changing_ones_mind_is_counted(tmp_path):
    study, pack = make_study(tmp_path, mode=Mode.SEQUENTIAL)
    steps = {
        "solid-0": ("part-solid", "solid"),  # from the model's, and now right
        "solid-1": ("calcified", "spiculated"),
        "non-solid-0": ("calcified", "calcified"),
    }
    file = Reading(pack, "Ann").file
    for case in study.cases:
        for label in steps.get(case.listed["id"], ["solid"]):  # the others have no second answer yet
            file.add(Step(1, case.id, Mode.SEQUENTIAL), {"type": label}, Note(), 1)
    analysis, _ = write_report(study, [pack.folder])
    assert dataclasses.astuple(analysis.changes["R1"])[:-1] == (3, 2, 0, 1, 1, 1, 0)
    assert analysis.unfinished == ["R1"]


def test_assisted_answers_are_never_called_unaided(tmp_path, clock):
    study, pack = make_study(tmp_path, mode=Mode.ASSISTED)
    read(study, pack, clock, "Ann")
    _, page = write_report(study, [pack.folder])
    assert {row["model_seen"] for row in read_rows(page.with_name("pairs.csv"))} == {"yes"}
    assert "Read with the model" in text_of(page)


def test_answers_to_another_study_are_refused(tmp_path, clock):
    study, _ = make_study(tmp_path / "one")
    other, pack = make_study(tmp_path / "two", mode=Mode.ASSISTED)
    read(other, pack, clock, "Ann", count=1)
    with pytest.raises(InputError, match="another study"):
        write_report(study, [pack.folder])
    with pytest.raises(InputError, match="no answers yet"):
        write_report(study)
    with pytest.raises(InputError, match="no file or folder"):
        write_report(study, [tmp_path / "misspelt"])


def test_copies_of_a_file_count_once(tmp_path, clock):
    study, pack = make_study(tmp_path)
    read(study, pack, clock, "Ann", count=3)
    shutil.copytree(pack.folder / "answers", study.folder / "answers", dirs_exist_ok=True)
    read(study, pack, clock, "Ann", count=2)
    (study.folder / "answers" / "._ann.sqlite").write_text("macOS")
    (study.folder / "answers" / "killed-at-once.sqlite").touch()
    readers = collect_readers(study, [pack.folder] * 2).included
    assert [(each.name, len(each.answers)) for each in readers] == [("Ann", 5)]


def test_the_gallery_starts_with_the_most_disputed_case(tmp_path, clock):
    study, pack = make_study(tmp_path)
    for name in ("Ann", "Ben", "Cai"):
        read(study, pack, clock, name, {"C0007"} if name == "Ann" else {"C0007", "C0003"} if name == "Ben" else ())
    analysis, page = write_report(study, [pack.folder])
    assert [study.cases[n].id for n in most_disputed(analysis.phases[0].observations[TYPE])[:2]] == ["C0007", "C0003"]
    assert re.findall(r'alt="[^"]*(C\d+)"', page.read_text(encoding="utf-8"))[:2] == ["C0007", "C0003"]


def test_text_stays_text_and_the_page_stands_alone_without_patients(tmp_path, clock):
    study, pack = make_study(tmp_path)
    for name in ("<script>x</script>", "=SUM(A1)", "Model"):
        clock.answer(Reading(pack, name), Label.NOT_A_NODULE, 3, "@cmd <img src=x>")
    _, page = write_report(study, [pack.folder], tmp_path / "Félix 肺", real_names=True)
    markup = page.read_text(encoding="utf-8")
    assert "<script" not in markup and "&lt;img src=x&gt;" in markup
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', markup)} == {"data:", "#sect"}
    assert [path.name for path in page.parent.iterdir() if PATIENT_NAME in path.read_text("utf-8")] == ["cases.csv"]
    rows = read_rows(page.with_name("answers.csv"))
    assert {row["reader"] for row in rows} == {"<script>x</script>", "'=SUM(A1)", "Model (2)"}
    assert rows[0]["comment"].startswith("'@")


def test_a_report_replaces_only_a_report_and_stays_out_of_packs(tmp_path, clock):
    study, pack = make_study(tmp_path)
    read(study, pack, clock, "Ann", count=1)
    assert write_report(study, [pack.folder])[1] == write_report(study, [pack.folder])[1]
    own = (tmp_path / "data" / "list.csv").rename(tmp_path / "data" / "cases.csv")
    with pytest.raises(InputError, match="would be lost"):
        write_report(study, [pack.folder], own.parent)
    with pytest.raises(InputError, match="readers would find it"):
        write_report(study, [pack.folder], pack.folder / "report")


def test_an_average_leaves_out_what_is_undefined():
    codes = np.array([[0, 0, 1, 1], [0, 0, np.nan, np.nan], [0, 1, 1, 1]])
    pairs = Agreement(
        Observations(dict.fromkeys("abc", Role.READER), "pqrs", codes, labels="xyz"), Bootstrap("pqrs")
    ).pairs
    assert [pair.scores.kappa.value for pair in pairs] == pytest.approx([np.nan, 0.5, 0], nan_ok=True)
    assert average(pairs).kappa.value == pytest.approx((4 * 0.5 + 2 * 0) / 6)
    assert np.isnan(average(pairs).f1_scores[2])


def test_the_benchmark_runs():
    assert min(study_times(cases=60, readers=2)) > 0


def test_a_half_read_study_of_release_0_1_0_can_be_finished_and_reported(tmp_path, clock):
    shutil.unpack_archive(FROZEN / "study-0.1.0.zip", tmp_path)
    clock.answer(Reading(Pack.load(tmp_path / "pack"), "Reader 1"), Label.CALCIFIED)
    _, page = write_report(Study.load(tmp_path / "study"), [tmp_path / "pack"])
    columns = ("case", "label", "confidence", "comment", "reference", "model_p_part_solid")
    assert [tuple(row[name] for name in columns) for row in read_rows(page.with_name("answers.csv"))] == [
        ("C0002", "solid", "4", "Félix 肺", "solid", "0.6125"),
        ("C0001", "not a nodule", "", "", "solid", "0.6125"),
        ("C0003", "calcified", "", "", "non-solid", "0.6125"),
    ]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_releases_not_trained_on_is_unknown(tmp_path, release):
    shutil.unpack_archive(FROZEN / f"study-{release}.zip", tmp_path)
    stored = [case["trained_on"]["model"] for case in json.loads((tmp_path / "study/study.json").read_bytes())["cases"]]
    loaded = [case.trained_on["model"] for case in Study.load(tmp_path / "study").cases]
    assert False in stored and loaded == [True if was else None for was in stored]


def test_a_half_read_sequential_study_of_release_0_2_0_goes_on_in_the_middle_of_a_case(tmp_path, clock):
    shutil.unpack_archive(FROZEN / "study-0.2.0.zip", tmp_path)
    reading = Reading(Pack.load(tmp_path / "pack"), "Reader 1")
    assert (reading.case.id, reading.awaits_revision) == ("C0001", True)
    for label in (Label.SOLID, Label.CALCIFIED, Label.CALCIFIED):
        clock.answer(reading, label)
    _, page = write_report(Study.load(tmp_path / "study"), [tmp_path / "pack"])
    assert [(row["case"], row["label"], row["comment"]) for row in read_rows(page.with_name("answers.csv"))] == [
        ("C0002", "solid", "Félix 肺"),
        ("C0002", "part-solid", ""),
        ("C0001", "non-solid", ""),
        ("C0001", "solid", ""),
        ("C0003", "calcified", ""),
        ("C0003", "calcified", ""),
    ]


def test_a_crossover_of_release_0_4_0_goes_on_in_its_second_session(tmp_path, clock):
    shutil.unpack_archive(FROZEN / "study-0.4.0.zip", tmp_path)
    pack, study = Pack.load(tmp_path / "pack"), Study.load(tmp_path / "study")
    reading = Reading(pack, "Reader 1")
    assert (reading.session, reading.done_count, list(pack.problems())) == (2, 1, [])
    assert {case.suggestion.long_mm for case in pack.cases.values()} == {8.3} and pack.protocol == study.protocol
    assert reading.file.answers()[0].calipers == {"diameter": ((0, 0, -100), (3, 4, -100))}
    while reading.case:
        clock.answer(reading, {"type": "calcified", "probability": 5.0, "diameter": 7.0})
    _, page = write_report(study, [pack.folder])
    rows = read_rows(page.with_name("answers.csv"))
    assert [row["answer_margin"] for row in rows] == ["smooth"] * 4 + [""] * 2
    assert sorted(row["model_seen"] for row in rows) == ["no"] * 3 + ["yes"] * 3
    assert "R2 (a trial run)" in text_of(page)


def test_a_report_that_fails_half_way_leaves_the_earlier_one_whole(tmp_path, clock, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    study, pack = make_study(tmp_path)
    clock.answer(Reading(pack, "Ann"), Label.SOLID)
    folder = write_report(study, [pack.folder])[1].parent
    earlier = {path.name: path.read_bytes() for path in folder.iterdir()}
    clock.answer(Reading(pack, "Ben"), Label.SOLID)
    monkeypatch.setattr("noduletype.study.results.report.write_csv", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_report(study, [pack.folder])
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == earlier


def test_readers_have_pseudonyms_unless_asked_and_no_file_of_an_earlier_report_stays(tmp_path, clock, capsys):
    study, pack = make_study(tmp_path)
    for name in ("Zimmermann", "Abernathy"):
        read(study, pack, clock, name, count=3)
    Reading(pack, "Zimermann")
    folder, command = study.folder / "report", ["study", "report", str(study.folder), str(pack.folder)]
    assert main([*command, "--names", "--by", "second opinion", "--by", "x"]) == 0
    named = {path.name for path in folder.iterdir()}
    assert "Zimmermann" in text_of(folder / "report.html")
    (folder / "figure-99-mine.svg").touch()
    capsys.readouterr()
    assert main(command) == 0
    assert "R1 is Zimmermann, R2 is Abernathy, R3 is Zimermann" in capsys.readouterr().out
    assert not [path for path in folder.iterdir() if re.search("Zim+ermann|Abernathy", path.read_text("utf-8"))]
    assert {path.name for path in folder.iterdir()} - named == {"figure-99-mine.svg"}


def test_a_report_of_release_0_3_0_is_replaced_but_not_a_file_that_it_never_had(tmp_path, clock):
    study, pack = make_study(tmp_path)
    read(study, pack, clock, "Ann", count=1)
    (tmp_path / "report.html").write_text('<div id="observer-study-report">')
    for name in ("pairs.csv", "cohort.csv"):
        (tmp_path / name).write_text("earlier")
    with pytest.raises(InputError, match=r"cohort\.csv is not from an earlier report"):
        write_report(study, [pack.folder], tmp_path)
    (tmp_path / "cohort.csv").unlink()
    write_report(study, [pack.folder], tmp_path)
    assert read_rows(tmp_path / "pairs.csv")
