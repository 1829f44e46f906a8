"""The options that choose the model, which `classify`, `find` and `batch` share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..analysis.analyzer import Analyzer


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, metavar="FILE", help="a weights file in place of the bundled one")
    add_device_option(parser)


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: CUDA where it works, else the CPU")


def add_insist_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--insist", action="store_true", help="give a type even where the model finds no nodule")


def add_same_patient_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--same-patient", action="store_true", help="compare even if the scans seem to be of two people"
    )


def load_analyzer(args: argparse.Namespace) -> Analyzer:
    from ..analysis.analyzer import Analyzer

    return Analyzer(args.weights, args.device)
