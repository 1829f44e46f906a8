"""Reads the reference labels in a row of a list, for validation and for training."""

from __future__ import annotations

import math

import numpy as np

from ..base.values import parse_outcome
from ..errors import InputError
from ..imaging.reslice import resample_mask
from ..imaging.scan import Cube
from ..io.images import read_image
from ..io.scan_finder import path_in
from ..io.tables import TableRow
from ..nodule_type import says_no_nodule


def first_known(*values: float | None) -> float:
    """Return the first value that is not None, or else NaN."""
    return next((float(value) for value in values if value is not None), math.nan)


def number_in(row: TableRow, name: str) -> float:
    return first_known(row.number(name))


def size_in(row: TableRow, name: str) -> float:
    """Read a size. Lists put 0 or -1 for one that was not measured."""
    size = number_in(row, name)
    return size if size > 0 else math.nan


def rating_in(row: TableRow, name: str) -> float | None:
    value, top = row.number(name), 6 if name == "calcification" else 5
    if value is not None and not 1 <= value <= top:
        raise row.error(f"{value:g} is not on LIDC-IDRI's scale of 1 to {top}. Leave a missing rating empty.", name)
    return value


def is_no_nodule(row: TableRow) -> bool:
    """Tell whether the list gives the point as "not a nodule"."""
    return bool(row.parse("type", says_no_nodule))


def malignant_in(row: TableRow) -> float:
    """Return 1, 0 or NaN: the outcome if the list has that column, or else suspicion above or below 3."""
    if row.table.has("outcome"):
        return first_known(row.parse("outcome", parse_outcome))
    suspicion = rating_in(row, "malignancy")
    return math.nan if suspicion is None or suspicion == 3 else float(suspicion > 3)


def outline_in(row: TableRow, cube: Cube) -> np.ndarray | None:
    """Read the outline onto the cube's grid, as the percentage of readers who included each voxel.

    The file holds such percentages, or a mask of this one nodule.
    """
    path = row.parse("outline", lambda text: path_in(row.table.path.parent, text))
    if path is None:
        return None
    try:
        image = read_image(path)
    except InputError as error:
        raise row.error(f"{path}: {error}", "outline") from None
    values = image.hu_kji
    if len(np.unique(values[values > 0])) == 1:
        values = (values > 0) * np.uint8(100)
    percent = resample_mask(values, image.ijk_to_lps, cube.ijk_to_lps, cube.hu_kji.shape)
    if not np.isfinite(percent).all():
        raise row.error("the outline has NaN or infinite values around the point.", "outline")
    if not percent.any():
        raise row.error("the outline is empty around the point.", "outline")
    return percent.clip(0, 100).round().astype(np.uint8)
