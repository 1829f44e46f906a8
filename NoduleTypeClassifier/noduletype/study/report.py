"""Writes the report's page and tables, from a study and its readers' files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..base.output import whole_files, write_text
from ..errors import InputError
from ..io.tables import write_csv
from .analysis import Analysis
from .collect import collect_readers
from .definition import Study
from .exports import tables
from .manifest import ANSWERS_FOLDER, require_outside_packs
from .page import MARK, report_page

PAGE_FILE = "report.html"


def write_report(
    study: Study, answers: Iterable[Path | str] = (), folder: Path | str | None = None
) -> tuple[Analysis, Path]:
    """Join the answers in the study's folder and in `answers`. Returns the figures and the page's path."""
    page = Path(folder or study.folder / "report") / PAGE_FILE
    require_outside_packs(page)
    readers = collect_readers(study, answers).included
    if not any(reader.answers for reader in readers):
        raise InputError(
            "There are no answers yet. Name the readers' packs, "
            f"or copy the .sqlite files from their {ANSWERS_FOLDER} folders to {study.folder / ANSWERS_FOLDER}."
        )
    analysis = Analysis(study, readers)
    files = tables(analysis)
    _require_only_own(page, files)
    with whole_files(page.parent, [PAGE_FILE, *files]) as draft:
        write_text(draft / PAGE_FILE, report_page(analysis))
        for name, rows in files.items():
            write_csv(draft / name, list(map(str, next(rows))), rows)
    return analysis, page


def _require_only_own(page: Path, names: Iterable[str]) -> None:
    """Refuse to replace files that are not from an earlier report, such as the organiser's own cases.csv."""
    present = [path for path in (page, *map(page.with_name, names)) if path.exists()]
    if present and not (page.is_file() and MARK.encode() in page.read_bytes()):
        raise InputError(f"{present[0]} is not from an earlier report, and would be lost. Choose another folder.")
