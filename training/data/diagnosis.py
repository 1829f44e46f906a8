"""Reads whether a nodule is malignant, from the words and codes that tables use for it."""

from __future__ import annotations

import re

from noduletype.base.values import parse_yes_no
from noduletype.errors import InputError

_WORDS = {"malignant": True, "cancer": True, "benign": False}
# Unknown, benign, primary lung cancer and metastasis. Note that 1 is benign here, and malignant in an `outcome`.
_LIDC_CODES = {"0": None, "1": False, "2": True, "3": True}


def parse_diagnosis(text: str) -> bool:
    """Read `malignant` or `cancer` as True, and `benign` as False."""
    if text.lower() not in _WORDS:
        raise InputError(f"'{text}' is neither benign nor malignant.")
    return _WORDS[text.lower()]


def parse_outcome(text: str) -> bool:
    """Read a diagnosis, or yes for malignant and no for benign."""
    return parse_diagnosis(text) if text.lower() in _WORDS else parse_yes_no(text)


def parse_lidc_diagnosis(text: str) -> bool | None:
    """Read a diagnosis, or a code of LIDC-IDRI's diagnosis table. Returns None for the code for unknown."""
    if text.lower() in _WORDS:
        return parse_diagnosis(text)
    code = re.sub(r"[.,]0+$", "", text)
    if code not in _LIDC_CODES:
        raise InputError(f"'{text}' is not benign, malignant or one of LIDC's codes 0 to 3.")
    return _LIDC_CODES[code]
