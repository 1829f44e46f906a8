"""The words in which the study tab speaks of questions, answers and a reader's progress."""

from __future__ import annotations

from slicer.i18n import tr as _

from noduletype.nodule_type import NoduleType
from noduletype.study.questions import StudyQuestion, Value
from noduletype.study.reading import Reading
from noduletype.study.terms import Label

from ..widgets.style import typeName


def labelName(label: Label) -> str:
    return _("Not a nodule") if label is Label.NOT_A_NODULE else typeName(NoduleType(label.value))


def questionTitle(question: StudyQuestion) -> str:
    builtIn = {
        "type": _("Type"),
        "malignancy": _("Malignancy"),
        "lung-rads": _("Lung-RADS"),
        "probability": _("Probability"),
        "diameter": _("Diameter"),
    }
    return builtIn.get(question.name, question.name[0].upper() + question.name[1:])


def answerText(question: StudyQuestion, value: Value) -> str:
    return labelName(Label(value)) if question.is_type else question.worded(value)


def headingText(reading: Reading) -> str:
    position, practice = reading.position, reading.practice_count
    if position is None:
        return _("Session finished") if reading.next_session_on else _("Finished")
    if position < practice:
        return _("Practice {number} of {total}").format(number=position + 1, total=practice)
    return _("Case {number} of {total}").format(number=position + 1 - practice, total=len(reading.order) - practice)


def promptText(reading: Reading) -> str:
    """Say what the reader can do now, where the question alone does not."""
    if reading.case is None:
        if opensOn := reading.next_session_on:
            text = _("Thank you. Keep this pack, and start it under the same name for the second session, from {date}.")
            return text.format(date=opensOn)
        done = _("Every case is answered and saved. Thank you. Give the organiser this file from the pack:")
        return f"{done}\n{reading.file.path.relative_to(reading.pack.folder)}"
    if reading.is_done:
        return _("Answered. You can still revise it.")
    if reading.awaits_revision:
        return _("Saved. Now keep or change your answer.")
    return _("This case is for practice, and does not count.") if reading.case.is_practice else ""


def feedbackText(reading: Reading) -> str:
    """Give the reference's answers to a practice case that the reader has answered."""
    known = [question for question in reading.pack.protocol.questions if question.name in reading.feedback]
    lines = [f"{questionTitle(each)}: {answerText(each, reading.feedback[each.name])}" for each in known]
    return "\n".join([_("The reference's answer"), *lines]) if lines else ""
