import datetime
import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype import InputError
from noduletype.base.values import parse_date, parse_number, parse_yes_no


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("-47,62", -47.62), (" +3. ", 3), ("−1.5e2", -150), ("0,125", 0.125), ("1.234", 1.234), ("9 mm", 9)],
        *[("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1\u202f234,5 mm³", 1234.5), ("1,234,567", 1234567)],
    ],
)
def test_numbers(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "1_0", "1,2,3", "12 34", "9 cm", "<4", "1-2"])
def test_not_numbers(text):
    with pytest.raises(InputError, match="not a number"):
        parse_number(text)


@pytest.mark.parametrize(("text", "marks"), [("1,234", ""), ("1,234", "."), ("1.234", ",")])
def test_a_mark_that_could_group_thousands_is_refused(text, marks):
    with pytest.raises(InputError, match=r"two ways\. Write 1234 or 1\.2340"):
        parse_number(text, marks)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_is_read_with_either_mark(value):
    assert parse_number(repr(value)) == parse_number(repr(value).replace(".", ","), ",") == value


@pytest.mark.parametrize(
    "text",
    [
        *["2024-03-31", "20240331", "20240331.0", "2024/3/31", "2024-03-31 00:00:00", "2024-03-31T08:15Z", "31.3.2024"],
        *["31/03/2024", "3/31/2024", "31 March 2024", "31-Mar-2024", "Mar 31st, 2024"],
    ],
)
def test_dates(text):
    assert parse_date(text) == datetime.date(2024, 3, 31)


@pytest.mark.parametrize(("text", "cause"), [("01/02/2024", "two ways"), ("3/31/24", "year"), ("2024-02-30", "not a")])
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_date(text)


@given(st.text("0123456789.,-−+e /:mart²٣", max_size=24))
def test_any_text_gives_a_value_or_a_refusal(text):
    with suppress(InputError):
        assert math.isfinite(parse_number(text))
    with suppress(InputError):
        assert isinstance(parse_date(text), datetime.date)


def test_yes_and_no_as_programs_write_them():
    assert [parse_yes_no(text) for text in ("True", "1.0", "1,00", "WAHR")] == [True] * 4
    assert [parse_yes_no(text) for text in ("FALSE", "0.0", "0,0", "FAUX")] == [False] * 4
