"""`nodule-type risk`: risk and follow-up from typed values, with no scan and no torch."""

from __future__ import annotations

import argparse
import json
import shutil
import textwrap
from collections.abc import Iterable

from ..errors import InputError
from ..guidelines import INPUTS, Assessment, Facts, Group, assess, brock
from .input_options import add_input_options, given_inputs

_GROUPS = (Group.NODULE, Group.PATIENT, Group.EARLIER)


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "risk",
        help="risk and guideline follow-up from typed values",
        usage="%(prog)s --type TYPE (--long-mm N | --volume-mm3 N) [option ...] [--json]",
        description="Brock risk and each guideline's advice for one nodule. What you leave out is unknown, never "
        "'no'. The type counts as confirmed. With no earlier size the scan is a baseline.",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_input_options(parser, _GROUPS)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    facts = Facts.of(given_inputs(args, _GROUPS), confirmed=True)
    _require_enough(facts)
    assessment = assess(facts)
    if assessment.refusal:
        raise InputError(f"--age: {assessment.refusal}")
    print(json.dumps(assessment.to_json(), indent=2) if args.json else "\n\n".join(_paragraphs(assessment)))
    return 0


def _require_enough(facts: Facts) -> None:
    if facts.nodule.type is None and not facts.earlier.resolved:
        raise InputError(f"Give --type: {', '.join(choice.value for choice in INPUTS['type'].choices)}.")
    if not facts.nodule.is_measured and not facts.earlier.resolved:
        raise InputError("Give the nodule's size with --long-mm or --volume-mm3.")


def _paragraphs(assessment: Assessment) -> Iterable[str]:
    risk = assessment.brock
    yield _paragraph(f"{brock.TITLE}: {risk.text}", risk.details)
    if assessment.growth:
        yield _paragraph(f"Since the earlier CT: {assessment.growth.text}", ())
    for advice in assessment.advice.values():
        yield _paragraph(advice.heading, (advice.summary, *assessment.details(advice)))
    if assessment.missing:
        yield _paragraph("To narrow this down, add", [" ".join(INPUTS[name].option for name in assessment.missing)])


def _paragraph(heading: str, lines: Iterable[str]) -> str:
    width = min(shutil.get_terminal_size((120, 0)).columns, 120)
    wrapper = textwrap.TextWrapper(width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join([heading, *map(wrapper.fill, lines)])
