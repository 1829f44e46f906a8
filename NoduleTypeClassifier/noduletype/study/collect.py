"""Joins readers' files, wherever they were copied to, into one history for each reader."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .answers import SUFFIX, AnswerFile, ReaderAnswer
from .definition import Study
from .manifest import folder_of
from .names import distinct_name, name_key
from .terms import Mode


@dataclass(frozen=True)
class Reader:
    name: str  # differs from every other observer's
    answers: list[ReaderAnswer]  # oldest first, revisions included

    def last_answers(self, model_seen: bool) -> dict[str, ReaderAnswer]:
        """Return each case's last answer before, or after, seeing the model."""
        return {answer.case: answer for answer in self.answers if answer.model_seen == model_seen}


def collect_readers(study: Study, places: Iterable[Path | str] = ()) -> list[Reader]:
    """Read the answers in the study's folder and in any further packs, folders or files.

    An answer that is in two copies counts once.
    """
    case_ids = {case.id for case in study.cases}
    names: dict[str, str] = {}
    histories = defaultdict(list)
    for path in sorted(set(_files([study.folder, *places]))):
        if (file := AnswerFile.open(path)) is None:
            continue
        answers = file.answers()
        if file.header.study_id != study.id:
            raise InputError(f"{path} holds answers to another study, which are never pooled with these. Leave it out.")
        if file.header.mode is not study.mode or not case_ids.issuperset(answer.case for answer in answers):
            raise InputError(f"{path} was read from an edited pack: its mode or cases are not this study's.")
        names.setdefault(name_key(file.header.reader), file.header.reader)
        histories[name_key(file.header.reader)].append(answers)
    readers: list[Reader] = []
    for key in sorted(names):
        name = distinct_name(names[key], [*study.references, *study.models, *(reader.name for reader in readers)])
        readers.append(Reader(name, _merged(histories[key], study.mode)))
    return readers


def _files(places: Iterable[Path | str]) -> Iterator[Path]:
    for place in map(folder_of, places):
        if place.is_dir():  # macOS leaves a hidden ._ twin of each file on a USB stick
            yield from (path.resolve() for path in place.rglob(f"[!.]*{SUFFIX}"))
        elif place.exists():
            yield place.resolve()
        else:
            raise InputError(f"There is no file or folder {place}.")


def _merged(histories: list[list[ReaderAnswer]], mode: Mode) -> list[ReaderAnswer]:
    """Merge the copies of one reader's file into one history, oldest answer first."""
    longest = max(histories, key=len)
    if all(history == longest[: len(history)] for history in histories):
        return longest  # earlier copies of one file, whose order holds even if the clock was put back
    answers = sorted(dict.fromkeys(answer for history in histories for answer in history), key=lambda a: a.saved_at)
    if mode is not Mode.SEQUENTIAL:
        return answers
    # A first answer on a second machine was not given unaided.
    first = {answer.case: answer for answer in reversed(answers)}
    return [answer if answer is first[answer.case] else answer._replace(model_seen=True) for answer in answers]
