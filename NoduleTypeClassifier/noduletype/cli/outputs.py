"""The files that `classify`, `find` and `compare` can write besides what they print.

A command calls `add_output_options` for its parser, `check_outputs` before its long work and `write_outputs` after it.
"""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.output import check_output
from ..errors import InputError
from ..guidelines import GUIDELINES
from .case_option import check_case_output

if TYPE_CHECKING:
    from ..case import Case, ScanRecord
    from ..imaging.scan import Scan

OUTPUT_OPTIONS = ("case", "report", "dicom")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("files to write")
    group.add_argument("--case", type=Path, metavar="FILE.json", help="a case file, for `nodule-type report`")
    group.add_argument("--report", type=Path, metavar="FILE", help="a report: text (.txt) or a page (.html)")
    group.add_argument("--dicom", type=Path, metavar="FOLDER", help="SR, SEG and key images for the scan's own study")
    add_guideline_option(group)


def add_guideline_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--guideline", choices=list(GUIDELINES), help="the one that the report follows")


def has_outputs(args: argparse.Namespace) -> bool:
    return any(getattr(args, option) for option in OUTPUT_OPTIONS)


def check_outputs(args: argparse.Namespace, inputs: list[Path]) -> None:
    """Raise InputError unless every file that was asked for can be written. `inputs` are never overwritten."""
    from ..report.files import check_report_name

    if args.case:
        check_case_output(args.case, inputs)
    if args.report:
        check_output(args.report, inputs)
        check_report_name(args.report)
    if args.dicom:
        from ..pacs import check_can_export

        check_can_export(args.dicom, args.scan)
    if args.guideline and not has_outputs(args):
        raise InputError("--guideline chooses the advice of a report. Add --report FILE.")


def write_outputs(
    args: argparse.Namespace, case: Case, record: ScanRecord, scans: Mapping[str, Scan], inputs: list[Path]
) -> None:
    """Write the files about `record`, which is the case's current scan. `scans` has the voxels, by record ID."""
    from ..report.files import save_report

    if args.case:
        case.save(args.case, inputs=inputs)
    if args.report:
        save_report(args.report, record, args.guideline, scans, inputs, draft=True)
    if args.dicom:
        from ..pacs import export_dicom

        export_dicom(args.dicom, record, scans[record.id], args.scan, args.guideline, draft=True)
