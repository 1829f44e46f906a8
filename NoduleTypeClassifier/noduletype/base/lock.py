"""Keeps two programs from writing to one place. The system releases the lock of a program that is killed."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError


class OutputInUseError(InputError):
    """Another run holds the lock."""


@contextmanager
def exclusive_lock(lock_path: Path, output: Path | str) -> Iterator[bool]:
    """Create and lock the file `lock_path`, and remove it after the block. `output` is what the lock protects.

    Yields False on a file system that has no locks, where users must still be able to write.
    """
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    with lock_path.open("ab") as file:
        try:
            _lock(file)
            is_locked, is_taken = True, not _is_file_at(file, lock_path)
        except OSError as error:
            is_locked, is_taken = False, error.errno in (errno.EAGAIN, errno.EACCES)
        if is_taken:
            raise OutputInUseError(
                f"Cannot write {output}: another run is writing it. Wait until that ends, or choose another name."
            )
        try:
            yield is_locked
        finally:
            if sys.platform == "win32":  # Windows removes no open file. Elsewhere it must go while it is locked.
                file.close()
            with suppress(OSError):
                lock_path.unlink()


def _lock(file: BinaryIO) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_file_at(file: BinaryIO, path: Path) -> bool:
    """Tell whether the open file is still at `path`. The lock's last holder may have removed it since we opened it."""
    if sys.platform == "win32":
        return True  # nobody can remove it while we have it open
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False
