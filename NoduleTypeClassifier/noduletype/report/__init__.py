"""Reviewed nodules, and the reports on them."""

from ..case.review import Review
from .document import report_html
from .text import report_text

__all__ = ["Review", "report_html", "report_text"]
