"""Runs a command so that it ends cleanly on bad input, on a closed pipe and when it is told to stop."""

from __future__ import annotations

import argparse
import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from ..errors import InputError

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows reports the second


class _PipeSafeStream:
    """Drops what is printed once the pipe's reader has gone, so that a command still writes its files."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._surviving_a_closed_pipe():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._surviving_a_closed_pipe():
            self._stream.flush()

    @contextmanager
    def _surviving_a_closed_pipe(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _CLOSED_PIPE:
                raise
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._stream.fileno())  # Python flushes the stream once more when it exits
            os.close(nowhere)


@contextmanager
def tolerant_output() -> Iterator[None]:
    """Let printing survive a pipe to `head`, and a console that lacks a letter of a name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    out, err = _PipeSafeStream(sys.stdout), _PipeSafeStream(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            out.flush()


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Turn `kill` and a closed terminal into SystemExit, so that unfinished files are removed on the way out."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]  # `nohup` keeps its effect
    for number in numbers:
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Call the `run` that the arguments select, and show an InputError as one line."""
    with tolerant_output():
        args = parser.parse_args(argv)
        try:
            return args.run(args)
        except InputError as error:
            print(f"{parser.prog}: {' '.join(str(error).splitlines())}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print(f"{parser.prog}: interrupted", file=sys.stderr)
            return 130
