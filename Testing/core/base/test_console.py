import os
import subprocess
import sys

import pytest

PRINTS_THEN_WRITES = """
import argparse, pathlib, sys
from noduletype.base.console import run_command
def run(args):
    print("line\\n" * int(sys.argv[2]))
    pathlib.Path(sys.argv[1]).touch()
    return 0
parser = argparse.ArgumentParser()
parser.set_defaults(run=run)
sys.exit(run_command(parser, []))
"""
TERMINATED = """
import signal, sys
from noduletype.cli import main, study
from noduletype.base.output import whole_folder
def export(args):
    with whole_folder(args.out) as draft:
        (draft / "scan.nrrd").touch()
        signal.raise_signal(signal.SIGTERM)
study._export = export
main(["study", "export", "study", "--out", sys.argv[1]])
"""


@pytest.mark.parametrize("line_count", [1, 100_000])
def test_a_closed_pipe_is_silent_and_the_work_is_finished(tmp_path, line_count):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    command = [sys.executable, "-c", PRINTS_THEN_WRITES, tmp_path / "done", str(line_count)]
    done = subprocess.run(command, stdout=writing_end, stderr=subprocess.PIPE)
    os.close(writing_end)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "done").exists()


def test_a_terminated_command_leaves_nothing(tmp_path):
    assert subprocess.run([sys.executable, "-c", TERMINATED, tmp_path / "pack"]).returncode == 143
    assert list(tmp_path.iterdir()) == []
