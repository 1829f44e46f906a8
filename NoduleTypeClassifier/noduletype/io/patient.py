"""Reads the patient's age and sex from the strings that DICOM holds."""

from __future__ import annotations

import re

from ..base.values import parse_date
from ..errors import InputError

_UNITS_PER_YEAR = {"": 1, "Y": 1, "M": 12, "W": 52, "D": 365}
_OLDEST_YEARS = 120


def age_and_sex(age: str, sex: str, birth_date: str = "", study_date: str = "") -> tuple[int | None, str | None]:
    """Work out the age in years and the sex, each None if unknown.

    They come from the tags (0010,1010), (0010,0040), (0010,0030) and (0008,0020).
    """
    years = _stated_years(age) or _years_between(birth_date, study_date)
    # Anonymisers leave 000Y, 999Y or a birth in 1900.
    return years if 0 < years <= _OLDEST_YEARS else None, {"F": "female", "M": "male"}.get(sex.strip().upper())


def _stated_years(age: str) -> int:
    match = re.fullmatch(r"(\d{1,3}) ?([YMWD]?)", age.strip().upper())
    return int(match[1]) // _UNITS_PER_YEAR[match[2]] if match else 0


def _years_between(birth_date: str, study_date: str) -> int:
    try:
        birth, study = parse_date(birth_date), parse_date(study_date)
    except InputError:
        return 0
    if birth.year <= 1901:
        return 0
    return study.year - birth.year - ((study.month, study.day) < (birth.month, birth.day))
