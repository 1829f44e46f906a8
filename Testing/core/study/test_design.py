import datetime
import hashlib
from collections import Counter

import pytest

from noduletype import __version__
from noduletype.errors import InputError
from noduletype.study import reading
from noduletype.study.collect import collect_readers
from noduletype.study.create import create_study
from noduletype.study.definition import Study
from noduletype.study.design import Design
from noduletype.study.own_questions import TypedQuestion, read_instructions, read_questions
from noduletype.study.plan import plan_reading
from noduletype.study.questions import BUILT_IN, TYPE, ModelOutput, QuestionKind, StudyQuestion
from noduletype.study.reading import Reading
from noduletype.study.summary import design_sentences
from noduletype.study.terms import Label, Mode
from study_samples import CAUTION, POINTS, edit_list, make_study, write_list

ALL_QUESTIONS = tuple(BUILT_IN.values())


def read_session(pack, clock, label=Label.SOLID):
    session = Reading(pack, "Ann")
    seen = []
    while session.case:
        seen.append((session.case.id, session.suggestion is not None))
        clock.answer(session, label)
    return session, seen


def test_a_table_of_questions_defines_own_ones_and_changes_built_in_ones(tmp_path):
    (tmp_path / "q.csv").write_text(
        "My questions\n"
        "Name;Kind;Question;Options;Required;Positive from;Model\n"
        "TYPE;;;Part solid: With a core of 2 mm or more.;;;\n"
        "Lung RADS;;;;no;4a;\n"
        'margin;Scale;What is its edge like?;"smooth: even | lobulated\nspiculated";yes;Spiculated;\n'
        "risk;rating;;;;12,5;score\n"
    )
    kind, category, margin, risk = (each.question() for each in read_questions(tmp_path / "q.csv"))
    assert kind.definitions == (*TYPE.definitions[:2], "With a core of 2 mm or more.", *TYPE.definitions[3:])
    assert (category.name, category.required, category.positive_from) == ("lung-rads", False, "4A")
    options, text = ("smooth", "lobulated", "spiculated"), "What is its edge like?"
    assert margin == StudyQuestion(
        "margin", QuestionKind.SCALE, text, options, ("even", "", ""), True, None, options[2]
    )
    assert (risk.text, risk.positive_from, risk.model_output) == ("risk", 12.5, ModelOutput.SCORE)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (TypedQuestion(" "), "needs a name"),
        (TypedQuestion("margin"), "needs a kind"),
        (TypedQuestion("margin", "essay"), "no kind of question"),
        (TypedQuestion("Type", "choice", options="a|b"), "kept for the built-in"),
        (TypedQuestion("x", "rating"), "list of cases uses this name"),
        (TypedQuestion("margin", "choice", options="smooth, rough"), r"2 to 10 options with \|"),
        (TypedQuestion("margin", "choice", options="a | A"), "there twice"),
        (TypedQuestion("margin", "rating", options="a | b"), "has no options"),
        (TypedQuestion("margin", "choice", options="a | b", positive_from="b"), "has no order"),
        (TypedQuestion("margin", "rating", model="size"), "a rating with its score"),
        (TypedQuestion("malignancy", options="6: Certain"), "no answer to malignancy"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        typed.question()


@pytest.mark.parametrize(("content", "message"), [(b"PK\3\4\0", "not plain"), (b"a" * 20_001, "limit")], ids=len)
def test_instructions_are_plain_text_of_a_limited_length(tmp_path, content, message):
    (tmp_path / "i.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_instructions(tmp_path / "i.txt")


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (Design(washout_days=7), "needs a second session"),
        (Design(mode=Mode.CROSSOVER, sessions=1), "a crossover has two"),
        (Design(questions=[TYPE, TYPE]), "Two questions are named type"),
        (Design(questions=[TypedQuestion("type", required=False).question()]), "must be required"),
        (Design(subgroups=["site"]), "no column named site"),
        (Design(outcome="biopsy"), "no column named biopsy"),
        (Design(practice=12), "none would count"),
        (Design(balanced=True, practice=7), "from the 6 cases that the sample leaves over"),
    ],
)
def test_choices_that_cannot_be_met_are_refused(tmp_path, design, message):
    with pytest.raises(InputError, match=message):
        create_study(write_list(tmp_path), tmp_path / "study", design)


def test_references_outcomes_and_subgroups_come_from_the_lists_columns(tmp_path):
    def add_columns(rows):
        cells = [("3,5", "4a", "7,25", "Malignant"), ("2.0", "", "NA", "no"), ("", "2", "9 mm", "")]
        for row, values in zip(rows, cells):
            row.update(zip(("Malignancy", "Lung-RADS", "long_mm", "Biopsy"), values))

    cases = edit_list(write_list(tmp_path, (3,)), add_columns)
    design = Design(questions=ALL_QUESTIONS, outcome="biopsy", subgroups=["Second Opinion"])
    study = create_study(cases, tmp_path / "study", design)
    assert Study.load(study.folder) == study and study.subgroups == ("second opinion",)
    assert {case.listed["id"]: (case.reference_values, case.outcome) for case in study.cases} == {
        "solid-0": ({"malignancy": "4", "lung-rads": "4A", "diameter": 7.25}, True),
        "solid-1": ({"malignancy": "2"}, False),
        "solid-2": ({"lung-rads": "2", "diameter": 9.0}, None),
    }
    edit_list(cases, lambda rows: rows[1].update(Malignancy="5.3"))
    with pytest.raises(InputError, match=r"line 3, column Malignancy: '5\.3' is no answer"):
        create_study(cases, tmp_path / "other", design)


