"""The ways out: report text, a report page, DICOM, a table and a case file."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from noduletype.errors import InputError
from noduletype.report import ScanSummary, file_stem
from noduletype.report.sections import warning

from ..scene.open_scan import OpenScan
from ..widgets import settings
from ..widgets.style import Notice, Tone, button, column, row, setTextSize
from .dicom_export import DicomExport

_SUFFIXES = {".html": (".html", ".htm"), ".csv": (".csv",), ".json": (".json",)}


class Exports(qt.QWidget):
    def __init__(self, current: Callable[[], OpenScan], guideline: Callable[[], str]) -> None:
        super().__init__()
        self._current, self._guideline = current, guideline
        self.notice = Notice()
        self.copyButton = button(
            _("Copy report"), _("Copy findings and advice as text (Shift+R)."), lambda: self._try(self._copy)
        )
        self.reportButton = button(
            _("Save report…"), _("Save one HTML page with the key images."), lambda: self._try(self._saveReport)
        )
        self.csvButton = button(
            _("Export CSV…"), _("Save the model's answers and yours as a table."), lambda: self._try(self._saveCsv)
        )
        self.caseButton = button(
            _("Save case…"),
            _("Save the nodules with their outlines as JSON, for scripts."),
            lambda: self._try(self._saveCase),
        )
        self.dicom = DicomExport(current, guideline, self.notice)
        setTextSize(self.copyButton, bold=True)
        reports, data = row(self.copyButton, self.reportButton), row(self.dicom.button, self.csvButton, self.caseButton)
        column(self, reports, self.notice, self.dicom, data, spacing=4)

    def _try(self, export: Callable[[], str]) -> None:
        try:
            self.notice.display(export())
        except InputError as error:
            self.notice.display(str(error), Tone.ERROR)

    def _copy(self) -> str:
        qt.QApplication.clipboard().setText(self._current().reportText(self._guideline()))
        summary = ScanSummary.of_scan(self._current().record, self._guideline())
        if remark := warning(summary):
            return _("Copied. {remark}").format(remark=remark)
        if summary.takes_as_solitary:
            return _("Copied. Its advice is for a solitary nodule: if there are others, mark them or enter the count.")
        if not summary.entries:
            return _("Copied a report that says that this scan has no nodule.")
        return _("The report text is on the clipboard.")

    def _saveReport(self) -> str:
        def write(path: Path) -> None:
            self._current().saveReport(path, self._guideline())

        return self._save(_("Save report"), "nodule-report", ".html", _("Web page (*.html)"), write)

    def _saveCsv(self) -> str:
        return self._save(_("Export CSV"), "nodules", ".csv", _("Table (*.csv)"), self._current().exportCsv)

    def _saveCase(self) -> str:
        return self._save(_("Save case"), "nodule-case", ".json", _("Case (*.json)"), self._current().saveCase)

    def _save(self, title: str, kind: str, suffix: str, pattern: str, write: Callable[[Path], None]) -> str:
        name = f"{kind}-{file_stem(self._current().record)}{suffix}"  # a volume's name can hold the patient's
        folder = Path(settings.recall(settings.FOLDER, str(Path.home())))
        chosen = qt.QFileDialog.getSaveFileName(self, title, str(folder / name), pattern)
        if not chosen:
            return ""
        path = Path(chosen)
        if path.suffix.lower() not in _SUFFIXES[suffix]:
            # Qt's own dialog adds no suffix, so it has not asked about replacing the file that has one.
            path = path.with_name(path.name + suffix)
            question = _("{name} already exists. Replace it?").format(name=path.name)
            if path.exists() and not slicer.util.confirmYesNoDisplay(question):
                return ""
        write(path)
        settings.remember(settings.FOLDER, str(path.parent))
        return _("Saved {name}.").format(name=path.name)
