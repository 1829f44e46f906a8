"""Finished rows of a batch, kept on disk until its results are whole, so that a killed run resumes."""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..base.lock import exclusive_lock
from ..base.output import cannot_write
from ..errors import InputError

Row = dict[str, Any]

JOURNAL_SUFFIX = ".resume"
_LOCK_SUFFIX = "-lock"
_OWN_SUFFIXES = (JOURNAL_SUFFIX, JOURNAL_SUFFIX + _LOCK_SUFFIX, JOURNAL_SUFFIX + "-journal")  # the last is SQLite's
_VOXEL_FILE_SUFFIXES = (".raw", ".zraw", ".raw.gz", ".img", ".img.gz")


class Journal:
    """Rows under a digest of all that they depend on. What another version, list or scan left is never matched."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("PRAGMA synchronous = OFF")  # safe from a kill; a power cut costs only the time to redo rows
        database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, json TEXT NOT NULL)")

    def __contains__(self, key: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM results WHERE key = ?", (key,)).fetchall())

    def __getitem__(self, key: str) -> list[Row]:
        [(stored,)] = self._database.execute("SELECT json FROM results WHERE key = ?", (key,)).fetchall()
        return json.loads(stored)

    def __setitem__(self, key: str, rows: list[Row]) -> None:
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (key, json.dumps(rows)))


@contextmanager
def journal_lock(path: Path, results: Path) -> Iterator[None]:
    """Refuse any other batch that writes `results` with the journal at `path`."""
    try:
        with exclusive_lock(path.with_name(path.name + _LOCK_SUFFIX), results):
            yield
    except OSError as error:
        raise cannot_write(path, error) from error


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Open the journal, new or left by a killed run, under its `journal_lock`. It is removed if the block succeeds."""
    try:
        if path.exists() and not _is_sound(path):
            path.unlink()
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            yield Journal(database)
        path.unlink(missing_ok=True)
    except sqlite3.Error as error:
        raise InputError(f"Cannot write {path}: {error}.") from error


def _is_sound(path: Path) -> bool:
    """False for a damaged journal, and for the text file of release 0.2.0, whose keys no later release matches."""
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute("PRAGMA quick_check").fetchall() == [("ok",)]
    except sqlite3.OperationalError:  # the disk's fault, not the file's
        raise
    except sqlite3.DatabaseError:
        return False


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def scan_stamp(path: Path) -> str:
    """A digest that changes when a scan's files do. The files are not read."""
    files = [Path(parent, name) for parent, _, names in os.walk(path) for name in sorted(names)]
    files = files or [path, *(path.parent / (path.stem + suffix) for suffix in _VOXEL_FILE_SUFFIXES)]
    stamps = []
    for file in files:
        if not file.name.endswith(_OWN_SUFFIXES):  # the results may go to the scan's folder
            with suppress(OSError):
                status = file.stat()
                stamps.append((str(file), status.st_size, status.st_mtime_ns))
    return digest(sorted(stamps))
