"""Stores one reader's answers in an SQLite file, which is only ever added to.

The file is open for one operation at a time, with a rollback journal and no write-ahead log. So between answers it is
complete by itself and can be copied, and several windows can share it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, require_known_version
from .terms import Label, Mode

VERSION = 1
SUFFIX = ".sqlite"
CONFIDENCES = range(1, 6)
MAX_COMMENT_LENGTH = 2000
_APPLICATION_ID = 0x4E544341  # "NTCA"
_WAIT_FOR_LOCK_S = 5.0

_SCHEMA = (
    "CREATE TABLE reading (study TEXT NOT NULL, mode TEXT NOT NULL, reader TEXT NOT NULL)",
    "CREATE TABLE case_order (position INTEGER PRIMARY KEY, case_id TEXT NOT NULL UNIQUE)",
    """CREATE TABLE answers (
        number INTEGER PRIMARY KEY, case_id TEXT NOT NULL, reader TEXT NOT NULL, label TEXT NOT NULL,
        confidence INTEGER, comment TEXT NOT NULL, saved_at TEXT NOT NULL, seconds REAL NOT NULL,
        model_seen INTEGER NOT NULL)""",
    "CREATE INDEX answers_of_case ON answers (case_id, model_seen)",
    *(
        f"CREATE TRIGGER no_{change} BEFORE {change} ON answers BEGIN SELECT RAISE(ABORT, 'append only'); END"
        for change in ("update", "delete")
    ),
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Note(NamedTuple):
    """What a reader may add to an answer."""

    confidence: int | None = None  # one of CONFIDENCES
    comment: str = ""


class ReaderAnswer(NamedTuple):
    case: str
    label: Label
    confidence: int | None
    comment: str
    saved_at: str  # UTC, ISO 8601
    seconds: float  # on screen since the case's previous answer
    model_seen: bool


class Header(NamedTuple):
    study_id: str
    mode: Mode
    reader: str


@dataclass(frozen=True)
class AnswerFile:
    path: Path
    header: Header

    @classmethod
    def open(cls, path: Path) -> AnswerFile | None:
        """Open an existing file. Returns None for one that was never set up, as after a crash at the very start."""
        with _connection(path, f"Cannot read {path}") as database:
            header = _header(database, path)
        return cls(path, header) if header else None

    @classmethod
    def start(cls, path: Path, header: Header, order: Sequence[str]) -> AnswerFile:
        """Set the file up with this order of cases. If it exists, it keeps its own name and order."""
        with _connection(path, f"Answers cannot be saved in {path.parent}", create=True) as database:
            database.execute("BEGIN IMMEDIATE")
            stored = _header(database, path)
            if stored is None:
                for statement in _SCHEMA:
                    database.execute(statement)
                database.execute(
                    "INSERT INTO reading VALUES (?, ?, ?)", (header.study_id, header.mode.value, header.reader)
                )
                database.executemany("INSERT INTO case_order VALUES (?, ?)", enumerate(order, 1))
            database.execute("COMMIT")
        return cls(path, stored or header)

    def add(self, case: str, label: Label, note: Note, seconds: float) -> bool:
        """Write an answer to disk, and return whether it counts as given after seeing the model."""
        if note.confidence not in (None, *CONFIDENCES) or len(note.comment) > MAX_COMMENT_LENGTH:
            raise InputError(f"Confidence runs from 1 to 5, and a comment has at most {MAX_COMMENT_LENGTH} characters.")
        with _connection(self.path, "The answer was NOT saved") as database:
            database.execute("BEGIN IMMEDIATE")
            # Decided from the file, since another window may already have shown the model.
            answered = database.execute("SELECT 1 FROM answers WHERE case_id = ? LIMIT 1", (case,)).fetchall()
            seen = self.header.mode is Mode.ASSISTED or (self.header.mode is Mode.SEQUENTIAL and bool(answered))
            now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
            row = (case, self.header.reader, label.value, *note, now, round(seconds, 3), seen)
            database.execute("INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            database.execute("COMMIT")
        return seen

    def order(self) -> list[str]:
        return [case for (case,) in self._select("SELECT case_id FROM case_order ORDER BY position")]

    def done_cases(self) -> set[str]:
        """Return the cases that need no further answer."""
        seen = self.header.mode is not Mode.BLINDED
        return {case for (case,) in self._select("SELECT case_id FROM answers WHERE model_seen = ?", seen)}

    def answers(self, case: str | None = None) -> list[ReaderAnswer]:
        """Read all answers, or those of one case, oldest first."""
        query = "SELECT case_id, label, confidence, comment, saved_at, seconds, model_seen FROM answers"
        if case is None:
            rows = self._select(f"{query} ORDER BY number")
        else:
            rows = self._select(f"{query} WHERE case_id = ? ORDER BY number", case)
        try:
            return [
                ReaderAnswer(row[0], Label(row[1]), row[2], row[3], row[4], float(row[5]), bool(row[6])) for row in rows
            ]
        except ValueError as error:
            raise InputError(f"{self.path} is damaged: {error}.") from None

    def _select(self, query: str, *values: object) -> list[tuple]:
        with _connection(self.path, f"Cannot read {self.path}") as database:
            return database.execute(query, values).fetchall()


def _header(database: sqlite3.Connection, path: Path) -> Header | None:
    if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
        return None
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is a database, but not a reader's answers.")
    require_known_version(database.execute("PRAGMA user_version").fetchone()[0], VERSION, f"{path} was written")
    [(study_id, mode, reader)] = database.execute("SELECT study, mode, reader FROM reading").fetchall()
    return Header(study_id, Mode(mode), reader)


@contextmanager
def _connection(path: Path, failure: str, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the database for one operation. Errors become an InputError that starts with `failure`.

    Closing rolls back what was not committed.
    """
    try:
        if create:
            path.parent.mkdir(exist_ok=True)  # some archivers drop empty folders
        elif not path.is_file():  # SQLite would start an empty one
            raise InputError(f"{failure}: {path.name} is gone. Was its folder moved, or its drive unplugged?")
        with closing(sqlite3.connect(path, _WAIT_FOR_LOCK_S, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA fullfsync = ON")  # macOS otherwise leaves it in the drive's cache
            yield database
    except InputError:
        raise
    except (sqlite3.OperationalError, OSError) as error:
        raise InputError(f"{failure}: {error}. Is the disk full, read-only or in use?") from None
    except (sqlite3.Error, ValueError) as error:
        raise InputError(f"{failure}: {error}.") from None
