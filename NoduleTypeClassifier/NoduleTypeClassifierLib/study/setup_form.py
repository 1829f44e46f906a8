"""The organiser's first two steps: create a study, and export the readers' pack."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from noduletype.study.case_list import MAX_CASES
from noduletype.study.create import create_study, model_name
from noduletype.study.definition import Study
from noduletype.study.design import Design
from noduletype.study.export import export_pack
from noduletype.study.pack import Pack
from noduletype.study.terms import Mode

from ..scene.model import ModelLoader
from ..widgets.fields import PathField, PathList, errorsIn, form
from ..widgets.style import Notice, button, column, row
from .jobs import StudyJobs

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer

    from .panel import Host


class SetupForm(qt.QWidget):
    def __init__(self, host: Host, jobs: StudyJobs, onCreated: Callable[[Study], None]) -> None:
        super().__init__()
        self._host, self._jobs, self._onCreated = host, jobs, onCreated
        self.listField = PathField(
            _("Choose the list of cases"),
            _("A CSV file with the columns image, x, y, z (LPS mm), and perhaps id, patient and type."),
            _("Lists (*.csv *.tsv *.txt)"),
        )
        self.listField.edit.connect("textChanged(QString)", self._suggestFolder)
        self.folderField = PathField(
            _("Choose an empty folder for the study"),
            _("It will hold the labels, so it is for you and not for readers."),
        )
        self.modeBox = qt.QComboBox()
        self.modeBox.addItems([_("Blinded: never"), _("Sequential: after answering"), _("Assisted: from the start")])
        self.modeBox.toolTip = _("When readers see the model's answer.")
        self.referenceEdit = qt.QLineEdit()
        self.referenceEdit.placeholderText = "type"
        self.referenceEdit.toolTip = _("The list's columns of labels, with commas between. Each joins as an observer.")
        self.seedBox = qt.QSpinBox()
        self.seedBox.setRange(0, 2**31 - 1)
        self.seedBox.toolTip = _("The same list and seed give the same sample and the same orders.")
        self.modelCheck = qt.QCheckBox(_("The classifier's own"))
        self.modelCheck.checked = True
        self.modelCheck.toolTip = _("Freeze its answers now. This needs torch here, but not on the readers' machines.")
        self.weightsList = PathList(_("A further weights file, which joins as an observer."), self._askForWeights)
        self.createButton = button(_("Create study"), _("Check every scan and point, and freeze them."), self._create)
        self.notice = Notice()
        fields = form(
            (_("Case list"), self.listField),
            (_("Model shown"), self.modeBox),
            (_("Reference"), self.referenceEdit),
            (_("Sample"), self._sampleRow()),
            (_("Seed"), self.seedBox),
            (_("Models"), self.modelCheck),
            ("", self.weightsList),
            (_("New folder"), self.folderField),
        )
        column(self, fields, self.createButton, self.notice)

    def _sampleRow(self) -> Any:
        self.balancedCheck = qt.QCheckBox(_("Balanced"))
        self.balancedCheck.toolTip = _("Equally many cases of each type of the first reference, not the whole list.")
        self.perTypeBox = qt.QSpinBox()
        self.perTypeBox.setRange(0, MAX_CASES)
        self.perTypeBox.specialValueText = _("As the rarest")
        self.perTypeBox.suffix = _(" of each")
        self.perTypeBox.toolTip = _("How many cases of each type.")
        self.perTypeBox.enabled = False
        self.balancedCheck.connect("toggled(bool)", lambda isOn: self.perTypeBox.setEnabled(isOn))
        return row(self.balancedCheck, self.perTypeBox, stretch=1)

    def _suggestFolder(self, listPath: str) -> None:
        self.folderField.edit.placeholderText = _folderBeside(listPath, "study")

    def _askForWeights(self) -> str:
        return qt.QFileDialog.getOpenFileName(self, _("Choose a weights file"), "", _("Weights (*.npz)"))

    def _create(self) -> None:
        self.notice.display("")
        with errorsIn(self.notice):
            caseList, folder = self.listField.chosenPath(), self.folderField.chosenPath()
            work = partial(create_study, caseList, folder, self._design(), self._models())
            self._jobs.start(_("Creating the study"), work, self._showCreated, self.notice)

    def _showCreated(self, study: Study) -> None:
        done = _("Created a study of {count} cases. Keep its folder from the readers, and export their pack below.")
        self.notice.display(done.format(count=len(study.cases)))
        self._onCreated(study)

    def _design(self) -> Design:
        balanced = self.balancedCheck.checked
        return Design(
            mode=list(Mode)[self.modeBox.currentIndex],
            seed=self.seedBox.value,
            balanced=balanced,
            per_type=self.perTypeBox.value if balanced and self.perTypeBox.value > 0 else None,
            references=[name.strip() for name in self.referenceEdit.text.split(",") if name.strip()],
        )

    def _models(self) -> list[tuple[str, Analyzer]]:
        own = [(model_name(self._host.weightsPath()), self._host.analyzer())] if self.modelCheck.checked else []
        return own + [(model_name(path), ModelLoader(path).require()) for path in self.weightsList.paths]


class ExportForm(qt.QWidget):
    def __init__(self, jobs: StudyJobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.studyField = studyField()
        self.studyField.edit.connect("textChanged(QString)", self._suggestFolder)
        self.packField = PathField(_("Choose an empty folder for the pack"), _("The folder that readers get."))
        self.exportButton = button(
            _("Export pack"), _("Scans without patient details, and no reference labels."), self._export
        )
        self.notice = Notice()
        fields = form((_("Study"), self.studyField), (_("New folder"), self.packField))
        column(self, fields, self.exportButton, self.notice)

    def _suggestFolder(self, studyPath: str) -> None:
        self.packField.edit.placeholderText = _folderBeside(studyPath, "pack")

    def _export(self) -> None:
        self.notice.display("")
        with errorsIn(self.notice):
            work = partial(export_pack, Study.load(self.studyField.chosenPath()), self.packField.chosenPath())
            self._jobs.start(_("Exporting the pack"), work, self._showExported, self.notice)

    def _showExported(self, pack: Pack) -> None:
        self.notice.display(_("Give each reader a copy of {folder}.").format(folder=pack.folder))


def _folderBeside(typedPath: str, name: str) -> str:
    """Suggest a folder beside the path that was typed or pasted. The text is empty until there is one."""
    return str(Path(typedPath.strip(' "')).parent / name) if typedPath else ""


def studyField() -> PathField:
    return PathField(_("Choose the study's folder"), _("The folder in which the study was created."))
