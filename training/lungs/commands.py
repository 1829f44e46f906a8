"""Measure how well the lungs, side and lobe are found."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from noduletype.errors import InputError

from . import fissure_figures, lobe_figures, lung_figures
from .lobe_masks import read_patient


def add_parsers(commands: Any) -> None:
    lobes = commands.add_parser("lobes", help="fit the rule that names lobes, and measure it out of fold")
    lobes.add_argument("masks", type=Path, nargs="+", metavar="MASK", help="a patient's lobes, numbered 1 to 5")
    lobes.add_argument("--cubes", type=Path, metavar="LIST", help="CSV with image and patient: CT to find fissures in")
    lobes.set_defaults(run=_lobes)
    lungs = commands.add_parser("lungs", help="measure finding the lungs, also in hard cases")
    lungs.add_argument("scans", type=Path, nargs="+", metavar="SCAN", help="a whole chest CT")
    lungs.add_argument("--marks", type=Path, required=True, help="CSV with image (the scan's name), x, y, z and kind")
    lungs.set_defaults(run=_lungs)


def _lobes(args: argparse.Namespace) -> int:
    if len(args.masks) < lobe_figures.FOLDS:
        raise InputError(f"Give the masks of at least {lobe_figures.FOLDS} patients, one for each fold.")
    patients = [read_patient(path) for path in sorted(args.masks)]
    rules = lobe_figures.rules_out_of_fold(patients)
    print(*lobe_figures.report(patients, rules), sep="\n")
    if args.cubes:
        print(fissure_figures.in_cubes(args.cubes, patients, rules))
    return 0


def _lungs(args: argparse.Namespace) -> int:
    for line in lung_figures.report(args.scans, args.marks):
        print(line, flush=True)
    return 0
