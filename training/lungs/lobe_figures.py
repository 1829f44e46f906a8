"""Fits the rule that names a lobe from position, and measures it out of fold by patient."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from noduletype.analysis.lobes import Fissure, FissurePlane, LobeRule, lobe_probabilities, position_in_lung
from noduletype.analysis.location import location_in_lungs
from noduletype.base.geometry import as_point
from noduletype.location import Lobe, Location, Side

from .lobe_masks import LABELS, LobePatient

FOLDS = 8
_WANTED_ACCURACY = 0.98  # on the fitted patients, which leaves room for 97% on others
_THRESHOLDS = np.arange(80, 100) / 100
_MIN_NAMED_SHARE = 0.02  # of a lung; the accuracy of a smaller part says little
_TESTED_POINTS = 600


def fit_rule(patients: Sequence[LobePatient]) -> LobeRule:
    """Fit the three planes, then give each lobe the lowest threshold at which it is right often enough."""
    samples = {side: _samples(patients, side) for side in Side}
    (left, left_lobes), (right, right_lobes) = samples[Side.LEFT], samples[Side.RIGHT]
    is_lower = right_lobes == Lobe.RIGHT_LOWER.value
    planes = {
        Fissure.LEFT_OBLIQUE: _plane(left, left_lobes == Lobe.LEFT_LOWER.value),
        Fissure.RIGHT_OBLIQUE: _plane(right, is_lower),
        Fissure.HORIZONTAL: _plane(right[~is_lower], right_lobes[~is_lower] == Lobe.RIGHT_MIDDLE.value),
    }
    rule = LobeRule(planes, min_probability={})
    thresholds = {
        lobe: _threshold(probability, lobes == lobe.value)
        for side, (positions, lobes) in samples.items()
        for lobe, probability in lobe_probabilities(rule.beyond(side, positions)).items()
    }
    return replace(rule, min_probability=thresholds)


def rules_out_of_fold(patients: Sequence[LobePatient]) -> dict[str, LobeRule]:
    """Return, by each patient's name, a rule fitted without that patient's fold."""
    rules = [fit_rule([p for n, p in enumerate(patients) if n % FOLDS != fold]) for fold in range(FOLDS)]
    return {patient.name: rules[n % FOLDS] for n, patient in enumerate(patients)}


def report(patients: Sequence[LobePatient], rules: Mapping[str, LobeRule]) -> Iterator[str]:
    """Yield the lines of the figures for position alone, and of the rule fitted to all patients."""
    by_patient = [
        [
            (lobe, location_in_lungs(patient.lungs, as_point(point_lps), rule=rules[patient.name]))
            for lobe, point_lps in zip(patient.lobes, patient.points_lps[:_TESTED_POINTS])
        ]
        for patient in patients
    ]
    answers = [answer for patient in by_patient for answer in patient]
    located = [(lobe, location) for lobe, location in answers if location]
    yield f"{len(patients)} patients, {len(answers)} points, {len(answers) - len(located)} called outside"
    yield f"side correct: {np.mean([location.side is Side.of(lobe) for lobe, location in located]):.2%}"
    groups = {"all": answers} | {side.value: [a for a in answers if Side.of(a[0]) is side] for side in Side}
    for name, group in groups.items():
        named, correct = _counts(group)
        yield f"{name}: lobe named for {named / len(group):.1%}, correct {correct / named:.1%}"
    for lobe in LABELS.values():
        named, correct = _counts([answer for answer in located if answer[1].lobe is lobe])
        yield f"called {lobe.value}: {named} points" + (f", correct {correct / named:.1%}" if named else "")
    among = [lobe in location.candidates for lobe, location in located if location.lobe is None]
    yield f"not named, but among the two candidates: {np.mean(among):.1%}"
    counts = np.array([_counts(patient) for patient in by_patient])
    drawn = counts[np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))].sum(1)
    low, high = np.percentile(drawn[:, 1] / drawn[:, 0], [2.5, 97.5])
    yield f"95% interval over patients: {low:.1%} to {high:.1%}; worst patient {min(counts[:, 1] / counts[:, 0]):.1%}"
    yield f"fitted to all: {fit_rule(patients)}"


def _counts(answers: Sequence[tuple[Lobe, Location | None]]) -> tuple[int, int]:
    """Count the answers that name a lobe, and those that name the true one."""
    named = [location.lobe is lobe for lobe, location in answers if location and location.lobe]
    return len(named), sum(named)


def _samples(patients: Sequence[LobePatient], side: Side) -> tuple[np.ndarray, np.ndarray]:
    positions = np.concatenate([position_in_lung(p.lungs.by_side[side], p.points_lps) for p in patients])
    lobes = np.array([lobe.value for patient in patients for lobe in patient.lobes])
    on_side = np.isin(lobes, [lobe.value for lobe in Lobe if Side.of(lobe) is side])
    return positions[on_side], lobes[on_side]


def _plane(positions: np.ndarray, is_beyond: np.ndarray) -> FissurePlane:
    model = LogisticRegression().fit(positions, is_beyond)
    x, y, z, offset = (round(float(value), 2) for value in (*model.coef_[0], model.intercept_[0]))
    return x, y, z, offset


def _threshold(probability: np.ndarray, is_true: np.ndarray) -> float:
    for threshold in _THRESHOLDS:
        named = is_true[probability >= threshold]
        if named.size >= _MIN_NAMED_SHARE * is_true.size and named.mean() >= _WANTED_ACCURACY:
            return float(threshold)
    return 1.0
