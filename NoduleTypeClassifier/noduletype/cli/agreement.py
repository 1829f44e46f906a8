"""`nodule-type agreement`: measures how well readers agree, from a table of their labels or measurements."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("agreement", help="kappa or ICC for any readers' labels or measurements")
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="CSV or xlsx: case,reader,label, or case and a column a reader")
    add(
        "--scale", type=str.lower, choices=("nominal", "ordinal", "measure"), default="nominal", help="default: nominal"
    )
    add("--order", type=_names, default=(), metavar="A,B,C", help="the labels of an ordinal scale, lowest first")
    add("--readers", type=_names, default=(), metavar="A,B,C", help="the readers' columns, if there are others too")
    add("--json", action="store_true", help="print JSON, with F1 per label and confusion matrices")
    add("--seed", type=int, default=0, help="for the intervals; default: 0")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..study.results.label_list import read_observations
    from ..study.results.list_summary import as_json, as_text, compare
    from ..study.results.observations import Scale

    agreement = compare(read_observations(args.labels, Scale(args.scale), args.order, args.readers), args.seed)
    print(json.dumps(as_json(agreement), indent=2, allow_nan=False) if args.json else as_text(agreement))
    return 0


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
