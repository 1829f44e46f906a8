"""`python -m training report` writes the results of one or more runs, as one page and as JSON."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from noduletype.evaluation.figures import FIGURES, PAGE, to_json
from noduletype.evaluation.headline import aligned


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("report", help="write the tables and figures of finished runs", description=__doc__)
    parser.add_argument(
        "runs", type=Path, nargs="+", metavar="RUN", help="run folders: the first in full, the others for comparison"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help=f"gets {PAGE} and {FIGURES}")
    parser.add_argument("--list", type=Path, metavar="FILE", help="the runs' list, if it has moved")
    parser.add_argument("--readers", type=Path, metavar="FILE", help="the runs' readings, if they have moved")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from noduletype.base.output import check_output, whole_files, write_text

    from .figures import compute, training_headline
    from .layout import report_page
    from .runs import load_runs
    from .tables import ablation_lines

    check_output(args.out / PAGE)
    reference, cubes, runs = load_runs(args.runs, args.list, args.readers)
    figures = compute(reference, runs)
    page = report_page(figures, reference, cubes, runs[0])
    with whole_files(args.out, [PAGE, FIGURES]) as draft:
        write_text(draft / PAGE, page)
        write_text(draft / FIGURES, to_json(figures))
    print(aligned(training_headline(figures)))
    if figures["ablations"]:
        print(f"\nWhat each part adds\n{aligned(ablation_lines(figures['ablations']))}")
    print(f"\nReport: {args.out / PAGE}\nFigures: {args.out / FIGURES}")
    return 0
