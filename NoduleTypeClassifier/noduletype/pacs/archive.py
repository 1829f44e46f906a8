"""Finds our own measurement report on a scan among DICOM files, with its outlines."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.filereader import read_partial
from pydicom.sr.coding import Code
from pydicom.tag import Tag
from pydicom.uid import SegmentationStorage

from ..base.geometry import apply
from ..case.outlines import MAX_VOXELS
from ..errors import InputError
from ..finding import Outline
from ..imaging.masks import bounding_box
from ..imaging.source import header_text
from ..io.dicom.files import DicomFile, has_dicom_start
from ..io.dicom.image_kind import functional_group
from .concepts import PRODUCT

MAX_SEGMENTATION_PIXELS = 2**31  # 8,000 frames of 512×512
_MODEL_NAME_TAG = Tag("ManufacturerModelName")


class ContentNode:
    """One item of a structured report, with those below it."""

    def __init__(self, item: Dataset) -> None:
        self.item = item

    @property
    def code(self) -> tuple[str, str]:
        """The value and scheme of a coded item's value."""
        return _identity(self.item.ConceptCodeSequence[0])

    def all(self, name: Code) -> Iterator[ContentNode]:
        for item in self.item.get("ContentSequence", ()):
            names = item.get("ConceptNameCodeSequence")
            if names and _identity(names[0]) == (name.value, name.scheme_designator):
                yield ContentNode(item)

    def first(self, name: Code) -> ContentNode | None:
        return next(self.all(name), None)

    def only(self, name: Code) -> ContentNode:
        """Return an item that we always write. Raises ValueError if it is not there."""
        (node,) = self.all(name)
        return node

    def has(self, name: Code, value: Code) -> bool:
        return any(node.code == (value.value, value.scheme_designator) for node in self.all(name))


@dataclass(frozen=True)
class StoredSegment:
    outline: Outline
    is_readers: bool  # drawn or edited by a reader


class OwnObjects:
    """The reports and segmentations that this software wrote, among any files."""

    def __init__(self, files: list[DicomFile]) -> None:
        self.reports: list[Dataset] = []
        self._segmentation_files: dict[str, DicomFile] = {}
        self._segments: dict[str, dict[int, StoredSegment]] = {}
        for file in files:
            header = _header(file)
            if header_text(header, "ManufacturerModelName") != PRODUCT:
                continue
            if header.Modality == "SR":
                self.reports.append(_read(file))
            elif header.Modality == "SEG":
                self._segmentation_files[header.SOPInstanceUID] = file

    def latest_report_on(self, series_uid: str | None) -> Dataset | None:
        """Return the last export on a series. A command's draft never takes the place of a reader's export."""
        reports = [report for report in self.reports if series_of(report) == series_uid]
        return max(reports, key=_rank, default=None)

    def segment(self, reference: Dataset) -> StoredSegment:
        """Read the outline that a report refers to. Raises InputError if its file is not among these."""
        uid, number = reference.ReferencedSOPInstanceUID, reference.ReferencedSegmentNumber
        if uid not in self._segmentation_files:
            raise InputError("The report's outlines (SEG) are missing. Fetch them too, and give the folder of both.")
        if uid not in self._segments:
            self._segments[uid] = _segments(_read(self._segmentation_files[uid]))
        return self._segments[uid][number]


def series_of(report: Dataset) -> str:
    """Return the UID of the CT series that a report is about."""
    (study,) = report.CurrentRequestedProcedureEvidenceSequence
    return next(
        str(series.SeriesInstanceUID)
        for series in study.ReferencedSeriesSequence
        if series.ReferencedSOPSequence[0].ReferencedSOPClassUID != SegmentationStorage
    )


def _rank(report: Dataset) -> tuple[bool, str, str]:
    return report.CompletionFlag == "COMPLETE", report.ContentDate, report.ContentTime


def _identity(code: Dataset) -> tuple[str, str]:
    return code.get("CodeValue") or code.get("LongCodeValue"), code.CodingSchemeDesignator


def _header(file: DicomFile) -> Dataset:
    """Read as far as the name of the software. The result is empty for a file that is not DICOM."""
    with file.open() as stream, suppress(Exception):  # pydicom raises many kinds
        if has_dicom_start(stream):
            return read_partial(stream, lambda tag, *_: tag > _MODEL_NAME_TAG, force=True)
    return Dataset()


def _read(file: DicomFile) -> Dataset:
    with file.open() as stream:
        return pydicom.dcmread(stream, force=True)


def _segments(segmentation: Dataset) -> dict[int, StoredSegment]:
    shape = int(segmentation.NumberOfFrames), segmentation.Rows, segmentation.Columns
    if math.prod(shape) > MAX_SEGMENTATION_PIXELS:
        raise InputError(f"The outlines (SEG) are over the limit of {MAX_SEGMENTATION_PIXELS:,} pixels.")
    pixels, frames = segmentation.pixel_array.reshape(shape), defaultdict(list)
    for frame in range(shape[0]):
        frames[functional_group(segmentation, frame, "SegmentIdentificationSequence").ReferencedSegmentNumber].append(
            frame
        )
    return {
        item.SegmentNumber: StoredSegment(
            _outline(segmentation, frames[item.SegmentNumber], pixels), item.SegmentAlgorithmType != "AUTOMATIC"
        )
        for item in segmentation.SegmentSequence
    }


def _outline(segmentation: Dataset, frames: list[int], pixels: np.ndarray) -> Outline:
    """Stack one segment's frames on a grid that follows their positions, so a tilted gantry makes it sheared."""
    planes = pixels[frames].astype(bool)

    def numbers(frame: int, group: str, keyword: str) -> np.ndarray:
        return np.array(functional_group(segmentation, frame, group)[keyword].value, float)

    directions = numbers(0, "PlaneOrientationSequence", "ImageOrientationPatient").reshape(2, 3)
    steps_lps = directions * numbers(0, "PixelMeasuresSequence", "PixelSpacing")[::-1, None]
    normal, step_mm = np.cross(*directions), float(numbers(0, "PixelMeasuresSequence", "SpacingBetweenSlices"))
    origins_lps = np.array([numbers(frame, "PlanePositionSequence", "ImagePositionPatient") for frame in frames])
    depths_mm = origins_lps @ normal
    levels = np.rint((depths_mm - depths_mm.min()) / step_mm).astype(int)
    first_lps, last_lps = origins_lps[depths_mm.argmin()], origins_lps[depths_mm.argmax()]

    _, rows, columns = bounding_box(planes)
    if (levels.max() + 1) * planes[0, rows, columns].size > MAX_VOXELS:
        raise InputError(f"An outline (SEG) is over the limit of {MAX_VOXELS:,} voxels.")
    mask_kji = np.zeros((levels.max() + 1, *planes[0, rows, columns].shape), bool)
    mask_kji[levels] = planes[:, rows, columns]
    ijk_to_lps = np.eye(4)
    slice_step_lps = (last_lps - first_lps) / levels.max() if levels.max() else normal * step_mm
    ijk_to_lps[:3] = np.column_stack([*steps_lps, slice_step_lps, first_lps])
    ijk_to_lps[:3, 3] = apply(ijk_to_lps, (columns.start, rows.start, 0))
    return Outline(mask_kji, ijk_to_lps)
