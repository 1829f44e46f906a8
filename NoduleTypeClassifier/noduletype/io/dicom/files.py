"""Lists the files of a folder, a CD or a ZIP. A ZIP is read in place, so no copy of a patient's files is made."""

from __future__ import annotations

import io
import itertools
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from ...errors import InputError

MAX_FILES = 50_000
MAX_UNPACKED_GB = 30  # as many slices of 512×512
# CT packs to a third or so. A blank slice packs far better, but is small.
_MAX_PACKING_RATIO = 100
_SMALL_FILE_BYTES = 10_000_000
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ZIP_ENCRYPTED_FLAG = 1


@dataclass(frozen=True, eq=False)
class DicomFile:
    """A file that may hold DICOM, on disk or in a ZIP."""

    path: PurePath
    open: Callable[[], BinaryIO]


def has_dicom_start(file: BinaryIO) -> bool:
    """Tell whether the file starts with the standard's marker or, as in old exports, with a tag of group 2 or 8."""
    start = file.read(132)
    file.seek(0)
    return start[128:] == b"DICM" or start[:2] in (b"\x02\x00", b"\x08\x00")


def is_dicom(path: Path) -> bool:
    """Tell by its first bytes whether this is a DICOM file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return has_dicom_start(file)


def is_zip(path: Path) -> bool:
    """Tell by its first bytes whether this is a ZIP, so that one that was cut short counts too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def dicom_files(source: Path | str | Sequence[Path]) -> Iterator[list[DicomFile]]:
    """Yield the files that a path, or a list of files, stands for. They can be opened until the block ends."""
    if not isinstance(source, (Path, str)):
        yield [file for path in source for file in files_on_disk(path)]
        return
    path = Path(source)
    if not is_zip(path):
        yield files_on_disk(path)
        return
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError("The ZIP is truncated or damaged. Copy or download it again.") from None
    with archive:
        yield _files_in_zip(archive)


def files_on_disk(path: Path) -> list[DicomFile]:
    """List the files in a folder and its sub-folders, those beside and below a DICOMDIR, or the one file."""
    # A DICOMDIR's own list is not followed: its names are in upper case, and often not as a CD is mounted or copied.
    if path.is_file() and path.name.upper().startswith("DICOMDIR"):
        path = path.parent
    paths = [path]
    if path.is_dir():
        found = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
        paths = list(itertools.islice(found, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise InputError(f"The folder is over the limit of {MAX_FILES:,} files. Give the folder of one scan.")
    # A pipe or a device is left out, because opening one can wait for ever.
    return [DicomFile(file, partial(_open_on_disk, file)) for file in sorted(paths) if file.is_file()]


def _open_on_disk(path: Path) -> BinaryIO:
    return path.open("rb")


def _files_in_zip(archive: zipfile.ZipFile) -> list[DicomFile]:
    members = [member for member in archive.infolist() if not member.is_dir() and "__MACOSX" not in member.filename]
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_GB * 1e9:
        raise InputError(
            f"The ZIP is over the limit of {MAX_FILES:,} files or {MAX_UNPACKED_GB} GB unpacked. "
            "Unpack it, and give the folder of one scan."
        )
    for member in members:
        if member.flag_bits & _ZIP_ENCRYPTED_FLAG:
            raise InputError("The ZIP has a password. Unpack it, and give the folder.")
        if member.compress_type not in _ZIP_METHODS:
            raise InputError("The ZIP is packed by a method that cannot be read here. Unpack it, and give the folder.")
        if member.file_size > max(_SMALL_FILE_BYTES, _MAX_PACKING_RATIO * member.compress_size):
            raise InputError(
                f"A file in the ZIP is over the limit of {_MAX_PACKING_RATIO} times its packed size, as no CT is."
            )
    members.sort(key=lambda member: member.filename)
    return [
        DicomFile(PurePath(member.filename.replace("\\", "/")), partial(_open_in_zip, archive, member))
        for member in members
    ]


def _open_in_zip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
    unpacking: Any = archive.open(member)
    return io.BufferedReader(unpacking)  # or each of pydicom's small steps back could unpack from the start again
