"""The `nodule-type` command. Each sub-command is a module here with `add_parser`, and imports heavy things in `run`."""

from __future__ import annotations

import argparse
import importlib
import re
import sys
from collections.abc import Sequence

from .. import __version__
from ..base.console import exit_on_termination, run_command

COMMAND_MODULES = ("classify", "find", "compare", "batch", "evaluate", "report", "demo", "risk", "study", "agreement")
_NEGATIVE_NUMBER = re.compile(r"-[.,]?\d[\d.,]*(e[+-]?\d+)?(mm)?[,;)\]]*", re.IGNORECASE)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 0, 1 if some rows of a list failed, or 2 for input that cannot be used."""
    argv = sys.argv[1:] if argv is None else list(argv)
    with exit_on_termination():
        return run_command(_parser(argv), [_as_value(word) for word in argv])


def _as_value(word: str) -> str:
    """Put a space before numbers such as -1e2 and -47,6, which argparse would otherwise take for options."""
    argparse_knows_it = re.fullmatch(r"-\d*\.?\d+", word)
    return f" {word}" if _NEGATIVE_NUMBER.fullmatch(word) and not argparse_knows_it else word


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nodule-type",
        description="Type, size and follow-up of lung nodules in CT. Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # A command that is named starts sooner without the imports of the others.
    for name in [name for name in COMMAND_MODULES if name in argv[:1]] or COMMAND_MODULES:
        importlib.import_module(f".{name}", __name__).add_parser(commands)
    return parser
