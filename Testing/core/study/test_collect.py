import shutil

import pytest

from noduletype.cli import main
from noduletype.study import answers
from noduletype.study.collect import collect_readers
from noduletype.study.export import export_pack
from noduletype.study.pack import Pack
from noduletype.study.reading import Reading
from noduletype.study.terms import Label, Mode
from study_samples import make_study


@pytest.fixture(autouse=True)
def distinct_times(monkeypatch):
    """Nobody saves two answers in one millisecond, but a test can."""
    seconds = iter(range(60))
    for module in (answers.__name__, Reading.__module__):
        monkeypatch.setattr(f"{module}.now", lambda: f"2027-01-01T09:00:{next(seconds):02}.000+00:00")


def read_cases(pack, clock, name, label, count=2):
    session = Reading(pack, name)
    for _ in range(count * len(pack.mode.conditions)):
        clock.answer(session, label)


def test_two_readings_under_one_name_stay_apart_even_in_one_folder(tmp_path, clock):
    study, pack = make_study(tmp_path, mode=Mode.SEQUENTIAL)
    for each, label in ((pack, Label.SOLID), (export_pack(study, tmp_path / "second"), Label.CALCIFIED)):
        read_cases(each, clock, "Dr Wang", label)
        shutil.copytree(each.folder / "answers", study.folder / "answers", dirs_exist_ok=True)
    readers = collect_readers(study)
    given = {reader.name: {answer.label for answer in reader.answers} for reader in readers.included}
    assert given == {"Dr Wang": {"solid"}, "Dr Wang (2)": {"calcified"}}
    assert "separate readings under one name" in next(readers.cautions())


def test_a_case_read_again_in_a_copy_of_a_reading_is_no_change_of_mind(tmp_path, clock):
    study, pack = make_study(tmp_path, mode=Mode.SEQUENTIAL)
    read_cases(pack, clock, "Ann", Label.SOLID, 1)
    copy = Pack.load(shutil.copytree(pack.folder, tmp_path / "copy"))
    read_cases(pack, clock, "Ann", Label.SOLID, 1)
    read_cases(copy, clock, "Ann", Label.CALCIFIED, 2)
    readers = collect_readers(study, [pack.folder, copy.folder])
    [ann] = readers.included
    before, after = ({case: each.label for case, each in ann.last_answers(seen).items()} for seen in (False, True))
    assert before == after and list(before.values()) == ["solid", "solid", "calcified"]
    assert "Ann read 1 of the cases in two copies" in next(readers.cautions())


def test_a_reader_is_left_out_with_a_reason_and_taken_back(tmp_path, clock, capsys):
    study, pack = make_study(tmp_path)
    for name in ("Ann", "Pilot"):
        read_cases(pack, clock, name, Label.SOLID)
    command = ["study", "readers", str(study.folder), str(pack.folder)]
    assert main([*command, "--leave-out", "pilot"]) != 0 and "Give a reason" in capsys.readouterr().err
    assert main([*command, "--leave-out", "Bob", "--reason", "x"]) != 0 and "Ann, Pilot" in capsys.readouterr().err
    assert main([*command, "--leave-out", "pilot", "--reason", "a trial run"]) == 0
    printed = capsys.readouterr().out
    assert "Ann: 2 of 12 answered, begun on 2027-01-01." in printed and "Pilot (a trial run)" in printed
    assert [reader.name for reader in collect_readers(study, [pack.folder]).included] == ["Ann"]
    assert main([*command, "--take-back", "Pilot"]) == 0
    assert len(collect_readers(study, [pack.folder]).included) == 2
