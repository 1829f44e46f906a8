"""Takes an earlier scan's review from the DICOM results that lie with it, or that `--earlier-results` names."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..imaging.scan import Scan
from ..io.images import holds_dicom, read_scan


@dataclass(frozen=True)
class EarlierInput:
    scan: Scan
    results: Path | None  # where our results on this scan are, if there are any


def read_earlier(path: Path, series: str | None, results: Path | None) -> EarlierInput:
    """Read an earlier scan. Of several series, the one that has results is the default."""
    if results is None and not holds_dicom(path):
        return EarlierInput(read_scan(path, series), None)
    from ..pacs import reviewed_series

    reviewed = reviewed_series(results or path)
    scan = None
    if series is None and len(reviewed) == 1:
        with suppress(InputError):  # the results may be on a series that is not here
            scan = read_scan(path, *reviewed)
    scan = scan or read_scan(path, series)
    is_reviewed = scan.source is not None and scan.source.series_uid in reviewed
    return EarlierInput(scan, results or (path if is_reviewed else None))
