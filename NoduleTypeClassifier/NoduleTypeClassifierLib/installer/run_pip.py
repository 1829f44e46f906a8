"""Runs pip for as long as a given file exists. Usage: PythonSlicer run_pip.py FILE PIP_ARGUMENTS...

PythonSlicer is a launcher that starts Python as its child, and killing the launcher leaves that child running.
So the installer stops pip by deleting the file, which works alike on Linux, Windows and macOS.
"""

from __future__ import annotations

import os
import runpy
import sys
import tempfile
import threading
import time
from pathlib import Path

_POLL_INTERVAL_S = 0.05


def _exitWhenDeleted(file: Path) -> None:
    while file.exists():
        time.sleep(_POLL_INTERVAL_S)
    os._exit(1)  # sys.exit would end this thread alone


def main() -> None:
    keepRunning = Path(sys.argv.pop(1))
    tempfile.tempdir = str(keepRunning.parent)  # the installer deletes this folder, and a partial download with it
    threading.Thread(target=_exitWhenDeleted, args=(keepRunning,), daemon=True).start()
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
