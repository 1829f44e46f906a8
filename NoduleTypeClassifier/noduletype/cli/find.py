"""`nodule-type find`: search one scan, or a list of scans, for nodules."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.progress import Progress
from ..base.values import counted, parse_number
from ..errors import InputError
from .list_options import add_list_options, finish
from .model_options import add_model_options, load_analyzer
from .outputs import OUTPUT_OPTIONS, add_output_options, check_outputs, has_outputs, write_outputs
from .printed_rows import NOT_A_DEVICE, details, row_text

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_SCAN_OPTIONS = ("series", "json", "guideline", *OUTPUT_OPTIONS)
_LIST_OPTIONS = ("out", "scans", "part")


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "find",
        help="search one scan, or a list of scans, for nodules",
        description="Search for nodules, and give the type, size, score and lobe of each. A search can miss nodules.",
        epilog="If a run with --list is killed, the same command resumes it.",
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("scan", type=Path, nargs="?", metavar="SCAN", help="a DICOM folder, or a file such as NRRD")
    what.add_argument("--list", type=Path, metavar="SCANS.csv", help="CSV or .xlsx with the column image")
    parser.add_argument("--min-detection", metavar="P", help="from 0 to 1; lower gives more marks, true and false")
    parser.add_argument("--series", help="one of several in a DICOM folder: its number, description or UID")
    parser.add_argument("--json", action="store_true", help="print a JSON list with an object for each mark")
    add_output_options(parser)
    parser.add_argument("--out", type=Path, metavar="RESULTS.csv", help="with --list: a row for each mark")
    add_list_options(parser)
    add_model_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..batch.search import check_min_detection

    for option in _SCAN_OPTIONS if args.list else _LIST_OPTIONS:
        if getattr(args, option) not in (None, False):
            raise InputError(f"--{option} is for {'one SCAN, not for --list' if args.list else '--list only'}.")
    min_detection = None if args.min_detection is None else parse_number(args.min_detection, ".,")
    check_min_detection(min_detection)
    return _search_list(args, min_detection) if args.list else _search_scan(args, min_detection)


def _search_scan(args: argparse.Namespace, min_detection: float | None) -> int:
    from ..case import Case, ScanRecord
    from ..case.proposals import propose
    from ..io.images import read_scan
    from ..report.result_rows import SEARCH_CAN_MISS, mark_row

    inputs = [path for path in (args.scan, args.weights) if path]
    check_outputs(args, inputs)
    scan = read_scan(args.scan, args.series)
    analyzer = load_analyzer(args)
    marks = analyzer.find(scan, min_detection)
    rows = [
        {
            "image": str(args.scan),
            **mark_row(str(number), mark, analyzer.detector_id),
            **details(mark.finding, insist=True),
            "device": analyzer.device_name,
        }
        for number, mark in enumerate(marks, 1)
    ]
    footer = f"Marks: {len(rows) or 'none'}. {SEARCH_CAN_MISS}\n{_models(analyzer)} {NOT_A_DEVICE}"
    print(json.dumps(rows, indent=2) if args.json else "\n\n".join([*(row_text("Mark", row) for row in rows), footer]))
    if has_outputs(args):
        record = ScanRecord.of(scan)
        propose(record, scan, marks, analyzer.detector_id)
        write_outputs(args, Case([record]), record, {record.id: scan}, inputs)
    return 0


def _search_list(args: argparse.Namespace, min_detection: float | None) -> int:
    from ..batch import BatchSearch, Part
    from ..io.nodule_list import read_scan_list

    if args.out is None:
        raise InputError("--list needs --out RESULTS.csv.")
    part = Part() if args.part is None else Part.parse(args.part)
    search = BatchSearch(read_scan_list(args.list, args.scans), args.out, min_detection, args.weights, part)
    analyzer = load_analyzer(args)
    print(_models(analyzer), file=sys.stderr)
    search.run(analyzer, Progress("scans"))
    return finish(search, args.out, f"{counted(search.mark_count, 'mark')} in {counted(len(search.entries), 'scan')}")


def _models(analyzer: Analyzer) -> str:
    return f"Detector {analyzer.detector_id} and weights {analyzer.weights_id} on {analyzer.device_name}."
