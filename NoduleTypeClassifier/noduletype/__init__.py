"""Type, size and suspicion score of a lung nodule from one point in a CT. Research software."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.analyzer import Analyzer
    from .errors import InputError
    from .finding import Finding
    from .imaging.scan import Scan
    from .io.images import read_scan
    from .nodule_type import NoduleType

__version__ = "0.4.0"
__all__ = ["Analyzer", "Finding", "InputError", "NoduleType", "Scan", "read_scan"]

_HOMES = {
    "Analyzer": "analysis.analyzer",
    "Finding": "finding",
    "InputError": "errors",
    "NoduleType": "nodule_type",
    "Scan": "imaging.scan",
    "read_scan": "io.images",
}


def __getattr__(name: str) -> Any:
    # On demand, so that the guidelines, studies and --help pay for neither torch nor VTK.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
