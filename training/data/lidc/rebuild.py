"""Writes the cubes, outlines and two tables of a training set, from LIDC-IDRI's scans."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pydicom

from noduletype.base.geometry import as_point
from noduletype.base.output import whole_folder, write_text
from noduletype.base.progress import Progress
from noduletype.errors import InputError
from noduletype.evaluation.contrast import UNENHANCED_MAX_HU, blood_pool_hu
from noduletype.imaging.scan import Scan
from noduletype.io.images import read_scan, write_scan
from noduletype.io.tables import write_csv

from ..example import CUBE_HALF_MM
from ..splits import FOLD_COUNT, stratified_folds
from . import CREDIT
from .database import SCALES, LidcSeries, read_database
from .labels import on_fissure, read_diagnoses, type_of
from .readings import PlacedAnnotation, group, place

MIN_READERS = 3
MIN_LONG_MM = 4.0

_SIZES = ("long_mm", "short_mm", "volume_mm3")
_NODULE_COLUMNS = (
    *("id", "image", "x", "y", "z", "patient", "fold", "type", "on_fissure", "outline", *_SIZES),
    *("malignancy", "diagnosis", "slice_mm", "contrast", "blood_hu"),
)
_READER_COLUMNS = ("id", "reader", "type", *SCALES, *_SIZES, "type_of_others")

_Row = dict[str, Any]


class RebuildSummary(NamedTuple):
    nodules: int
    patients: int
    absent: int  # scans that the download lacks
    failures: list[str]


def rebuild(
    download: Path, out: Path, max_slice_mm: float, diagnoses: Path | None = None, seed: int = 0
) -> RebuildSummary:
    """Write the folder `out`, whole or not at all. A scan that cannot be read is reported, and the others go on."""
    database = read_database()
    diagnosis_of = read_diagnoses(diagnoses, {series.patient for series in database}) if diagnoses else {}
    wanted = [series for series in database if series.slice_mm <= max_slice_mm]
    with whole_folder(out) as folder:
        sources = dict(series_folders(download))
        present = [series for series in wanted if series.uid in sources]
        if not present:
            raise InputError(f"{download} holds no DICOM series of LIDC-IDRI with slices up to {max_slice_mm:g} mm.")
        writer, failures, progress = _SetWriter(folder), [], Progress("scans")
        for done, series in enumerate(present):
            progress(done, len(present))
            try:
                scan, nodules = _read(series, sources[series.uid])
            except InputError as error:
                failures.append(f"{series.patient}: {error}")
            else:
                writer.add_scan(series, scan, nodules)
        progress(len(present), len(present))
        if not writer.nodules:
            raise InputError(" ".join([f"No scan in {download} gave a nodule that three readers marked.", *failures]))
        writer.finish(diagnosis_of, seed)
    return RebuildSummary(len(writer.nodules), len(writer.counts), len(wanted) - len(present), failures)


def select(readings: Sequence[PlacedAnnotation]) -> list[list[PlacedAnnotation]]:
    """Keep the nodules of 4 mm or more that at least three radiologists outlined, ordered from the feet upward."""
    nodules = [each for each in group(readings) if len(each) >= MIN_READERS and _mean(each, "long_mm") >= MIN_LONG_MM]
    return sorted(nodules, key=lambda each: _center_lps(each)[2])


class _SetWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._readers: list[_Row] = []
        self.nodules: list[_Row] = []
        self.counts: Counter[str] = Counter()  # by patient, since a few have two scans

    def add_scan(self, series: LidcSeries, scan: Scan, nodules: list[list[PlacedAnnotation]]) -> None:
        blood_hu = blood_pool_hu(scan) if nodules else None
        # LIDC's own flag misses some enhanced scans, so it counts only where the blood pool cannot be found.
        has_contrast = series.has_contrast if blood_hu is None else blood_hu > UNENHANCED_MAX_HU
        of_scan = {
            "patient": series.patient,
            "slice_mm": series.slice_mm,
            "contrast": "yes" if has_contrast else "no",
            "blood_hu": None if blood_hu is None else round(blood_hu),
        }
        for readings in nodules:
            self.counts[series.patient] += 1
            name = f"{series.patient.rpartition('-')[2]}-{self.counts[series.patient]}"
            files = self._write_images(name, scan, readings)
            self.nodules.append({"id": name, **files, **of_scan, **_description(series.patient, readings)})
            self._readers += _reader_rows(name, readings)

    def finish(self, diagnosis_of: dict[str, str | None], seed: int) -> None:
        patients, types = ([row[column] for row in self.nodules] for column in ("patient", "type"))
        for row, patient, fold in zip(self.nodules, patients, _folds(patients, types, seed)):
            # A diagnosis is the patient's, so it describes a nodule only where there is no other.
            row.update(fold=int(fold), diagnosis=diagnosis_of.get(patient) if self.counts[patient] == 1 else None)
        for name, columns, rows in (
            ("nodules.csv", _NODULE_COLUMNS, self.nodules),
            ("readers.csv", _READER_COLUMNS, self._readers),
        ):
            write_csv(self._folder / name, columns, ([row[column] for column in columns] for row in rows))
        write_text(self._folder / "CREDIT.txt", CREDIT)

    def _write_images(self, name: str, scan: Scan, readings: list[PlacedAnnotation]) -> _Row:
        cube = scan.cube(_center_lps(readings), CUBE_HALF_MM)
        shares = [reading.share_on(cube.ijk_to_lps, cube.hu_kji.shape) for reading in readings]
        files = {"image": f"cubes/{name}.nrrd", "outline": f"outlines/{name}.nrrd"}
        write_scan(self._folder / files["image"], Scan(np.rint(cube.hu_kji).astype(np.int16), cube.ijk_to_lps))
        percent = np.rint(100 * np.mean(shares, 0)).astype(np.uint8)
        write_scan(self._folder / files["outline"], Scan(percent, cube.ijk_to_lps))
        return files


def _folds(patients: list[str], types: list[str], seed: int) -> list[int]:
    try:
        return stratified_folds(patients, types, seed)
    except InputError:  # part of the download, too small to stratify
        return (np.unique(patients, return_inverse=True)[1] % FOLD_COUNT).tolist()


def series_folders(download: Path) -> Iterator[tuple[str, Path]]:
    """Yield each series' UID and folder. The archive's download tools all give a series a folder of its own."""
    for parent, _, names in os.walk(download):
        for name in names:
            try:
                header = pydicom.dcmread(Path(parent, name), specific_tags=["SeriesInstanceUID"])
                uid = str(header.SeriesInstanceUID)
            except Exception:  # LIDC's XML and licence files, or a damaged slice, which `read_scan` will name
                continue
            yield uid, Path(parent)
            break


def _read(series: LidcSeries, source: Path) -> tuple[Scan, list[list[PlacedAnnotation]]]:
    scan = read_scan(source, series.uid)
    nodules = select([place(annotation, scan.ijk_to_lps) for annotation in series.annotations])
    if not all(scan.contains(reading.center_lps) for readings in nodules for reading in readings):
        raise InputError(f"a nodule lies beyond the slices in {source}. Download the series again.")
    return scan, nodules


def _center_lps(readings: Sequence[PlacedAnnotation]) -> np.ndarray:
    weights = [max(reading.volume_mm3, 1e-6) for reading in readings]
    return np.average([reading.center_lps for reading in readings], 0, weights)


def _mean(readings: Sequence[PlacedAnnotation], size: str) -> float:
    return round(fmean(getattr(reading, size) for reading in readings), 1)


def _description(patient: str, readings: list[PlacedAnnotation]) -> _Row:
    center_lps = as_point(_center_lps(readings).round(2))
    fissure = on_fissure(patient, center_lps)
    return {
        **dict(zip("xyz", center_lps)),
        **{size: _mean(readings, size) for size in _SIZES},
        "type": type_of([reading.ratings for reading in readings], fissure == "yes").value,
        "on_fissure": fissure,
        "malignancy": round(fmean(reading.ratings["malignancy"] for reading in readings), 2),
    }


def _reader_rows(name: str, readings: list[PlacedAnnotation]) -> Iterator[_Row]:
    for number, reading in enumerate(readings, 1):
        yield {
            "id": name,
            "reader": number,
            "type": type_of([reading.ratings]).value,
            **reading.ratings,
            **{size: _mean([reading], size) for size in _SIZES},
            "type_of_others": type_of([other.ratings for other in readings if other is not reading]).value,
        }
