"""Writes the report's page, tables and figures, from a study and its readers' files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...base.output import whole_files, write_text
from ...errors import InputError
from ...io.tables import write_csv
from ..collect import collect_readers
from ..definition import Study
from ..manifest import ANSWERS_FOLDER, require_outside_packs
from .analysis import Analysis
from .methods import methods
from .page import files_named_in, report_page
from .tables import tables

PAGE_FILE = "report.html"
METHODS_FILE = "methods.txt"
_STEPS = 3


def write_report(
    study: Study,
    answers: Iterable[Path | str] = (),
    folder: Path | str | None = None,
    *,
    by: Sequence[str] = (),
    real_names: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Analysis, Path]:
    """Join the answers in the study's folder and in `answers`. Returns the figures and the page's path.

    `by` names columns of the study's list for further subgroups. Readers have pseudonyms unless `real_names` is set.
    """
    page = Path(folder or study.folder / "report") / PAGE_FILE
    require_outside_packs(page)
    readers = collect_readers(study, answers)
    if not any(reader.answers for reader in readers.included):
        if readers.left_out:
            raise InputError("Every reader who has answered is left out, so there is nothing to report.")
        raise InputError(
            "There are no answers yet. Name the readers' packs, "
            f"or copy the .sqlite files from their {ANSWERS_FOLDER} folders to {study.folder / ANSWERS_FOLDER}."
        )
    progress(1, _STEPS)
    analysis = Analysis(study, readers, by, real_names)
    progress(2, _STEPS)
    rows_by_file = tables(analysis)
    markup, charts = report_page(analysis, [METHODS_FILE, *rows_by_file])
    texts = {PAGE_FILE: markup, METHODS_FILE: "\n\n".join(methods(analysis)) + "\n", **charts}
    names = [*texts, *rows_by_file]
    with whole_files(page.parent, names, outdated=_earlier_files(page, names)) as draft:
        for name, text in texts.items():
            write_text(draft / name, text)
        for name, rows in rows_by_file.items():
            write_csv(draft / name, list(map(str, next(rows))), rows)
        progress(3, _STEPS)
    return analysis, page


def _earlier_files(page: Path, names: Iterable[str]) -> list[str]:
    """List an earlier report's files. Refuses to replace any other, such as the organiser's own cases.csv."""
    own = files_named_in(page.read_text(encoding="utf-8", errors="replace")) if page.is_file() else []
    for name in names:
        if page.with_name(name).exists() and not (own and name in (*own, page.name)):
            raise InputError(
                f"{page.with_name(name)} is not from an earlier report, and would be lost. Choose another folder."
            )
    return own
