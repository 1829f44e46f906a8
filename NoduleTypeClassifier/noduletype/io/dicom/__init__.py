"""Reads DICOM as hospitals export it.

ITK's series reader assumes an even, unsheared stack and places slices wrongly when it is not one. So geometry and
rescaling are taken from each slice's own header here, and ITK only decompresses.
"""

from __future__ import annotations

import warnings
from pathlib import Path

from ...imaging.scan import Scan
from .files import dicom_files, is_dicom, is_zip
from .image_kind import check_image_kind
from .series import choose_series
from .slices import read_headers
from .volume import stack

__all__ = ["check_image_kind", "is_dicom", "is_zip", "read_dicom"]


def read_dicom(path: Path, series: str | None = None) -> Scan:
    """Read the only CT series, or the one that `series` names, from a folder, ZIP, DICOMDIR or multi-frame file."""
    with warnings.catch_warnings(), dicom_files(path) as files:
        warnings.simplefilter("ignore")  # pydicom remarks on every breach of the standard, and can quote names
        return stack(choose_series(read_headers(files), series))
