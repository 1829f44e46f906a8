"""The commands `detector`, which trains and scores the detector, and `detector-lists`, which prepares its data."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from noduletype.base.output import write_bytes
from noduletype.model.detector_weights import BUNDLED_DETECTOR

from ..data.splits import FOLD_COUNT
from .figures import describe
from .luna16 import write_lists
from .run import DEFAULT_SAMPLES, DetectorSettings, run_detector


def add_parsers(commands: Any) -> None:
    summary = "train the detector's four networks, and score each on the patients that it never saw"
    train = commands.add_parser("detector", help=summary, description=summary)
    train.add_argument("list", type=Path, help="the nodules: id, image, x, y, z (LPS mm), patient and type")
    train.add_argument("--scans", type=Path, metavar="FILE", help="whole scans (default: scans.csv beside the list)")
    train.add_argument("--marks", type=Path, metavar="FILE", help="all marks (default: marks.csv beside the list)")
    train.add_argument("--out", type=Path, required=True, metavar="RUN", help="the run's folder; resumed if it exists")
    train.add_argument("--samples", type=int, default=DEFAULT_SAMPLES, metavar="N", help="crops for each network")
    train.add_argument("--precision", choices=["float32", "bfloat16"], default="float32", help="for training")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument("--device", help="cpu or cuda (default: CUDA where it works)")
    train.add_argument(
        "--tuned-on",
        type=int,
        nargs="+",
        default=[],
        choices=range(FOLD_COUNT),
        metavar="FOLD",
        help="leave these folds out of the figures, because settings were chosen on them",
    )
    train.add_argument("--bundle", action="store_true", help="also replace the weights that the extension ships")
    train.set_defaults(run=_train)

    summary = "write the detector's scans.csv and marks.csv beside a training set that `lidc` made"
    lists = commands.add_parser("detector-lists", help=summary, description=summary)
    lists.add_argument("list", type=Path, help="the training set's nodules.csv")
    lists.add_argument("--download", type=Path, required=True, metavar="DIR", help="LIDC-IDRI's DICOM files")
    lists.add_argument("--luna16", type=Path, required=True, metavar="DIR", help="holds LUNA16's two annotation files")
    lists.add_argument("--scan-count", type=int, default=64, metavar="N", help="whole scans (default: %(default)s)")
    lists.set_defaults(run=_write_lists)


def _train(args: argparse.Namespace) -> int:
    scans, marks = args.scans or args.list.with_name("scans.csv"), args.marks or args.list.with_name("marks.csv")
    settings = DetectorSettings(args.list, scans, marks, args.samples, args.precision, args.seed)
    path, figures = run_detector(settings, args.out, args.device, args.tuned_on)
    print(describe(figures))
    print(f"Wrote {path}")
    if args.bundle:
        write_bytes(BUNDLED_DETECTOR, path.read_bytes())
        print(f"Replaced {BUNDLED_DETECTOR}")
    return 0


def _write_lists(args: argparse.Namespace) -> int:
    scan_count, mark_count = write_lists(args.list, args.download, args.luna16, args.scan_count)
    print(f"Wrote {scan_count} scans to scans.csv and {mark_count} marks to marks.csv, beside {args.list}.")
    return 0
