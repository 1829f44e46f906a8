import numpy as np
import pytest
from sklearn import metrics

from noduletype.evaluation.differences import judgement, paired_differences
from noduletype.evaluation.predictions import Predictions
from noduletype.evaluation.reference import NO_TYPE, NoduleLabels, Reference
from noduletype.evaluation.worst_cases import worst_cases
from noduletype.nodule_type import TYPES
from training.evaluation.fine_tuning import verdict

COUNT = 80
RNG = np.random.default_rng(0)
TRUTH, MALIGNANT = RNG.choice([0, 2, 5], COUNT), RNG.random(COUNT) < 0.4
BLANK = NoduleLabels("", "", NO_TYPE, *[np.nan] * 6, None, None, np.nan, None, False, 1.0, None)


def reference(patients=40):
    labels = [
        BLANK._replace(id=f"N{n}", patient=str(n % patients), type_index=TRUTH[n], long_mm=10, malignant=1.0 * bad)
        for n, bad in enumerate(MALIGNANT)
    ]
    return Reference(labels, [], is_outcome=True, fissures_are_model_labelled=False)


def answers(wrong=(), **columns):
    types = np.where(np.isin(np.arange(COUNT), wrong), 1, TRUTH)
    columns.update(zip((kind.column for kind in TYPES), np.eye(6)[types].T), is_nodule=1)
    rows = [{name: np.broadcast_to(values, COUNT)[n] for name, values in columns.items()} for n in range(COUNT)]
    return Predictions.from_rows(range(COUNT), rows)


def test_differences_are_paired_and_on_the_nodules_that_both_models_answered():
    scores = MALIGNANT + RNG.normal(0, 1, (2, COUNT))
    errors_mm = RNG.uniform(0, 20, COUNT)
    first = answers(range(8), score=scores[0], long_mm=10 + errors_mm)
    second = answers(range(24), score=np.r_[np.nan, scores[1, 1:]], long_mm=10.5 + errors_mm)
    found = paired_differences(reference(), first, second)
    assert found["accuracy"].difference.value == pytest.approx(-0.2)
    areas = [metrics.roc_auc_score(MALIGNANT[1:], each[1:]) for each in scores]
    assert found["auc"].difference.value == pytest.approx(areas[1] - areas[0])
    assert found["long_error_mm"].first.high > found["long_error_mm"].second.low  # only pairing shows this one
    assert [judgement(found[key]) for key in ("accuracy", "long_error_mm", "called_no_nodule")] == [
        *("worse", "worse", "the same")
    ]
    assert "dice" not in found


@pytest.mark.parametrize(
    ("before", "after", "patients", "expected"),
    [
        ((), range(30), 40, "made things worse: Accuracy"),
        (range(30), (), 40, "improved: Accuracy"),
        ((), [0], 40, "may have made things worse"),
        ((), range(30), 5, "may have made things worse"),
        ([3], [3], 40, "made no clear difference"),
    ],
)
def test_fine_tuning_is_judged_plainly(before, after, patients, expected):
    assert expected in verdict(paired_differences(reference(patients), answers(before), answers(after)))


def test_a_gain_does_not_hide_a_loss():
    text = verdict(paired_differences(reference(), answers(range(30), dice=0.8), answers(dice=0.7)))
    assert text.startswith("Fine-tuning made things worse: Dice. It improved: Accuracy")


def test_the_worst_cases_come_first_and_right_answers_are_none():
    cases = worst_cases(reference(), answers([7], long_mm=10 + np.arange(COUNT) % 50, score=np.arange(COUNT)))
    assert [case.id for case in cases["The most confident wrong types"]] == ["N7"]
    assert [case.id for case in cases["The largest errors in the long axis"]][:2] == ["N49", "N48"]
    assert cases["Malignant, with the lowest scores"][0].nodule == np.flatnonzero(MALIGNANT)[0]
    assert "The poorest outlines" not in cases and "Called “no nodule”" not in cases
