import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noduletype.errors import InputError
from noduletype.study.answer_sheet import AnswerSheet
from noduletype.study.own_questions import TypedQuestion
from noduletype.study.protocol import ReadingProtocol
from noduletype.study.questions import BUILT_IN, TYPE

QUESTIONS = (TYPE, TypedQuestion("lung-rads", required=False).question(), BUILT_IN["probability"], BUILT_IN["diameter"])


def press(sheet, keys):
    """Press keys, with > for Enter and < for Backspace. Return whether the last one completes the sheet."""
    for key in keys:
        is_complete = sheet.confirm() if key == ">" else not sheet.step_back() if key == "<" else sheet.press(key)
    return is_complete


def test_every_kind_of_question_is_answered_with_digits_and_enter():
    sheet = AnswerSheet(QUESTIONS)
    assert not press(sheet, "93" + "5" + "79<5>" + "12,5")
    assert press(sheet, ">")
    assert sheet.values == {"type": "part-solid", "lung-rads": "4B", "probability": 75, "diameter": 12.5}


def test_an_optional_question_is_passed_over_and_a_required_one_comes_back():
    sheet = AnswerSheet(QUESTIONS)
    with pytest.raises(InputError, match="needs an answer"):
        press(sheet, "1>>8>")
    assert sheet.question.name == "probability"
    assert press(sheet, "0>>") and sheet.values == {"type": "solid", "probability": 0, "diameter": 8}


def test_what_is_not_a_nodule_needs_no_diameter():
    sheet, protocol = AnswerSheet(QUESTIONS), ReadingProtocol(questions=QUESTIONS)
    assert press(sheet, "7>0>>") and protocol.checked(sheet.values) == {"type": "not a nodule", "probability": 0}
    with pytest.raises(InputError, match="Measure the longest"):
        protocol.checked({**sheet.values, "type": "solid"})


def test_a_number_that_is_not_allowed_is_dropped_and_the_question_stays():
    sheet = AnswerSheet(QUESTIONS)
    with pytest.raises(InputError, match="from 0 to 100, not 150\\."):
        press(sheet, "1>150>")
    assert (sheet.question.name, sheet.value, sheet.typed) == ("probability", None, "")


def test_a_typed_diameter_replaces_the_caliper():
    sheet = AnswerSheet(QUESTIONS[-1:])
    sheet.measure(((0, 0, 0), (3, 4, 0)))
    assert sheet.value == 5 and sheet.note.calipers
    assert press(sheet, "6>") and (sheet.value, sheet.note.calipers) == (6, {})


def test_options_that_are_digits_are_their_own_keys():
    sheet = AnswerSheet((TypedQuestion("grade", "scale", options="0|1|2").question(),))
    assert not press(sheet, "3") and press(sheet, "1") and sheet.value == "1"


@given(st.text("0123456789.,<>>>", max_size=40))
def test_whatever_is_pressed_a_complete_sheet_can_be_saved(keys):
    sheet = AnswerSheet(QUESTIONS)
    for key in keys:
        with contextlib.suppress(InputError):
            is_complete = press(sheet, key) and key != "<"
            if is_complete:
                break
    else:
        return
    assert ReadingProtocol(questions=QUESTIONS).checked(sheet.values) == sheet.values
