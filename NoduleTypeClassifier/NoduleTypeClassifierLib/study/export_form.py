"""The organiser's second step: export the readers' pack."""

from __future__ import annotations

from functools import partial

import qt
from slicer.i18n import tr as _

from noduletype.study.definition import Study
from noduletype.study.export import MAX_CUBE_MM, MIN_CUBE_MM, PackCrop, export_pack, pack_summary
from noduletype.study.pack import Pack

from ..widgets.fields import PathField, errorsIn, form
from ..widgets.style import ComboBox, Notice, button, column, row
from .fields import NumberBox, folderBeside, studyField
from .jobs import StudyJobs
from .viewer import FIELD_OF_VIEW_MM

_CHEST, _CUBE, _WHOLE = range(3)


class ExportForm(qt.QWidget):
    def __init__(self, jobs: StudyJobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.studyField = studyField()
        self.studyField.edit.connect("textChanged(QString)", self._suggestFolder)
        self.extentBox = ComboBox(
            _("What readers get of each scan. A whole scan can show the face."),
            (_("The chest"), _("A cube for each case"), _("Whole scans")),
            lambda index: self.cubeBox.setVisible(index == _CUBE),
        )
        self.cubeBox = NumberBox(_("The side of the cube."), MIN_CUBE_MM, MAX_CUBE_MM, _(" mm"))
        self.cubeBox.value, self.cubeBox.visible = round(FIELD_OF_VIEW_MM), False
        self.packField = PathField(_("Choose an empty folder for the pack"), _("The folder that readers get."))
        self.exportButton = button(
            _("Export pack"), _("Scans without patient details, and no reference labels."), self._export
        )
        self.notice = Notice()
        extent = row(self.extentBox, self.cubeBox, stretch=0)
        fields = form((_("Study"), self.studyField), (_("Keep"), extent), (_("New folder"), self.packField))
        column(self, fields, self.exportButton, self.notice)

    def _suggestFolder(self, studyPath: str) -> None:
        self.packField.edit.placeholderText = folderBeside(studyPath, "pack")

    def _export(self) -> None:
        self.notice.display("")
        with errorsIn(self.notice):
            study, extent = Study.load(self.studyField.chosenPath()), self.extentBox.currentIndex
            crop = PackCrop(self.cubeBox.value if extent == _CUBE else None, whole=extent == _WHOLE)
            work = partial(export_pack, study, self.packField.chosenPath(), crop=crop)
            self._jobs.start(_("Exporting the pack"), work, partial(self._showExported, study, crop), self.notice)

    def _showExported(self, study: Study, crop: PackCrop, pack: Pack) -> None:
        given = _("Give each reader a copy of {folder}.").format(folder=pack.folder)
        self.notice.display("\n".join([given, *pack_summary(study, pack, crop)]))
