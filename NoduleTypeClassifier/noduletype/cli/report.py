"""`nodule-type report`: the panel's report or table, from a case file."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.output import check_output
from ..errors import InputError
from .outputs import add_guideline_option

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
    add_guideline_option(parser)
    parser.add_argument("--number", type=int, metavar="N", help="which of the case's scans, with 1 for the earliest")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..case import Case, Decision
    from ..report.case_rows import write_nodule_rows
    from ..report.files import save_report

    suffix = args.out.suffix.lower()
    if suffix not in (".txt", ".html", ".csv"):
        raise InputError(f"End the name of --out in .txt, .html or .csv, not as in {args.out.name}.")
    if args.scan and suffix != ".html":
        raise InputError("--scan gives the pictures of an .html report, and is of no use to another.")
    inputs = [path for path in (args.case, args.scan) if path]
    check_output(args.out, inputs)
    case = Case.load(args.case)
    record = _chosen_record(case, args.number)
    if suffix == ".csv":
        write_nodule_rows(args.out, record, inputs)
    else:
        scans = {record.id: _own_scan(record, args.scan, args.series)} if args.scan else {}
        is_unread = not record.nodules and not record.typed_facts  # a search that marked nothing is no negative read
        save_report(args.out, record, args.guideline, scans, inputs, draft=is_unread)
    if unreviewed := len(record.with_status(Decision.PROPOSED)):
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
