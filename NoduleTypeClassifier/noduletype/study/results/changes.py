"""Counts how the readers of a sequential study changed the type once they saw the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import reduce
from operator import add

from ..answers import ReaderAnswer
from ..definition import Study
from ..terms import Label, Mode
from .readings import Readings


@dataclass(frozen=True)
class Changes:
    """Counts of first answers, and of what became of them. The first reference judges them."""

    cases: int
    differed: int  # the first answer was not the model's
    to_model: int  # changed to the model's label
    from_model: int  # changed away from it
    elsewhere: int  # neither answer was the model's
    corrected: int  # changed to the reference's label
    spoiled: int  # changed away from it
    moves: Counter[tuple[Label, Label]]  # (first label, last label) → how many changed so

    @property
    def changed(self) -> int:
        return self.to_model + self.from_model + self.elsewhere

    @classmethod
    def total(cls, several: Iterable[Changes]) -> Changes:
        """Add up the changes of several readers, field by field."""
        several = list(several)
        return cls(*(reduce(add, (getattr(each, field.name) for each in several)) for field in fields(cls)))


def changes_by_reader(readings: Readings) -> dict[str, Changes]:
    """Count each reader's changes in the first session. Only a sequential study that asks the type has any."""
    study = readings.study
    if study.mode is not Mode.SEQUENTIAL or not study.protocol.asks_type:
        return {}
    before, after = readings.first_phases
    return {name: _changes(study, before.answers[name], after.answers[name]) for name in before.answers}


def _changes(study: Study, before: Mapping[str, ReaderAnswer], after: Mapping[str, ReaderAnswer]) -> Changes:
    model, reference = next(iter(study.models)), next(iter(study.references), "")
    steps = [
        (first, last, case.verdicts[model].label, case.references.get(reference))
        for case in study.cases
        if case.id in before and case.id in after
        if (first := before[case.id].label) and (last := after[case.id].label)
    ]
    changed = [step for step in steps if step[0] is not step[1]]
    return Changes(
        cases=len(steps),
        differed=sum(first is not shown for first, _, shown, _ in steps),
        to_model=sum(last is shown for _, last, shown, _ in changed),
        from_model=sum(first is shown for first, _, shown, _ in changed),
        elsewhere=sum(shown not in (first, last) for first, last, shown, _ in changed),
        corrected=sum(last is truth for _, last, _, truth in changed),
        spoiled=sum(first is truth for first, _, _, truth in changed),
        moves=Counter(step[:2] for step in changed),
    )
