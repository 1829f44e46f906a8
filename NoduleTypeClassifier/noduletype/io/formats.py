"""Faults in image files that ITK reads past without an error, or blames on the wrong cause."""

from __future__ import annotations

import locale
import math
import os
import re
import sys
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError

NO_GEOMETRY = (
    "The file does not say how large its voxels are or which way they lie. Use DICOM, NRRD or NIfTI with both."
)
TRUNCATED = "The file is truncated or damaged: it has fewer voxels than its header says. Copy it again."
# ITK does notice a short NRRD, but only after taking all the memory that its header claims.
_BEST_COMPRESSION = {".vtk": 1, ".gipl": 1, ".mrc": 1, ".nrrd": 1100}
_ARCHIVES = (".7z", ".rar", ".iso", ".tar", ".tgz", ".tar.gz", ".bz2", ".xz")
_VOXEL_FILES = (".raw", ".zraw", ".raw.gz", ".img", ".img.gz")
_LONGEST_HEADER_BYTES = 2**16


def itk_name(path: Path) -> str:
    """Return the name by which ITK can open a path. SimpleITK passes it on as UTF-8, whatever the locale."""
    try:
        name = os.fsencode(path).decode("utf-8")
    except UnicodeError:
        raise InputError("The path is not UTF-8, so ITK cannot open it. Rename the file or its folder.") from None
    if sys.platform == "win32" and not name.isascii():
        # Windows reads those bytes in its legacy code page unless told otherwise: see SimpleITK's FAQ.
        # LC_CTYPE leaves the spelling of numbers and dates alone.
        try:
            locale.setlocale(locale.LC_CTYPE, ".UTF-8")
        except locale.Error:
            raise InputError(
                "On this Windows, ITK cannot open a path with letters beyond ASCII. Rename the file or its folder."
            ) from None
    return name


def explain_unreadable(path: Path) -> None:
    """Raise InputError if a file could not be read because it is an archive, or only the voxels of a pair of files."""
    name = path.name.lower()
    if header := _header_of(path):
        raise InputError(f"This file holds only the voxels. Give its header, {header.name}.")
    if name.endswith(_VOXEL_FILES):
        raise InputError("This file holds only the voxels, and its header (.mhd, .nhdr or .hdr) is not beside it.")
    if name.endswith(_ARCHIVES):
        raise InputError("This is an archive, and only a ZIP of DICOM is read as it is. Unpack it first.")


def _header_of(path: Path) -> Path | None:
    """Find the MetaImage or NRRD header beside a file that names it as its data."""
    name = re.escape(os.fsencode(path.name))
    mention = re.compile(rb"(?im)^(ElementDataFile|data ?file)\s*[=:]\s*(\./)?%s\s*$" % name)
    for header in sorted(path.parent.iterdir()):
        if header.suffix.lower() in (".mhd", ".nhdr") and header.is_file():
            with header.open("rb") as file:
                if mention.search(file.read(_LONGEST_HEADER_BYTES)):
                    return header
    return None


def check_file(path: Path, reader: sitk.ImageFileReader) -> None:
    """Refuse a file that ITK would read wrongly. `reader` has read the header of `path`, and no more."""
    voxels = math.prod(reader.GetSize())
    voxel_bytes = sitk.Image([1, 1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    image_io = reader.GetImageIO() or reader.GetImageIOFromFileName(reader.GetFileName())
    has_space = reader.HasMetaDataKey("NRRD_space") or set(reader.GetSpacing()) != {1}
    is_bare_nrrd = image_io == "NrrdImageIO" and not has_space
    if is_bare_nrrd or image_io in ("TIFFImageIO", "LSMImageIO"):
        raise InputError(NO_GEOMETRY)
    if image_io == "NiftiImageIO":  # one that nifti.py could not open, and so has not checked
        raise InputError("The file with its voxels is missing, or it is a kind of NIfTI that is not read here.")
    if image_io == "MetaImageIO":
        _check_metaimage_length(path, voxels * voxel_bytes)
    elif path.stat().st_size * _BEST_COMPRESSION.get(path.suffix.lower(), math.inf) < voxels * voxel_bytes:
        raise InputError(TRUNCATED)


def _check_metaimage_length(path: Path, raw_bytes: int) -> None:
    """Refuse a MetaImage file that is cut short. The ITK in SimpleITK 2.3 only prints a remark about it."""
    header = {}
    with path.open("rb") as file:
        for line in file:
            key, _, value = (part.strip() for part in line.partition(b"="))
            header[key] = value
            if key == b"ElementDataFile":
                break
        header_bytes = file.tell()
    name = os.fsdecode(header.get(b"ElementDataFile", b""))
    data, start = (path, header_bytes) if name.upper() == "LOCAL" else (path.parent / name, 0)
    stated = header.get(b"CompressedDataSize", b"")
    is_raw = header.get(b"CompressedData", b"False").lower() == b"false"
    compressed_bytes = int(stated) if stated.isdigit() else 0
    needed = raw_bytes if is_raw else compressed_bytes
    if data.is_file() and data.stat().st_size < start + needed:
        raise InputError(TRUNCATED)
