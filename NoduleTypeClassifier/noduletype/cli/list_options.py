"""What the commands that work through a list share: their options, and how a run is shown."""

from __future__ import annotations

import argparse
import itertools
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..batch.list_run import ListRun

_ERRORS_SHOWN = 5


def add_list_options(parser: argparse.ArgumentParser) -> None:
    add_scans_option(parser)
    parser.add_argument("--part", metavar="I/N", help="do only share I of N of the scans; give each its own --out")


def add_scans_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scans", type=Path, metavar="FOLDER", help="where the scans are; default: beside the list")


def print_first_errors(errors: Mapping[Any, str]) -> None:
    for entry, reason in itertools.islice(errors.items(), _ERRORS_SHOWN):
        print(f"Row {entry.id!r}: {reason}", file=sys.stderr)


def finish(run: ListRun[Any], out: Path, written: str) -> int:
    """Print the first errors of a finished run and what it has `written`, and return the exit status."""
    print_first_errors(run.errors)
    resumed = f", {run.resumed:,} resumed from an earlier run" if run.resumed else ""
    print(f"Wrote {out}: {written}, {len(run.errors):,} with an error{resumed}.")
    return int(bool(run.errors))
