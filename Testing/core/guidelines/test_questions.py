"""The nodule count's floor, and which facts and doubts bear on a whole scan's advice."""

from dataclasses import replace

import pytest

from core.guidelines.cases import case
from noduletype import NoduleType
from noduletype.case import Decision, Nodule, Place, Review, ScanRecord
from noduletype.guidelines import Question, open_questions, scan_advice

IN_SCOPE = {"setting": "incidental", "age": 60, "known_cancer": False, "immunosuppressed": False}


def questions(nodules, guideline=None):
    return open_questions(nodules, scan_advice(nodules, guideline), guideline)


def record_of(*kinds):
    record = ScanRecord()
    for kind in kinds:
        record.put(Nodule(Place((0, 0, 0), None, ()), Review(chosen_type=NoduleType(kind), typed={"long_mm": 7})))
    return record


def test_the_count_is_at_least_the_accepted_nodules_that_are_not_calcified():
    record = record_of("solid", "calcified", "solid")
    first, _, last = record.accepted
    assert record.marked_count == 2
    among_two = record.assessment(first)
    assert among_two.lead().text.startswith("CT at 3–6 months")

    record.put(replace(last, status=Decision.PROPOSED))
    alone = record.assessment(first)
    assert alone.lead().text.startswith("If single")
    assert (among_two.brock.low, among_two.brock.high < alone.brock.high) == (alone.brock.low, True)


@pytest.mark.parametrize(("typed", "used"), [(1, 3), (3, 3), (8, 8)])
def test_a_count_below_the_marked_nodules_is_raised(typed, used):
    record = record_of("solid", "solid", "solid")
    record.set_fact("count", typed)
    assert record.assessment(record.accepted[0]).facts.patient.count == used


def test_the_setting_is_asked_first_and_the_rest_of_the_scope_last():
    names = [question.name for question in questions([case("solid", 7)])]
    assert names == ["setting", "count", "risk_level", "age", "known_cancer", "immunosuppressed"]


def test_a_fact_is_not_asked_for_a_nodule_that_another_outranks():
    small = case("solid", 4, count=2, **IN_SCOPE)
    assert questions([small]) == [Question("risk_level")]
    assert questions([small, case("solid", 20, count=2, **IN_SCOPE)]) == []


def test_spiculation_is_asked_only_where_it_would_make_the_scan_4x():
    nodules = [case("solid", mm, setting="screening") for mm in (5, 7, 9)]
    assert questions(nodules, "lung_rads") == [Question("spiculated", (2, 1))]
    assert questions([*nodules, case("spiculated", 12, setting="screening")], "lung_rads") == []


def test_all_that_an_open_brock_risk_lacks_is_asked_though_no_one_answer_settles_it():
    names = {question.name for question in questions([case("solid", 12, age=60)], "bts")}
    assert {"sex", "emphysema", "family_history", "lobe", "count"} <= names


def test_a_nodule_without_a_size_is_asked_about_whatever_the_others_need():
    nodules = [case("spiculated", 20, setting="screening"), case("solid", setting="screening")]
    assert questions(nodules, "lung_rads") == [Question("long_mm", (1,))]


def test_only_a_doubt_that_would_change_the_scan_is_laid_on_its_nodule():
    nodules = [case("solid", mm, setting="screening") for mm in (5.5, 7.5, 8.2)]
    assert all(each.lead().doubts for each in nodules)
    assert scan_advice(nodules).doubts == {
        2: ("Within measuring error, a smaller size gives: Category 3. Low-dose CT in 6 months.",)
    }


def test_doubts_with_the_same_outcome_are_stated_once():
    nodule = case("spiculated", 8.2, confirmed=False, plausible=["non-solid", "perifissural"], setting="screening")
    (doubt,) = [each for each in scan_advice([nodule]).doubts[0] if "Category 2" in each]
    assert "non-solid" in doubt and "perifissural" in doubt
