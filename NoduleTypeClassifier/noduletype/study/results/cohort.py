"""Describes a study's patients and nodules, as the first table of a paper does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..questions import StudyQuestion
from .groupings import MAX_LEVELS, Grouping, GroupingOrigin, cells_of, find_column, levels_in, numbers_in
from .readings import Readings, unit_of

# Other columns may identify a patient, so they appear only as subgroups that the organiser chose.
_AGE_COLUMNS, _SEX_COLUMNS = ("age", "age_years", "patient_age"), ("sex", "gender", "patient_sex")


class CohortRow(NamedTuple):
    characteristic: str
    level: str
    cells: list[str]


class Cohort:
    """`rows` have a cell for each of the `columns`: all cases and, if outcomes are known, those with each outcome."""

    def __init__(self, readings: Readings, groupings: Sequence[Grouping]) -> None:
        self._readings, self._cases = readings, readings.study.cases
        sides = {"Outcome positive": readings.outcome == 1, "Outcome negative": readings.outcome == 0}
        self.columns = {"All": np.ones(len(self._cases), bool), **{k: v for k, v in sides.items() if v.any()}}
        self._patients = np.array([case.patient for case in self._cases])
        self.rows = [*self._patient_rows(), *self._nodule_rows(groupings)]

    def _patient_rows(self) -> Iterator[CohortRow]:
        scans = np.array([case.scan for case in self._cases])
        for name, units in (("Patients", self._patients), ("Scans", scans), ("Cases", np.arange(len(scans)))):
            yield CohortRow(name, "", [f"{len(set(units[cases])):,}" for cases in self.columns.values()])
        once_a_patient = self._once_each(self._patients)
        ages = self._listed(_AGE_COLUMNS) or [str(case.age_years or "") for case in self._cases]
        if (years := numbers_in(ages)) is not None:
            yield from _quartiles("Age of patients", years, once_a_patient, ".0f")
        else:
            yield from _categories("Age of patients", ages, once_a_patient)
        sexes = self._listed(_SEX_COLUMNS) or [case.sex or "" for case in self._cases]
        yield from _categories("Sex of patients", sexes, once_a_patient)
        slices_mm = np.array([case.slice_mm for case in self._cases], float)
        yield from _quartiles("Slice thickness of scans (mm)", slices_mm, self._once_each(scans), ".2f")

    def _once_each(self, units: np.ndarray) -> list[np.ndarray]:
        """Pick, for each column, one case of each patient or scan."""
        return [np.flatnonzero(cases)[np.unique(units[cases], return_index=True)[1]] for cases in self.columns.values()]

    def _listed(self, spellings: Sequence[str]) -> list[str]:
        """Return the cells of the first of these columns that the list has, or none."""
        study = self._readings.study
        column = next(filter(None, (find_column(study, each) for each in spellings)), None)
        return cells_of(study, column) if column else []

    def _nodule_rows(self, groupings: Sequence[Grouping]) -> Iterator[CohortRow]:
        study, columns = self._readings.study, [np.flatnonzero(cases) for cases in self.columns.values()]
        for question in study.questions:
            yield from self._reference_rows(question, columns)
        for model in list(study.models)[:1]:
            sizes = np.array([case.verdicts[model].long_mm for case in self._cases], float)
            yield from _quartiles("Long axis by the model (mm)", sizes, columns, ".1f")
        for grouping in groupings:
            yield from _shares(
                grouping.name if grouping.origin is GroupingOrigin.AUTOMATIC else f"Cases by {grouping.name}",
                grouping.levels,
                columns,
            )

    def _reference_rows(self, question: StudyQuestion, columns: list[np.ndarray]) -> Iterator[CohortRow]:
        reference, name = self._readings.reference(question), f"Reference {question.name}"
        if not question.options:
            yield from _quartiles(f"{name} ({unit_of(question)})", reference, columns, ".1f")
        elif not np.isnan(reference).all():
            levels = {option: reference == code for code, option in enumerate(question.options)}
            yield from _shares(name, {**levels, "not given": np.isnan(reference)}, columns)


def _categories(name: str, cells: Sequence[str], columns: list[np.ndarray]) -> Iterator[CohortRow]:
    if any(cells) and len(set(cells)) <= MAX_LEVELS:
        yield from _shares(name, levels_in(cells), columns)


def _shares(name: str, levels: Mapping[str, np.ndarray], columns: list[np.ndarray]) -> Iterator[CohortRow]:
    for level, belongs in levels.items():
        if belongs.any():
            yield CohortRow(name, level, [f"{belongs[rows].sum():,} ({belongs[rows].mean():.0%})" for rows in columns])


def _quartiles(name: str, values: np.ndarray, columns: list[np.ndarray], form: str) -> Iterator[CohortRow]:
    if not np.isnan(values).all():
        yield CohortRow(name, "median (quartiles)", [format_quartiles(values[rows], form) for rows in columns])
        yield from _shares(name, {"not given": np.isnan(values)}, columns)


def format_quartiles(values: np.ndarray, form: str) -> str:
    """Format the median and quartiles of the values that are not NaN, such as "6.5 (5.0 to 9.1)"."""
    if np.isnan(values).all():
        return "–"
    return "{} ({} to {})".format(*(format(each, form) for each in np.nanpercentile(values, [50, 25, 75])))
