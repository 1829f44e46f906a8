"""The organiser's first step: design a study and create it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from noduletype.study.case_list import MAX_CASES
from noduletype.study.contact_sheet import CONTACT_SHEET_FILE
from noduletype.study.create import DoubtfulListError, create_study, model_name
from noduletype.study.definition import Study
from noduletype.study.design import Design
from noduletype.study.protocol import MAX_WASHOUT_DAYS
from noduletype.study.summary import design_sentences, model_cautions
from noduletype.study.terms import USUAL_WASHOUT_DAYS, Mode

from ..scene.model import ModelLoader
from ..widgets.fields import PathField, PathList, errorsIn, form
from ..widgets.style import ComboBox, Notice, Tone, button, column, plainLabel, row
from .fields import NumberBox, folderBeside
from .jobs import Progress, StudyJobs
from .question_form import QuestionForm

if TYPE_CHECKING:
    from noduletype.analysis.analyzer import Analyzer

    from .panel import Host


class SetupForm(qt.QWidget):
    def __init__(self, host: Host, jobs: StudyJobs, onCreated: Callable[[Study], None]) -> None:
        super().__init__()
        self._host, self._jobs, self._onCreated = host, jobs, onCreated
        self._contactSheet = Path()
        self.questionForm = QuestionForm()
        self.instructionsEdit = qt.QPlainTextEdit()
        self.instructionsEdit.placeholderText = _("Instructions (optional)")
        self.instructionsEdit.toolTip = _("Readers see them before their first case, and can look at them again.")
        self.instructionsEdit.tabChangesFocus = True
        self.instructionsEdit.setFixedHeight(4 * self.fontMetrics().height())
        self.folderField = PathField(
            _("Choose an empty folder for the study"),
            _("It will hold the labels, so it is for you and not for readers."),
        )
        self.createButton = button(_("Create study"), _("Check every scan and point, and freeze them."), self._create)
        self.sheetButton = button(_("Look at the cases"), _("The contact sheet, in your browser."), self._openSheet)
        self.anywayButton = button(
            _("Create as listed"), _("The cases are as you want them."), lambda: self._create(asListed=True)
        )
        self.notice, self.cautions = Notice(), Notice()
        column(
            self,
            *(plainLabel(_("Cases"), bold=True), self._caseFields()),
            *(plainLabel(_("Reading"), bold=True), self._readingFields(), self.questionForm, self.instructionsEdit),
            *(plainLabel(_("Analysis"), bold=True), self._analysisFields()),
            *(self.createButton, self.notice, self.cautions, row(self.sheetButton, self.anywayButton)),
        )
        self.forget()

    def forget(self) -> None:
        """Clear what is said of the last list, which quotes it."""
        self.notice.display("")
        self.cautions.display("")
        self.sheetButton.visible = self.anywayButton.visible = False

    def _caseFields(self) -> Any:
        self.listField = PathField(
            _("Choose the list of cases"),
            _("A CSV file with the columns image, x, y, z (LPS mm), and perhaps id, patient and type."),
            _("Lists (*.csv *.tsv *.txt)"),
        )
        self.listField.edit.connect("textChanged(QString)", self._onListChanged)
        self.balancedCheck = qt.QCheckBox(_("Balanced"))
        self.balancedCheck.toolTip = _("Equally many cases of each type of the first reference, not the whole list.")
        self.perTypeBox = NumberBox(_("How many cases of each type."), 0, MAX_CASES, _(" of each"))
        self.perTypeBox.specialValueText = _("As the rarest")
        self.perTypeBox.enabled = False
        self.balancedCheck.connect("toggled(bool)", lambda isOn: self.perTypeBox.setEnabled(isOn))
        self.practiceBox = NumberBox(_("They come first, show the reference's answer, and do not count."), 0, MAX_CASES)
        self.practiceBox.specialValueText = _("None")
        self.seedBox = NumberBox(_("The same list and seed give the same sample and the same orders."), 0, 2**31 - 1)
        return form(
            (_("Case list"), self.listField),
            (_("Sample"), row(self.balancedCheck, self.perTypeBox, stretch=1)),
            (_("Practice cases"), self.practiceBox),
            (_("Seed"), self.seedBox),
        )

    def _readingFields(self) -> Any:
        modes = (
            _("Blinded: never"),
            _("Sequential: after answering"),
            _("Assisted: from the start"),
            _("Crossover: in one of two sessions"),
        )
        self.modeBox = ComboBox(_("When readers see the model's answer."), modes, self._updateSessions)
        self.secondCheck = qt.QCheckBox(_("After"))
        self.secondCheck.toolTip = _("Each reader reads every case again, in a new order.")
        self.secondCheck.connect("toggled(bool)", self._updateSessions)
        self.washoutBox = NumberBox(_("The wash-out, from the end of the first."), 0, MAX_WASHOUT_DAYS, _(" days"))
        self.washoutBox.value, self.washoutBox.enabled = USUAL_WASHOUT_DAYS, False
        second = row(self.secondCheck, self.washoutBox, stretch=1)
        return form((_("Model shown"), self.modeBox), (_("Second session"), second))

    def _analysisFields(self) -> Any:
        self.referenceEdit = _columnsEdit("type", _("The list's columns of labels, with commas between."))
        self.outcomeEdit = _columnsEdit("outcome", _("The list's column of malignant or benign, for ROC curves."))
        self.subgroupsEdit = _columnsEdit(_("None"), _("The list's columns to report by, with commas between."))
        self.modelCheck = qt.QCheckBox(_("The classifier's own"))
        self.modelCheck.checked = True
        self.modelCheck.toolTip = _("Freeze its answers now. This needs torch here, but not on the readers' machines.")
        self.weightsList = PathList(_("A further weights file, which joins as an observer."), self._askForWeights)
        return form(
            (_("Reference"), self.referenceEdit),
            (_("Outcome"), self.outcomeEdit),
            (_("Subgroups"), self.subgroupsEdit),
            (_("Models"), self.modelCheck),
            ("", self.weightsList),
            (_("New folder"), self.folderField),
        )

    @property
    def _mode(self) -> Mode:
        return list(Mode)[self.modeBox.currentIndex]

    def _updateSessions(self, _changed: object) -> None:
        self.secondCheck.enabled = self._mode is not Mode.CROSSOVER
        if self._mode is Mode.CROSSOVER:
            self.secondCheck.checked = True
        self.washoutBox.enabled = self.secondCheck.checked

    def _onListChanged(self, listPath: str) -> None:
        self.folderField.edit.placeholderText = folderBeside(listPath, "study")
        self.forget()

    def _askForWeights(self) -> str:
        return qt.QFileDialog.getOpenFileName(self, _("Choose a weights file"), "", _("Weights (*.npz)"))

    def _create(self, asListed: bool = False) -> None:
        self.forget()
        with errorsIn(self.notice):
            caseList, folder, design = (
                self.listField.chosenPath(),
                self.folderField.chosenPath(),
                self._design(asListed),
            )
            models = self._models()

            def work(progress: Progress) -> Study | DoubtfulListError:
                try:
                    return create_study(caseList, folder, design, models, progress)
                except DoubtfulListError as error:
                    return error

            self._jobs.start(_("Creating the study"), work, self._showOutcome, self.notice)

    def _showOutcome(self, outcome: Study | DoubtfulListError) -> None:
        self.sheetButton.visible = True
        if isinstance(outcome, DoubtfulListError):
            self._contactSheet, self.anywayButton.visible = outcome.contact_sheet, True
            self.notice.display(str(outcome), Tone.ERROR)
            return
        self._contactSheet = outcome.folder / CONTACT_SHEET_FILE
        done = _("Created a study of {count} cases. Keep its folder from the readers, and export their pack below.")
        self.notice.display("\n".join([done.format(count=len(outcome.cases)), *design_sentences(outcome)]))
        self.cautions.display("\n".join(model_cautions(outcome)), Tone.CAUTION)
        self._onCreated(outcome)

    def _openSheet(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._contactSheet)))

    def _design(self, asListed: bool) -> Design:
        balanced, isReadTwice = self.balancedCheck.checked, self.secondCheck.checked
        return Design(
            mode=self._mode,
            seed=self.seedBox.value,
            balanced=balanced,
            per_type=self.perTypeBox.value if balanced and self.perTypeBox.value > 0 else None,
            references=_columns(self.referenceEdit),
            questions=self.questionForm.questions(),
            instructions=self.instructionsEdit.plainText,
            practice=self.practiceBox.value,
            sessions=2 if isReadTwice else 1,
            washout_days=self.washoutBox.value if isReadTwice else 0,
            outcome=self.outcomeEdit.text.strip(),
            subgroups=_columns(self.subgroupsEdit),
            as_listed=asListed,
        )

    def _models(self) -> list[tuple[str, Analyzer]]:
        own = [(model_name(self._host.weightsPath()), self._host.analyzer())] if self.modelCheck.checked else []
        return own + [(model_name(path), ModelLoader(path).require()) for path in self.weightsList.paths]


def _columnsEdit(placeholder: str, toolTip: str) -> Any:
    edit = qt.QLineEdit()
    edit.placeholderText, edit.toolTip = placeholder, toolTip
    return edit


def _columns(edit: Any) -> list[str]:
    return [name.strip() for name in edit.text.split(",") if name.strip()]
