"""`nodule-type study`: creates an observer study, exports its readers' pack, and reports on their answers."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ..base.progress import Progress
from ..base.values import counted
from ..study.terms import Mode

_BUNDLED = "bundled"


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("study", help="set up an observer study, or report on one")
    steps = parser.add_subparsers(title="steps", metavar="STEP", required=True)
    _add_create(steps.add_parser("create", help="check a list of scans and points, and freeze it as a study"))

    export = steps.add_parser("export", help="make the pack that readers open in Slicer")
    export.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")
    export.add_argument("--out", type=Path, required=True, metavar="PACK", help="a new folder")
    export.set_defaults(run=_export)

    report = steps.add_parser("report", help="join the readers' answers, and write the page and the tables")
    report.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")
    report.add_argument(
        "answers", type=Path, nargs="*", metavar="ANSWERS", help="packs, folders or .sqlite files that are not in it"
    )
    report.add_argument("--out", type=Path, metavar="FOLDER", help="default: STUDY/report")
    report.set_defaults(run=_report)


def _add_create(create: argparse.ArgumentParser) -> None:
    add = create.add_argument
    add("list", type=Path, metavar="LIST", help="CSV or xlsx with image,x,y,z (LPS mm), and perhaps id, patient, type")
    add("--out", type=Path, required=True, metavar="STUDY", help="a new folder, for you and not for the readers")
    add(
        "--mode",
        type=str.lower,
        choices=[mode.value for mode in Mode],
        default=Mode.BLINDED.value,
        help="default: %(default)s",
    )
    add("--balanced", action="store_true", help="all cases of the rarest reference type, and as many of each other")
    add("--per-type", type=int, metavar="N", help="a balanced sample with N of each type")
    add("--seed", type=int, default=0, help="for the sample, the orders and the intervals; default: 0")
    add("--reference", action="append", metavar="COLUMN", help="a column of labels, repeatable; default: type")
    add("--scans", type=Path, metavar="FOLDER", help="where the list's scans are, if not beside it")
    models = create.add_mutually_exclusive_group()
    models.add_argument(
        "--weights", action="append", metavar="FILE", help=f"a model's weights, repeatable; default: {_BUNDLED}"
    )
    models.add_argument("--no-model", action="store_true", help="readers and reference labels only; needs no torch")
    create.set_defaults(run=_create)


def _create(args: argparse.Namespace) -> int:
    from ..study.create import Design, create_study, model_name

    models = []
    for name in [] if args.no_model else args.weights or [_BUNDLED]:
        from ..analysis.analyzer import Analyzer

        weights = None if name == _BUNDLED else Path(name)
        models.append((model_name(weights), Analyzer(weights)))
    design = Design(Mode(args.mode), args.seed, args.balanced, args.per_type, args.reference or (), args.scans)
    study = create_study(args.list, args.out, design, models, Progress("scans"))
    print(f"Created {args.out}: {counted(len(study.cases), 'case')}, {study.mode}.")
    print(f"Reference labels: {', '.join(study.references) or 'none'}. Models: {', '.join(study.models) or 'none'}.")
    print("Keep this folder from the readers. They get the pack that `nodule-type study export` makes from it.")
    return 0


def _export(args: argparse.Namespace) -> int:
    from ..study.definition import Study
    from ..study.export import export_pack

    pack = export_pack(Study.load(args.study), args.out, Progress("scans"))
    cases = counted(len(pack.cases), "case")
    print(f"Exported {args.out}: {cases}, {pack.mode}. Readers open it in the module's study tab.")
    return 0


def _report(args: argparse.Namespace) -> int:
    from ..base.statistics import format_estimate
    from ..study.definition import Study
    from ..study.report import write_report

    analysis, page = write_report(Study.load(args.study), args.answers, args.out)
    readers, cases = counted(len(analysis.readers), "reader"), counted(len(analysis.study.cases), "case")
    print(f"{readers}, {cases}, {analysis.study.mode}.")
    for average in analysis.phases[0].averages:
        print(f"Mean kappa, {average.name}: {format_estimate(average.scores.kappa)}")
    print(*analysis.cautions(), f"Wrote {page}, and the tables beside it.", sep="\n")
    return 0
