"""`nodule-type batch`: a list of scans and points."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from ..base.progress import Progress
from ..base.values import counted
from .list_options import add_list_options, finish
from .model_options import add_insist_option, add_model_options, add_same_patient_option, load_analyzer


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "batch",
        help="classify a list of scans and points into a CSV file",
        description="Classify a list of scans and points. If the run is killed, the same command resumes it.",
        epilog="The options of `nodule-type risk` work as columns (age, sex, family_history, ...) and add advice. "
        "A column earlier_image compares each nodule with that scan.",
    )
    parser.add_argument(
        "list", type=Path, metavar="LIST.csv", help="CSV or .xlsx with image,x,y,z in LPS mm, or a public list"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="RESULTS.csv", help="one row for each of the list")
    add_list_options(parser)
    add_model_options(parser)
    add_insist_option(parser)
    add_same_patient_option(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..batch import Batch, Part
    from ..io.nodule_list import read_nodule_list

    part = Part() if args.part is None else Part.parse(args.part)
    nodules = read_nodule_list(args.list, scans=args.scans)
    batch = Batch(nodules, args.out, args.insist, args.weights, part, scans=args.scans, same_patient=args.same_patient)
    if nodules.unmarked_count:
        print(f"Scans without a mark are passed over: {nodules.unmarked_count:,}.", file=sys.stderr)
    analyzer = load_analyzer(args)
    print(f"Weights {analyzer.weights_id} on {analyzer.device_name}.", file=sys.stderr)
    batch.run(analyzer, Progress("rows"))
    return finish(batch, args.out, counted(len(batch.entries), "row"))
