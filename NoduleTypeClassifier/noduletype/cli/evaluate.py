"""`nodule-type evaluate`: the model's figures on a list with reference labels."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.progress import Progress
from ..base.values import counted
from .list_options import add_scans_option, print_first_errors
from .model_options import add_device_option

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer

_BUNDLED = Path("bundled")


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="measure the model against your own types, sizes, outlines or outcomes",
        description="Measure the model on a list, with intervals and the worst cases in pictures.",
        epilog="References are the columns type, long_mm, short_mm, volume_mm3, outline, outcome, malignancy and "
        "diagnosis. Give whichever you have, and patient.",
    )
    parser.add_argument("list", type=Path, metavar="LIST.csv", help="as for batch, with reference labels")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="gets report.html and its data")
    parser.add_argument(
        "--weights",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="weights files, or the word 'bundled'; each is compared with the first",
    )
    parser.add_argument("--readers", type=Path, metavar="FILE", help="single readings; default: readers.csv, if there")
    parser.add_argument("--keep-training-scans", action="store_true", help="count scans that the weights trained on")
    add_scans_option(parser)
    add_device_option(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..evaluation.answering import answer_nodules
    from ..evaluation.differences import difference_lines
    from ..evaluation.figures import PAGE
    from ..evaluation.headline import aligned, headline
    from ..evaluation.reference import readers_beside
    from ..evaluation.validation import Validation, check_validation
    from ..io.nodule_list import read_nodule_list

    nodules = read_nodule_list(args.list, scans=args.scans)
    # Without the column `id`, rows are only numbered, and another list's readings would seem to match them.
    readers = args.readers or (readers_beside(args.list) if nodules.table.has("id") else None)
    check_validation(nodules, readers, args.out, must_match=bool(args.readers))
    models = _models(args.weights or [_BUNDLED], args.device)
    answered, errors = answer_nodules(nodules.entries, models, Progress("rows"))
    validation = Validation(answered, errors, readers, args.keep_training_scans)
    validation.write(args.out)

    figures = validation.figures
    print_first_errors(errors)
    print(f"{counted(figures['nodules'], 'nodule')} of {counted(figures['patients'], 'patient')}; 95% intervals.")
    for name, own in figures["models"].items():
        print(f"\n{name}, weights {own['weights']}\n{aligned(headline(own))}")
    for name, differences in figures["differences"].items():
        print(f"\nFrom {next(iter(models))} to {name}\n{aligned(difference_lines(differences))}")
    print("", *figures["cautions"], f"Report: {args.out / PAGE}", sep="\n")
    return int(bool(errors))


def _models(paths: Sequence[Path], device: str | None) -> dict[str, Analyzer]:
    """Load the weights, each under its file's name. Training gives all its files one name, so folders may be needed."""
    from ..analysis.analyzer import Analyzer

    namings = (
        [path.stem for path in paths],
        [Path(path.parent.name, path.stem).as_posix() for path in paths],
        [f"{path.stem} ({place})" for place, path in enumerate(paths, 1)],
    )
    names = next(names for names in namings if len(set(names)) == len(names))
    return {name: Analyzer(None if path == _BUNDLED else path, device) for name, path in zip(names, paths)}
