"""The CT images that the results refer to, and what every new object takes from them."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.uid import CTImageStorage, generate_uid
from pydicom.valuerep import DSfloat

from .. import __version__
from ..base.geometry import AIR_HU, MAX_HU, Point, apply
from ..errors import InputError
from ..imaging.scan import Scan
from ..imaging.source import header_text
from ..io.dicom.files import DicomFile
from ..io.dicom.slices import Slice, read_headers
from ..io.dicom.volume import slices_hu
from .concepts import PRODUCT

NOT_FROM_DICOM = (
    "DICOM results refer to the scan's own images, and this scan did not come from DICOM. "
    "Use the original series, or save a report instead."
)
_NEEDED_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
# highdicom refuses odd values here, which scanners and anonymisers do write. So it gets none, and `join_study` copies
# the scan's own as they are.
_PATIENT_AND_STUDY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_TEXT_VRS = ("SH", "LO", "ST", "LT", "UT", "UC", "PN")
_PATCH_PIXELS = 21
_SAME_HU = 10
_ROUNDING_MM = 0.3  # by which Slicer, too, lets a slice lie beside its place


@dataclass(frozen=True, eq=False)
class SourceImage:
    """One slice of the CT."""

    slice: Slice
    frame_number: int | None  # from 1; None unless it is part of a multi-frame image

    @property
    def class_uid(self) -> str:
        return header_text(self.slice.identity, "SOPClassUID") or CTImageStorage

    @property
    def instance_uid(self) -> str:
        return header_text(self.slice.identity, "SOPInstanceUID")

    @property
    def frame_numbers(self) -> list[int] | None:
        """The frame as highdicom's references take it."""
        return [self.frame_number] if self.frame_number else None

    def grid_to_lps(self, first_ij: Sequence[int] | np.ndarray = (0, 0)) -> np.ndarray:
        """Return the index-to-LPS matrix of this slice's pixels, counted from the given one."""
        steps_lps, matrix = self.slice.steps_lps, np.eye(4)
        matrix[:3] = np.column_stack([*steps_lps, self.slice.normal_lps, self.slice.origin_lps + first_ij @ steps_lps])
        return matrix


