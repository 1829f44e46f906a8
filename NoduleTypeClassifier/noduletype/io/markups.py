"""Reads the point files of 3D Slicer as Slicer does, but knows them by their content and not by their name.

Slicer's own readers are vtkMRMLMarkupsJsonStorageNode and vtkMRMLMarkupsFiducialStorageNode.
"""

from __future__ import annotations

import csv
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ..base.geometry import Point, as_point, swap_ras_lps
from ..base.values import parse_number, without_zero_decimals
from ..errors import InputError
from .coordinates import FRAMES

MAX_MARKUPS_MB = 10
_MM_PER_UNIT = {"mm": 1.0, "um": 0.001}
_NEWEST_SCHEMA = 1

_JSON_START = re.compile(r"\s*\{")
_SLICERS_COMMENT = re.compile(
    r'(?<![^\r\n])"?#[ \t]*(Markups fiducial file|Fiducial List file|Annotation file|pointColumns'
    r"|columns\s*=\s*(id\W+x\W+y\W+z\W+ow|label\W+x\W+y\W+z\W+sel))",
    re.IGNORECASE,
)
_COORDINATE_NAMES = re.compile(r"x.{1,20}y.{1,20}z|\b[rl]\W+[ap]\W+s\b", re.IGNORECASE)
_LONGEST_HEADER = 10_000
_SEPARATORS = ",;\t|"  # a spreadsheet may have saved the file
# Every version has the coordinates in cells 1 to 3, whatever its "# columns" line says.
_POSITION_CELLS = slice(1, 4)
_LABEL_CELL, _STATUS_CELL = 11, 14
_PLACED_STATUSES = ("", "2")


class NamedPoint(NamedTuple):
    name: str
    point_lps: Point


def markups_points(path: Path, text: str) -> list[NamedPoint] | None:
    """Read the placed points in a file's text, or return None if it is not a markups file."""
    is_json = _JSON_START.match(text) or (path.suffix.lower() == ".json" and text.lstrip().startswith("["))
    if not is_json and (not is_marked_as_fiducials(path, text) or _has_column_names(text)):
        return None
    if len(text) > MAX_MARKUPS_MB * 10**6:
        raise InputError(f"{path} is over the limit of {MAX_MARKUPS_MB} MB for a markups file. Split it.")
    return _from_json(path, text) if is_json else _from_fiducial_text(path, text)


def is_marked_as_fiducials(path: Path, text: str) -> bool:
    """Tell whether a file has the suffix or the comment lines of an .fcsv or .acsv file."""
    return path.suffix.lower() in (".fcsv", ".acsv") or bool(_SLICERS_COMMENT.search(text))


def _from_json(path: Path, text: str) -> list[NamedPoint]:
    try:
        document = json.loads(text)
        schema = re.search(r"markups-schema-v(\d{1,4})\.", str(document.get("@schema")))
        if schema and int(schema[1]) > _NEWEST_SCHEMA:
            raise InputError("it is in a newer markups format. Update NoduleTypeClassifier, or save it as .fcsv")
        point_lists = [markup for markup in document["markups"] if markup.get("type") == "Fiducial"]
        return [point for markup in point_lists for point in _placed_points(markup)]
    except KeyError as error:
        raise InputError(f"{path} is not a Slicer markups file: it lacks {error}.") from None
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as Slicer markups: {str(error).rstrip('.')}.") from None


def _placed_points(markup: dict[str, Any]) -> list[NamedPoint]:
    declared = markup.get("coordinateSystem", "")
    frame = "LPS" if declared in ("", None) else FRAMES.get(str(declared).upper())
    unit = markup.get("coordinateUnits") or "mm"
    unit = unit[0] if isinstance(unit, list) else unit
    if frame is None or unit not in _MM_PER_UNIT:
        raise InputError(f"its coordinates are {declared or frame} {unit}, not RAS or LPS in mm or um")
    points = []
    for control in markup.get("controlPoints") or ():
        if "position" in control and control.get("positionStatus", "defined") == "defined":
            position = control["position"]
            if not isinstance(position, list) or len(position) != 3:
                raise InputError("a position is not three numbers")
            point = as_point(parse_number(str(value)) * _MM_PER_UNIT[unit] for value in position)
            points.append(NamedPoint(str(control.get("label") or ""), _in_lps(point, frame)))
    return points


def _has_column_names(text: str) -> bool:
    """Tell whether the first line below the comments names coordinate columns, as no file of Slicer's does."""
    first_row = next((line for line in _lines(text) if not _is_comment(line) and re.search(r"\w", line)), "")
    has_numbers = any(map(_coordinate_count, _splittings(first_row[:_LONGEST_HEADER])))
    return not has_numbers and bool(_COORDINATE_NAMES.search(first_row[:_LONGEST_HEADER]))


def _from_fiducial_text(path: Path, text: str) -> list[NamedPoint]:
    """Read an .fcsv file of Slicer 3 to 5, or an .acsv annotation of Slicer 4."""
    settings: dict[str, str] = {}
    points = []
    for number, line in enumerate(_lines(text), 1):
        try:
            if _is_comment(line):
                name, _, value = line.lstrip('"# ').partition("=")
                settings[name.strip().lower()] = value.strip(f' "{_SEPARATORS}')
            elif line.startswith("line|"):  # the points above are a ruler's ends, or a region's centre and size
                return []
            elif not line.startswith("text|") and (point := _fiducial(line, settings, path)):
                points.append(point)
        except (InputError, csv.Error) as error:
            raise InputError(f"{path.name}, line {number}: {error}") from None
    return points


def _fiducial(line: str, settings: dict[str, str], path: Path) -> NamedPoint | None:
    """Read one line. Returns None for an unplaced point, and for a line that Slicer passes over."""
    cells = max(_splittings(line), key=lambda cells: (_coordinate_count(cells), len(cells)))
    if not _coordinate_count(cells) and sum(map(bool, cells)) < _POSITION_CELLS.stop:  # an empty row, or a note
        return None
    label, status = (cells[index] if index < len(cells) else "" for index in (_LABEL_CELL, _STATUS_CELL))
    if without_zero_decimals(status) not in _PLACED_STATUSES:
        return None
    if len(cells[_POSITION_CELLS]) < 3:
        raise InputError("a coordinate is missing.")
    point = as_point(parse_number(cell, ".,") for cell in cells[_POSITION_CELLS])

    has_version = "markups fiducial file version" in settings
    if line.startswith("point|"):
        label = path.stem
    elif not has_version and len(cells) <= _LABEL_CELL:  # Slicer 3 wrote label,x,y,z,sel,vis
        label = cells[0]
    # Files from before there was a version are RAS. For later ones that declare nothing, Slicer assumes LPS.
    declared = settings.get("coordinatesystem", "LPS" if has_version else "RAS")
    if declared.upper() not in FRAMES:
        raise InputError(f"the file does not declare RAS or LPS, but the coordinate system '{declared}'.")
    return NamedPoint(label, _in_lps(point, FRAMES[declared.upper()]))


def _splittings(line: str) -> list[list[str]]:
    return [[cell.strip() for cell in next(csv.reader([line], delimiter=each), [])] for each in _SEPARATORS]


def _coordinate_count(cells: list[str]) -> int:
    return sum(bool(re.fullmatch(r"[+−-]?[.,]?\d[\d.,e+-]*", cell, re.I)) for cell in cells[_POSITION_CELLS])


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def _is_comment(line: str) -> bool:
    return line.startswith(("#", '"#'))


def _in_lps(point: Point, frame: str) -> Point:
    return swap_ras_lps(point) if frame == "RAS" else point
