"""Reads numbers, dates and yes or no as people type them, whatever the machine's locale."""

from __future__ import annotations

import datetime
import math
import re
import reprlib
from collections.abc import Iterable

from ..errors import InputError

_UNKNOWN = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "unknown"}
# What programs write for an empty cell. The letter case counts: "none" is a finding, and Nat is a name.
MACHINE_BLANKS = ("nan", "NaN", "NaT", "<NA>", "None", "#N/A")
# A spreadsheet saves TRUE and FALSE in its own language.
_YES = {"yes", "y", "true", "1", "wahr", "vrai", "vero", "verdadero", "verdadeiro", "waar"}
_NO = {"no", "n", "false", "0", "falsch", "faux", "falso", "onwaar"}
DIAGNOSES = {"malignant": True, "cancer": True, "benign": False}
_MONTHS = "january february march april may june july august september october november december"
_LONGEST_VALUE = 64
_SIGNS = str.maketrans("−–－＋．，", "---+.,")

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[+−-]?\d+([.,])\d+")
_WHOLE_AS_FLOAT = re.compile(r"(\d+)[.,]0{1,2}")
_TIME_OF_DAY = re.compile(r"[t\s]\s*\d{1,2}:\d\d.*")


def is_unknown(text: str) -> bool:
    """Tell whether a cell is empty or says so, as in NA or ?."""
    return text.strip().lower() in _UNKNOWN or text.strip() in MACHINE_BLANKS


def without_zero_decimals(text: str) -> str:
    """Read 7.0 as 7, and leave other text alone. pandas writes whole numbers so once their column has a gap."""
    whole = _WHOLE_AS_FLOAT.fullmatch(text.strip())
    return whole[1] if whole else text


def parse_number(text: str, decimal_marks: str = "") -> float:
    """Read a finite number with a decimal point or comma, perhaps followed by mm or mm³.

    `decimal_marks` are those that the text's neighbours use. They settle whether 1,234 is about one.
    """
    bare = text.strip().lower().translate(_SIGNS)
    bare = re.sub(r"mm[3³]?$", "", bare).strip() if len(bare) <= _LONGEST_VALUE else ""
    if doubtful := _DECIMAL_OR_THOUSANDS.fullmatch(bare):
        mark = doubtful[1]
        if mark not in (decimal_marks or "."):
            whole, fraction = bare.split(mark)
            raise InputError(f"'{text}' can be read two ways. Write {whole}{fraction} or {whole}.{fraction}0.")
    elif grouped := _GROUPED.fullmatch(bare):
        bare = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if not _PLAIN.fullmatch(bare) or not math.isfinite(value := float(bare.replace(",", "."))):
        raise InputError(f"{reprlib.repr(text)} is not a number.")
    return value


def decimal_marks_in(cells: Iterable[str]) -> str:
    """Return the decimal marks that the cells use beyond doubt: "", ".", "," or both."""
    numbers = (number for number in map(_DECIMAL.fullmatch, cells) if number)
    return "".join({number[1] for number in numbers if not _DECIMAL_OR_THOUSANDS.fullmatch(number[0])})


def parse_date(text: str) -> datetime.date:
    """Read a date such as 2024-03-31, 20240331, 31.3.2024, 31/3/2024, 3/31/2024 or 31 March 2024.

    One that could mean two days, such as 01/02/2024, is refused.
    """
    bare = _TIME_OF_DAY.sub("", without_zero_decimals(text).strip().lower()[:_LONGEST_VALUE])
    bare = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", bare)
    readings = set()
    for year, month, day in _date_readings(bare):
        try:
            readings.add(datetime.date(int(year), int(month), int(day)))
        except ValueError:
            continue
    if len(readings) > 1:
        raise InputError(f"'{text}' can be read two ways. Write {min(readings)} or {max(readings)}.")
    if not readings:
        raise InputError(f"{reprlib.repr(text)} is not a date with a four-digit year. Write it like 2024-03-31.")
    return readings.pop()


def parse_yes_no(text: str) -> bool:
    word = without_zero_decimals(text).strip().lower()
    if word not in _YES | _NO:
        raise InputError(f"{reprlib.repr(text)} is neither yes nor no.")
    return word in _YES


def parse_diagnosis(text: str) -> bool:
    """Read `malignant` or `cancer` as True, and `benign` as False."""
    if text.lower() not in DIAGNOSES:
        raise InputError(f"'{text}' is neither benign nor malignant.")
    return DIAGNOSES[text.lower()]


def parse_outcome(text: str) -> bool:
    """Read a diagnosis, or yes for malignant and no for benign."""
    is_yes_or_no = without_zero_decimals(text).strip().lower() in _YES | _NO
    return parse_yes_no(text) if is_yes_or_no else parse_diagnosis(text)


def _date_readings(text: str) -> list[tuple[str, str, str]]:
    """List every (year, month, day) that the text could mean."""
    numbers = re.findall(r"\d+", text)
    words = re.findall(r"[a-z]{3,}", text)
    months = [str(n) for n, name in enumerate(_MONTHS.split(), 1) if len(words) == 1 and name.startswith(words[0])]
    if months and len(numbers) == 2:
        day, year = sorted(numbers, key=len)
        return [(year, months[0], day)] if len(year) == 4 else []
    if words or len(numbers) != 3:
        return []
    first, second, third = numbers
    if len(first) == 4:
        return [(first, second, third)]
    if len(third) != 4:
        return []
    return [(third, second, first)] if "." in text else [(third, second, first), (third, first, second)]


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def yes_no_unknown(value: bool | None) -> str:
    return {True: "yes", False: "no", None: "unknown"}[value]
