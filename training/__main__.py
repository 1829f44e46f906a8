"""Train, cross-validate and report on the nodule networks."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from noduletype.base.console import run_command
from noduletype.base.output import write_bytes
from noduletype.evaluation.reference import readers_beside
from noduletype.model.weights import BUNDLED, TRIPLET_NETWORKS

from . import detector
from .baselines import svm
from .data import lidc
from .data.splits import CROSS_VALIDATION, FOLD_COUNT
from .evaluation import clicks, report
from .lungs import commands as lung_commands
from .run import TrainingRun
from .settings import RunSettings


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    train = _add_run_parser(commands, "train", "train on a whole list and write a weights file", _train)
    train.add_argument("--bundle", action="store_true", help="also replace the weights that the extension ships")
    validate = _add_run_parser(
        commands, "cross-validate", "predict each fold with a model that never saw it", _validate
    )
    which = validate.add_mutually_exclusive_group()
    which.add_argument("--splits", type=int, choices=range(1, 5), default=4, help="each reports two of the 8 folds")
    which.add_argument(
        "--folds",
        type=int,
        nargs="+",
        choices=range(FOLD_COUNT),
        metavar="FOLD",
        help="only these folds' splits",
    )
    validate.add_argument("--quick", action="store_true", help="leave out off-centre, background and simulated clicks")
    validate.add_argument("--jobs", type=int, choices=range(1, 5), default=1, help="splits to run at the same time")
    report.add_parser(commands)
    clicks.add_parser(commands)
    lidc.add_parser(commands)
    lung_commands.add_parsers(commands)
    detector.add_parsers(commands)
    return run_command(parser, argv)


def _add_run_parser(commands: Any, name: str, summary: str, run: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("list", type=Path, help="CSV or xlsx with image, x, y, z (LPS mm), patient and type")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="the run's folder; resumed if it exists")
    parser.add_argument("--readers", type=Path, metavar="FILE", help="ratings (default: readers.csv beside the list)")
    parser.add_argument("--method", choices=[*TRIPLET_NETWORKS, *svm.METHODS], default="compact")
    parser.add_argument("--scans", type=Path, metavar="FILE", help="whole scans, as for the detector; needs marks")
    parser.add_argument("--marks", type=Path, metavar="FILE", help="all that radiologists marked, as for the detector")
    parser.add_argument("--samples", type=_count, metavar="N", help="for the view network or SVM")
    parser.add_argument("--samples-3d", type=_count, metavar="N", help="for the outline network")
    parser.add_argument("--pretrained", type=Path, metavar="FILE", help="ResNet-18, from which the view network starts")
    parser.add_argument("--start-from", metavar="FILE", help="weights to fine-tune, or the word 'bundled'")
    parser.add_argument("--precision", choices=["bfloat16"], help="train in mixed precision (default: float32)")
    parser.add_argument("--seed", type=_count, default=0)
    parser.add_argument("--device", help="cpu or cuda (default: CUDA where it works)")
    parser.set_defaults(run=run)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0")
    return int(text)


def _opened(args: argparse.Namespace) -> TrainingRun:
    readers = args.readers or readers_beside(args.list)
    start_from = args.start_from and (BUNDLED if args.start_from == "bundled" else Path(args.start_from))
    settings = RunSettings(
        args.list,
        readers,
        args.method,
        args.seed,
        args.samples,
        args.samples_3d,
        start_from,
        args.pretrained,
        args.precision,
        args.scans,
        args.marks,
    )
    return TrainingRun(settings, args.out, args.device)


def _train(args: argparse.Namespace) -> int:
    path = _opened(args).train_on_all()
    print(f"Wrote {path}")
    if args.bundle:
        for suffix in (".npz", ".json"):
            write_bytes(BUNDLED.with_suffix(suffix), path.with_suffix(suffix).read_bytes())
        print(f"Replaced {BUNDLED}")
    return 0


def _validate(args: argparse.Namespace) -> int:
    splits = CROSS_VALIDATION[: args.splits]
    if args.folds:
        splits = tuple(split for split in splits if set(split.held_out) & set(args.folds))
    _opened(args).cross_validate(splits, stress=not args.quick, jobs=args.jobs)
    print(f"Done. For the figures: python -m training report {args.out} --out REPORT")
    return 0


if __name__ == "__main__":
    sys.exit(main())
