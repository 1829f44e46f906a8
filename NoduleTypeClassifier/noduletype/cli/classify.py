"""`nodule-type classify`: points in one scan."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.output import check_output, write_bytes
from ..base.progress import Progress
from ..base.values import parse_number
from ..errors import InputError
from .model_options import add_insist_option, add_model_options, load_analyzer
from .outputs import add_output_options, check_outputs, has_outputs, write_outputs
from .printed_rows import NOT_A_DEVICE, details, printable, row_text

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer
    from ..finding import Finding
    from ..imaging.scan import Scan
    from ..io.points import NamedPoint

MAX_PICTURED_POINTS = 200
_LONG_RUN_POINTS = 50


def add_parser(commands: Any) -> None:
    summary = "type, size and score of nodules in one scan"
    parser = commands.add_parser("classify", help=summary, description=f"Give the {summary}.")
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a DICOM folder, or a file such as NRRD or NIfTI")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--lps", nargs=3, metavar=("X", "Y", "Z"), help="a point in mm, as DICOM and ITK give it")
    where.add_argument("--ras", nargs=3, metavar=("X", "Y", "Z"), help="a point in mm, as Slicer shows it")
    where.add_argument("--points", type=Path, metavar="FILE", help="a markups file of Slicer's, or a table of x,y,z")
    parser.add_argument("--series", help="one of several in a DICOM folder: its number, description or UID")
    parser.add_argument("--json", action="store_true", help="print a JSON list with an object for each point")
    parser.add_argument("--views", type=Path, metavar="PNG", help="save the views that the network saw")
    add_output_options(parser)
    add_model_options(parser)
    add_insist_option(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..case import Case, Nodule, Place, Review, ScanRecord
    from ..io.images import read_scan

    points = _points(args)
    inputs = [path for path in (args.scan, args.points, args.weights) if path]
    if args.views:
        _check_views(args.views, inputs, len(points))
    check_outputs(args, inputs)
    scan = read_scan(args.scan, args.series)
    if len(points) == 1:
        scan.require_inside(points[0].point_lps)  # before the seconds that torch takes to load
    analyzer = load_analyzer(args)

    rows: list[dict[str, Any]] = []
    pictured = []
    record = ScanRecord.of(scan)
    progress = Progress("points")
    for point in points:
        row, finding = _classified(analyzer, scan, point, args.insist)
        rows.append(row)
        if has_outputs(args):
            review = Review(name=point.name, insisted=args.insist and finding is not None and not finding.is_nodule)
            nodule = Nodule(Place.in_scan(scan, point.point_lps), review)
            record.put(nodule.with_finding(finding, "" if finding else row["message"]))
        if finding and args.views:
            pictured.append((f"{printable(point.name)[:24]}: {row['type'] or row['status']}", finding))
        if len(points) > _LONG_RUN_POINTS:
            progress(len(rows), len(points))

    footer = f"Weights {analyzer.weights_id} on {analyzer.device_name}. {NOT_A_DEVICE}"
    print(json.dumps(rows, indent=2) if args.json else "\n\n".join([*(row_text("Point", row) for row in rows), footer]))
    write_outputs(args, Case([record]), record, {record.id: scan}, inputs)
    if pictured:
        write_bytes(args.views, _views_png(scan, pictured), inputs)
    return int(any(row["center_lps"] is None for row in rows))


def _points(args: argparse.Namespace) -> list[NamedPoint]:
    from ..base.geometry import as_point, swap_ras_lps
    from ..io.points import NamedPoint, read_points

    if args.points:
        return read_points(args.points)
    # Points are often pasted as "1.5, 2, 3". No coordinate is typed with a thousands separator.
    point = as_point(parse_number(text.strip(",;()[]"), ".,") for text in args.lps or args.ras)
    return [NamedPoint("1", swap_ras_lps(point) if args.ras else point)]


def _classified(
    analyzer: Analyzer, scan: Scan, point: NamedPoint, insist: bool
) -> tuple[dict[str, Any], Finding | None]:
    from ..report.result_rows import error_row, result_row

    extra = {"no_score_reason": None, "point_lps": point.point_lps, "center_lps": None, "device": analyzer.device_name}
    try:
        finding = analyzer.analyze(scan, point.point_lps)
    except InputError as error:
        return {**error_row(point.name, error.for_files), **extra}, None
    return {**result_row(point.name, finding, insist), **extra, **details(finding, insist)}, finding


def _check_views(path: Path, inputs: list[Path], point_count: int) -> None:
    check_output(path, inputs)
    if path.suffix.lower() != ".png":
        raise InputError(f"--views writes a PNG picture. End its name in .png, not as in {path.name}.")
    if point_count > MAX_PICTURED_POINTS:
        raise InputError(f"--views takes at most {MAX_PICTURED_POINTS} points, and there are {point_count:,}.")


def _views_png(scan: Scan, findings: list[tuple[str, Finding]]) -> bytes:
    """The upright triplet of each nodule under its title, in rows of up to four."""
    from PIL import Image, ImageDraw, ImageFont

    from ..imaging.pictures import mosaic, png_bytes
    from ..imaging.views import views_of

    mosaics = [mosaic(views_of(scan, finding)[0], finding.view_spec.scales_mm) for _, finding in findings]
    margin, title_height, columns = 8, 24, min(len(mosaics), 4)
    width, height = mosaics[0].width + 2 * margin, mosaics[0].height + title_height + 2 * margin
    sheet = Image.new("RGB", (columns * width, math.ceil(len(mosaics) / columns) * height))
    for index, ((title, _), picture) in enumerate(zip(findings, mosaics)):
        left, top = index % columns * width + margin, index // columns * height + margin
        ImageDraw.Draw(sheet).text((left, top), title, "white", ImageFont.load_default(16))
        sheet.paste(picture, (left, top + title_height))
    return png_bytes(sheet)
