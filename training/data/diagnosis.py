"""Reads whether a nodule is malignant, from LIDC-IDRI's diagnosis table."""

from __future__ import annotations

import re

from noduletype.base.values import DIAGNOSES, parse_diagnosis
from noduletype.errors import InputError

# Unknown, benign, primary lung cancer and metastasis. Note that 1 is benign here, and malignant in an `outcome`.
_LIDC_CODES = {"0": None, "1": False, "2": True, "3": True}


def parse_lidc_diagnosis(text: str) -> bool | None:
    """Read a diagnosis, or a code of LIDC-IDRI's diagnosis table. Returns None for the code for unknown."""
    if text.lower() in DIAGNOSES:
        return parse_diagnosis(text)
    code = re.sub(r"[.,]0+$", "", text)
    if code not in _LIDC_CODES:
        raise InputError(f"'{text}' is not benign, malignant or one of LIDC's codes 0 to 3.")
    return _LIDC_CODES[code]
