"""Reads and checks NIfTI headers, which state their geometry up to three times: as the sform, the qform and pixdim."""

from __future__ import annotations

import gzip
import math
import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from .formats import NO_GEOMETRY, TRUNCATED
from .grid import check_shape
from .hounsfield import NOT_FINITE

_HEADER_BYTES = 348
_BLOCK_BYTES = 2**22
_DTYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and micrometres
_SCANNER_CODE = 1
# How far axes are from square, as the cosine between them.
_ITK_SKEW = 1e-4  # ITK passes over an sform beyond this
_MAX_SKEW = math.sin(math.radians(0.5))  # rounding stays below this, and a gantry tilts in steps of it
_SAME_AXES = 0.002  # a quaternion in single precision is no more exact than this
_SAME_ORIGIN_MM = 0.1
_CONFLICT = (
    "The header contradicts itself about the geometry: {}. Programs differ in which they follow. "
    "Convert the scan from DICOM again, or correct the header."
)


@dataclass(frozen=True, eq=False)
class NiftiFile:
    """A NIfTI file of one scalar volume, with a geometry that is beyond doubt."""

    voxel_path: Path
    offset: int
    dtype: np.dtype
    shape_kji: tuple[int, ...]
    slope: float
    intercept: float
    ijk_to_lps: np.ndarray
    itk_can_read: bool

    @property
    def namesake(self) -> Path | None:
        """Find the unpacked file beside a packed one. ITK takes its voxels instead, though it may be another image."""
        unpacked = self.voxel_path.with_suffix("")
        return unpacked if self.voxel_path.suffix.lower() == ".gz" and unpacked.is_file() else None

    def check_voxels(self) -> None:
        """Refuse a short file and NaN. ITK makes 0 of both, and in a lung 0 HU looks like a nodule."""
        if self.dtype.kind == "f" or _content_bytes(self.voxel_path) != (self.offset + self._voxel_bytes) % 2**32:
            for _ in self._blocks():
                pass

    def read_voxels(self) -> np.ndarray:
        """Read the rescaled voxels without ITK."""
        is_rescaled = (self.slope, self.intercept) != (1, 0)
        voxels = np.empty(math.prod(self.shape_kji), np.float32 if is_rescaled else self.dtype.newbyteorder("="))
        start = 0
        for block in self._blocks():
            voxels[start : start + block.size] = block * self.slope + self.intercept if is_rescaled else block
            start += block.size
        return voxels.reshape(self.shape_kji)

    @property
    def _voxel_bytes(self) -> int:
        return math.prod(self.shape_kji) * self.dtype.itemsize

    def _blocks(self) -> Iterator[np.ndarray]:
        try:
            with _open(self.voxel_path) as file:
                file.seek(self.offset)
                for start in range(0, self._voxel_bytes, _BLOCK_BYTES):
                    size = min(self._voxel_bytes - start, _BLOCK_BYTES)
                    if len(content := file.read(size)) < size:
                        raise InputError(TRUNCATED)
                    block = np.frombuffer(content, self.dtype)
                    if self.dtype.kind == "f" and not np.isfinite(block).all():
                        raise InputError(NOT_FINITE)
                    yield block
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(TRUNCATED) from None


def open_nifti(path: Path) -> NiftiFile | None:
    """Read and check the header of a .nii file, or of a .hdr and .img pair. Return None for any other format."""
    is_single = path.name.lower().endswith((".nii", ".nii.gz"))
    header_path, voxel_path = (path, path) if is_single else (_half(path, ".hdr"), _half(path, ".img"))
    if not header_path or not voxel_path:
        return None
    try:
        with _open(header_path) as file:
            header = file.read(_HEADER_BYTES)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(TRUNCATED) from None
    order = ">" if header[:4] == _HEADER_BYTES.to_bytes(4, "big") else "<"
    if len(header) < _HEADER_BYTES or struct.unpack_from(f"{order}i", header)[0] != _HEADER_BYTES:
        return None
    if header[344:347] not in (b"n+1", b"ni1"):  # Analyze, the older format with the same layout
        raise InputError(NO_GEOMETRY)

    axes, *size = struct.unpack_from(f"{order}8h", header, 40)
    size = size[:axes] if max(size[3:axes], default=1) > 1 else size[: min(axes, 3)]
    check_shape(tuple(size))
    (datatype,) = struct.unpack_from(f"{order}h", header, 70)
    offset, slope, intercept = np.nan_to_num(struct.unpack_from(f"{order}3f", header, 108)).tolist()
    if datatype not in _DTYPES:
        raise InputError("The image is in colour or holds complex numbers, and is not one CT volume.")
    if not 0 <= offset < 2**31:
        raise InputError(TRUNCATED)
    ijk_to_ras, itk_can_read = _geometry(header, order)
    return NiftiFile(
        voxel_path=voxel_path,
        offset=max(int(offset), _HEADER_BYTES if is_single else 0),
        dtype=np.dtype(order + _DTYPES[datatype]),
        shape_kji=tuple(size[::-1]),
        slope=slope or 1.0,
        intercept=intercept,
        ijk_to_lps=np.vstack([ijk_to_ras * [[-1], [-1], [1]], [0, 0, 0, 1]]),
        itk_can_read=itk_can_read,
    )


