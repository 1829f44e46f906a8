"""Reads a DICOM file's stored values, before rescaling."""

from __future__ import annotations

import functools
import io
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid

from ..formats import itk_name
from .files import DicomFile

_SCRATCH_PREFIX = "noduletype-pixels-"
_STALE_AFTER_S = 600
_PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
_LAYOUT = ("Rows", "Columns", "NumberOfFrames", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation")


class PlainPixels(NamedTuple):
    """Where the usual uncompressed 16-bit pixels lie.

    pydicom would parse each header a second time to get at them, which makes a series half as slow again to read.
    """

    offset: int
    voxels: int
    dtype: str
    unused_bits: int


def plain_pixels(header: pydicom.Dataset, file: BinaryIO, voxels: int) -> PlainPixels | None:
    """Locate uncompressed 16-bit pixels, or return None for any other encoding.

    `file` stands where pydicom stopped before the pixels.
    """
    syntax = header.file_meta.get("TransferSyntaxUID")
    if syntax not in (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian) or header.get("BitsAllocated") != 16:
        return None
    element = file.read(8 if syntax == uid.ImplicitVRLittleEndian else 12)
    if element[:4] != _PIXEL_DATA_TAG or int.from_bytes(element[-4:], "little") != 2 * voxels:
        return None
    return PlainPixels(file.tell(), voxels, "<i2" if header.PixelRepresentation else "<u2", 16 - header.BitsStored)


def stored_values(file: DicomFile, plain: PlainPixels | None) -> np.ndarray:
    """Read the values of all the file's frames."""
    with file.open() as stream:
        content = stream.read()  # to the end, where a ZIP verifies its checksum
    if plain:
        values = np.frombuffer(content, plain.dtype, plain.voxels, plain.offset)
        return values << plain.unused_bits >> plain.unused_bits if plain.unused_bits else values
    dataset = pydicom.dcmread(io.BytesIO(content), force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return _decompressed(dataset) if dataset.file_meta.TransferSyntaxUID.is_compressed else dataset.pixel_array


def _decompressed(dataset: pydicom.Dataset) -> np.ndarray:
    """Decode compressed pixels with ITK, which has the codecs.

    It gets the pixels alone, or it would rescale all frames like the first.
    """
    meta = pydicom.dataset.FileMetaDataset()
    bare = pydicom.FileDataset("", pydicom.Dataset(), bytes(128), meta, is_implicit_VR=False)
    for keyword in (*_LAYOUT, "PixelData"):
        if keyword in dataset:
            bare.add(dataset[keyword])
    bare.SamplesPerPixel, bare.PhotometricInterpretation = 1, "MONOCHROME2"
    bare.SOPClassUID = meta.MediaStorageSOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with _scratch_file() as path:
        bare.save_as(path)
        return sitk.GetArrayFromImage(sitk.ReadImage(itk_name(path), imageIO="GDCMImageIO"))


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """Yield a path for ITK, which cannot read from memory."""
    if sys.platform == "linux":
        with tempfile.TemporaryFile() as file:  # it has no name, so not even a kill leaves it behind
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        _remove_stale_scratch()
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX) as folder:
            yield Path(folder, "pixels.dcm")


@functools.cache
def _remove_stale_scratch() -> None:
    """Remove, once in a run, the pixels that a run left if it was killed while ITK decoded them."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _STALE_AFTER_S:
                shutil.rmtree(folder)
