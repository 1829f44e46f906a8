import math

import pytest

from core.guidelines.cases import LOW_BROCK, case

NAMES = ("age", "sex", "family_history", "emphysema", "long_mm", "kind", "lobe", "count", "spiculated")


@pytest.mark.parametrize(
    ("values", "logit", "probability"),
    [
        ((62, "F", 0, 0, 10, "solid", "left-lower", 4, 0), -3.058435, 0.044855),
        ((62, "M", 0, 0, 4, "solid", "right-middle", 1, 0), -6.542000, 0.001440),
        ((62, "M", 0, 0, 4, "solid", "right-lower", 4, 0), -6.789200, 0.001125),
        ((70, "F", 1, 1, 10, "part-solid", "right-upper", 2, 1), -0.264635, 0.434225),
        ((55, "M", 0, 0, 8, "solid", "lingula", 1, 0), -3.590795, 0.026836),
        ((68, "M", 0, 1, 15, "solid", "left-upper", 1, 1), -0.525596, 0.371545),
        ((68, "M", 0, 1, 15, "spiculated", "left-upper", 1, None), -0.525596, 0.371545),
        ((60, "F", 0, 0, 20, "non-solid", "left-lower", 3, 0), -1.583688, 0.170274),
        ((75, "F", 1, 1, 30, "solid", "right-upper", 1, 1), 1.860403, 0.865344),
    ],
)
def test_worked_examples(values, logit, probability):
    risk = case(**dict(zip(NAMES, values))).brock
    assert risk.value == pytest.approx(probability, abs=1e-6)
    assert math.log(risk.value / (1 - risk.value)) == pytest.approx(logit, abs=1e-6)
    assert (risk.low, risk.missing, risk.notes) == (risk.high, (), ())


def test_an_unknown_input_is_named_and_gives_the_range_of_its_answers():
    risk = case("solid", 10, **{**LOW_BROCK, "emphysema": None}).brock
    no, yes = (case("solid", 10, **{**LOW_BROCK, "emphysema": answer}).brock.value for answer in (False, True))
    assert (risk.value, risk.missing) == (None, ("emphysema",))
    assert (risk.low, risk.high) == pytest.approx((no, yes))
    assert risk.text == "2.6% to 3.5%"


@pytest.mark.parametrize(
    ("changes", "warned"),
    [
        *(({"age": age}, warned) for age, warned in ((49, True), (50, False), (75, False), (76, True))),
        *(({"long_mm": mm}, warned) for mm, warned in ((2.9, True), (3, False), (30, False))),
        ({"kind": "non-solid", "long_mm": 30.1}, True),
        ({"new": True}, True),
    ],
)
def test_it_warns_outside_the_range_that_it_was_fitted_on(changes, warned):
    risk = case(**{"long_mm": 10, **LOW_BROCK, **changes}).brock
    assert risk.value is not None
    assert bool(risk.notes) == warned


@pytest.mark.parametrize(
    ("changes", "scored"),
    [
        ({"kind": "calcified"}, False),
        ({"kind": "perifissural"}, False),
        ({"fat": True}, False),
        ({"age": 17}, False),
        ({"age": 18}, True),
        ({"long_mm": None, "volume_mm3": 300}, False),
        ({"kind": "calcified", "spiculated": True}, True),
        ({"kind": "perifissural", "long_mm": 10}, True),
        ({"kind": "perifissural", "earlier_long_mm": 5}, True),
    ],
)
def test_some_nodules_get_a_reason_in_place_of_a_number(changes, scored):
    risk = case(**{"long_mm": 8, **LOW_BROCK, **changes}).brock
    assert (risk.value is not None, risk.text.startswith("not given")) == (scored, not scored)


def test_a_risk_just_below_the_threshold_of_bts_is_not_shown_as_ten_percent():
    risks = [case("solid", mm / 100, **LOW_BROCK).brock for mm in range(1820, 1860)]
    assert {risk.value < 0.1 for risk in risks} == {True, False}
    assert all((risk.text == "10%") == (risk.value >= 0.1) for risk in risks)
