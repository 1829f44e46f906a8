"""Takes one reader through a session of a pack. Progress is always read from the disk, and cases are known by id."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from time import monotonic

from ..errors import InputError
from .answers import SUFFIX, AnswerFile, Header, Note, ReaderAnswer, now
from .definition import Verdict
from .manifest import ANSWERS_FOLDER
from .names import file_stem, name_key, reader_name
from .pack import Pack, PackCase
from .plan import Step, plan_reading
from .questions import TYPE, Value
from .terms import Label, Mode

# Nobody judges a case this quickly: such a press is the second half of a double one, or was made during loading.
DOUBLE_PRESS_S = 0.5


class Reading:
    """One sitting of a reader, in the first session that they have not finished.

    The interface displays `case`, calls `shown` once it is on screen, and does both again after every move.
    """

    def __init__(self, pack: Pack, typed_name: str) -> None:
        self.pack = pack
        self.file = _answer_file(pack, reader_name(typed_name))
        plan = self.file.plan()
        if {step.case for step in plan} != set(pack.cases):
            raise InputError(f"{self.file.path} lists other cases than this pack. Export the pack again.")
        self.session = 1
        self.steps = [step for step in plan if step.session == 1]
        self._done = self._read_done()
        if (opens_on := self.next_session_on) is not None:
            if today() < opens_on:  # even a look at the cases would undo the wash-out
                raise InputError(f"You have finished the first session. The second opens on {opens_on}.")
            self.session, self.steps = 2, [step for step in plan if step.session == 2]
        self.order = [step.case for step in self.steps]
        self.practice_count = sum(pack.cases[case].is_practice for case in self.order)  # they come first
        self.position: int | None = None  # None on the closing screen
        self.last_answer: ReaderAnswer | None = None  # for this case, in this session
        self._trail: list[int] = []
        self._shown_at: float | None = None
        self._unsaved_seconds: dict[str, float] = defaultdict(float)
        self._go(self._next_open(after=-1))

    @property
    def reader(self) -> str:
        return self.file.header.reader

    @property
    def step(self) -> Step | None:
        return None if self.position is None else self.steps[self.position]

    @property
    def case(self) -> PackCase | None:
        """Return the current case, or None once every case is answered and none is being looked at again."""
        return None if self.step is None else self.pack.cases[self.step.case]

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
        step = self.step
        if step is None or step.mode is Mode.BLINDED or (step.mode is Mode.SEQUENTIAL and self.last_answer is None):
            return None
        return self.pack.cases[step.case].suggestion

    @property
    def feedback(self) -> dict[str, Value]:
        """Return the reference's answers to a practice case, once the reader has given theirs."""
        return self.case.feedback if self.case and self.is_done else {}

    @property
    def next_session_on(self) -> date | None:
        """Return the day on which the wash-out ends, if this session is finished and another follows."""
        if self.session == self.pack.protocol.sessions or len(self._done) < len(self.steps):
            return None
        saved_at = max(answer.saved_at for answer in self.file.answers() if answer.session == self.session)
        return datetime.fromisoformat(saved_at).astimezone().date() + timedelta(self.pack.protocol.washout_days)

    @property
    def can_go_back(self) -> bool:
        return bool(self._trail) or self.position != 0

    @property
    def accepts_answers(self) -> bool:
        """Tell whether the case has been on screen for long enough that a press is meant for it."""
        return self.step is not None and self._shown_at is not None and monotonic() - self._shown_at >= DOUBLE_PRESS_S

    def shown(self) -> None:
        """Note that the case is on screen: its time runs, and it can be answered."""
        self.hidden()
        self._shown_at = monotonic()

    def hidden(self) -> None:
        """Note that the case has left the screen, and stop its time."""
        if self.case and self._shown_at is not None:
            self._unsaved_seconds[self.case.id] += monotonic() - self._shown_at
        self._shown_at = None

    def answer(self, values: Mapping[str, Value] | Label, note: Note = Note()) -> bool:  # noqa: B008 (a tuple)
        """Save the answers by question, or just a type, for the case on screen and move on. False if it was ignored.

        If a required answer is missing or they cannot be saved, InputError is raised and nothing moves.
        """
        if self.position is None or not self.accepts_answers:
            return False
        step = self.steps[self.position]
        model_seen = self._save(step, {TYPE.name: values} if isinstance(values, Label) else values, note)
        has_feedback_to_show = self.pack.cases[step.case].feedback and not self.is_done
        if has_feedback_to_show or (step.mode is Mode.SEQUENTIAL and not model_seen):
            self._go(self.position)
        else:
            self._leave_for(self._next_open(self.position))
        return True

    def amend(self, note: Note, values: Mapping[str, Value] | None = None) -> None:
        """Add a revision if the reader changed the note, or any answer, of a case that is done."""
        last = self.last_answer
        if self.step and last and self.is_done:
            values = last.values if values is None else values
            if (note, values) != (last.note, last.values):
                self._save(self.step, values, note)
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

    def _save(self, step: Step, values: Mapping[str, Value], note: Note) -> bool:
        running = 0.0 if self._shown_at is None else monotonic() - self._shown_at
        seconds = self._unsaved_seconds[step.case] + running
        model_seen = self.file.add(step, self.pack.protocol.checked(values), note, seconds)
        self._unsaved_seconds[step.case], self._shown_at = 0.0, None
        return model_seen

    def _read_done(self) -> set[str]:
        answered = self.file.answered(self.session)
        return {step.case for step in self.steps if (step.case, step.mode is not Mode.BLINDED) in answered}

    def _next_open(self, after: int) -> int | None:
        """Find the next unanswered position. Past the end the search wraps round, to the cases that were skipped."""
        self._done = self._read_done()
        positions = (step % len(self.order) for step in range(after + 1, after + 1 + len(self.order)))
        return next((position for position in positions if self.order[position] not in self._done), None)

    def _leave_for(self, position: int | None) -> None:
        previous = self.position
        self._go(position)
        if previous is not None and previous != position:
            self._trail.append(previous)

    def _go(self, position: int | None) -> None:
        step = None if position is None else self.steps[position]
        answers = self.file.answers(step) if step else []
        self.hidden()
        self.position, self.last_answer = position, answers[-1] if answers else None
        if step and any(answer.model_seen or step.mode is Mode.BLINDED for answer in answers):
            self._done.add(step.case)


def today() -> date:
    return datetime.now().astimezone().date()


def _answer_file(pack: Pack, name: str) -> AnswerFile:
    """Open the reading that the pack has under this name, or start one.

    A new file's name ends in its reading's id, so that the files of two namesakes can be copied into one folder.
    """
    folder, stem = pack.folder / ANSWERS_FOLDER, file_stem(name, pack.study_id)
    paths = sorted(folder.glob(f"{stem}*{SUFFIX}"))
    if len(paths) > 1:
        names = " and ".join(path.name for path in paths)
        raise InputError(f"{folder} has several files under your name: {names}. Move all but your latest out of it.")
    header = Header(pack.study_id, pack.mode, name, uuid.uuid4().hex, now(), pack.extent)
    path = paths[0] if paths else folder / f"{stem}-{header.reading_id[:6]}{SUFFIX}"
    file = AnswerFile.start(path, header, plan_reading(pack, name_key(name)))
    if (file.header.study_id, name_key(file.header.reader)) != (pack.study_id, name_key(name)):
        raise InputError(f"{path} belongs to another reader or study. Move it out of this folder.")
    return file
