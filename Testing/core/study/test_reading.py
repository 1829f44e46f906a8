import itertools
import shutil
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype.errors import InputError
from noduletype.study import reading
from noduletype.study.answers import Note
from noduletype.study.names import file_stem
from noduletype.study.reading import Reading
from noduletype.study.terms import LABELS, Label, Mode
from study_samples import make_study


def saved(session):
    return [(answer.case, answer.label) for answer in session.file.answers()]


def test_each_reader_has_an_order_that_loads_each_scan_once(pack):
    orders = [Reading(pack, name).order for name in ("Ann", "Ben", "Cai")]
    assert len({tuple(order) for order in orders}) == 3
    for order in orders:
        assert sorted(order) == sorted(pack.cases)
        assert len(list(itertools.groupby(pack.cases[case].scan for case in order))) == 6


def test_the_stored_order_holds_and_answers_go_by_case_id(pack, clock, monkeypatch):
    first = Reading(pack, "Ann")
    clock.answer(first, Label.SOLID)
    monkeypatch.setattr(reading, "plan_reading", lambda pack, seed: [])
    again = Reading(pack, "Ann")
    assert again.order == first.order != sorted(pack.cases)
    clock.answer(again, Label.CALCIFIED)
    assert saved(again) == [(first.order[0], "solid"), (first.order[1], "calcified")]


def test_an_answer_has_its_note_and_the_time_on_screen(pack, clock):
    session = Reading(pack, "Ann")
    session.shown()
    clock.wait(3)
    session.hidden()  # another module
    clock.wait(600)
    session.shown()
    clock.wait(1)
    session.forward()
    session.shown()
    clock.wait(50)
    session.back()
    clock.answer(session, Label.SOLID, 4, "=1+1 <b>é", seconds=2.5)
    [answer] = session.file.answers()
    assert answer._replace(saved_at="") == (session.order[0], {"type": "solid"}, 4, "=1+1 <b>é", "", 6.5, False, 1, {})
    assert answer.saved_at.endswith("+00:00")


def test_a_double_press_records_one_answer_for_the_case_on_screen(pack, clock):
    session = Reading(pack, "Ann")
    clock.answer(session, Label.SOLID)
    clock.wait(5)  # the next scan loads, and the second press waits in the queue
    assert not session.answer(Label.SOLID)
    session.shown()
    clock.wait(0.2)
    assert not session.answer(Label.SOLID)
    assert saved(session) == [(session.order[0], "solid")]
    assert session.case.id == session.order[1]


def test_a_study_with_a_skipped_case_is_not_finished(pack, clock):
    session = Reading(pack, "Ann")
    session.forward()
    for _ in range(11):
        clock.answer(session, Label.SOLID)
    session.forward()
    for each in (session, Reading(pack, "Ann")):
        assert (each.case.id, each.done_count) == (session.order[0], 11)


def test_a_finished_study_resumes_as_finished_and_can_be_revised(pack, clock):
    session = Reading(pack, "Ann")
    while session.case:
        clock.answer(session, Label.SOLID)
    again = Reading(pack, "Ann")
    again.shown()
    clock.wait()
    again.forward()
    assert (again.case, again.done_count, again.answer(Label.CALCIFIED)) == (None, 12, False)
    again.back()
    assert again.last_answer.label is Label.SOLID
    clock.answer(again, Label.CALCIFIED)
    assert again.case is None
    assert saved(again)[-2:] == [(again.order[-1], "solid"), (again.order[-1], "calcified")]


def test_a_note_added_afterwards_is_a_revision(pack, clock):
    session = Reading(pack, "Ann")
    clock.answer(session, Label.SOLID)
    session.back()
    assert not session.can_go_back
    for note in (Note(), Note(2, "hazy"), Note(2, "hazy")):
        session.amend(note)
    assert [(answer.label, *answer[2:4]) for answer in session.file.answers()] == [
        ("solid", None, ""),
        ("solid", 2, "hazy"),
    ]


def test_one_reader_in_two_windows_loses_nothing_and_repeats_nothing(pack, clock):
    left, right = Reading(pack, "Ann"), Reading(pack, "ann")
    clock.answer(left, Label.SOLID)
    clock.answer(left, Label.CALCIFIED)
    clock.answer(right, Label.SPICULATED)  # still on the first case
    first, second, third = left.order[:3]
    assert saved(left) == [(first, "solid"), (second, "calcified"), (first, "spiculated")]
    assert (right.case.id, right.done_count) == (third, 2)


def test_sequential_shows_the_model_only_once_an_answer_is_on_disk(tmp_path, clock):
    _, pack = make_study(tmp_path, mode=Mode.SEQUENTIAL)
    session, other_window = Reading(pack, "Ann"), Reading(pack, "Ann")
    first = session.case
    assert session.suggestion is None
    clock.answer(session, Label.SOLID)
    for each in (session, Reading(pack, "Ann")):
        assert (each.case, each.suggestion, each.awaits_revision, each.done_count) == (first, first.suggestion, True, 0)
    clock.answer(session, Label.PART_SOLID)
    assert (session.suggestion, session.done_count) == (None, 1)
    clock.answer(other_window, Label.CALCIFIED)
    assert [answer.model_seen for answer in session.file.answers(session.steps[0])] == [False, True, True]


def test_assisted_shows_the_model_at_once(tmp_path, clock):
    session = Reading(make_study(tmp_path, mode=Mode.ASSISTED)[1], "Ann")
    assert session.suggestion.label in LABELS
    clock.answer(session, Label.SOLID)
    assert (session.done_count, session.position, session.file.answers()[0].model_seen) == (1, 1, True)


def test_any_name_gets_a_file_of_its_own_in_the_pack(pack, clock):
    names = ["Zoë Müller", "Zoe Muller", "李明", "王芳", "أحمد", "../../a/b\\c:*", "CON", "O'Neil; --", "Straße"]
    for name in names:
        clock.answer(Reading(pack, name), Label.SOLID)
    assert len(list((pack.folder / "answers").iterdir())) == len(names)
    for name in names:
        again = Reading(pack, f" {unicodedata.normalize('NFD', name).upper().replace(' ', '  ')} ")
        assert (again.reader, again.done_count) == (name, 1)


@given(st.text())
def test_file_names_suit_every_system(name):
    stem = file_stem(name, "study")
    assert set(stem) <= set("abcdefghijklmnopqrstuvwxyz0123456789-") and len(stem) < 60


@pytest.mark.parametrize("name", ["", "  ", "/", "a\0b", "x" * 101])
def test_what_is_no_name_is_refused(pack, name):
    with pytest.raises(InputError, match="name"):
        Reading(pack, name)


def test_another_readers_file_under_my_name_is_not_opened(pack):
    shutil.copyfile(Reading(pack, "Ben").file.path, Reading(pack, "Ann").file.path)
    with pytest.raises(InputError, match="another reader"):
        Reading(pack, "Ann")


def test_a_pack_that_lost_its_empty_folder_still_works(pack):
    (pack.folder / "answers").rmdir()
    assert Reading(pack, "Ann").file.path.is_file()
