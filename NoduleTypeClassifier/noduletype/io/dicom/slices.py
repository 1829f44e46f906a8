"""Finds the slices among files, from their headers alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pydicom
from pydicom.tag import Tag

from ...imaging.source import SOURCE_KEYWORDS, header_text
from .files import DicomFile, files_on_disk, has_dicom_start, is_dicom
from .image_kind import functional_group, unusable_kind
from .pixels import PlainPixels, plain_pixels

__all__ = ["DicomContents", "SkippedFile", "Slice", "find_slices", "is_dicom", "read_headers"]

_KEPT_KEYWORDS = (*SOURCE_KEYWORDS, "SpecificCharacterSet", "SOPClassUID", "ImageType", "StudyTime")
_KEPT_TAGS = [Tag(keyword) for keyword in _KEPT_KEYWORDS]


@dataclass(frozen=True, eq=False)
class Slice:
    """A file, or one frame of a multi-frame file."""

    file: DicomFile
    frame: int
    plain: PlainPixels | None
    identity: pydicom.Dataset = field(repr=False)  # the few attributes that say whose and which image this is
    acquisition: str
    shape: tuple[int, int]  # rows, columns
    origin_lps: np.ndarray
    steps_lps: np.ndarray  # (2, 3): from one column to the next, and from one row to the next
    slope: float
    intercept: float
    padding: tuple[int, int] | None  # the lowest and highest stored value that marks a pixel as outside the image

    @property
    def normal_lps(self) -> np.ndarray:
        normal = np.cross(*self.steps_lps)
        return normal / np.linalg.norm(normal)


@dataclass(frozen=True)
class SkippedFile:
    """A file that gave no slice."""

    file: DicomFile
    identity: pydicom.Dataset = field(repr=False)  # as far as it could be read
    kind: str  # completes "there is no CT volume, only ..."; empty if the file is not DICOM
    may_be_damaged: bool  # False for a sound image of another kind


@dataclass(frozen=True)
class DicomContents:
    slices: list[Slice]
    skipped: list[SkippedFile]

    @property
    def passed_over(self) -> set[str]:
        """Name the kinds of the DICOM files that are not CT slices."""
        return {item.kind for item in self.skipped if item.kind}


class _IncompleteHeaderError(Exception):
    """Its text completes "there is no CT volume, only ..."."""


def find_slices(path: Path) -> DicomContents:
    """Find the slices in a file or folder on disk."""
    return read_headers(files_on_disk(path))


def read_headers(files: list[DicomFile]) -> DicomContents:
    """Sort files into CT slices and the rest."""
    contents = DicomContents([], [])
    for file in files:
        found = _read_header(file)
        if isinstance(found, SkippedFile):
            contents.skipped.append(found)
        else:
            contents.slices.extend(found)
    return contents


def _read_header(file: DicomFile) -> list[Slice] | SkippedFile:
    identity = pydicom.Dataset()
    try:
        with file.open() as stream:
            if not has_dicom_start(stream):
                return SkippedFile(file, identity, "", may_be_damaged=True)
            header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
            identity = _identity(header)
            if "Rows" not in header:
                raise _IncompleteHeaderError("files without an image")
            frames = int(header.get("NumberOfFrames") or 1)
            if kind := unusable_kind(header):
                return SkippedFile(file, identity, kind, may_be_damaged=False)
            if frames > 1 and len(header.get("PerFrameFunctionalGroupsSequence", ())) != frames:
                raise _IncompleteHeaderError("a multi-frame image without a position for each frame")
            plain = plain_pixels(header, stream, frames * header.Rows * header.Columns)
        return [_slice(file, header, identity, frame, plain) for frame in range(frames)]
    except _IncompleteHeaderError as error:
        return SkippedFile(file, identity, str(error), may_be_damaged=True)
    except Exception:  # pydicom and zipfile raise many kinds
        return SkippedFile(file, identity, f"a damaged or unreadable file ({file.path.name})", may_be_damaged=True)


def _identity(header: pydicom.Dataset) -> pydicom.Dataset:
    """Copy a few attributes without parsing them. The whole headers of a large folder would fill the memory."""
    identity = pydicom.Dataset({tag: header.get_item(tag) for tag in _KEPT_TAGS if tag in header})
    if "SOPClassUID" not in identity and "MediaStorageSOPClassUID" in header.file_meta:
        identity.SOPClassUID = header.file_meta.MediaStorageSOPClassUID
    return identity


def _slice(
    file: DicomFile, header: pydicom.Dataset, identity: pydicom.Dataset, frame: int, plain: PlainPixels | None
) -> Slice:
    def attribute(group: str, keyword: str) -> str:
        return header_text(functional_group(header, frame, group), keyword) or header_text(header, keyword)

    def numbers(group: str, keyword: str, count: int) -> np.ndarray:
        values = np.array([float(text) for text in attribute(group, keyword).split("\\") if text])
        if values.size != count or not np.isfinite(values).all():
            raise _IncompleteHeaderError(f"images without a valid {keyword}")
        return values

    directions = numbers("PlaneOrientationSequence", "ImageOrientationPatient", 6).reshape(2, 3)
    if np.abs(directions @ directions.T - np.eye(2)).max() > 0.02:
        raise _IncompleteHeaderError("images without a valid ImageOrientationPatient")
    between_rows_mm, between_columns_mm = numbers("PixelMeasuresSequence", "PixelSpacing", 2)
    if min(between_rows_mm, between_columns_mm) <= 0:
        raise _IncompleteHeaderError("images without a valid PixelSpacing")
    rescale = functional_group(header, frame, "PixelValueTransformationSequence")
    return Slice(
        file=file,
        frame=frame,
        plain=plain,
        identity=identity,
        acquisition=header_text(header, "AcquisitionNumber"),
        shape=(int(header.Rows), int(header.Columns)),
        origin_lps=numbers("PlanePositionSequence", "ImagePositionPatient", 3),
        steps_lps=directions * [[between_columns_mm], [between_rows_mm]],
        slope=float(rescale.get("RescaleSlope", header.get("RescaleSlope")) or 1),
        intercept=float(rescale.get("RescaleIntercept", header.get("RescaleIntercept")) or 0),
        padding=_padding(header),
    )


def _padding(header: pydicom.Dataset) -> tuple[int, int] | None:
    ends = [header.get(keyword) for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit") if keyword in header]
    # Writers mix up signed and unsigned here, as in 63536 for -2000, so the 16 bits are read as the pixels' are.
    bits = np.array([end for end in ends if isinstance(end, int)], int).astype(np.uint16)
    stored = bits.view(np.int16) if header.get("PixelRepresentation") else bits
    return (int(stored.min()), int(stored.max())) if stored.size else None
