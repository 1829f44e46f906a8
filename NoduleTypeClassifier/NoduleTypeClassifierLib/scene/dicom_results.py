"""Results as DICOM objects in Slicer's database, from where its DICOM module sends them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

from noduletype.case import ScanRecord
from noduletype.errors import InputError
from noduletype.pacs import export_dicom, reviewed_series
from noduletype.pacs.source_images import NOT_FROM_DICOM

from .job import Job
from .open_scan import OpenScan
from .source import filesOf, openDatabase

_MODALITY_TAG = "0008,0060"


def requireExportable(current: OpenScan) -> None:
    """Raise InputError for what is known to prevent an export before it starts."""
    if current.record.source is None:
        raise InputError(NOT_FROM_DICOM)
    if openDatabase() is None:
        raise InputError("Slicer has no DICOM database yet. Open the DICOM module once, and let it create one.")


def exportInJob(current: OpenScan, guideline: str | None, onDone: Callable[[], None] = lambda: None) -> Job:
    """Start to add the scan's results, as they are now, to its study in the database."""
    requireExportable(current)
    current.sync()
    record, scan, files = current.record.copy(), current.scan, filesOf(current.stored.volumeNode)
    folder = tempfile.TemporaryDirectory()  # which goes with the job, however that ends

    def store(paths: list[Path]) -> None:
        with folder:
            _insert(paths)
        onDone()

    def write(job: Job) -> list[Path]:
        return export_dicom(folder.name, record, scan, files, guideline, progress=job.report)

    return Job("Exporting", write, store)


def storedResults(record: ScanRecord) -> list[Path]:
    """Return the files for `read_review` if the database has results on this scan, and otherwise none."""
    database, source = openDatabase(), record.source
    if database is None or source is None or source.study_uid is None:
        return []
    files: list[Path] = []
    for series in database.seriesForStudy(source.study_uid):
        names = database.filesForSeries(series)
        if names and database.fileValue(names[0], _MODALITY_TAG) in ("SR", "SEG"):
            files += map(Path, names)
    try:
        return files if source.series_uid in reviewed_series(files) else []
    except InputError:
        return files  # `read_review` says what is wrong with them


def _insert(paths: list[Path]) -> None:
    """Copy files into the database. It reports a failure only in its log, so each is looked for afterwards."""
    database, keepsCopy, makesThumbnail = openDatabase(), True, False
    for path in paths:
        uid = path.stem.partition(".")[2]
        if database:
            database.insert(str(path), keepsCopy, makesThumbnail)
        if not (database and Path(database.fileForInstance(uid)).is_file()):
            raise InputError("Slicer could not add the results to its DICOM database. Is its disk full or read-only?")
    database.updateDisplayedFields()
