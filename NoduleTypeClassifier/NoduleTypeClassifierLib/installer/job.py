"""Runs pip in another process, so that Slicer stays responsive, and follows its output."""

from __future__ import annotations

import importlib
import logging
import re
import shutil
import tempfile
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path

import qt
from slicer.i18n import tr as _

_RUN_PIP = Path(__file__).with_name("run_pip.py")
_STOP_TIMEOUT_MS = 5000


class Stage(Enum):
    DOWNLOADING = auto()
    UNPACKING = auto()  # stopping now would leave half a package
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()


class InstallJob:
    """One attempt to install a package. `onChange` is called whenever `stage`, `log` or `downloaded` changes."""

    def __init__(self, name: str, commands: Callable[[Path], list[list[str]]], onChange: Callable[[], None]) -> None:
        """`commands` gives the arguments of each run of pip, and gets a temporary folder for files that they need."""
        self.name = name
        self.stage = Stage.DOWNLOADING
        self.log: list[str] = []
        self.downloaded: tuple[int, int] | None = None  # bytes so far and in all, of the current file
        self._onChange = onChange
        self._unfinishedLine = b""
        self._folder = Path(tempfile.mkdtemp())
        self._keepRunning = self._folder / "keep-running"  # run_pip.py stops when this file is deleted
        self._keepRunning.touch()
        self._commands = commands(self._folder)
        self._process = qt.QProcess()
        self._process.setProcessChannelMode(qt.QProcess.MergedChannels)
        self._slots: dict[str, Callable[..., None]] = {
            "readyReadStandardOutput()": self._read,
            "finished(int,QProcess::ExitStatus)": self._onExit,
            "errorOccurred(QProcess::ProcessError)": self._onProcessError,
        }
        for signal, slot in self._slots.items():
            self._process.connect(signal, slot)

    @property
    def running(self) -> bool:
        return self.stage in (Stage.DOWNLOADING, Stage.UNPACKING)

    @property
    def connectionErrors(self) -> list[str]:
        """Return the lines about failed connections.

        pip reports these as warnings, and then only that it found no such package.
        """
        return [line for line in self.log if line.startswith("WARNING: Retrying")]

    @property
    def error(self) -> str:
        """Return what pip said went wrong."""
        errors = [line for line in self.log if line.lower().startswith("error")]
        return "\n".join(self.connectionErrors[-1:] + (errors[:3] or self.log[-3:]))

    def start(self) -> None:
        python = shutil.which("PythonSlicer")
        if python is None:
            self.log.append(_("Slicer's Python program, PythonSlicer, was not found."))
            self._end(Stage.FAILED)
            return
        self.stage = Stage.DOWNLOADING
        self._onChange()
        arguments = ["-u", "-X", "utf8", str(_RUN_PIP), str(self._keepRunning), *self._commands.pop(0)]
        self._process.start(python, arguments)

    def cancel(self) -> None:
        """Stop pip and wait until it has gone."""
        if self.running:
            self._end(Stage.CANCELLED)

    def _read(self) -> None:
        output = self._unfinishedLine + self._process.readAllStandardOutput().data()
        *lines, self._unfinishedLine = output.split(b"\n")
        for line in lines:
            self._note(line.decode(errors="replace").strip())
        self._onChange()

    def _note(self, line: str) -> None:
        if progress := re.fullmatch(r"Progress (\d+) of (\d+)", line):
            self.downloaded = int(progress[1]), int(progress[2])
        elif line:
            self.downloaded = None
            self.log.append(line)
            if line.startswith("Installing collected packages"):
                self.stage = Stage.UNPACKING

    def _onExit(self, code: int, status: int) -> None:
        self._note(self._unfinishedLine.decode(errors="replace").strip())
        self._unfinishedLine = b""
        if code != 0 or status != qt.QProcess.NormalExit:
            self.log.append(_("pip stopped with exit code {code}.").format(code=code))
            self._end(Stage.FAILED)
        elif self._commands:
            self.start()
        else:
            importlib.invalidate_caches()
            self._end(Stage.DONE)

    def _onProcessError(self, error: int) -> None:
        if error == qt.QProcess.FailedToStart:  # any other error is followed by `finished`
            self.log.append(self._process.errorString())
            self._end(Stage.FAILED)

    def _end(self, stage: Stage) -> None:
        self.stage = stage
        for signal, slot in self._slots.items():
            self._process.disconnect(signal, slot)
        self._keepRunning.unlink(missing_ok=True)
        if stage is Stage.CANCELLED and not self._process.waitForFinished(_STOP_TIMEOUT_MS):
            self._process.kill()
        shutil.rmtree(self._folder, ignore_errors=True)  # on Windows, a virus scanner may still hold a download
        logging.info("Installing %s: %s\n%s", self.name, stage.name.lower(), "\n".join(self.log))
        self._onChange()
