"""Keeps the slice views in step with a reader's progress through a pack."""

from __future__ import annotations

import slicer

from noduletype.errors import InputError
from noduletype.study.answers import Note
from noduletype.study.pack import PackCase
from noduletype.study.reading import Reading
from noduletype.study.terms import Label

from .viewer import CaseViewer


class StudySession:
    """One sitting of a reader. Starting it closes the scene, so that nothing of a patient or a model is left in it."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.viewer = CaseViewer()
        self.problem = ""  # why this case cannot be displayed, and so cannot be answered
        self._displayed: PackCase | None = None
        self._drafts: dict[str, Note] = {}
        slicer.mrmlScene.Clear(0)

    @property
    def note(self) -> Note:
        """Return what was typed for this case before leaving it, or else the note of its last answer."""
        case, last = self.reading.case, self.reading.last_answer
        saved = Note(last.confidence, last.comment) if last else Note()
        return self._drafts.get(case.id, saved) if case else saved

    def display(self) -> None:
        """Bring the views up to date, and start the case's clock."""
        case = self.reading.case
        if case is None:
            self.problem = ""
            self.viewer.setMarkVisible(False)
        elif case is not self._displayed or self.problem:
            try:
                self.problem = ""
                self.viewer.show(self.reading.pack.scan_path(case), case.point_lps)
            except InputError as error:
                self.problem = str(error)
        self._displayed = case
        if not self.problem:
            self.reading.shown()

    def answer(self, label: Label, note: Note) -> bool:
        """Save an answer and show the next case. Returns False if the press was ignored.

        If the answer cannot be saved, InputError is raised and the case stays.
        """
        case = self.reading.case
        if case is None or not self.reading.answer(label, note):
            return False
        self._drafts.pop(case.id, None)
        self.display()
        return True

    def forward(self, note: Note) -> None:
        self.keepNote(note)
        self.reading.forward()
        self.display()

    def back(self, note: Note) -> None:
        self.keepNote(note)
        self.reading.back()
        self.display()

    def keepNote(self, note: Note) -> None:
        """Keep the note of a case that the reader leaves.

        If the case is done it is saved as a revision. Otherwise it waits for the answer.
        """
        if self.reading.is_done:
            self.reading.amend(note)
        elif self.reading.case:
            self._drafts[self.reading.case.id] = note

    def close(self) -> None:
        self.reading.hidden()
        self.viewer.clear()
