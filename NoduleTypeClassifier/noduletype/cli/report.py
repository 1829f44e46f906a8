"""`nodule-type report`: the panel's report or table, from a case file."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.output import check_output, write_text
from ..errors import InputError
from ..guidelines import GUIDELINES

if TYPE_CHECKING:
    from ..case import Case, ScanRecord
    from ..imaging.scan import Scan


def add_parser(commands: Any) -> None:
    summary = "write the report or table of a case file"
    parser = commands.add_parser("report", help=summary, description=f"{summary.capitalize()}, as the panel does.")
    parser.add_argument("case", type=Path, metavar="CASE.json", help="as `classify --case` or `find --case` saved it")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="ending in .txt, .html or .csv")
    parser.add_argument("--scan", type=Path, metavar="SCAN", help="the case's scan, for the pictures in .html")
    parser.add_argument("--series", help="one of several in a DICOM folder; default: the case's own")
    parser.add_argument("--guideline", choices=list(GUIDELINES), help="the one that leads; default: by the setting")
    parser.add_argument("--number", type=int, metavar="N", help="which of the case's scans, with 1 for the earliest")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..case import Case, Decision
    from ..report import report_html, report_text
    from ..report.case_rows import write_nodule_rows

    suffix = args.out.suffix.lower()
    if suffix not in (".txt", ".html", ".csv"):
        raise InputError(f"End the name of --out in .txt, .html or .csv, not as in {args.out.name}.")
    if args.scan and suffix != ".html":
        raise InputError("--scan gives the pictures of an .html report, and is of no use to another.")
    inputs = [path for path in (args.case, args.scan) if path]
    check_output(args.out, inputs)
    record = _chosen_record(Case.load(args.case), args.number)
    searched, unreviewed = record.search is not None, len(record.with_status(Decision.PROPOSED))
    if suffix == ".csv":
        write_nodule_rows(args.out, record, inputs)
    elif suffix == ".txt":
        text = report_text(record.reviews, record.facts, args.guideline, searched=searched, unreviewed=unreviewed)
        write_text(args.out, text, inputs)
    else:
        scan = _own_scan(record, args.scan, args.series) if args.scan else None
        page = report_html(record.reviews, record.facts, args.guideline, scan, searched=searched, unreviewed=unreviewed)
        write_text(args.out, page, inputs)
    if unreviewed:
        print(f"Marks of the search that no reader has reviewed are left out: {unreviewed:,}.", file=sys.stderr)
    print(f"Wrote {args.out}.")
    return 0


def _chosen_record(case: Case, number: int | None) -> ScanRecord:
    count = len(case.scans)
    if count == 0:
        raise InputError("The case has no scan.")
    if number is None and count == 1:
        return case.scans[0]
    if number is None or not 1 <= number <= count:
        raise InputError(f"Choose one of the case's scans with --number, from 1 for the earliest to {count}.")
    return case.scans_by_date[number - 1]


def _own_scan(record: ScanRecord, path: Path, series: str | None) -> Scan:
    """Read the scan for the pictures, and refuse one that the nodules were not marked in."""
    from ..case import Place
    from ..io.images import read_scan

    if series is None and record.source and path.is_dir():
        series = record.source.series_uid
    scan = read_scan(path, series)
    for nodule in record.accepted:
        if not nodule.place.has_voxels_of(Place.in_scan(scan, nodule.place.click_lps)):
            raise InputError(f"{path} is not the scan of this case: it differs around nodule {nodule.name}.")
    return scan
