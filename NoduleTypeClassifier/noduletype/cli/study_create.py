"""`nodule-type study create`: checks a list of scans and points, and freezes it as a study."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.progress import Progress
from ..base.values import counted
from ..errors import InputError
from ..study.questions import BUILT_IN, TYPE
from ..study.terms import USUAL_WASHOUT_DAYS, Mode

if TYPE_CHECKING:
    from ..study.definition import Study
    from ..study.design import Design

_BUNDLED = "bundled"


def add_parser(steps: Any) -> None:
    create = steps.add_parser("create", help="check a list of scans and points, and freeze it as a study")
    add = create.add_argument
    add("list", type=Path, metavar="LIST", help="CSV or xlsx with image,x,y,z (LPS mm), and perhaps id, patient, type")
    add("--out", type=Path, required=True, metavar="STUDY", help="a new folder, for you and not for the readers")

    add = create.add_argument_group("cases").add_argument
    add("--scans", type=Path, metavar="FOLDER", help="where the list's scans are, if not beside it")
    add("--balanced", action="store_true", help="all cases of the rarest reference type, and as many of each other")
    add("--per-type", type=int, metavar="N", help="a balanced sample with N of each type")
    add("--practice", type=int, default=0, metavar="N", help="begin with N cases that do not count")
    add("--seed", type=int, default=0, help="for the sample, the orders and the intervals; default: 0")
    add("--as-listed", action="store_true", help="go on even if the points look wrong or a nodule is listed twice")

    add = create.add_argument_group("reading").add_argument
    modes = [mode.value for mode in Mode]
    add("--mode", type=str.lower, choices=modes, default=Mode.BLINDED.value, help="default: %(default)s")
    built_in = f"a built-in question, repeatable: {', '.join(BUILT_IN)}; default: {TYPE.name}"
    add("--ask", action="append", default=[], metavar="NAME", help=built_in)
    add("--questions", type=Path, metavar="FILE", help="a table of your own questions, asked after those of --ask")
    add("--optional", action="append", default=[], metavar="NAME", help="a question that may be left open, repeatable")
    add("--instructions", type=Path, metavar="FILE", help="plain text that readers see before their first case")
    add("--sessions", type=int, choices=(1, 2), help="with 2, each reader reads every case again in a new order")
    add("--washout", type=int, metavar="DAYS", help=f"between the two sessions; default: {USUAL_WASHOUT_DAYS}")

    analysis = create.add_argument_group("analysis")
    add = analysis.add_argument
    add("--reference", action="append", metavar="COLUMN", help="a column of labels, repeatable; default: type")
    add("--outcome", default="", metavar="COLUMN", help="a column of malignant or benign; default: outcome")
    add("--subgroup", action="append", metavar="COLUMN", help="a column to report by, repeatable")
    models = analysis.add_mutually_exclusive_group()
    models.add_argument(
        "--weights", action="append", metavar="FILE", help=f"a model's weights, repeatable; default: {_BUNDLED}"
    )
    models.add_argument("--no-model", action="store_true", help="readers and reference labels only; needs no torch")
    create.set_defaults(run=_create)


def _create(args: argparse.Namespace) -> int:
    from ..study.create import DoubtfulListError, create_study, model_name

    design = _design(args)
    design.protocol()  # to refuse a contradiction before torch is loaded
    models = []
    for name in [] if args.no_model else args.weights or [_BUNDLED]:
        from ..analysis.analyzer import Analyzer

        weights = None if name == _BUNDLED else Path(name)
        models.append((model_name(weights), Analyzer(weights)))
    try:
        study = create_study(args.list, args.out, design, models, Progress("scans"))
    except DoubtfulListError as error:
        raise InputError(f"{error} If they are as you want them, add --as-listed.") from None
    _describe(study, args.out)
    return 0


def _design(args: argparse.Namespace) -> Design:
    from ..io.tables import column_key
    from ..study.design import Design
    from ..study.own_questions import TypedQuestion, read_instructions, read_questions

    typed = [*map(TypedQuestion, args.ask), *(read_questions(args.questions) if args.questions else ())]
    typed = typed or [TypedQuestion(TYPE.name)]
    optional = {column_key(name): name for name in args.optional}
    if unasked := optional.keys() - {column_key(each.name) for each in typed}:
        raise InputError(f"--optional names {optional[min(unasked)]}, which is not asked. Add it with --ask.")
    typed = [each._replace(required=False) if column_key(each.name) in optional else each for each in typed]
    return Design(
        mode=Mode(args.mode),
        seed=args.seed,
        balanced=args.balanced,
        per_type=args.per_type,
        references=args.reference or (),
        scans=args.scans,
        questions=[each.question() for each in typed],
        instructions=read_instructions(args.instructions) if args.instructions else "",
        practice=args.practice,
        sessions=args.sessions,
        washout_days=args.washout,
        outcome=args.outcome,
        subgroups=args.subgroup or (),
        as_listed=args.as_listed,
    )


def _describe(study: Study, folder: Path) -> None:
    from ..study.contact_sheet import CONTACT_SHEET_FILE
    from ..study.summary import design_sentences, model_cautions

    print(f"Created {folder}: {counted(len(study.cases), 'case')}, {study.mode}.")
    print(*design_sentences(study), *model_cautions(study), sep="\n")
    print(f"Look through the cases in {folder / CONTACT_SHEET_FILE}.")
    print("Keep this folder from the readers. They get the pack that `nodule-type study export` makes from it.")