@pytest.mark.parametrize(("own", "values"), [({}, {}), ({"input_long_mm": 6}, {"diameter": 6})])
def test_the_models_size_in_batch_results_is_no_reference(tmp_path, own, values):
    results = edit_list(write_list(tmp_path, (1,)), lambda rows: rows[0].update(own, p_solid=0.5, long_mm=9))
    [case] = create_study(results, tmp_path / "study", Design(questions=ALL_QUESTIONS)).cases
    assert case.reference_values == values


def test_columns_named_outcome_or_practice_may_mean_something_else(tmp_path):
    cases = edit_list(write_list(tmp_path), lambda rows: [row.update(outcome="alive", practice="Elm") for row in rows])
    study = create_study(cases, tmp_path / "study", Design())
    assert (len(study.cases), study.reference_columns, {case.outcome for case in study.cases}) == (12, {}, {None})
    rated = create_study(cases, tmp_path / "rated", Design(questions=[BUILT_IN["malignancy"]]))
    assert [any("no ROC" in each for each in design_sentences(one)) for one in (study, rated)] == [False, True]
    edit_list(cases, lambda rows: [row.update(outcome="benign") for row in rows[1:]])
    with pytest.raises(InputError, match="line 2, column outcome"):
        create_study(cases, tmp_path / "other", Design())


def test_the_study_records_its_origin_and_the_pack_has_the_models_size_score_and_cautions(tmp_path):
    study, pack = make_study(tmp_path, mode=Mode.ASSISTED, instructions=" Look closely. ")
    assert study.record.list_sha256 == hashlib.sha256((tmp_path / "data" / "list.csv").read_bytes()).hexdigest()
    age = datetime.datetime.now(datetime.timezone.utc) - datetime.datetime.fromisoformat(study.record.created)
    assert study.record.software_version == __version__ and abs(age.total_seconds()) < 3600
    shown = next(case.suggestion for case in pack.cases.values() if case.point_lps == POINTS[1])
    assert (shown.long_mm, shown.score, shown.cautions) == (8.3, 62.2, (CAUTION,))
    assert pack.protocol.instructions == "Look closely."


def test_practice_cases_come_first_give_feedback_and_do_not_count(tmp_path, clock):
    study, pack = make_study(tmp_path, practice=2)
    assert len(study.cases) == 10
    assert not {case.patient for case in study.cases} & {case.patient for case in study.practice_cases}
    session = Reading(pack, "Ann")
    for case in study.practice_cases:
        assert (session.case.id, session.feedback) == (case.id, {})
        clock.answer(session, Label.SOLID)
        assert session.feedback == {"type": case.listed["type"]}
        session.forward()
    clock.answer(session, Label.SOLID)
    assert not any(pack.cases[case.id].feedback for case in study.cases)
    [reader] = collect_readers(study, [pack.folder]).included
    assert [answer.case for answer in reader.answers] == [session.order[2]] and len(reader.practice_answers) == 2


def test_practice_leaves_a_sample_balanced_and_the_list_can_name_its_cases(tmp_path):
    cases = edit_list(write_list(tmp_path, (3, 3, 2)), lambda rows: rows[0].update(practice="yes"))
    study = create_study(cases, tmp_path / "study", Design(balanced=True, practice=1))
    assert sorted(Counter(case.listed["type"] for case in study.cases).values()) == [2, 2, 2]
    assert "solid-0" in [case.listed["id"] for case in study.practice_cases] and len(study.practice_cases) == 2


def test_the_second_session_opens_after_the_wash_out_and_shows_no_earlier_answer(tmp_path, clock, monkeypatch):
    study, pack = make_study(tmp_path, sessions=2, washout_days=14)
    first, first_order = read_session(pack, clock)
    opens_on = first.next_session_on
    assert (opens_on - reading.today()).days in (13, 14)  # 13 if midnight has just passed
    monkeypatch.setattr(reading, "today", lambda: opens_on - datetime.timedelta(1))
    with pytest.raises(InputError, match=f"The second opens on {opens_on}"):
        Reading(pack, "Ann")
    monkeypatch.setattr(reading, "today", lambda: opens_on)
    assert Reading(pack, "Ann").last_answer is None
    second, second_order = read_session(pack, clock, Label.CALCIFIED)
    assert sorted(second_order) == sorted(first_order) and second_order != first_order
    assert second.next_session_on is None and Reading(pack, "Ann").case is None
    [reader] = collect_readers(study, [pack.folder]).included
    for repeat, label in ((1, "solid"), (2, "calcified")):
        assert [answer.label for answer in reader.last_answers(False, repeat).values()] == [label] * 12


def test_in_a_crossover_each_case_is_read_once_with_the_model_and_once_without(tmp_path, clock):
    study, pack = make_study(tmp_path, mode=Mode.CROSSOVER, washout_days=0)
    first, second = (dict(read_session(pack, clock)[1]) for _ in range(2))
    assert all(first[case.id] != second[case.id] for case in study.cases)
    assert 4 <= sum(first.values()) <= 8
    assert next(iter(first.values())) != next(iter(second.values()))
    [reader] = collect_readers(study, [pack.folder]).included
    expected = {(case, seen, number) for number, each in enumerate((first, second), 1) for case, seen in each.items()}
    assert {(answer.case, answer.model_seen, answer.session) for answer in reader.answers} == expected


def test_the_second_order_is_new_even_with_two_cases(tmp_path):
    _, pack = make_study(tmp_path, sessions=2, practice=10)
    for seed in "abcdefgh":
        *_, one, two, three, four = (step.case for step in plan_reading(pack, seed))
        assert (one, two) == (four, three)
