"""Points in one scan: Slicer's markups files, or a table."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..geometry import Point, as_point, swap_ras_lps
from .nodule_list import ALIASES, AXES, point_of
from .tables import Table, TableRow, read_table, read_text, split_lines
from .values import parse_number

MAX_MARKUPS_MB = 10
_MM_PER_UNIT = {"mm": 1.0, "um": 0.001}
_FRAMES = {"RAS": "RAS", "LPS": "LPS", "0": "RAS", "1": "LPS"}  # Slicer 4 wrote numbers
# Slicer 5 adds the position status after the columns that its header names.
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_FCSV_PLACED = ("", "2")
_NEWEST_SCHEMA = 1


class NamedPoint(NamedTuple):
    name: str
    point_lps: Point


def read_points(path: Path | str) -> list[NamedPoint]:
    """The placed points of a .mrk.json, .fcsv, CSV or .xlsx file, in LPS whatever frame the file declares."""
    path = Path(path)
    read = {".json": _from_markups, ".fcsv": _from_fcsv}.get(path.suffix.lower(), _from_table)
    points = [NamedPoint(name or str(number), point) for number, (name, point) in enumerate(read(path), 1)]
    if not points:
        raise InputError(f"{path} has no placed points. Lines, curves, regions and unplaced points are not nodules.")
    return points


def _from_markups(path: Path) -> list[tuple[str, Point]]:
    text = read_text(path, MAX_MARKUPS_MB)
    try:
        document = json.loads(text)
        schema = re.search(r"markups-schema-v(\d{1,4})\.", document.get("@schema", ""))
        if schema and int(schema[1]) > _NEWEST_SCHEMA:
            raise InputError("it is in a newer markups format. Update NoduleTypeClassifier, or save it as .fcsv")
        return [point for markup in document["markups"] if markup["type"] == "Fiducial" for point in _placed(markup)]
    except KeyError as error:
        raise InputError(f"{path} is not a Slicer markups file: it lacks {error}.") from None
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as Slicer markups: {str(error).rstrip('.')}.") from None


def _placed(markup: dict[str, Any]) -> list[tuple[str, Point]]:
    frame = markup.get("coordinateSystem", "LPS")  # the schema's default
    unit = markup.get("coordinateUnits", "mm")
    unit = unit[0] if isinstance(unit, list) else unit
    if frame not in ("LPS", "RAS") or unit not in _MM_PER_UNIT:
        raise InputError(f"its coordinates are {frame} {unit}, not RAS or LPS in mm or um")
    points = []
    for control in markup.get("controlPoints", ()):
        if control.get("positionStatus", "defined" if "position" in control else "undefined") == "defined":
            position = control["position"]
            if not isinstance(position, list) or len(position) != 3:
                raise InputError("a position is not three numbers")
            point = as_point(parse_number(str(value)) * _MM_PER_UNIT[unit] for value in position)
            points.append((str(control.get("label") or ""), swap_ras_lps(point) if frame == "RAS" else point))
    return points


def _from_fcsv(path: Path) -> list[tuple[str, Point]]:
    lines = list(split_lines(path, read_text(path, MAX_MARKUPS_MB), ","))
    comments = [",".join(cells).lstrip("# ").partition("=") for _, cells in lines if cells[0].startswith("#")]
    header = {key.strip().lower(): value.strip() for key, _, value in comments}
    frame = _FRAMES.get(header.get("coordinatesystem", "").upper())
    if frame is None:
        raise InputError(f"{path} does not declare RAS or LPS. Add the line '# CoordinateSystem = RAS' or '... = LPS'.")
    columns = header.get("columns", _FCSV_COLUMNS).split(",")
    table = Table(path, (*columns, "position status", "auto created"), {})
    width = len(table.columns)
    rows = [
        TableRow(table, line, (*cells, *[""] * width)[:width]) for line, cells in lines if not cells[0].startswith("#")
    ]
    points = [(row.text("label"), point_of(row)) for row in rows if row.text("position status") in _FCSV_PLACED]
    return [(name, swap_ras_lps(point) if frame == "RAS" else point) for name, point in points]


def _from_table(path: Path) -> list[tuple[str, Point]]:
    table = read_table(path, AXES, {**ALIASES, "id": ("label", "name")})
    if len({row.text("image") for row in table}) > 1:
        raise InputError(f"{path} has points in several scans. Run it with `nodule-type batch`.")
    return [(row.text("id"), point_of(row)) for row in table if row.yes_no("defined") is not False]
