"""Lets the organiser see who has read, and leave a reader out of the analysis."""

from __future__ import annotations

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from noduletype.study.collect import Reader, Readers, collect_readers, leave_out, take_back
from noduletype.study.definition import Study

from ..widgets.fields import PathField, PathList, errorsIn
from ..widgets.style import Notice, Tone, button, column, row


class ReadersForm(qt.QWidget):
    """It shares the report's two fields, and calls `onChange` when an earlier report no longer holds."""

    def __init__(self, studyField: PathField, answersList: PathList, onChange: Callable[[], None]) -> None:
        super().__init__()
        self._studyField, self._answersList, self._onChange = studyField, answersList, onChange
        self._study: Study | None = None
        self._readers = Readers([], [])
        self.listButton = button(_("List the readers"), _("Who has read how much, and who is left out."), self._list)
        self.readerList = qt.QListWidget()
        self.readerList.toolTip = _("Select a reader to leave out, or to take back.")
        self.readerList.setFixedHeight(7 * self.fontMetrics().height())
        self.readerList.connect("currentRowChanged(int)", lambda _row: self._updateButton())
        self.reasonEdit = qt.QLineEdit()
        self.reasonEdit.placeholderText = _("Reason")
        self.reasonEdit.toolTip = _("The report states it.")
        self.changeButton = button("", _("It holds for every later report. No answer is deleted."), self._change)
        self.details, self.notice = qt.QWidget(), Notice()
        column(self.details, self.readerList, row(self.reasonEdit, self.changeButton, stretch=0))
        column(self, self.listButton, self.details, self.notice)
        self.forget()

    def forget(self) -> None:
        self._readers = Readers([], [])
        self.readerList.clear()
        self.reasonEdit.text = ""
        self.details.visible = False
        self.notice.display("")

    @property
    def _selected(self) -> Reader | None:
        line = self.readerList.currentRow
        return self._readers.all[line] if 0 <= line < len(self._readers.all) else None

    def _list(self) -> None:
        self.forget()
        with errorsIn(self.notice):
            study = self._study = Study.load(self._studyField.chosenPath())
            self._readers = collect_readers(study, self._answersList.paths)
            for reader in self._readers.all:
                state = "" if reader in self._readers.included else _(" (left out)")
                self.readerList.addItem(f"{reader.name}{state}: {reader.progress(study)}")
            self.details.visible = bool(self._readers.all)
            cautions = self._readers.cautions() if self._readers.all else [_("There are no answers yet.")]
            self.notice.display("\n".join(cautions), Tone.CAUTION)
            self._updateButton()

    def _updateButton(self) -> None:
        isLeftOut = self._selected is not None and self._selected not in self._readers.included
        self.changeButton.text = _("Take back") if isLeftOut else _("Leave out")
        self.changeButton.enabled = self._selected is not None
        self.reasonEdit.enabled = self._selected is not None and not isLeftOut

    def _change(self) -> None:
        study, reader = self._study, self._selected
        assert study and reader
        with errorsIn(self.notice):
            if reader in self._readers.included:
                leave_out(study, reader, self.reasonEdit.text)
            else:
                take_back(study, reader)
            self._onChange()
            self._list()
