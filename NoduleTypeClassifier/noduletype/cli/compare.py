"""`nodule-type compare`: the nodules of a scan against one or more earlier scans."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.values import counted, parse_number
from ..errors import InputError
from ..guidelines import Group
from .input_options import add_input_options, given_inputs
from .model_options import add_insist_option, add_model_options, add_same_patient_option, load_analyzer
from .outputs import add_output_options, check_outputs, write_outputs
from .printed_rows import NOT_A_DEVICE, details, printable

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer
    from ..case import Nodule, ScanRecord, Sighting
    from ..compare import Visit
    from ..imaging.scan import Scan
    from ..io.points import NamedPoint


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="match and measure nodules against an earlier scan",
        description="Match the nodules of a scan with earlier scans of the patient, and give their change and advice.",
    )
    scan_help = "a DICOM folder, or a file such as NRRD or NIfTI"
    parser.add_argument("earlier", type=Path, nargs="+", metavar="EARLIER", help=f"one or more: {scan_help}")
    parser.add_argument("scan", type=Path, metavar="NOW", help="today's scan")
    parser.add_argument("--points", type=Path, metavar="FILE", help="in NOW; without them, both scans are searched")
    per_earlier = {"action": "append", "default": []}
    parser.add_argument("--days", metavar="N", help="from EARLIER to NOW, once for each EARLIER", **per_earlier)
    parser.add_argument("--series", help="of NOW, if its folder has several: the number, description or UID")
    parser.add_argument("--earlier-series", metavar="SERIES", help="the same, once for each EARLIER", **per_earlier)
    results_help = "its DICOM results, if they are not among its own files; once for each EARLIER"
    parser.add_argument("--earlier-results", type=Path, metavar="FOLDER", help=results_help, **per_earlier)
    add_same_patient_option(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON list with an object for each nodule")
    add_output_options(parser)
    add_model_options(parser)
    add_insist_option(parser)
    add_input_options(parser, [Group.PATIENT])
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..compare import Comparer, OtherPatientError
    from ..io.points import read_points
    from ..report.result_rows import SEARCH_CAN_MISS

    points = read_points(args.points) if args.points else None
    inputs = [path for path in (*args.earlier, *args.earlier_results, args.scan, args.points, args.weights) if path]
    # Here --guideline also chooses the printed advice, so it needs no file.
    check_outputs(argparse.Namespace(**{**vars(args), "guideline": None}), inputs)
    try:
        now, earlier, results = _visits(args)
        analyzer = load_analyzer(args)
        earlier = [_reviewed(analyzer, visit, results.get(visit.scan)) for visit in earlier]
        comparer = Comparer(analyzer, now, earlier, same_patient=args.same_patient)
        comparer.register()
    except OtherPatientError as error:
        raise InputError(f"{error} If it is the same patient, add --same-patient.") from None
    if points is None:
        if comparer.earlier[-1].scan not in results:
            _search(analyzer, comparer.earlier[-1], "E")
        _search(analyzer, now, "P")
    else:
        _mark(analyzer, now, points, args.insist)
    comparer.run()

    nodules = list(now.record.nodules.values())
    rows = [_row(now.record, nodule, args.guideline) for nodule in nodules]
    footer = [f"Weights {analyzer.weights_id} on {analyzer.device_name}. {NOT_A_DEVICE}"]
    if points is None:
        footer.insert(0, f"Marks: {len(rows) or 'none'}. {SEARCH_CAN_MISS}")
    print(json.dumps(rows, indent=2) if args.json else "\n\n".join([*map(_text, nodules, rows), "\n".join(footer)]))
    write_outputs(args, comparer.case, now.record, {visit.record.id: visit.scan for visit in (*earlier, now)}, inputs)
    return int(any(nodule.problem for nodule in nodules))


def _visits(args: argparse.Namespace) -> tuple[Visit, list[Visit], dict[Scan, Path]]:
    """Read the scans, check them and find their DICOM results, before the seconds that torch takes to load."""
    from ..compare.visits import MAX_EARLIER_SCANS, Visit, in_order, require_days, require_same_patient
    from ..io.images import read_scan
    from .earlier_results import read_earlier

    count = len(args.earlier)
    if count > MAX_EARLIER_SCANS:
        raise InputError(f"Give at most {MAX_EARLIER_SCANS} earlier scans, not {count}.")
    per_earlier = {
        "--days": args.days,
        "--earlier-series": args.earlier_series,
        "--earlier-results": args.earlier_results,
    }
    for option, values in per_earlier.items():
        if len(values) not in (0, count):
            raise InputError(f"Give {option} once for each earlier scan: there are {count}, and it has {len(values)}.")
    days = [require_days(parse_number(text)) for text in args.days]
    facts = given_inputs(args, [Group.PATIENT])
    now = Visit.of(read_scan(args.scan, args.series))
    for name, value in facts.items():
        now.record.set_fact(name, value)
    unset = [None] * count
    read = list(map(read_earlier, args.earlier, args.earlier_series or unset, args.earlier_results or unset))
    earlier = [Visit.of(each.scan, interval) for each, interval in zip(read, days or unset)]
    for path, visit in zip(args.earlier, earlier):
        if not args.same_patient:
            require_same_patient(now, visit)
        if in_order(now, [visit])[0].days is None:
            raise InputError(f"{path} and {args.scan} have no dates, or the same one. Give the interval as --days N.")
    return now, in_order(now, earlier), {each.scan: each.results for each in read if each.results}


def _reviewed(analyzer: Analyzer, visit: Visit, results: Path | None) -> Visit:
    if results is None:
        return visit
    from ..pacs import read_review

    record = read_review(results, visit.scan, analyzer)
    print(
        f"Earlier review: {counted(len(record.nodules), 'nodule')} from the DICOM results in {results}.",
        file=sys.stderr,
    )
    return replace(visit, record=record)


def _search(analyzer: Analyzer, visit: Visit, prefix: str) -> None:
    from ..case.proposals import propose

    propose(visit.record, visit.scan, analyzer.find(visit.scan), analyzer.detector_id)
    for number, nodule in enumerate(list(visit.record.nodules.values()), 1):
        visit.record.put(nodule.reviewed(name=f"{prefix}{number}"))


def _mark(analyzer: Analyzer, visit: Visit, points: list[NamedPoint], insist: bool) -> None:
    from ..case import Nodule, Place, Review

    for point in points:
        nodule = Nodule(Place.in_scan(visit.scan, point.point_lps), Review(name=point.name))
        try:
            finding = analyzer.analyze(visit.scan, point.point_lps)
            visit.record.put(nodule.reviewed(insisted=insist and not finding.is_nodule).with_finding(finding))
        except InputError as error:
            visit.record.put(nodule.with_finding(None, error.for_files))


def _row(record: ScanRecord, nodule: Nodule, guideline: str | None) -> dict[str, Any]:
    from ..guidelines import ROW_COLUMNS
    from ..report.comparison_rows import EARLIER_POINT_COLUMNS, compared_row, comparison_row
    from ..report.result_rows import error_row

    review = nodule.review
    row: dict[str, Any] = {"no_score_reason": None, "point_lps": nodule.place.click_lps, "center_lps": None}
    if review.finding:
        row = {**compared_row(review), **details(review.finding, review.insisted)}
    else:
        row = {**error_row(nodule.name, nodule.problem), **comparison_row(review), **row}
    earlier_lps = [row.pop(name) for name in EARLIER_POINT_COLUMNS]
    row["earlier_point_lps"] = earlier_lps if review.comparison else None
    row["detection"] = nodule.detection and round(nodule.detection, 4)
    row["history"] = [_history(each) for each in review.comparison.sightings] if review.comparison else []
    assessment = record.assessment(nodule) if review.finding else None
    row.update(assessment.to_row() if assessment else dict.fromkeys(ROW_COLUMNS))
    row["advice"] = (assessment.refusal or assessment.lead(guideline).line) if assessment else None
    if conflict := record.conflict(nodule):
        row["message"] = f"No advice: {conflict} {row['message']}".strip()
    return row


def _history(sighting: Sighting) -> dict[str, Any]:
    return {
        "days": sighting.days,
        "match": sighting.match.value,
        "point_lps": [round(mm, 2) for mm in sighting.point_lps],
        "volume_mm3": sighting.measurement and sighting.measurement.volume_mm3,
    }


def _text(nodule: Nodule, row: dict[str, Any]) -> str:
    review = nodule.review
    point = "({:.1f}, {:.1f}, {:.1f})"
    verdict = ", ".join(word for word in (row["type"], row["match"] or row["status"], row["change"]) if word)
    lines = [f"{printable(row['id'])} at LPS {point.format(*row['point_lps'])}: {verdict}"]
    sizes = [("Now", review.measurement if review.is_nodule else None)]
    for sighting in review.comparison.sightings[::-1] if review.comparison else ():
        sizes.append((f"{sighting.days} days earlier, at {point.format(*sighting.point_lps)}", sighting.measurement))
    for when, size in sizes:
        if size and size.long_mm and size.volume_mm3:
            lines.append(f"{when}: {size.long_mm} x {size.short_mm} mm, {size.volume_mm3:.0f} mm3")
    since_baseline = review.change_since_baseline
    lines += [review.comparison_text, f"Since its baseline: {since_baseline.text}" if since_baseline else ""]
    message = row["message"].removeprefix(review.comparison.last.doubt).strip() if review.comparison else row["message"]
    return "\n  ".join(line for line in (*lines, message, row["advice"]) if line)
