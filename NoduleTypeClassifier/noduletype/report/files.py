"""Saves a report as text or as a page."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.output import write_text
from ..case import Case, Decision, ScanRecord
from ..errors import InputError
from .document import report_html
from .text import report_text

if TYPE_CHECKING:
    from ..imaging.scan import Scan

TEXT_SUFFIX, PAGE_SUFFIXES = ".txt", (".html", ".htm")


def check_report_name(path: Path) -> None:
    if path.suffix.lower() not in (TEXT_SUFFIX, *PAGE_SUFFIXES):
        raise InputError(f"End the name of a report in .txt or .html, not as in {path.name}.")


def save_report(
    path: Path | str,
    case: Case,
    record: ScanRecord,
    guideline: str | None,
    scans: Mapping[str, Scan],
    inputs: Iterable[Path | str] = (),
) -> None:
    """Write the report on one scan of a case, in the form that the name asks for. It must not be one of `inputs`."""
    path = Path(path)
    check_report_name(path)
    searched, unreviewed = record.search is not None, len(record.with_status(Decision.PROPOSED))
    if path.suffix.lower() == TEXT_SUFFIX:
        content = report_text(record.reviews, record.facts, guideline, searched=searched, unreviewed=unreviewed)
    else:
        scan = scans.get(record.id)
        content = report_html(record.reviews, record.facts, guideline, scan, searched=searched, unreviewed=unreviewed)
    write_text(path, content, inputs)
