"""Takes one reader through a pack. Progress is always read from the disk, and cases are known by id."""

from __future__ import annotations

from collections import defaultdict
from time import monotonic

from ..errors import InputError
from .answers import SUFFIX, AnswerFile, Header, Note, ReaderAnswer
from .definition import Verdict
from .manifest import ANSWERS_FOLDER
from .names import file_stem, name_key, reader_name
from .pack import Pack, PackCase
from .sampling import shuffled
from .terms import Label, Mode

# Nobody judges a case this quickly: such a press is the second half of a double one, or was made during loading.
DOUBLE_PRESS_S = 0.5


class Reading:
    """One reader's progress through a pack.

    The interface displays `case`, calls `shown` once it is on screen, and does both again after every move.
    """

    def __init__(self, pack: Pack, typed_name: str) -> None:
        self.pack = pack
        self.file = _answer_file(pack, reader_name(typed_name))
        self.order = self.file.order()
        if set(self.order) != set(pack.cases):
            raise InputError(f"{self.file.path} lists other cases than this pack. Export the pack again.")
        self.position: int | None = None  # None on the closing screen
        self.last_answer: ReaderAnswer | None = None  # for this case
        self._done: set[str] = set()
        self._trail: list[int] = []
        self._shown_at: float | None = None
        self._unsaved_seconds: dict[str, float] = defaultdict(float)
        self._go(self._next_open(after=-1))

    @property
    def reader(self) -> str:
        return self.file.header.reader

    @property
    def case(self) -> PackCase | None:
        """Return the current case, or None once every case is answered and none is being looked at again."""
        return None if self.position is None else self.pack.cases[self.order[self.position]]

    @property
    def done_count(self) -> int:
        return len(self._done)

    @property
    def is_done(self) -> bool:
        """Tell whether this case needs no further answer."""
        return self.case is not None and self.case.id in self._done

    @property
    def awaits_revision(self) -> bool:
        """Tell whether the first answer of a sequential study is saved, and the reader has yet to keep or change it."""
        return self.last_answer is not None and not self.is_done

    @property
    def suggestion(self) -> Verdict | None:
        """Return the model's answer, if the reader may see it now."""
        if self.case is None or (self.pack.mode is Mode.SEQUENTIAL and self.last_answer is None):
            return None
        return self.case.suggestion

    @property
    def can_go_back(self) -> bool:
        return bool(self._trail) or self.position != 0

    def shown(self) -> None:
        """Note that the case is on screen: its time runs, and it can be answered."""
        self.hidden()
        self._shown_at = monotonic()

    def hidden(self) -> None:
        """Note that the case has left the screen, and stop its time."""
        if self.case and self._shown_at is not None:
            self._unsaved_seconds[self.case.id] += monotonic() - self._shown_at
        self._shown_at = None

    def answer(self, label: Label, note: Note = Note()) -> bool:  # noqa: B008 (a tuple)
        """Save an answer for the case on screen and move on. False if the press was ignored.

        If it cannot be saved, InputError is raised and nothing moves.
        """
        if self.position is None or self._shown_at is None or monotonic() - self._shown_at < DOUBLE_PRESS_S:
            return False
        if self._save(self.order[self.position], label, note) or self.pack.mode is Mode.BLINDED:
            self._leave_for(self._next_open(self.position))
        else:
            self._go(self.position)
        return True

    def amend(self, note: Note) -> None:
        """Add a revision if the reader changed the confidence or comment of a case that is done."""
        last = self.last_answer
        if last and self.is_done and note != (last.confidence, last.comment):
            self._save(last.case, last.label, note)
            self._go(self.position)

    def forward(self) -> None:
        """Leave an open case for later, or step on from one that is done."""
        if self.position is not None:
            steps_on = self.is_done and self.position + 1 < len(self.order)
            self._leave_for(self.position + 1 if steps_on else self._next_open(self.position))

    def back(self) -> None:
        """Go to the case that was on screen before, or else to the one before this in the order."""
        if self._trail:
            self._go(self._trail.pop())
        elif self.can_go_back:
            self._go((len(self.order) if self.position is None else self.position) - 1)

    def _save(self, case: str, label: Label, note: Note) -> bool:
        running = 0.0 if self._shown_at is None else monotonic() - self._shown_at
        model_seen = self.file.add(case, label, note, self._unsaved_seconds[case] + running)
        self._unsaved_seconds[case], self._shown_at = 0.0, None
        return model_seen

    def _next_open(self, after: int) -> int | None:
        """Find the next unanswered position. Past the end the search wraps round, to the cases that were skipped."""
        self._done = self.file.done_cases()
        positions = (step % len(self.order) for step in range(after + 1, after + 1 + len(self.order)))
        return next((position for position in positions if self.order[position] not in self._done), None)

    def _leave_for(self, position: int | None) -> None:
        previous = self.position
        self._go(position)
        if previous is not None and previous != position:
            self._trail.append(previous)

    def _go(self, position: int | None) -> None:
        answers = [] if position is None else self.file.answers(self.order[position])
        self.hidden()
        self.position, self.last_answer = position, answers[-1] if answers else None
        if any(answer.model_seen or self.pack.mode is Mode.BLINDED for answer in answers):
            self._done.add(answers[-1].case)


def _answer_file(pack: Pack, name: str) -> AnswerFile:
    path = pack.folder / ANSWERS_FOLDER / (file_stem(name, pack.study_id) + SUFFIX)
    file = AnswerFile.start(path, Header(pack.study_id, pack.mode, name), _order(pack, name_key(name)))
    if (file.header.study_id, name_key(file.header.reader)) != (pack.study_id, name_key(name)):
        raise InputError(f"{path} belongs to another reader or study. Move it out of this folder.")
    return file


def _order(pack: Pack, seed: str) -> list[str]:
    """Shuffle the cases for one reader. Those of one scan stay together, so that it is loaded once."""
    by_scan = defaultdict(list)
    for case_id in shuffled(pack.cases, seed):
        by_scan[pack.cases[case_id].scan].append(case_id)
    return [case_id for cases in shuffled(by_scan.values(), f"scans {seed}", key=min) for case_id in cases]
