"""`nodule-type study`: its steps. Those that export and check a pack, and that manage the readers, are here."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ..base.progress import Progress
from ..base.values import counted
from ..errors import InputError
from . import study_create, study_report


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("study", help="set up an observer study, or report on one")
    steps = parser.add_subparsers(title="steps", metavar="STEP", required=True)
    study_create.add_parser(steps)

    export = steps.add_parser("export", help="make the pack that readers open in Slicer")
    export.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")
    export.add_argument("--out", type=Path, required=True, metavar="PACK", help="a new folder")
    extent = export.add_mutually_exclusive_group()
    extent.add_argument("--crop", type=float, metavar="MM", help="keep only a cube this wide round each nodule")
    extent.add_argument("--whole", action="store_true", help="keep whole scans, face included; default: the chest")
    export.set_defaults(run=_export)

    check = steps.add_parser("check", help="check that a copy of a pack is complete and unchanged")
    check.add_argument("pack", type=Path, metavar="PACK", help="the pack's folder")
    check.set_defaults(run=_check)

    readers = steps.add_parser("readers", help="list the readers, or leave one out of the analysis")
    readers.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")
    readers.add_argument("answers", type=Path, nargs="*", metavar="ANSWERS", help="as for report")
    change = readers.add_mutually_exclusive_group()
    change.add_argument("--leave-out", metavar="NAME", help="keep this reader out of every later report")
    change.add_argument("--take-back", metavar="NAME", help="undo --leave-out")
    readers.add_argument("--reason", default="", metavar="TEXT", help="for --leave-out; the report states it")
    readers.set_defaults(run=_readers)

    study_report.add_parser(steps)


def _export(args: argparse.Namespace) -> int:
    from ..study.definition import Study
    from ..study.export import PackCrop, export_pack, pack_summary

    study, crop = Study.load(args.study), PackCrop(args.crop, args.whole)
    pack = export_pack(study, args.out, Progress("scans"), crop)
    cases = counted(len(study.cases), "case")
    print(f"Exported {args.out}: {cases}, {pack.mode}. Readers open it in the module's study tab.")
    print(*pack_summary(study, pack, crop), sep="\n")
    return 0


def _check(args: argparse.Namespace) -> int:
    from ..study.pack import Pack

    pack = Pack.load(args.pack)
    if problems := list(pack.problems()):
        raise InputError("\n".join(problems))
    if pack.checksums is None:
        print(f"{args.pack} is complete. It is from an earlier release, and has no checksums.")
    else:
        print(f"{args.pack} is complete and unchanged.")
    return 0


def _readers(args: argparse.Namespace) -> int:
    from ..study.collect import collect_readers, leave_out, take_back
    from ..study.definition import Study

    study = Study.load(args.study)
    readers = collect_readers(study, args.answers)
    if args.leave_out is not None:
        leave_out(study, readers.named(args.leave_out), args.reason)
    elif args.take_back is not None:
        take_back(study, readers.named(args.take_back))
    readers = collect_readers(study, args.answers)
    for reader in readers.all:
        print(f"{reader.name}: {reader.progress(study)}.")
    print(f"{counted(len(readers.included), 'reader')} in the analysis.", *readers.cautions(), sep="\n")
    return 0
