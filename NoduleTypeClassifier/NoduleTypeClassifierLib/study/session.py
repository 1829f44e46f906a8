"""Keeps the slice views and the answer sheet in step with a reader's progress through a pack."""

from __future__ import annotations

import copy
from collections.abc import Callable

import slicer

from noduletype.errors import InputError
from noduletype.study.answer_sheet import AnswerSheet
from noduletype.study.pack import PackCase
from noduletype.study.questions import QuestionKind
from noduletype.study.reading import Reading

from .caliper import Caliper
from .viewer import CaseViewer


class StudySession:
    """One sitting of a reader. Starting it closes the scene, so that nothing of a patient or a model is left in it."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.viewer, self.caliper = CaseViewer(reading.pack), Caliper()
        self.sheet = AnswerSheet(reading.pack.protocol.questions)
        self.problem = ""  # why this case cannot be displayed, and so cannot be answered
        self._displayed: PackCase | None = None
        self._unsavedSheets: dict[str, AnswerSheet] = {}
        slicer.mrmlScene.Clear(0)

    @property
    def isShowingCase(self) -> bool:
        return self._displayed is not None and not self.problem

    @property
    def asksForDiameter(self) -> bool:
        return self.isShowingCase and self.sheet.question.kind is QuestionKind.DIAMETER

    def display(self) -> None:
        """Bring the views and the sheet up to date, and start the case's clock."""
        case = self.reading.case
        self.caliper.show(None)
        if case is None:
            self.problem = ""
            self.viewer.setMarkVisible(False)
        elif case is not self._displayed or self.problem:
            try:
                self.problem = ""
                self.viewer.show(case)
            except InputError as error:
                self.problem = str(error)
        self._displayed = case
        unsaved = self._unsavedSheets.pop(case.id, None) if case else None
        self.sheet = unsaved or AnswerSheet(self.sheet.questions, self.reading.last_answer)
        if not self.problem:
            self.reading.shown()

    def fillIn(self, change: Callable[[AnswerSheet], bool | None]) -> None:
        """Change the sheet, unless the case has only just appeared. If `change` returns True, save it and go on.

        If it cannot be saved, InputError is raised, and the case stays with its sheet as it was.
        """
        if not self.reading.accepts_answers:
            return
        before = copy.deepcopy(self.sheet)
        if change(self.sheet):
            try:
                self.reading.answer(self.sheet.values, self.sheet.note)
            except InputError:
                self.sheet = before
                raise
            self.display()

    def forward(self) -> None:
        self.keepSheet()
        self.reading.forward()
        self.display()

    def back(self) -> None:
        self.keepSheet()
        self.reading.back()
        self.display()

    def keepSheet(self) -> None:
        """Keep what was entered for a case that the reader leaves.

        If the case is done, a change is saved as a revision. Otherwise the sheet waits for the reader's return.
        """
        if self.reading.is_done:
            self.sheet.take_typed()
            self.reading.amend(self.sheet.note, self.sheet.values)
        elif self.reading.case:
            self._unsavedSheets[self.reading.case.id] = self.sheet

    def drawCaliper(self) -> None:
        """Show the caliper of the current question or, if that has no answer yet, let the reader place one."""
        sheet = self.sheet
        if self.asksForDiameter and sheet.value is None and not sheet.typed:
            self.caliper.waitForClicks()
        else:
            isMeasured = self.asksForDiameter and not sheet.typed
            self.caliper.show(sheet.calipers.get(sheet.question.name) if isMeasured else None)

    def readCaliper(self) -> bool:
        """Take what the reader did to the caliper as the answer, and tell whether that changed the sheet."""
        axisLps, before = self.caliper.axisLps, self.sheet.calipers.get(self.sheet.question.name)
        if not self.asksForDiameter or self.sheet.typed or axisLps == before:
            return False
        self.sheet.clear()
        if axisLps:
            if not self.caliper.liesInShownSlice:
                raise InputError("Both ends of a diameter must be on one slice. Measure it again.")
            self.sheet.measure(axisLps)
        return True

    def close(self) -> None:
        self.reading.hidden()
        self.caliper.remove()
        self.viewer.clear()