class SourceSeries:
    """The slices of a scan as its files have them, in the order of their normal."""

    def __init__(self, scan: Scan, files: list[DicomFile]) -> None:
        """Find the scan's slices among files. Raises InputError if results cannot refer to them."""
        if scan.source is None:
            raise InputError(NOT_FROM_DICOM)
        self.scan = scan
        self.images = _images_of(scan, files)
        self.normal_lps = self.images[0].slice.normal_lps
        self.images.sort(key=lambda image: image.slice.origin_lps @ self.normal_lps)
        self.positions_mm = np.array([image.slice.origin_lps for image in self.images]) @ self.normal_lps
        with self.images[0].slice.file.open() as stream:
            self._header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        self._header.SOPClassUID = CTImageStorage  # it tells highdicom which attributes are the patient's and study's
        for keyword in _NEEDED_UIDS:
            if not header_text(self._header, keyword):
                raise InputError(f"The scan's files have no {keyword}, so DICOM results cannot refer to them.")
        self.study_uid, self.frame_of_reference_uid = self._header.StudyInstanceUID, self._header.FrameOfReferenceUID

    def nearest(self, point_lps: Point) -> SourceImage:
        return self.images[int(np.abs(self.positions_mm - self.normal_lps @ point_lps).argmin())]

    def require_unchanged_at(self, points_lps: list[Point]) -> None:
        """Raise InputError unless the scan has the files' voxels around some points, at the files' coordinates."""
        images = list(map(self.nearest, points_lps))
        slices = list({image.slice for image in images})
        hu = dict(zip(slices, slices_hu(slices))) if slices else {}
        if not all(self._is_unchanged(image, hu[image.slice], point) for image, point in zip(images, points_lps)):
            raise InputError(
                "The scan has been moved, resampled or filtered since it was loaded, so its results would not fit its "
                "DICOM images. Take it out of its transform, or load the series again."
            )

    def _is_unchanged(self, image: SourceImage, file_hu: np.ndarray, point_lps: Point) -> bool:
        center_ij = apply(np.linalg.inv(image.grid_to_lps()), point_lps)[:2]
        i, j = np.maximum(np.rint(center_ij).astype(int) - _PATCH_PIXELS // 2, 0)
        in_file = file_hu[j : j + _PATCH_PIXELS, i : i + _PATCH_PIXELS].clip(AIR_HU, MAX_HU)
        if in_file.size == 0:
            return False
        in_scan = self.scan.resample(self._grid_in_scan(image, (i, j)), (1, *in_file.shape))[0]
        return bool(np.quantile(np.abs(in_scan - in_file), 0.9) <= _SAME_HU)

    def _grid_in_scan(self, image: SourceImage, first_ij: tuple[int, int]) -> np.ndarray:
        """Return the grid of an image's pixels from the given one on, and snap it to the scan's if they nearly agree.

        Files round their positions, and at a nodule's edge a twentieth of a millimetre is tens of HU.
        """
        grid = image.grid_to_lps(first_ij)
        corner_ijk = apply(np.linalg.inv(self.scan.ijk_to_lps), grid[:3, 3])
        voxel_lps = apply(self.scan.ijk_to_lps, np.rint(corner_ijk))
        if self.scan.warp is None and np.linalg.norm(voxel_lps - grid[:3, 3]) <= _ROUNDING_MM:
            grid[:3, 3] = voxel_lps
        return grid

    def header_of(self, image: SourceImage) -> Dataset:
        """Return what highdicom needs to know of an image in order to refer to it."""
        header = Dataset()
        for keyword in _PATIENT_AND_STUDY:
            setattr(header, keyword, None)
        for keyword in _NEEDED_UIDS:
            setattr(header, keyword, self._header[keyword].value)
        header.SOPClassUID, header.SOPInstanceUID, header.Modality = image.class_uid, image.instance_uid, "CT"
        return header

    def plain_slice(self, image: SourceImage) -> Dataset:
        """Return the header that an image would have as an ordinary single-frame CT, under a UID of its own."""
        steps_lps = self.images[0].slice.steps_lps  # some slices' may be rounded more than others'
        spacing_mm = np.linalg.norm(steps_lps, axis=1)
        step_mm = float(np.median(np.diff(self.positions_mm)))
        header = self.header_of(image)
        header.SOPClassUID, header.SOPInstanceUID = CTImageStorage, new_uid()
        header.Rows, header.Columns = image.slice.shape
        header.ImagePositionPatient = _decimals(image.slice.origin_lps)
        header.ImageOrientationPatient = _decimals(steps_lps / spacing_mm[:, None])
        header.PixelSpacing = _decimals(spacing_mm[::-1])
        # Readers take the thickness of a segmentation's frames for their spacing, even where CT slices overlap.
        header.SliceThickness = header.SpacingBetweenSlices = _decimals(np.array(step_mm))[0]
        return header

    def join_study(self, new_object: Any) -> None:
        """Give an object that highdicom made the scan's patient and study, and a character set that holds its text."""
        header = copy.deepcopy(self._header)
        header.decode()
        new_object.copy_patient_and_study_information(header)
        text = "".join(str(element.value) for element in new_object.iterall() if element.VR in _TEXT_VRS)
        # Older archives do not know UTF-8.
        new_object.SpecificCharacterSet = "ISO_IR 100" if max(map(ord, text)) < 256 else "ISO_IR 192"


def new_uid() -> str:
    return generate_uid(prefix=None)  # from a UUID, which needs no registered root


def new_series(number: int, description: str) -> dict[str, Any]:
    """Return the arguments that all objects of one new series share."""
    return {
        "series_instance_uid": new_uid(),
        "series_number": number,
        "series_description": description,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
    }


def _images_of(scan: Scan, files: list[DicomFile]) -> list[SourceImage]:
    assert scan.source is not None
    uids, frames = scan.source.instance_uids, scan.source.frame_numbers
    wanted = list(zip(uids, frames or [1] * len(uids)))
    if None in uids or len(set(wanted)) < len(wanted):
        raise InputError("The scan's slices do not each have a SOPInstanceUID, so DICOM results cannot refer to them.")
    found = {
        (header_text(item.identity, "SOPInstanceUID"), item.frame + 1): item for item in read_headers(files).slices
    }
    if not wanted or not found.keys() >= set(wanted):
        raise InputError(
            "The scan's DICOM files have been moved or changed since it was loaded. Load the series again."
        )
    return [SourceImage(found[uid or "", frame], frame if frames else None) for uid, frame in wanted]


def _decimals(values: np.ndarray) -> list[Any]:
    return [DSfloat(round(float(value), 8), auto_format=True) for value in values.ravel()]
