"""The report as plain text, to paste and sign. Patients read it too, so it has no scores or probabilities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..case import Review, ScanRecord
from .findings import finding_lines
from .sections import closing_line, comparison, impression, technique
from .summary import ScanSummary


def scan_text(record: ScanRecord, guideline: str | None = None, *, draft: bool = False) -> str:
    """Write the report on a scan, given the key of the preferred guideline. `ScanSummary.of_scan` explains `draft`."""
    return _text(ScanSummary.of_scan(record, guideline, draft=draft))


def report_text(
    reviews: Sequence[Review],
    patient: Mapping[str, object],
    preferred: str | None = None,
    *,
    searched: bool = False,
    unreviewed: int = 0,
) -> str:
    """Write the report on one scan's nodules, given the patient's inputs and the key of the preferred guideline.

    `searched` says whether the software searched the scan, and `unreviewed` how many of its proposals still wait.
    """
    return _text(ScanSummary.of(reviews, patient, preferred, searched=searched, unreviewed=unreviewed))


def _text(summary: ScanSummary) -> str:
    findings = [*finding_lines(summary), *summary.errors] or [summary.without_nodules]
    paragraphs = (
        ["IMPRESSION", *impression(summary)],
        [f"TECHNIQUE: {technique(summary)}", f"COMPARISON: {comparison(summary)}"],
        ["FINDINGS", *findings],
        [closing_line(summary)],
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"
