"""No acknowledged answer is lost, whatever happens to the process or the disk."""

import itertools
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from noduletype.errors import InputError
from noduletype.study import answers, reading
from noduletype.study.answers import AnswerFile, Note
from noduletype.study.pack import Pack
from noduletype.study.reading import Reading
from noduletype.study.terms import Label

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


def in_a_small_process(function, pack):
    """Forking one that holds torch and Qt would be slow and unsafe."""
    command = [sys.executable, __file__, function.__name__, str(pack.folder)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def answer_until_killed(pack, name, tag, acknowledge, tick):
    os.write(tick, b".")
    session = Reading(pack, name)
    for number in itertools.count():
        if session.case is None:
            session.back()
        line = f"{session.case.id} {tag}.{number}"
        session.shown()
        assert session.answer(Label.SOLID, Note(None, line))
        os.write(acknowledge, f"{name} {line}\n".encode())
        os.write(tick, b".")


def kill_200_times(pack):
    """Ten readers, twenty times each; the first moments hit the setting up of the file."""
    chance = random.Random(0)
    warm_up, durations_s = Reading(pack, "timing"), []
    for _ in range(5):
        warm_up.shown()
        start = time.perf_counter()
        warm_up.answer(Label.SOLID)
        durations_s.append(time.perf_counter() - start)
    span_s = 0.005 + 2 * min(durations_s)  # over an answer, on any disk
    for kill in range(200):
        ticks, tick = os.pipe()
        if (child := os.fork()) == 0:
            try:
                answer_until_killed(pack, f"reader{kill // 20}", kill, sys.stdout.fileno(), tick)
            finally:
                os._exit(1)
        os.close(tick)
        for _ in range(1 + kill % 2):  # half of the kills wait for a first answer, however busy the machine is
            os.read(ticks, 1)
        time.sleep(chance.uniform(0, span_s))
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "it stopped by itself"
        os.close(ticks)


@posix
def test_200_kills_lose_no_acknowledged_answer(pack):
    acknowledged = in_a_small_process(kill_200_times, pack)
    stored = []
    for name in (f"reader{number}" for number in range(10)):
        file = Reading(pack, name).file
        stored += [f"{name} {answer.comment}" for answer in file.answers() if answer.comment.startswith(answer.case)]
        with closing(sqlite3.connect(file.path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert len(acknowledged) >= 100
    assert set(acknowledged) <= set(stored)
    assert len(stored) == len(set(stored)) <= len(acknowledged) + 200


def fail_then_recover(pack, spoil, mend):
    session = Reading(pack, "Ann")
    session.shown()
    session.answer(Label.CALCIFIED)
    session.shown()
    spoil(session.file.path)
    with pytest.raises(InputError, match=r"NOT saved.*full, read-only"):
        session.answer(Label.SOLID)
    assert (session.position, session.done_count, len(session.file.answers())) == (1, 1, 1)
    with pytest.raises(InputError, match="cannot be saved"):
        Reading(pack, "Ben")
    mend(session.file.path)
    assert session.answer(Label.SOLID)
    print(*(answer.label for answer in session.file.answers()), sep="\n")


def fill_the_disk(pack):
    import resource

    most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    fail_then_recover(
        pack,
        lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, most)),
        lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
    )


@posix
def test_a_full_disk_stops_with_a_message_and_does_not_advance(pack):
    assert in_a_small_process(fill_the_disk, pack) == ["calcified", "solid"]


def test_a_read_only_disk_stops_with_a_message_and_does_not_advance(pack, monkeypatch):
    # Root may write whatever the permissions say, so open the file as SQLite does on a read-only drive.
    def read_only(path, *arguments, **options):
        return connect(f"{path.as_uri()}?mode=ro", *arguments, uri=True, **options)

    connect = sqlite3.connect
    monkeypatch.setattr(reading, "DOUBLE_PRESS_S", 0)
    fail_then_recover(
        pack,
        lambda _: monkeypatch.setattr(sqlite3, "connect", read_only),
        lambda _: monkeypatch.setattr(sqlite3, "connect", connect),
    )


def test_an_unplugged_drive_does_not_start_a_new_file(pack, clock):
    session = Reading(pack, "Ann")
    session.file.path.unlink()
    with pytest.raises(InputError, match=r"NOT saved.*is gone"):
        clock.answer(session, Label.SOLID)
    assert session.position == 0 and not session.file.path.exists()


def test_a_file_that_another_program_holds_stops_with_a_message(pack, clock, monkeypatch):
    monkeypatch.setattr(answers, "_WAIT_FOR_LOCK_S", 0.01)
    session = Reading(pack, "Ann")
    with closing(sqlite3.connect(session.file.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(InputError, match=r"NOT saved.*locked"):
            clock.answer(session, Label.SOLID)
    assert session.position == 0


def test_the_file_alone_is_complete_and_cannot_be_rewritten(pack, clock):
    session = Reading(pack, "Ann")
    clock.answer(session, Label.SOLID)
    assert list(session.file.path.parent.iterdir()) == [session.file.path]
    with closing(sqlite3.connect(session.file.path)) as database:
        assert database.execute("SELECT reader, label FROM answers").fetchall() == [("Ann", "solid")]
        for statement in ("UPDATE answers SET label = 'calcified'", "DELETE FROM answers"):
            with pytest.raises(sqlite3.IntegrityError, match="append only"):
                database.execute(statement)


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 3", "newer"), ("PRAGMA application_id = 0", "not a reader's"), (None, "not a database")],
)
def test_a_newer_foreign_or_damaged_file_is_refused_and_left_alone(pack, statement, message):
    path = Reading(pack, "Ann").file.path
    if statement:
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    else:
        path.write_text("something else " * 100)
    before = path.read_bytes()
    for attempt in (lambda: Reading(pack, "Ann"), lambda: AnswerFile.open(path)):
        with pytest.raises(InputError, match=message):
            attempt()
    assert path.read_bytes() == before


if __name__ == "__main__":
    reading.DOUBLE_PRESS_S = 0
    globals()[sys.argv[1]](Pack.load(Path(sys.argv[2])))
    assert "torch" not in sys.modules
