"""Stores the answers of one reading in an SQLite file, which is only ever added to.

The file is open for one operation at a time, with a rollback journal and no write-ahead log. So between answers it is
complete by itself and can be copied, and several windows can share it.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple

from ..base.geometry import as_point
from ..errors import InputError, require_known_version
from ..finding import Axis
from .plan import Step
from .questions import TYPE, Value
from .sampling import digest
from .terms import Label, Mode

VERSION = 2
SUFFIX = ".sqlite"
CONFIDENCES = range(1, 6)
MAX_COMMENT_LENGTH = 2000
_APPLICATION_ID = 0x4E544341  # "NTCA"
_WAIT_FOR_LOCK_S = 5.0

# Version 2 only added columns, at the ends. A file of version 1 is never upgraded, so that an organiser who still has
# the release that made the study can open what comes back.
_SCHEMA = (
    """CREATE TABLE reading (
        study TEXT NOT NULL, mode TEXT NOT NULL, reader TEXT NOT NULL,
        id TEXT NOT NULL, started_at TEXT NOT NULL, extent TEXT NOT NULL)""",
    """CREATE TABLE case_order (
        position INTEGER PRIMARY KEY, case_id TEXT NOT NULL,
        session INTEGER NOT NULL, mode TEXT NOT NULL, UNIQUE (case_id, session))""",
    """CREATE TABLE answers (
        number INTEGER PRIMARY KEY, case_id TEXT NOT NULL, reader TEXT NOT NULL, label TEXT,
        confidence INTEGER, comment TEXT NOT NULL, saved_at TEXT NOT NULL, seconds REAL NOT NULL,
        model_seen INTEGER NOT NULL, session INTEGER NOT NULL, other_answers TEXT NOT NULL, calipers TEXT NOT NULL)""",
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
    calipers: Mapping[str, Axis] = {}  # by question: the ends in LPS of a diameter that was drawn, not typed


class ReaderAnswer(NamedTuple):
    """What a reader saved for a case at one moment: the answers to all its questions."""

    case: str
    values: Mapping[str, Value]  # by question; an optional one may be absent
    confidence: int | None
    comment: str
    saved_at: str  # UTC, ISO 8601
    seconds: float  # on screen since the case's previous answer
    model_seen: bool
    session: int = 1
    calipers: Mapping[str, Axis] = {}

    @property
    def label(self) -> Label | None:
        """Return the type, if it was asked for and given."""
        return Label(self.values[TYPE.name]) if TYPE.name in self.values else None

    @property
    def note(self) -> Note:
        return Note(self.confidence, self.comment, self.calipers)


class Header(NamedTuple):
    study_id: str
    mode: Mode
    reader: str
    reading_id: str  # copies of a file share it; two readings under one name do not
    started_at: str  # UTC, ISO 8601
    extent: str  # what the pack showed of each scan: see `Pack.extent`


@dataclass(frozen=True)
class AnswerFile:
    path: Path
    header: Header
    version: int = VERSION

    @classmethod
    def open(cls, path: Path) -> AnswerFile | None:
        """Open an existing file. Returns None for one that was never set up, as after a crash at the very start."""
        with _connection(path, f"Cannot read {path}") as database:
            return cls._stored(database, path)

    @classmethod
    def start(cls, path: Path, header: Header, plan: Sequence[Step]) -> AnswerFile:
        """Set the file up with this plan. If it exists, it keeps its own header and plan."""
        with _connection(path, f"Answers cannot be saved in {path.parent}", create=True) as database:
            database.execute("BEGIN IMMEDIATE")
            stored = cls._stored(database, path)
            if stored is None:
                for statement in _SCHEMA:
                    database.execute(statement)
                database.execute("INSERT INTO reading VALUES (?, ?, ?, ?, ?, ?)", tuple(map(str, header)))
                rows = ((step.case, step.session, step.mode.value) for step in plan)
                database.executemany("INSERT INTO case_order VALUES (NULL, ?, ?, ?)", rows)
            database.execute("COMMIT")
        return stored or cls(path, header)

    def add(self, step: Step, values: Mapping[str, Value], note: Note, seconds: float) -> bool:
        """Write an answer to disk, and return whether it counts as given after seeing the model."""
        if note.confidence not in (None, *CONFIDENCES) or len(note.comment) > MAX_COMMENT_LENGTH:
            raise InputError(f"Confidence runs from 1 to 5, and a comment has at most {MAX_COMMENT_LENGTH} characters.")
        others = dict(values)
        label = others.pop(TYPE.name, None)
        with _connection(self.path, "The answer was NOT saved") as database:
            database.execute("BEGIN IMMEDIATE")
            # Decided from the file, since another window may already have shown the model.
            query = f"SELECT 1 FROM answers WHERE case_id = ? AND {self._session} = ? LIMIT 1"
            answered = database.execute(query, (step.case, step.session)).fetchall()
            seen = step.mode is Mode.ASSISTED or (step.mode is Mode.SEQUENTIAL and bool(answered))
            row = [step.case, self.header.reader, label, note.confidence, note.comment, now(), round(seconds, 3), seen]
            if self.version > 1:
                row += [step.session, json.dumps(others), json.dumps(note.calipers)]
            database.execute(f"INSERT INTO answers VALUES (NULL{', ?' * len(row)})", row)
            database.execute("COMMIT")
        return seen

    def plan(self) -> list[Step]:
        with _connection(self.path, f"Cannot read {self.path}") as database:
            rows = map(dict, database.execute("SELECT * FROM case_order ORDER BY position"))
            return [
                Step(row.get("session", 1), row["case_id"], Mode(row.get("mode", self.header.mode))) for row in rows
            ]

    def answered(self, session: int) -> set[tuple[str, bool]]:
        """Return each case that has an answer in a session, with whether the model had been seen."""
        with _connection(self.path, f"Cannot read {self.path}") as database:
            rows = database.execute(f"SELECT case_id, model_seen FROM answers WHERE {self._session} = ?", (session,))
            return {(case, bool(seen)) for case, seen in rows}

    def answers(self, step: Step | None = None) -> list[ReaderAnswer]:
        """Read all answers, or those of one step, oldest first."""
        where = f"WHERE case_id = ? AND {self._session} = ?" if step else ""
        with _connection(self.path, f"Cannot read {self.path}") as database:
            query = f"SELECT * FROM answers {where} ORDER BY number"
            return [_answer(dict(row)) for row in database.execute(query, (step.case, step.session) if step else ())]

    @property
    def _session(self) -> str:
        """Return the SQL for an answer's session."""
        return "session" if self.version > 1 else "1"

    @classmethod
    def _stored(cls, database: sqlite3.Connection, path: Path) -> AnswerFile | None:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
            return None
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{path} is a database, but not a reader's answers.")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        require_known_version(version, VERSION, f"{path} was written")
        [(study_id, mode, reader, *rest)] = database.execute("SELECT * FROM reading").fetchall()
        if version == 1:  # it has no id, but only its copies begin with an answer of the same millisecond
            started_at = "".join(database.execute("SELECT saved_at FROM answers ORDER BY number").fetchone() or "")
            rest = [digest(f"{reader}\n{started_at}")[:32], started_at, "whole"]
        return cls(path, Header(study_id, Mode(mode), reader, *rest), version)


def now() -> str:
    """Return the time as it is stored."""
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds")


def _answer(row: dict[str, Any]) -> ReaderAnswer:
    label = {} if row["label"] is None else {TYPE.name: Label(row["label"]).value}
    calipers = json.loads(row.get("calipers", "{}"))
    return ReaderAnswer(
        case=row["case_id"],
        values={**label, **json.loads(row.get("other_answers", "{}"))},
        confidence=row["confidence"],
        comment=row["comment"],
        saved_at=row["saved_at"],
        seconds=float(row["seconds"]),
        model_seen=bool(row["model_seen"]),
        session=row.get("session", 1),
        calipers={name: (as_point(start), as_point(end)) for name, (start, end) in calipers.items()},
    )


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
        with closing(sqlite3.connect(path, timeout=_WAIT_FOR_LOCK_S, isolation_level=None)) as database:
            database.row_factory = sqlite3.Row
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA fullfsync = ON")  # macOS otherwise leaves it in the drive's cache
            yield database
    except InputError:
        raise
    except (sqlite3.OperationalError, OSError) as error:
        raise InputError(f"{failure}: {error}. Is the disk full, read-only or in use?") from None
    except (sqlite3.Error, ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"{failure}: {error}.") from None
