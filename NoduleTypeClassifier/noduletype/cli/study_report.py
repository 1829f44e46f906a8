"""`nodule-type study report`: joins the readers' answers, and writes the page, the tables and the charts."""

from __future__ import annotations

import argparse
import itertools
from pathlib import Path
from typing import Any

from ..base.values import counted


def add_parser(steps: Any) -> None:
    parser = steps.add_parser("report", help="join the readers' answers, and write the page, tables and charts")
    add = parser.add_argument
    add("study", type=Path, metavar="STUDY", help="the study's folder")
    add("answers", type=Path, nargs="*", metavar="ANSWERS", help="packs, folders or .sqlite files that are not in it")
    add("--out", type=Path, metavar="FOLDER", help="default: STUDY/report")
    add("--by", action="append", metavar="COLUMN", help="subgroups by a column of the list, or as size:6/8; repeatable")
    add("--names", action="store_true", help="write the readers' names in place of pseudonyms")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..study.definition import Study
    from ..study.results.report import write_report
    from ..study.results.summary import cautions, headlines, key_to_readers

    study = Study.load(args.study)
    analysis, page = write_report(study, args.answers, args.out, by=args.by or (), real_names=args.names)
    print(f"{counted(len(analysis.readers), 'reader')}, {counted(len(study.cases), 'case')}, {study.mode}.")
    for group, members in itertools.groupby(headlines(analysis), lambda headline: headline.group):
        print(f"{group}:", *(f"  {each.name}: {each.figure}" for each in members), sep="\n")
    print(*filter(None, (*cautions(analysis), key_to_readers(analysis))), sep="\n")
    print(f"Wrote {page}, with the tables and charts beside it.")
    return 0
