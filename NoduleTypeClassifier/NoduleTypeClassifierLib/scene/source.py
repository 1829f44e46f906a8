"""What the files behind a volume say about it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk

from noduletype.base.geometry import apply, swap_ras_lps
from noduletype.errors import InputError
from noduletype.imaging.gaps import SliceGap, find_gaps
from noduletype.imaging.scan import Scan
from noduletype.imaging.source import source_from_headers
from noduletype.io.dicom.slices import Slice, find_slices, is_dicom
from noduletype.io.dicom.volume import details, slices_hu, stack
from noduletype.io.grid import MIN_SLICES
from noduletype.io.images import checked_reader

from .volumes import SWAP_RAS_LPS, acquisitionTransform

_TOLERANCE_MM = 0.3
_CHECKED_SLICES = 8
_REMEDY = "Load the series with the DICOM module instead of Add Data."
_REGULARIZE = "Turn on acquisition geometry regularization in Application Settings > DICOM, and load it again."
_MISREAD_WHEN_DAMAGED = (
    ".nii",
    ".nii.gz",
    ".hdr",
    ".img",
    ".vtk",
)  # Slicer fills what is missing with zeros, and says nothing


def withHeaders(scan: Scan, volumeNode: Any, *, check: bool) -> Scan:
    """Return the volume's scan with what its files say: source, age, sex, slice thickness and missing slices.

    With `check`, raises InputError if the files show that the volume is unfit or was loaded wrongly.
    """
    if acquisitionTransform(volumeNode):  # it tells where the slices lie even after the files are gone
        scan = replace(scan, gaps=_gapsUnderAcquisitionTransform(volumeNode))
    uids, files = _indexedUids(volumeNode), filesOf(volumeNode)
    if not files or not files[0].is_file():
        return scan
    isAsRead = not uids and not volumeNode.GetModifiedSinceRead()
    if not is_dicom(files[0]):
        if check and isAsRead and files[0].name.lower().endswith(_MISREAD_WHEN_DAMAGED):
            checked_reader(files[0])
        return scan
    slices = _slicesInOrder(volumeNode, files, check)
    if not slices:
        return scan
    if check and isAsRead and volumeNode.GetImageData().GetDimensions()[2] >= MIN_SLICES:
        _requireRegular(volumeNode, slices)
    elif check and uids and volumeNode.GetParentTransformNode() is None:
        _requireCorrected(volumeNode, slices)
    thicknessMm, ageYears, sex = details(slices[0])
    return replace(
        scan,
        thickness_mm=thicknessMm,
        age_years=ageYears,
        sex=sex,
        source=source_from_headers([item.identity for item in slices], [item.frame for item in slices]),
        gaps=find_gaps(np.array([item.origin_lps for item in slices]), slices[0].normal_lps),
    )


def filesOf(volumeNode: Any) -> list[Path]:
    """Return the files that a volume was loaded from."""
    return _indexedFiles(_indexedUids(volumeNode)) or _filesRead(volumeNode)


def openDatabase() -> Any:
    """Return Slicer's DICOM database, or None while it has none."""
    database = getattr(slicer, "dicomDatabase", None)
    return database if database and database.isOpen else None


def _indexedUids(volumeNode: Any) -> list[str]:
    return (volumeNode.GetAttribute("DICOM.instanceUIDs") or "").split()  # set by the DICOM module


def _gapsUnderAcquisitionTransform(volumeNode: Any) -> tuple[SliceGap, ...]:
    ijkToLps = np.linalg.inv(_lpsToIjk(volumeNode))
    correction = acquisitionTransform(volumeNode).GetTransformToParent()
    storedLps = (apply(ijkToLps, (0, 0, k)) for k in range(volumeNode.GetImageData().GetDimensions()[2]))
    originsLps = [swap_ras_lps(correction.TransformDoublePoint(swap_ras_lps(point))) for point in storedLps]
    return find_gaps(np.array(originsLps), np.cross(ijkToLps[:3, 0], ijkToLps[:3, 1]))


