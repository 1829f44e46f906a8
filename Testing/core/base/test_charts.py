from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype.base import charts, statistics
from noduletype.base.statistics import UNDEFINED, Bootstrap, Estimate

SVG = "{http://www.w3.org/2000/svg}"
NAME = "<script>A & B\x01"


def every_chart(values):
    bootstrap = Bootstrap(range(len(values)), resamples=20)
    limits = statistics.limits_of_agreement(values, bootstrap)
    positive = np.arange(len(values)) % 2
    return [
        charts.roc_chart([charts.Curve(NAME, statistics.roc_curve(positive, values))]),
        charts.bland_altman_chart(values, values, limits, NAME, "Difference"),
        charts.forest_chart([charts.ForestRow(NAME, limits.bias), charts.ForestRow("All", UNDEFINED, True)], "κ"),
        charts.calibration_chart([0.5], [bootstrap.share(positive)], NAME, "Observed"),
        charts.confusion_chart([[len(values), 0], [0, 0]], [NAME, "b"], "First", "Second"),
        charts.histogram_chart(values, [0, 1, 2], NAME, "Cases"),
    ]


@pytest.mark.parametrize("values", [[3.0], [0.0, 0.0], [0.2, 1.5, 0.7, 1e4], [np.nan, 1.0]])
def test_every_chart_is_a_whole_file_in_which_text_stays_text(values):
    for chart in every_chart(values):
        assert "<script>A & B" in [text.text for text in ElementTree.fromstring(chart).iter(f"{SVG}text")]
        assert "nan" not in chart


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5))
def test_an_axis_takes_in_its_values_with_a_few_distinct_ticks(values):
    axis = charts.Axis.spanning("", values)
    slack = 1e-6 * (axis.high - axis.low)
    assert axis.low - slack <= min(values) and max(values) <= axis.high + slack
    assert 2 <= len({name for _, name in axis.ticks}) == len(axis.ticks) <= 9


def test_a_point_lies_at_the_tick_of_its_value():
    chart = ElementTree.fromstring(charts.forest_chart([charts.ForestRow("Ann", Estimate(0.4, 0.1, 0.9))], "κ"))
    [dot] = chart.iter(f"{SVG}circle")
    assert [text.text for text in chart.iter(f"{SVG}text") if text.get("x") == dot.get("cx")] == ["0.4"]
