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
    from ..case import Case, Place, ScanRecord
    from ..imaging.scan import Scan


def add_parser(commands: Any) -> None:
    summary = "write the report or table of a case file"
    parser = commands.add_parser("report", help=summary, description=f"{summary.capitalize()}, as the panel does.")
    parser.add_argument("case", type=Path, metavar="CASE.json", help="as `--case` or the panel saved it")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="ending in .txt, .html or .csv")
    parser.add_argument("--scan", type=Path, metavar="SCAN", help="the case's scan, for the pictures in .html")
    parser.add_argument("--series", help="one of several in a DICOM folder; default: the case's own")
    earlier_help = "a scan that it was compared with, for then-and-now pictures; once for each"
    parser.add_argument("--earlier", type=Path, action="append", default=[], metavar="SCAN", help=earlier_help)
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
    if args.earlier and not args.scan:
        raise InputError("--earlier needs --scan, as the pictures show both.")
    inputs = [path for path in (args.case, args.scan, *args.earlier) if path]
    check_output(args.out, inputs)
    case = Case.load(args.case)
    record = _chosen_record(case, args.number)
    if suffix == ".csv":
        write_nodule_rows(args.out, record, inputs)
    else:
        scans = {record.id: _own_scan(record, args.scan, args.series)} if args.scan else {}
        scans.update(_earlier_scan(case, record, path) for path in args.earlier)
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
    compared_with = {earlier.scan_id for record in case.scans for earlier in record.earlier}
    latest = [record for record in case.scans if record.id not in compared_with]
    if number is None and len(latest) == 1:
        return latest[0]
    if number is None or not 1 <= number <= count:
        raise InputError(f"Choose one of the case's scans with --number, from 1 for the earliest to {count}.")
    return case.scans_by_date[number - 1]


def _own_scan(record: ScanRecord, path: Path, series: str | None) -> Scan:
    """Read the scan for the pictures, and refuse one that the nodules were not marked in."""
    from ..io.images import read_scan

    if series is None and record.source and path.is_dir():
        series = record.source.series_uid
    scan = read_scan(path, series)
    for nodule in record.accepted:
        if not _holds(scan, nodule.place):
            raise InputError(f"{path} is not the scan of this case: it differs around nodule {nodule.name}.")
    if record.search and not _holds(scan, record.search.sample):
        raise InputError(f"{path} is not the scan of this case: it is not the one that was searched.")
    return scan


def _earlier_scan(case: Case, record: ScanRecord, path: Path) -> tuple[str, Scan]:
    """Read one of the scans that a record was compared with. Returns it with its record's ID."""
    from ..io.images import read_scan

    reason = "it is not one of the scans that this one was compared with."
    for earlier in record.earlier:
        stored = case.record(earlier.scan_id)
        try:
            scan = read_scan(path, stored.source.series_uid if stored and stored.source and path.is_dir() else None)
        except InputError as error:  # such as a folder with the series of another earlier scan
            reason = str(error)
            continue
        if _holds(scan, earlier.samples[1]):
            return earlier.scan_id, scan
    raise InputError(f"Cannot use --earlier {path}: {reason}")


def _holds(scan: Scan, place: Place) -> bool:
    from ..case import Place

    return place.has_voxels_of(Place.in_scan(scan, place.click_lps))
