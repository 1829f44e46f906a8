"""Reviewed nodules, and the reports on them."""

from ..case.review import Review
from .document import report_html, scan_html
from .files import file_stem, save_report
from .summary import ScanSummary
from .text import report_text, scan_text

__all__ = ["Review", "ScanSummary", "file_stem", "report_html", "report_text", "save_report", "scan_html", "scan_text"]
