"""What holds of every guideline, on seeded random cases whose axes, volume and solid part are drawn independently."""

import json
import math
import os
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from core.guidelines.cases import TODAY
from noduletype import InputError, NoduleType
from noduletype.guidelines import GUIDELINES, INPUTS, ROW_COLUMNS, Facts, Kind, Urgency, assess
from noduletype.report import Review

CASES = int(os.environ.get("NODULETYPE_RULE_CASES", "300"))  # for each test
WORDS = [name for name, item in INPUTS.items() if item.kind in (Kind.YES_NO, Kind.CHOICE)]
SIZES = ("long_mm", "short_mm", "solid_mm", "volume_mm3")
IN_EVERY_SCOPE = {"setting": None, "age": 60, "known_cancer": None, "immunosuppressed": None}


def draw_values(random):
    """Draw a type, a size, and any other inputs. They may contradict each other."""
    values = {name: random.choice(INPUTS[name].choices or (False, True)) for name in WORDS}
    values = {name: value for name, value in values.items() if not INPUTS[name].rare or random.random() < 0.1}
    values.update(age=random.randint(15, 90), count=random.randint(1, 3), slice_mm=random.choice([1, 1, 5]))
    days = random.choice([30, 92, 184, 365, 560, 730, 1500, 1900]) + random.randint(-20, 20)
    values.update(scan_date=TODAY, earlier_date=TODAY - timedelta(days), new=random.random() < 0.1)
    long_mm = math.exp(random.uniform(math.log(2.5), math.log(40)))
    now = {
        "long_mm": long_mm,
        "short_mm": long_mm * random.uniform(0.4, 1),
        "solid_mm": long_mm * random.choice([0, random.random()]),
        "volume_mm3": long_mm**3 * random.uniform(0.05, 0.7),
    }
    values.update({name: round(size, 1) for name, size in now.items()})
    if not values["new"] and random.random() < 0.75:
        for name, size in now.items():
            values[f"earlier_{name}"] = round(size * random.choice([1, random.uniform(0.5, 1.3)]), 1)
        if random.random() < 0.2:
            values.update({f"baseline_{name}": round(size * random.uniform(0.7, 1), 1) for name, size in now.items()})
            values["baseline_date"] = values["earlier_date"] - timedelta(random.randint(60, 800))
    kept = ("type", random.choice(["long_mm", "volume_mm3"]))
    return {name: value for name, value in values.items() if name in kept or random.random() < 0.8}


def facts_of(values, confirmed=True):
    """Return the facts, or None if the values contradict each other."""
    try:
        return Facts.of(values, confirmed=confirmed)
    except InputError:
        return None


def cases(**fixed):
    """Yield a random source and values that do not contradict each other."""
    random, count = Random(0), 0
    while count < CASES:
        values = {**draw_values(random), **fixed}
        if facts_of(values):
            count += 1
            yield random, values


def advice_for(values):
    return assess(facts_of(values)).advice


def without_earlier_ct(values):
    return {name: value for name, value in values.items() if INPUTS[name].group.name != "EARLIER"}


def unchanged(values, days):
    """The same nodule, with the same sizes on an earlier CT."""
    same = {f"earlier_{name}": values.get(name) for name in SIZES}
    if values["type"] not in (NoduleType.PART_SOLID, NoduleType.NON_SOLID):
        same["earlier_solid_mm"] = None
    return {**without_earlier_ct(values), **same, "scan_date": TODAY, "earlier_date": TODAY - timedelta(days)}


def test_every_answer_names_its_guideline_and_its_rule_or_what_it_lacks():
    for random, values in cases():
        confirmed = random.random() < 0.5
        found = assess(replace(facts_of(values, confirmed), plausible_types=tuple(random.sample(list(NoduleType), 2))))
        for key, advice in found.advice.items():
            assert advice.line.startswith(GUIDELINES[key].title)
            assert (advice.rule and advice.follow_ups) if advice.given else advice.missing or not advice.applies, values
            assert advice.provisional == (advice.applies and not confirmed)
            assert not set(advice.missing) & set(found.facts.values), values
            assert not any(other.is_same_care(advice) for _, other in advice.alternatives)
            assert all(sentence in found.to_row()[key] for sentence in (advice.summary, *advice.details))
            if values.get("known_cancer") and advice.given and advice.urgency <= Urgency.CT_12_MONTHS:
                assert "oncology protocol" in advice.summary
        assert json.dumps(found.to_json(), allow_nan=False)
        assert tuple(found.to_row()) == ROW_COLUMNS


