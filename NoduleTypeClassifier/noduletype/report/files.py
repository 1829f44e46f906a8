"""Saves a report as text or as a page, and names the files of a scan."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.output import write_text
from ..case import ScanRecord
from ..errors import InputError
from .document import scan_html
from .text import scan_text

if TYPE_CHECKING:
    from ..imaging.scan import Scan

TEXT_SUFFIX, PAGE_SUFFIXES = ".txt", (".html", ".htm")


def check_report_name(path: Path) -> None:
    if path.suffix.lower() not in (TEXT_SUFFIX, *PAGE_SUFFIXES):
        raise InputError(f"End the name of a report in .txt or .html, not as in {path.name}.")


def file_stem(record: ScanRecord) -> str:
    """Name a scan for its files, as in "2025-06-01-3f9a01c2". No two scans share it, and it names no patient."""
    code = hashlib.sha256(record.id.encode()).hexdigest()[:8]
    return f"{record.facts['scan_date']}-{code}" if "scan_date" in record.facts else code


def save_report(
    path: Path | str,
    record: ScanRecord,
    guideline: str | None = None,
    scans: Mapping[str, Scan] | None = None,
    inputs: Iterable[Path | str] = (),
    *,
    draft: bool = False,
) -> None:
    """Write `scan_text` or `scan_html`, whichever the name asks for. The file must not be one of `inputs`."""
    path = Path(path)
    check_report_name(path)
    if path.suffix.lower() == TEXT_SUFFIX:
        content = scan_text(record, guideline, draft=draft)
    else:
        content = scan_html(record, guideline, scans, draft=draft)
    write_text(path, content, inputs)
