"""The guidelines' inputs as options, for `risk` and `compare`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from ..errors import InputError
from ..guidelines import INPUTS, Group, Input, Kind

_METAVARS = {Kind.NUMBER: "N", Kind.WHOLE: "N", Kind.YES_NO: "yes|no", Kind.DATE: "YYYY-MM-DD"}


def add_input_options(parser: argparse.ArgumentParser, groups: Sequence[Group]) -> None:
    sections = {group: parser.add_argument_group(group.value) for group in groups}
    for item in INPUTS.values():
        if item.group in groups:
            metavar = _METAVARS.get(item.kind) or "|".join(choice.value for choice in item.choices)
            described = f"{item.label}{f' in {item.unit}' if item.unit else ''}. {item.help}"
            sections[item.group].add_argument(item.option, metavar=metavar, help=described.replace("%", "%%"))


def given_inputs(args: argparse.Namespace, groups: Sequence[Group]) -> dict[str, Any]:
    """Return the values that were given, by input name. Raises InputError for a bad one."""
    values = {name: _value(item, getattr(args, name)) for name, item in INPUTS.items() if item.group in groups}
    return {name: value for name, value in values.items() if value is not None}


def _value(item: Input, text: str | None) -> object:
    if text and text.lower() == "nan":  # in a table an empty cell, but here a script's failed sum
        raise InputError(f"{item.option}: '{text}' is not a number. Leave the option out if it is unknown.")
    try:
        return item.parse(text)
    except InputError as error:
        raise InputError(str(error).replace(item.label, item.option, 1)) from None
