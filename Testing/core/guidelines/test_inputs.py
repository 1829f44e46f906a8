import csv
import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype import InputError
from noduletype.guidelines import INPUTS, Facts, parse_values, store_values


@pytest.mark.parametrize(
    ("name", "text", "stored"),
    [
        ("long_mm", " 7,5 mm", 7.5),
        ("count", "2.0", 2),
        ("sex", "F", "female"),
        ("lobe", "Right Upper Lobe", "right-upper"),
        ("lobe", "LLL", "left-lower"),
        ("type", "Part_Solid", "part-solid"),
        ("type", "ground glass", "non-solid"),
        ("earlier_category", "4a", "4A"),
        ("emphysema", "No", False),
        ("scan_date", "31.3.2025", "2025-03-31"),
    ],
)
def test_values_as_people_type_them(name, text, stored):
    values = parse_values({name: text, "a column of the user's": "x"})
    assert store_values(values) == {name: stored}
    assert parse_values(json.loads(json.dumps(store_values(values)))) == values
    assert INPUTS[name].parse(INPUTS[name].show(values[name])) == values[name]


@pytest.mark.parametrize("text", [None, "", " ", "NA", "unknown", "?"])
def test_empty_is_unknown(text):
    assert parse_values(dict.fromkeys(INPUTS, text)) == {}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"long_mm": 0}, "Long axis: 0 is not a number from 0.1 to 300 mm"),
        ({"long_mm": -4}, "Long axis"),
        ({"long_mm": float("inf")}, "not a number"),
        ({"count": 0}, "Nodule count"),
        ({"count": 1.5}, "whole number"),
        ({"volume_mm3": "1,200"}, "two ways"),
        ({"scan_date": "01/02/2025"}, "two ways"),
        ({"emphysema": "mild"}, "neither yes nor no"),
        ({"lobe": "left-middle"}, "lingula"),
        ({"long_mm": 5, "short_mm": 6}, "Short axis .* cannot exceed"),
        ({"long_mm": 5, "solid_mm": 6}, "Solid part .* cannot exceed"),
        ({"scan_date": date(2025, 1, 1), "earlier_date": date(2025, 1, 1)}, "before the scan date"),
        ({"new": True, "earlier_long_mm": 4}, "new nodule"),
    ],
)
def test_refusals_name_the_cause(values, words):
    with pytest.raises(InputError, match=words):
        Facts.of(values, confirmed=True)


def test_the_volume_of_every_real_nodule_fits_its_axes_unless_it_is_in_millilitres(shared):
    with (shared / "data" / "nodules.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["volume_mm3"]]
    assert len(rows) > 1000
    for row in rows:
        for axes in (["long_mm"], ["long_mm", "short_mm"]):
            values = {name: float(row[name]) for name in (*axes, "volume_mm3")}
            Facts.of(values, confirmed=True)
            with pytest.raises(InputError, match=r"mL|not a number from"):
                Facts.of({**values, "volume_mm3": values["volume_mm3"] / 1000}, confirmed=True)


@given(st.text(max_size=12) | st.text("0123456789.,-/e ", max_size=12))
def test_any_text_is_read_or_refused(text):
    for item in INPUTS.values():
        try:
            value = item.parse(text)
        except InputError as error:
            assert str(error).startswith(item.label)
        else:
            assert item.parse(item.store(value)) == value
