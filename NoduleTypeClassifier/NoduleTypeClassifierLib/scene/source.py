"""What the files behind a volume say about it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk

from noduletype.errors import InputError
from noduletype.geometry import apply
from noduletype.io.dicom.slices import Slice, find_slices, is_dicom
from noduletype.io.dicom.volume import details, slice_hu, stack
from noduletype.io.hounsfield import MIN_SLICES
from noduletype.io.images import checked_reader

from .volumes import SWAP_RAS_LPS

_TOLERANCE_MM = 0.3
_CHECKED_SLICES = 8
_REMEDY = "Load the series with the DICOM module instead of Add Data."
_REGULARIZE = "Turn on acquisition geometry regularization in Application Settings > DICOM, and load it again."
_MISREAD_WHEN_DAMAGED = (".nii", ".nii.gz", ".vtk")  # Slicer fills what is missing with zeros, and says nothing


def sourceFacts(volumeNode: Any) -> dict[str, Any]:
    """Age, sex and slice thickness by input name, as far as known. InputError if the files show the volume unfit."""
    uids = (volumeNode.GetAttribute("DICOM.instanceUIDs") or "").split()  # set by the DICOM module
    files = _indexedFiles(uids) or _filesRead(volumeNode)
    if not files or not files[0].is_file():
        return {}
    isAsRead = not uids and not volumeNode.GetModifiedSinceRead()
    if not is_dicom(files[0]):
        if isAsRead and files[0].name.lower().endswith(_MISREAD_WHEN_DAMAGED):
            checked_reader(files[0])
        return {}
    first = find_slices(files[0])
    if not first.slices:
        raise InputError(f"There is no CT volume, only {', '.join(sorted(first.passed_over))}.")
    if isAsRead and volumeNode.GetImageData().GetDimensions()[2] >= MIN_SLICES:
        _requireRegular(volumeNode, files)
    elif uids and volumeNode.GetParentTransformNode() is None:
        _requireCorrected(volumeNode, files)
    return dict(zip(("slice_mm", "age", "sex"), details(first.slices[0])))


def _indexedFiles(uids: list[str]) -> list[Path]:
    database = getattr(slicer, "dicomDatabase", None)
    names = map(database.fileForInstance, uids) if database and database.isOpen else ()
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


def _placedSlices(volumeNode: Any, files: list[Path]) -> tuple[list[Slice], np.ndarray]:
    """The files' slices in the volume's order, and how many millimetres from its place the volume has each."""
    lpsToIjk = _lpsToIjk(volumeNode)
    slices = [item for file in files for item in find_slices(file).slices]
    slices.sort(key=lambda item: apply(lpsToIjk, item.origin_lps)[2])
    originsIjk = apply(lpsToIjk, np.array([item.origin_lps for item in slices]))
    errorsIjk = originsIjk - originsIjk[0] - np.outer(range(len(slices)), (0, 0, 1))
    return slices, np.linalg.norm(errorsIjk * volumeNode.GetSpacing(), axis=1)


def _misplaced(errorMm: float, remedy: str) -> InputError:
    return InputError(
        f"Slices of this volume lie up to {errorMm:.1f} mm from where their files put them: some are missing, "
        f"out of order, unevenly spaced or tilted. {remedy}"
    )


def _requireCorrected(volumeNode: Any, files: list[Path]) -> None:
    """The DICOM module corrects an irregular series with a transform, unless a setting of Slicer's turns that off."""
    slices, errorsMm = _placedSlices(volumeNode, files)
    worst, loaded = int(errorsMm.argmax()), slicer.util.arrayFromVolume(volumeNode)
    item = slices[worst]
    if errorsMm[worst] <= _TOLERANCE_MM or loaded.shape != (len(slices), *item.shape):
        return
    # A hardened transform has turned the grid or resampled the voxels, and the files no longer describe them.
    hasFilesGrid = np.allclose(item.steps_lps @ _lpsToIjk(volumeNode)[:3, :3].T, np.eye(2, 3), atol=1e-3)
    if hasFilesGrid and np.allclose(loaded[worst], slice_hu(item), rtol=0, atol=1):
        raise _misplaced(errorsMm[worst], _REGULARIZE)


def _requireRegular(volumeNode: Any, files: list[Path]) -> None:
    """Add Data neither sorts a series for sure nor corrects an irregular one."""
    slices, errorsMm = _placedSlices(volumeNode, files)
    if errorsMm.max() > _TOLERANCE_MM:
        raise _misplaced(errorsMm.max(), _REMEDY)
    # The ends can be right and the slices between them shuffled, or rescaled alike when they should not be.
    every = max(len(slices) // _CHECKED_SLICES, 1)
    loaded, expected = slicer.util.arrayFromVolume(volumeNode)[::every], stack(slices[::every]).hu_kji
    if loaded.shape != expected.shape or not np.allclose(loaded, expected, rtol=0, atol=1):
        raise InputError(f"Slices of this volume differ from their files: they are out of order or rescaled. {_REMEDY}")
