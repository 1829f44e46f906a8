"""The sections on single cases: those that observers dispute, and those on which the model urged caution."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from PIL import Image

from ....base.page import Html, join, pairs, table, tag
from ....imaging.pictures import data_uri
from ...definition import PICTURE_MM, Study, StudyCase, picture_path
from ...questions import StudyQuestion
from ...terms import Role
from ..analysis import Analysis
from ..observations import Observations, Scale
from ..summary import model_cautions
from .parts import note

GALLERY_SIZE = 12
_MOST_IDS = 12


def cautions(study: Study) -> Html:
    rows = [
        (model, sentence, ", ".join(ids[:_MOST_IDS]) + ", …" * (len(ids) > _MOST_IDS), len(ids))
        for model in study.models
        for sentence, ids in model_cautions(study, model)
    ]
    caption = "These cases stay in every figure, and also form a subgroup. cases.csv has each case's cautions."
    return (
        table(("Model", "Caution", "Which cases", "Cases"), rows, caption, numbers=slice(3, None)) if rows else Html()
    )


def gallery(analysis: Analysis) -> Html:
    phase, question = analysis.phases[0], analysis.questions[0].question
    cards = [_card(analysis, question, index) for index in most_disputed(phase.observations[question])[:GALLERY_SIZE]]
    if not cards:
        return tag("p", "No two observers differ on any case.")
    planes = f"Axial, coronal and sagittal, {PICTURE_MM} mm across, in a lung window."
    about = f"Answers on {question.name}, {phase.name}. {planes}"
    return join(note(about), tag("div", cards, class_="disputed"))


def most_disputed(observations: Observations) -> np.ndarray:
    """List the numbers of the cases on which observers differ.

    They are ranked by how much the readers and references differ, then by how many of those answered, and then by how
    much all differ, models included.
    """
    humans = observations.named(Role.READER, Role.REFERENCE)
    of_all = _disagreement(observations, list(observations.roles))
    ranking = np.lexsort((-of_all, np.isnan(observations.of(humans)).sum(0), -_disagreement(observations, humans)))
    return ranking[of_all[ranking] > 1e-12]


def _disagreement(observations: Observations, observers: list[str]) -> np.ndarray:
    """Compute, for each case, the share of its pairs of labels that differ or, on a scale, its answers' variance."""
    if observations.scale is not Scale.NOMINAL:
        return np.ma.masked_invalid(observations.of(observers)).var(0).filled(0)
    votes = observations.votes(observers)
    total = votes.sum(1)
    return (total**2 - (votes**2).sum(1)) / np.maximum(total * (total - 1), 1)


def _card(analysis: Analysis, question: StudyQuestion, index: int) -> Html:
    phase, case = analysis.phases[0], analysis.study.cases[index]
    observations, voters = phase.observations[question], defaultdict(list)
    for (name, role), value in zip(observations.roles.items(), observations.values[:, index]):
        if not np.isnan(value):
            probability = case.verdicts[name].probability if role is Role.MODEL and question.is_type else None
            answer = question.options[int(value)] if question.options else question.worded(value)
            voters[answer].append(name if probability is None else f"{name} ({probability:.0%})")
    votes = sorted(voters.items(), key=lambda item: -len(item[1]))
    trained = [name for name, was in case.trained_on.items() if was]
    comments = ((name, answers[case.id].comment) for name, answers in phase.answers.items() if case.id in answers)
    caption = tag(
        "figcaption",
        tag("strong", case.id),
        tag("span", f"in the training data of {', '.join(trained)}", class_="flag") if trained else None,
        pairs((label, ", ".join(names)) for label, names in votes),
        (tag("p", f"{name}: “{comment}”") for name, comment in comments if comment),
        (tag("p", f"{name}: {each}", class_="caution") for name, own in case.verdicts.items() for each in own.cautions),
    )
    return tag("figure", _picture(analysis.study, case), caption)


def _picture(study: Study, case: StudyCase) -> Html:
    try:
        with Image.open(picture_path(study.folder, case.id)) as picture:
            return tag("img", src=data_uri(picture), alt=f"Three planes through case {case.id}")
    except OSError:
        return tag("p", "This case's picture is missing from the study folder.", class_="warning")
