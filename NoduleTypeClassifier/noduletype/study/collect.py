"""Joins readers' files, wherever they were copied to, into one history for each reading."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from .answers import SUFFIX, AnswerFile, Header, ReaderAnswer
from .definition import Study
from .manifest import folder_of, read_manifest, write_manifest
from .names import distinct_name, name_key
from .terms import Mode

LEFT_OUT_FILE = "left-out.json"


@dataclass(frozen=True)
class Reader:
    """One reading of a study, through all its sessions."""

    name: str  # differs from every other observer's
    answers: list[ReaderAnswer]  # to the cases that count; oldest first, revisions included
    header: Header
    practice_answers: list[ReaderAnswer] = field(default_factory=list)
    set_aside: list[ReaderAnswer] = field(default_factory=list)  # see `_merged`

    def last_answers(self, model_seen: bool, repeat: int = 1) -> dict[str, ReaderAnswer]:
        """Return each case's last answer before, or after, seeing the model.

        `repeat` 2 is the second session of a study that is read twice. A crossover has only 1.
        """
        return {
            each.case: each for each in self.answers if (each.model_seen, self.repeat(each)) == (model_seen, repeat)
        }

    def progress(self, study: Study) -> str:
        """Say how far the reading is, as in "12 of 40 answered, begun on 2027-01-06"."""
        needs_model = study.mode is Mode.SEQUENTIAL
        done = {(each.session, each.case) for each in self.answers if each.model_seen or not needs_model}
        begun = f", begun on {self.header.started_at[:10]}" if self.header.started_at else ""
        return f"{len(done):,} of {len(study.cases) * study.protocol.sessions:,} answered{begun}"

    def repeat(self, answer: ReaderAnswer) -> int:
        """Tell whether an answer is from the first or the second reading of its case under its condition."""
        return 1 if self.header.mode is Mode.CROSSOVER else answer.session


@dataclass(frozen=True)
class Readers:
    included: list[Reader]
    left_out: list[tuple[Reader, str]]  # with the organiser's reason

    @property
    def all(self) -> list[Reader]:
        return sorted([*self.included, *(reader for reader, _ in self.left_out)], key=lambda each: name_key(each.name))

    @property
    def namesakes(self) -> list[list[Reader]]:
        """Return each group of included readings that were made under one name."""
        groups = defaultdict(list)
        for reader in self.included:
            groups[name_key(reader.header.reader)].append(reader)
        return [group for group in groups.values() if len(group) > 1]

    def named(self, name: str) -> Reader:
        for reader in self.all:
            if name_key(reader.name) == name_key(name):
                return reader
        raise InputError(f"No reader is named {name}. There are: {', '.join(r.name for r in self.all) or 'none'}.")

    def cautions(self) -> Iterator[str]:
        """Yield what anyone who quotes the figures has to know about the readings. Only `Reader.name` is used."""
        for group in self.namesakes:
            yield (
                f"{' and '.join(reader.name for reader in group)} are separate readings under one name, and count as "
                "separate readers. If one person made them, leave out all but one."
            )
        for reader, reason in self.left_out:
            yield f"Left out by the organiser: {reader.name} ({reason})."
        for reader in self.included:
            if count := len({answer.case for answer in reader.set_aside}):
                yield f"{reader.name} read {count} of the cases in two copies of the pack. The earlier reading counts."


def collect_readers(study: Study, places: Iterable[Path | str] = ()) -> Readers:
    """Read the answers in the study's folder and in any further packs, folders or files.

    An answer that is in two copies counts once. Of two readings under one name, the later has "(2)" after it.
    """
    headers: dict[str, Header] = {}
    histories = defaultdict(list)
    for path in sorted(set(_files([study.folder, *places]))):
        if file := AnswerFile.open(path):
            headers[file.header.reading_id] = file.header
            histories[file.header.reading_id].append(_checked_answers(study, file))
    names_with_answers = {name_key(header.reader) for key, header in headers.items() if any(histories[key])}
    practice_ids = {case.id for case in study.practice_cases}
    readers: list[Reader] = []
    for header in sorted(headers.values(), key=lambda header: (name_key(header.reader), header.started_at)):
        answers, set_aside = _merged(histories[header.reading_id], study.mode)
        if answers or name_key(header.reader) not in names_with_answers:
            name = distinct_name(header.reader, [*study.references, *study.models, *(each.name for each in readers)])
            counted = [answer for answer in answers if answer.case not in practice_ids]
            practice = [answer for answer in answers if answer.case in practice_ids]
            readers.append(Reader(name, counted, header, practice, set_aside))
    reasons = _left_out(study)
    return Readers(
        [reader for reader in readers if reader.header.reading_id not in reasons],
        [(reader, reasons[reader.header.reading_id]) for reader in readers if reader.header.reading_id in reasons],
    )


def leave_out(study: Study, reader: Reader, reason: str) -> None:
    """Keep a reading out of every later report. Its answers stay where they are."""
    if not reason.strip():
        raise InputError("Give a reason for leaving a reader out. The report states it.")
    _store_left_out(study, {**_left_out(study), reader.header.reading_id: " ".join(reason.split()).rstrip(".")})


def take_back(study: Study, reader: Reader) -> None:
    """Undo `leave_out`."""
    _store_left_out(study, {key: reason for key, reason in _left_out(study).items() if key != reader.header.reading_id})


def _left_out(study: Study) -> dict[str, str]:
    """Return the reason for each reading that is left out, by its id."""
    if not (study.folder / LEFT_OUT_FILE).exists():
        return {}
    with read_manifest(study.folder / LEFT_OUT_FILE) as stored:
        return dict(stored["readings"])


def _store_left_out(study: Study, reasons: dict[str, str]) -> None:
    write_manifest(study.folder / LEFT_OUT_FILE, {"readings": reasons})


def _files(places: Iterable[Path | str]) -> Iterator[Path]:
    for place in map(folder_of, places):
        if place.is_dir():  # macOS leaves a hidden ._ twin of each file on a USB stick
            yield from (path.resolve() for path in place.rglob(f"[!.]*{SUFFIX}"))
        elif place.exists():
            yield place.resolve()
        else:
            raise InputError(f"There is no file or folder {place}.")


def _checked_answers(study: Study, file: AnswerFile) -> list[ReaderAnswer]:
    if file.header.study_id != study.id:
        raise InputError(
            f"{file.path} holds answers to another study, which are never pooled with these. Leave it out."
        )
    answers = file.answers()
    case_ids = {case.id for case in (*study.cases, *study.practice_cases)}
    try:
        if file.header.mode is not study.mode or not case_ids.issuperset(answer.case for answer in answers):
            raise InputError("Its mode or cases are not this study's.")
        for answer in answers:
            study.protocol.checked(answer.values)
    except InputError as error:
        raise InputError(f"{file.path} was read from an edited pack. {error}") from None
    return answers


def _merged(histories: list[list[ReaderAnswer]], mode: Mode) -> tuple[list[ReaderAnswer], list[ReaderAnswer]]:
    """Merge the copies of one file into one history, oldest answer first, and return it with what is set aside.

    A reader may go on in two copies. If they begin a sequential case in both, the second time is neither unaided nor a
    reply to the model, and is set aside.
    """
    longest = max(histories, key=len)
    if all(history == longest[: len(history)] for history in histories):
        return longest, []  # earlier copies of one file, whose order holds even if the clock was put back
    first_saved_at: dict[tuple[int, str], str] = {}
    kept: dict[tuple[str, str, bool], ReaderAnswer] = {}
    set_aside: dict[tuple[str, str, bool], ReaderAnswer] = {}
    for answer in sorted((answer for history in histories for answer in history), key=lambda each: each.saved_at):
        first_saved_at.setdefault((answer.session, answer.case), answer.saved_at)
    for history in histories:
        begun_at: dict[tuple[int, str], str] = {}
        for answer in history:
            step = (answer.session, answer.case)
            is_first_reading = begun_at.setdefault(step, answer.saved_at) == first_saved_at[step]
            target = kept if is_first_reading or mode is not Mode.SEQUENTIAL else set_aside
            target[answer.saved_at, answer.case, answer.model_seen] = answer
    return [kept[key] for key in sorted(kept)], [set_aside[key] for key in sorted(set_aside)]
