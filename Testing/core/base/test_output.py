import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from noduletype import InputError
from noduletype.base.output import whole_file, whole_files, whole_folder, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "results.csv"
    write_text(path, "old")
    with pytest.raises(InputError, match="No space left"), whole_file(path) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "results.csv"
    path.touch(0o600)
    mode = path.stat().st_mode
    write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode) == ("new", mode)


def test_no_input_is_written_over(tmp_path):
    (tmp_path / "dicom").mkdir()
    for name in ("list.csv", "ct.mhd", "ct.raw", "dicom/IM1", "dicom/results.csv"):
        (tmp_path / name).write_text("kept")
    (tmp_path / "link.csv").symlink_to(tmp_path / "list.csv")
    inputs = [tmp_path / name for name in ("list.csv", "ct.mhd", "dicom", "absent.nrrd")]
    for name in ("list.csv", "dicom/../list.csv", "link.csv", "ct.raw", "dicom/IM1"):
        with pytest.raises(InputError, match="one of the inputs"):
            write_text(tmp_path / name, "lost", inputs)
        assert (tmp_path / name).read_text() == "kept"
    write_text(tmp_path / "dicom/results.csv", "again", inputs)
    assert (tmp_path / "dicom/results.csv").read_text() == "again"


def test_a_folder_or_a_path_through_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "results.csv"):
        with pytest.raises(InputError, match="folder"):
            write_text(path, "")


def test_a_folder_appears_whole_and_never_replaces_one(tmp_path):
    with pytest.raises(KeyboardInterrupt), whole_folder(tmp_path / "study") as partial:
        (partial / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with whole_folder(tmp_path / "study") as partial:
        (partial / "whole").touch()
    with pytest.raises(InputError, match="already exists"), whole_folder(tmp_path / "study"):
        pass
    assert (tmp_path / "study" / "whole").exists()


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_folder_with_only_a_file_managers_files_is_empty(tmp_path):
    (tmp_path / "study").mkdir()
    for name in (".DS_Store", "Thumbs.db", "desktop.ini"):
        (tmp_path / "study" / name).touch()
    with whole_folder(tmp_path / "study") as draft:
        (draft / ".notes").touch()
    with pytest.raises(InputError, match="already exists"), whole_folder(tmp_path / "study"):
        pass
    assert (names_in(tmp_path), names_in(tmp_path / "study")) == (["study"], [".notes"])


KILLED = """
import os, sys
from noduletype.base.output import whole_folder
with whole_folder(sys.argv[1]) as draft:
    (draft / "scan.nrrd").touch()
    os._exit(9)
"""


@pytest.mark.parametrize("next_name", ["study", "other"])
def test_what_a_kill_leaves_is_in_plain_sight_until_the_next_run(tmp_path, next_name):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "study"]).returncode == 9
    assert names_in(tmp_path) == ["study.unfinished"]
    with whole_folder(tmp_path / next_name):
        pass
    assert (names_in(tmp_path), names_in(tmp_path / next_name)) == ([next_name], [])


def test_a_live_draft_and_the_users_own_folders_are_left_alone(tmp_path):
    for name in ("mine.unfinished", ".partial-0123abcd", ".partial-4567abcd"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").touch()
    os.utime(tmp_path / ".partial-0123abcd", (1e9, 1e9))  # what release 0.2.0 left, long ago
    with whole_folder(tmp_path / "study") as draft:
        (draft / "scan.nrrd").touch()
        with pytest.raises(InputError, match="another run"), whole_folder(tmp_path / "study"):
            pass
        with whole_folder(tmp_path / "pack"):
            pass
    assert names_in(tmp_path) == [".partial-4567abcd", "mine.unfinished", "pack", "study"]
    assert names_in(tmp_path / "study") == ["scan.nrrd"]


def test_without_locks_files_are_written_and_no_draft_is_taken_for_abandoned(tmp_path, monkeypatch):
    def unsupported(file):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("noduletype.base.lock._lock", unsupported)
    with whole_folder(tmp_path / "study") as draft:
        (draft / "scan.nrrd").touch()
        with pytest.raises(InputError, match="may be writing"), whole_folder(tmp_path / "study"):
            pass
        with whole_folder(tmp_path / "pack"):
            pass
    assert (names_in(tmp_path), names_in(tmp_path / "study")) == (["pack", "study"], ["scan.nrrd"])


@pytest.mark.parametrize("failing_move", range(5))
def test_files_that_belong_together_are_replaced_together(tmp_path, monkeypatch, failing_move):
    def write_all(names, text):
        with whole_files(tmp_path, names) as draft:
            for name in names:
                write_text(draft / name, text)

    def contents():
        return {path.name: path.read_text() for path in tmp_path.iterdir()}

    def rename_or_fail(source, destination):
        moves.append(source)
        if len(moves) == failing_move + 1:
            raise PermissionError(13, "The file is open in another program")
        return rename(source, destination)

    write_all("ab", "old")
    rename, moves = Path.rename, []
    monkeypatch.setattr(Path, "rename", rename_or_fail)
    with pytest.raises(InputError, match="open in another program"):
        write_all("abc", "new")
    assert contents() == dict.fromkeys("ab", "old")
    write_all("abc", "new")
    assert contents() == dict.fromkeys("abc", "new")
