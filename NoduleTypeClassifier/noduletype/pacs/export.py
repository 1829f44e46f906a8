"""Writes the results on one scan as DICOM files."""

from __future__ import annotations

import importlib.util
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from pydicom import Dataset

from ..base.output import check_output, whole_files
from ..case import ScanRecord
from ..errors import InputError
from ..imaging.scan import Scan
from ..io.dicom.files import dicom_files
from ..io.images import holds_dicom
from .results import nodule_results, scan_result
from .source_images import NOT_FROM_DICOM, SourceSeries

_STEPS = 5


def check_can_export(folder: Path, source: Path) -> None:
    """Raise InputError for whatever is known to prevent an export, before the scan at `source` is read."""
    if source.exists() and not holds_dicom(source):
        raise InputError(f"{source}: {NOT_FROM_DICOM}")
    _check_folder_and_highdicom(folder)


def export_dicom(
    folder: Path | str,
    record: ScanRecord,
    scan: Scan,
    source: Path | str | Sequence[Path],
    guideline: str | None = None,
    *,
    draft: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Path]:
    """Add a measurement report, outlines and key images to a folder, all or none, and return their paths.

    `source` is where the scan was read from: a folder, a ZIP or its files. A `draft` is one that no reader has seen.
    The new files hold the patient's name and ID, as every object in a study must.
    """
    folder = Path(folder)
    _check_folder_and_highdicom(folder)
    with warnings.catch_warnings(), dicom_files(source) as files:
        warnings.simplefilter("ignore")  # pydicom remarks on every breach of the standard, and can quote names
        objects = _objects(record, SourceSeries(scan, files), guideline, draft, progress)
        # The report arrives last, so whoever watches the folder finds all that it refers to.
        by_name = {f"{item.Modality}.{item.SOPInstanceUID}.dcm": item for item in objects}
        with whole_files(folder, list(by_name)) as unfinished:
            for name, item in by_name.items():
                item.save_as(unfinished / name)
    return [folder / name for name in by_name]


def _check_folder_and_highdicom(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write DICOM files to {folder}: it is a file. Give a folder.")
    check_output(folder / "new.dcm")
    if importlib.util.find_spec("highdicom") is None:
        raise InputError("Writing DICOM needs highdicom. Install it with: pip install 'noduletype[dicom]'")


def _objects(
    record: ScanRecord, series: SourceSeries, guideline: str | None, draft: bool, progress: Callable[[int, int], None]
) -> list[Dataset]:
    from .key_images import key_images, key_object_note
    from .measurement_report import measurement_report
    from .segmentation import segment_nodules

    results = nodule_results(record, guideline)
    series.require_unchanged_at([result.nodule.center_lps for result in results])
    progress(1, _STEPS)
    segments = segment_nodules(results, series)
    progress(2, _STEPS)
    objects = list({id(segment.segmentation): segment.segmentation for segment in segments.values()}.values())
    if results:
        objects += [*key_images(results, series), key_object_note(results, series)]
    progress(3, _STEPS)
    whole = scan_result(record, results, guideline, draft)
    objects.append(measurement_report(record, whole, results, segments, series))
    for item in objects:
        series.join_study(item)
    progress(4, _STEPS)
    return objects