def _indexedFiles(uids: list[str]) -> list[Path]:
    database = openDatabase()
    names = map(database.fileForInstance, uids) if database else ()
    return [Path(name) for name in dict.fromkeys(names) if name]


def _filesRead(volumeNode: Any) -> list[Path]:
    storage = volumeNode.GetStorageNode()
    if not storage or not storage.GetFileName():
        return []
    names = [storage.GetFullNameFromNthFileName(index) for index in range(storage.GetNumberOfFileNames())]
    return [Path(name) for name in dict.fromkeys([storage.GetFullNameFromFileName(), *names])]


def _lpsToIjk(volumeNode: Any) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volumeNode.GetRASToIJKMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix) @ SWAP_RAS_LPS


def _slicesInOrder(volumeNode: Any, files: list[Path], check: bool) -> list[Slice]:
    """Return the files' slices in the volume's order. With `check`, raises InputError if they are not CT slices."""
    contents = [find_slices(file) for file in files]
    if check and not contents[0].slices:
        raise InputError(f"There is no CT volume, only {', '.join(sorted(contents[0].passed_over))}.")
    lpsToIjk = _lpsToIjk(volumeNode)
    slices = [item for each in contents for item in each.slices]
    return sorted(slices, key=lambda item: apply(lpsToIjk, item.origin_lps)[2])


def _misplacementsMm(volumeNode: Any, slices: list[Slice]) -> np.ndarray:
    """Return how far from its true place the volume has each slice."""
    originsIjk = apply(_lpsToIjk(volumeNode), np.array([item.origin_lps for item in slices]))
    errorsIjk = originsIjk - originsIjk[0] - np.outer(range(len(slices)), (0, 0, 1))
    return np.linalg.norm(errorsIjk * volumeNode.GetSpacing(), axis=1)


def _misplaced(errorMm: float, remedy: str) -> InputError:
    return InputError(
        f"Slices of this volume lie up to {errorMm:.1f} mm from where their files put them: some are missing, "
        f"out of order, unevenly spaced or tilted. {remedy}"
    )


def _requireCorrected(volumeNode: Any, slices: list[Slice]) -> None:
    """Refuse an irregular series that the DICOM module left uncorrected, as it does when a setting says so."""
    errorsMm = _misplacementsMm(volumeNode, slices)
    worst, loaded = int(errorsMm.argmax()), slicer.util.arrayFromVolume(volumeNode)
    item = slices[worst]
    if errorsMm[worst] <= _TOLERANCE_MM or loaded.shape != (len(slices), *item.shape):
        return
    # A hardened transform has turned the grid or resampled the voxels, and the files no longer describe them.
    hasFilesGrid = np.allclose(item.steps_lps @ _lpsToIjk(volumeNode)[:3, :3].T, np.eye(2, 3), atol=1e-3)
    if hasFilesGrid and np.allclose(loaded[worst], slices_hu([item])[0], rtol=0, atol=1):
        raise _misplaced(errorsMm[worst], _REGULARIZE)


def _requireRegular(volumeNode: Any, slices: list[Slice]) -> None:
    """Refuse a series that Add Data stacked wrongly: it neither sorts for sure nor corrects an irregular one."""
    errorsMm = _misplacementsMm(volumeNode, slices)
    if errorsMm.max() > _TOLERANCE_MM:
        raise _misplaced(errorsMm.max(), _REMEDY)
    # The ends can be right and the slices between them shuffled, or rescaled alike when they should not be.
    every = max(len(slices) // _CHECKED_SLICES, 1)
    loaded, expected = slicer.util.arrayFromVolume(volumeNode)[::every], stack(slices[::every]).hu_kji
    if loaded.shape != expected.shape or not np.allclose(loaded, expected, rtol=0, atol=1):
        raise InputError(f"Slices of this volume differ from their files: they are out of order or rescaled. {_REMEDY}")
