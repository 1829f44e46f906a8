"""Reads scans from files, and writes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..base.output import whole_file
from ..base.values import parse_number
from ..errors import InputError
from ..imaging.scan import Scan
from .dicom import is_dicom, is_zip, read_dicom
from .formats import check_file, explain_unreadable, itk_name
from .grid import check_grid, check_shape
from .hounsfield import check_ct
from .nifti import NiftiFile, open_nifti

_THICKNESS_KEY = "noduletype_thickness_mm"
# By itself, ITK knows these suffixes in lower case only.
_IMAGE_IO_BY_SUFFIX = {".mha": "MetaImageIO", ".mhd": "MetaImageIO", ".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO"}


def read_scan(path: Path | str, series: str | None = None) -> Scan:
    """Read a scan, and check that it is a 3D CT in Hounsfield units.

    `path` is DICOM (a folder, a ZIP, a DICOMDIR or a multi-frame file) or a file that SimpleITK reads.
    `series` picks one of several DICOM series, by number, description or UID.
    """
    path = Path(path)
    with _reading(path):
        scan = read_dicom(path, series) if holds_dicom(path) else read_image(path)
        check_ct(scan)
    return scan


def read_stored_scan(path: Path) -> Scan:
    """Read a scan of a study or pack, without the check for Hounsfield units.

    It passed that check in the release that stored it. A stricter one must not lock readers out of a running study.
    """
    with _reading(path):
        scan = read_image(path)
        check_grid(scan)
    return scan


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a scan into an InputError that starts with its path."""
    try:
        if not path.exists():
            raise InputError("There is no such file or folder.")
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}", f"{path}: {error.for_files}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except MemoryError:
        raise InputError(f"{path}: There is not enough memory for this scan.") from None


def write_scan(path: Path | str, scan: Scan, inputs: Iterable[Path | str] = (), compress: bool = True) -> None:
    """Write voxels, geometry and slice thickness to a .nrrd file, and nothing about the patient."""
    if scan.warp is not None:
        raise InputError("A scan under a non-linear transform cannot be written as it is. Resample it first.")
    axes = scan.ijk_to_lps[:3, :3]
    voxel_mm = np.linalg.norm(axes, axis=0)
    image = sitk.GetImageFromArray(scan.hu_kji)
    image.SetSpacing(voxel_mm.tolist())
    image.SetDirection((axes / voxel_mm).ravel().tolist())
    image.SetOrigin(scan.ijk_to_lps[:3, 3].tolist())
    if scan.thickness_mm:
        image.SetMetaData(_THICKNESS_KEY, str(scan.thickness_mm))
    with whole_file(path, inputs) as partial:
        try:
            sitk.WriteImage(image, itk_name(partial), useCompression=compress, compressionLevel=1)
        except RuntimeError as error:
            raise OSError(_reason(error)) from None


def checked_reader(path: Path) -> sitk.ImageFileReader:
    """Return a reader of a file other than DICOM. InputError for what ITK, and so Slicer too, would read wrongly."""
    return _checked_reader(path, open_nifti(path))


def holds_dicom(path: Path) -> bool:
    """Tell whether a scan at this path would be read as DICOM."""
    # Bare voxels can start with the same bytes as a DICOM file without a marker.
    return path.is_dir() or is_zip(path) or (is_dicom(path) and path.suffix.lower() not in (".raw", ".zraw"))


def _checked_reader(path: Path, nifti: NiftiFile | None) -> sitk.ImageFileReader:
    if nifti:
        if nifti.namesake and not np.array_equal(nifti.read_voxels(), read_image(nifti.namesake).hu_kji):
            raise InputError(
                f"ITK reads the voxels of {nifti.namesake.name}, which lies beside it. Rename one of them."
            )
        nifti.check_voxels()
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_name(path))
    reader.SetImageIO(_IMAGE_IO_BY_SUFFIX.get(path.suffix.lower(), ""))
    try:
        reader.ReadImageInformation()
        size = reader.GetSize()
        if len(size) > 3 and max(size[3:]) == 1:
            reader.SetExtractSize([*size[:3], *[0] * len(size[3:])])
            size = size[:3]
        check_shape(size, reader.GetNumberOfComponents())
        if not nifti:
            check_file(path, reader)
    except RuntimeError as error:
        explain_unreadable(path)
        raise _unreadable(_reason(error)) from None
    return reader


def read_image(path: Path) -> Scan:
    """Read any 3D image file, such as an outline, without the check for Hounsfield units."""
    nifti = open_nifti(path)
    # ITK unpacks faster. But floats have to be searched for NaN here anyway, so they are read in the same pass.
    if nifti and (not nifti.itk_can_read or nifti.namesake or nifti.dtype.kind == "f"):
        return Scan(nifti.read_voxels(), nifti.ijk_to_lps)
    try:
        image = _checked_reader(path, nifti).Execute()
    except RuntimeError as error:
        raise _unreadable(_reason(error)) from None
    if nifti:
        return Scan(np.asarray(_Voxels(image)), nifti.ijk_to_lps)
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    ijk_to_lps[:3, 3] = image.GetOrigin()
    thickness_mm = parse_number(image.GetMetaData(_THICKNESS_KEY)) if image.HasMetaDataKey(_THICKNESS_KEY) else None
    return Scan(np.asarray(_Voxels(image)), ijk_to_lps, thickness_mm=thickness_mm)


class _Voxels:
    """Lends an image's voxels to numpy and keeps the image alive, so that a scan is in memory once."""

    def __init__(self, image: sitk.Image) -> None:
        self._image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def _unreadable(reason: str) -> Exception:
    if "allocate" in reason or "bad_alloc" in reason:
        return MemoryError()
    if "No such file" in reason or reason.endswith("Success"):  # ITK quotes a stale errno
        return InputError("The file is truncated or damaged, or the file with its voxels is missing.")
    return InputError(f"The file is truncated, damaged or not an image ({reason}).")


def _reason(error: RuntimeError) -> str:
    """Return ITK's own words, without the source file and line that precede them."""
    return str(error).strip().splitlines()[-1].rpartition("): ")[2].removeprefix("sitk::ERROR: ").strip(" .")