def _geometry(header: bytes, order: str) -> tuple[np.ndarray, bool]:
    """Return the 3×4 matrix from voxels to RAS millimetres, and whether ITK accepts the file."""
    unit_mm = _MM_PER_UNIT.get(header[123] & 7, 1.0)
    handedness, *pixdim = struct.unpack_from(f"{order}4f", header, 76)
    pixdim_mm = np.array(pixdim) * unit_mm
    qform_code, sform_code = struct.unpack_from(f"{order}2h", header, 252)
    numbers = np.array(struct.unpack_from(f"{order}18f", header, 256))
    qform_axes = _rotation(*numbers[:3]) * pixdim_mm * [1, 1, -1 if handedness < 0 else 1]
    qform = np.column_stack([qform_axes, numbers[3:6] * unit_mm])
    if sform_code <= 0:
        if qform_code <= 0 or not (pixdim_mm > 0).all() or not np.isfinite(qform).all():
            raise InputError(NO_GEOMETRY)
        return qform, True

    sform = numbers[6:].reshape(3, 4) * unit_mm
    voxel_mm = np.linalg.norm(sform[:, :3], axis=0)
    if not np.isfinite(sform).all() or not voxel_mm.all():
        raise InputError(NO_GEOMETRY)
    directions = sform[:, :3] / voxel_mm
    skew = np.abs(np.triu(directions.T @ directions, 1)).max()
    if skew > _MAX_SKEW:
        raise InputError("Its axes are sheared, as by gantry tilt. Give the DICOM folder, or a tilt-corrected file.")
    if not np.allclose(np.abs(pixdim_mm), voxel_mm, rtol=_SAME_AXES, atol=0):
        sizes = ["×".join(f"{mm:.4g}" for mm in size_mm) for size_mm in (voxel_mm, pixdim_mm)]
        raise InputError(_CONFLICT.format(f"the sform has voxels of {sizes[0]} mm, and pixdim of {sizes[1]} mm"))
    # Every program follows a square sform that is marked as the scanner's. For any other, ITK takes the qform.
    is_square = skew < _ITK_SKEW / 2
    if qform_code > 0 and not (sform_code == _SCANNER_CODE and is_square):
        if not np.allclose(qform_axes / voxel_mm, directions, rtol=0, atol=_SAME_AXES + skew):
            raise InputError(_CONFLICT.format("the qform and the sform rotate or mirror the scan differently"))
        if not (apart_mm := np.linalg.norm(qform[:, 3] - sform[:, 3])) <= _SAME_ORIGIN_MM:
            raise InputError(_CONFLICT.format(f"the qform and the sform place the scan {apart_mm:.1f} mm apart"))
    return sform, bool(is_square or qform_code > 0)


def _rotation(b: float, c: float, d: float) -> np.ndarray:
    """Return the rotation of a unit quaternion, whose first part NIfTI leaves out."""
    a_squared = 1 - b * b - c * c - d * d
    a = math.sqrt(a_squared) if a_squared > 1e-7 else 0.0  # as the reference library rounds a rotation by 180°
    cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
    return np.eye(3) + 2 * a * cross + 2 * cross @ cross


def _half(path: Path, suffix: str) -> Path | None:
    """Find the half with this suffix of the pair that `path` belongs to."""
    bare = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if bare.suffix.lower() not in (".hdr", ".img"):
        return None
    if bare.suffix.lower() == suffix:
        return path
    endings = (suffix, f"{suffix}.gz") if bare == path else (f"{suffix}.gz", suffix)  # first the one packed alike
    names = (bare.stem + spelling for ending in endings for spelling in (ending, ending.upper()))
    return next((path.with_name(name) for name in names if path.with_name(name).is_file()), None)


def _open(path: Path) -> gzip.GzipFile | BinaryIO:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _content_bytes(path: Path) -> int:
    """Return the length of a file's content. A whole gzip file ends with it, which saves unpacking it twice."""
    if path.suffix.lower() != ".gz" or path.stat().st_size < 4:
        return path.stat().st_size
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        return int.from_bytes(file.read(), "little")
