import pytest

from core.guidelines.cases import LOW_BROCK, case
from noduletype.guidelines import GUIDELINES, Advice, Guideline, Urgency, scan_advice

SCREENING = {"setting": "screening", "spiculated": False}


def test_with_nothing_entered_the_advice_is_conditional_and_names_what_is_missing():
    advice = case("solid", 7, confirmed=False).lead()
    assert advice.heading == (
        "Fleischner 2017 (provisional), if incidental, aged 35 or more, no known cancer, immunocompetent"
    )
    assert "6–12 months" in advice.summary
    assert set(advice.missing) == {"setting", "age", "count", "risk_level", "known_cancer", "immunosuppressed"}


def test_a_reassuring_type_counts_only_once_confirmed():
    waiting, confirmed = (case("calcified", 9, confirmed=yes, **SCREENING).lead() for yes in (False, True))
    assert (waiting.category, waiting.if_confirmed.category, waiting.provisional) == ("4A", "1", True)
    assert waiting.doubts[0].startswith("Once the type is confirmed: Category 1")
    assert (confirmed.category, confirmed.if_confirmed, confirmed.provisional) == ("1", None, False)
    risk = case("non-solid", 9, confirmed=False, **LOW_BROCK).brock
    assert risk.if_confirmed.value == case("non-solid", 9, **LOW_BROCK).brock.value < risk.value


def test_another_plausible_type_is_named_while_it_would_change_unconfirmed_advice():
    def doubts(mm, confirmed):
        return case("solid", mm, confirmed=confirmed, plausible=["spiculated"], setting="screening").lead().doubts

    assert doubts(11, False)[0].startswith("Another plausible type, spiculated, gives: Category 4X")
    assert doubts(11, True) == doubts(4, False) == ()


@pytest.mark.parametrize(("kind", "mm", "other"), [("solid", 20, "spiculated"), ("calcified", 4, "solid")])
def test_another_category_with_the_same_care_is_no_doubt(kind, mm, other):
    assert case(kind, mm, confirmed=False, plausible=[other], setting="screening").lead().doubts == ()


def test_other_words_for_the_same_care_are_no_doubt():
    assert case("non-solid", 4, confirmed=False, count=1, risk_level="low").lead().doubts == ()


@pytest.mark.parametrize(
    ("mm", "words"), [(5.2, "larger size gives: Category 3"), (8.5, "smaller size gives: Category 3")]
)
def test_a_size_near_a_cut_off_is_pointed_out(mm, words):
    (sentence,) = case("solid", mm, **SCREENING).lead().would_change
    assert words in sentence


@pytest.mark.parametrize(
    ("values", "preferred", "title"),
    [
        ({}, "lung_rads", "Lung-RADS v2022"),
        ({"setting": "screening"}, "fleischner", "Lung-RADS v2022"),
        ({"setting": "screening"}, "bts", "BTS 2015"),
        ({"known_cancer": True, "age": 60}, None, "BTS 2015"),
        ({"setting": "incidental", "age": 10}, None, "Fleischner 2017"),
        ({}, "one that was removed", "Fleischner 2017"),
    ],
)
def test_the_preferred_guideline_leads_where_it_applies(values, preferred, title):
    assert case("solid", 7, **values).lead(preferred).guideline == title


def test_without_type_or_size_it_says_so():
    assert case(None).lead().text == "Needs a type and a size."
    assert case("solid").lead().missing[0] == "long_mm"


@pytest.mark.parametrize(
    ("kind", "values", "words"),
    [
        ("solid", {"earlier_volume_mm3": 50, "days": 90}, "Read as a baseline"),
        ("non-solid", {"solid_mm": 3}, "Taken as part-solid"),
        ("solid", {"solid_mm": 3}, "solid part was not used"),
        ("perifissural", {}, "only below 10 mm"),
        ("spiculated", {}, "Taken as spiculated"),
    ],
)
def test_an_input_that_the_rules_pass_over_is_pointed_out(kind, values, words):
    assert words in case(kind, 12, **values, **SCREENING).lead().notes[-1]


def test_a_listed_guideline_gets_the_same_care(monkeypatch):
    def advise(facts):
        return (
            Advice("None.", "calcified")
            if facts.nodule.type == "calcified"
            else Advice("CT.", "other", Urgency.CT_3_MONTHS)
        )

    monkeypatch.setitem(GUIDELINES, "local", Guideline("local", "Local 2025", "", (), advise))
    found = case("calcified", 7, confirmed=False)
    assert found.lead("local").line == "Local 2025 (provisional, as if solid): CT."
    assert found.to_json()["local"]["if_confirmed"]["advice"] == "None."


def test_the_most_suspicious_nodule_decides_and_need_not_be_the_largest():
    nodules = [
        case(kind, mm, **SCREENING) for kind, mm in (("non-solid", 25), ("solid", 9), ("solid", 12), ("calcified", 20))
    ]
    decisive = scan_advice(nodules)
    assert (decisive.index, decisive.advice.category, decisive.advice.provisional) == (2, "4A", False)
    assert scan_advice([]) is None


def test_confirming_one_nodule_does_not_promise_less_than_the_others_need():
    decisive = scan_advice([case("calcified", 20, confirmed=False, **SCREENING), case("solid", 7, **SCREENING)])
    assert (decisive.advice.category, decisive.advice.if_confirmed.category) == ("4B", "3")


def test_a_scan_names_the_doubts_of_any_nodule_that_would_change_its_advice():
    lesser = case("solid", 7, confirmed=False, plausible=["spiculated"], setting="screening")
    doubts = scan_advice([lesser, case("solid", 8.2, **SCREENING)], names=["A", "B"]).advice.doubts
    assert [sentence.split(". ")[0] for sentence in doubts] == [
        "For A, another plausible type, spiculated, gives: Category 4X",
        "For B, within measuring error, a smaller size gives: Category 3",
    ]
    assert scan_advice([case("solid", 8.2, **SCREENING)] * 2).advice.doubts == ()


def test_a_scan_is_provisional_while_any_nodule_is_and_names_the_unmeasured():
    decisive = scan_advice([case("solid", 9, **SCREENING), case("solid", confirmed=False, **SCREENING)])
    assert (decisive.index, decisive.advice.provisional, decisive.unassessed) == (0, True, (1,))


def test_a_count_that_is_unknown_or_below_the_nodules_assessed_is_pointed_out():
    assert "count" in scan_advice([case("solid", 7)] * 3).advice.missing
    assert "count is 1, but 3" in scan_advice([case("solid", 7, count=1)] * 3).advice.notes[-1]