@pytest.mark.parametrize("name", SIZES)
def test_a_larger_size_or_solid_part_never_lightens_the_advice(name):
    for random, values in cases(**IN_EVERY_SCOPE):
        larger = {**values, name: round((values.get(name) or 0) * random.uniform(1, random.choice([1.3, 3])), 1)}
        if values.get(name) and facts_of(larger):
            before, after = advice_for(values), advice_for(larger)
            assert [key for key in GUIDELINES if after[key].urgency < before[key].urgency] == [], (values, larger[name])


@pytest.mark.parametrize("name", [f"earlier_{name}" for name in SIZES])
def test_more_growth_never_lightens_the_advice(name):
    for random, values in cases(**IN_EVERY_SCOPE):
        grown = {**values, name: round((values.get(name) or 0) * random.uniform(0.4, 1), 1)}
        if values.get(name) and facts_of(grown):
            before, after = advice_for(values), advice_for(grown)
            assert [key for key in GUIDELINES if after[key].urgency < before[key].urgency] == [], (values, grown[name])


def test_no_change_within_measuring_error_leads_to_work_up_by_itself():
    for random, values in cases(**IN_EVERY_SCOPE):
        nearly = unchanged(values, random.choice([30, 92, 365, 800]))
        for name in ("earlier_long_mm", "earlier_short_mm", "earlier_solid_mm"):
            if nearly[name] and nearly[name] > 1.5:
                nearly[name] -= random.uniform(0, 1.4)
        if nearly["earlier_volume_mm3"]:
            nearly["earlier_volume_mm3"] /= random.uniform(1, 1.24)
        if facts_of(nearly):
            same = unchanged(values, (TODAY - nearly["earlier_date"]).days)
            first_ct, unchanged_ct = advice_for(without_earlier_ct(values)), advice_for(same)
            for key, advice in advice_for(nearly).items():
                by_size_alone = max(first_ct[key].urgency, unchanged_ct[key].urgency)
                assert advice.urgency < Urgency.WORK_UP or by_size_alone >= Urgency.WORK_UP, (key, nearly)


def test_every_follow_up_of_an_unchanged_nodule_ends():
    for random, values in cases(**IN_EVERY_SCOPE, incomplete=None):
        if not 0 < values.get("long_mm", 0) <= 30:  # a mass is referred, not followed
            continue
        values = {"solid_mm": 0, **values}
        advice = advice_for(unchanged(values, 5 * 365))
        assert advice["fleischner"].urgency is advice["bts"].urgency is Urgency.NONE, values
        # Lung-RADS steps down one category a scan. Only a work-up ends 4B, or the 4X of a suspicious nodule.
        category, plain = random.choice(["3", "4A"]), {"spiculated": False, "suspicious": None, "other_finding": None}
        for _ in range(2):
            step = {**unchanged(values, 184), **plain, "earlier_category": category}
            category = advice_for(step)["lung_rads"].category
        assert category in ("1", "2") or values["type"] is NoduleType.SPICULATED, values


def test_an_unconfirmed_type_gets_no_less_than_any_plausible_type():
    for random, values in cases(solid_mm=None, spiculated=None):
        other = random.choice([kind for kind in NoduleType if kind is not NoduleType.SPICULATED])
        found = assess(replace(facts_of(values, confirmed=False), plausible_types=(other,)))
        is_solid = {other, values["type"]} & {NoduleType.CALCIFIED, NoduleType.PERIFISSURAL}
        for kind in [NoduleType.SOLID] if is_solid else [other]:
            small_solid_part = 0 if (values["type"], kind) == (NoduleType.NON_SOLID, NoduleType.PART_SOLID) else None
            plausible = assess(facts_of({**values, "type": kind, "solid_mm": small_solid_part}))
            assert all(found.advice[key].urgency >= plausible.advice[key].urgency for key in GUIDELINES), values
            assert (found.brock.high or 0) >= (plausible.brock.high or 0)


@pytest.mark.parametrize("name", ["sex", "risk_level", "emphysema", "family_history", "lobe", "count"])
def test_an_unknown_risk_factor_covers_every_answer(name):
    for _, values in cases(age=60):
        unknown, known = assess(facts_of({**values, name: None})), assess(facts_of(values))
        for key in GUIDELINES:
            before, after = unknown.advice[key], known.advice[key]
            assert before.urgency >= after.urgency, values
            assert before.is_same_care(after) or name in before.missing, values
        if known.brock.high is not None:
            assert unknown.brock.low - 1e-12 <= known.brock.low <= known.brock.high <= unknown.brock.high + 1e-12


def test_a_review_answers_and_refuses_as_the_risk_command_does():
    random = Random(0)
    for _ in range(CASES):
        values = draw_values(random)
        if random.random() < 0.2:
            values[random.choice(SIZES)] = random.uniform(1, 20)
        if facts := facts_of(values):
            assert Review.from_row(None, values).assess(values).to_json() == assess(facts).to_json()
        else:
            with pytest.raises(InputError):
                Review.from_row(None, values).assess(values)
