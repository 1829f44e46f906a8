"""`nodule-type batch`: a list of scans and points."""

from __future__ import annotations

import argparse
import itertools
import sys
from pathlib import Path
from typing import Any

from ..base.progress import Progress
from ..errors import InputError
from .model_options import add_model_options, load_analyzer

_ERRORS_SHOWN = 5


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "batch",
        help="classify a list of scans and points into a CSV file",
        description="Classify a list of scans and points. If the run is killed, the same command resumes it.",
        epilog="The options of `nodule-type risk` work as columns (age, sex, family_history, ...) and add advice.",
    )
    parser.add_argument(
        "list", type=Path, metavar="LIST.csv", help="CSV or .xlsx with image,x,y,z in LPS mm, or a public list"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="RESULTS.csv", help="one row for each of the list")
    parser.add_argument("--scans", type=Path, metavar="FOLDER", help="where the scans are; default: beside the list")
    add_model_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..batch import Batch
    from ..io.nodule_list import read_nodule_list

    nodules = read_nodule_list(args.list, scans=args.scans)
    batch = Batch(nodules, args.out, args.insist, args.weights)
    if args.out.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"The results are CSV, which Excel would not open as {args.out.name}. End the name in .csv.")
    analyzer = load_analyzer(args)
    print(f"Weights {analyzer.weights_id} on {analyzer.device_name}.", file=sys.stderr)
    batch.run(analyzer, Progress("rows"))

    for entry, reason in itertools.islice(batch.errors.items(), _ERRORS_SHOWN):
        print(f"Row {entry.id!r}: {reason}", file=sys.stderr)
    resumed = f", {batch.resumed:,} resumed from an earlier run" if batch.resumed else ""
    print(f"Wrote {args.out}: {len(nodules.entries):,} rows, {len(batch.errors):,} with an error{resumed}.")
    return int(bool(batch.errors))
