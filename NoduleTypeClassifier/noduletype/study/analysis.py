"""Joins a study with its readers' answers, and computes every figure that the report gives."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from operator import add

import numpy as np

from ..base.statistics import Estimate
from .agreement import UNREAD, Agreement, LabelTable, Pair, Scores, average
from .answers import ReaderAnswer
from .collect import Reader
from .definition import Study, StudyCase
from .terms import LABELS, Label, Mode, Role

_CODES = {label: code for code, label in enumerate(LABELS)}
_HUMAN = (Role.READER, Role.REFERENCE)  # the paper counts its reference labels as a fourth observer
_MODEL_SEEN = {Mode.BLINDED: (False,), Mode.SEQUENTIAL: (False, True), Mode.ASSISTED: (True,)}


@dataclass(frozen=True)
class Average:
    """The mean scores of a group of pairs, such as all pairs of two humans."""

    name: str
    pair_count: int
    scores: Scores


@dataclass(frozen=True)
class GroupKappa:
    """Fleiss' κ of a group of observers."""

    name: str
    case_count: int
    kappa: Estimate


@dataclass(frozen=True)
class Changes:
    """Counts how readers changed their first answers once they saw the model. The first reference judges them."""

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


class Phase:
    """The answers given before seeing the model, or those given after. The two are never pooled."""

    def __init__(self, study: Study, readers: Sequence[Reader], model_seen: bool) -> None:
        self.study, self.model_seen, self._readers = study, model_seen, readers
        self.answers: dict[str, dict[str, ReaderAnswer]] = {
            each.name: each.last_answers(model_seen) for each in readers
        }
        self.roles = {
            **dict.fromkeys(self.answers, Role.READER),
            **dict.fromkeys(study.references, Role.REFERENCE),
            **dict.fromkeys(study.models, Role.MODEL),
        }
        self.labels = [self._labels_of(case) for case in study.cases]  # for each case, by observer
        codes = [[_CODES[given[name]] if name in given else UNREAD for given in self.labels] for name in self.roles]
        ratings = LabelTable(list(self.roles), LABELS, [case.patient for case in study.cases], np.array(codes, np.int8))
        self.agreement = Agreement(ratings, study.seed)

    @cached_property
    def averages(self) -> list[Average]:
        groups = {"human–human": self._pairs(_HUMAN, _HUMAN), "human–model": self._pairs(_HUMAN, (Role.MODEL,))}
        if self.study.references:
            groups["reader–reader"] = self._pairs((Role.READER,), (Role.READER,))
            groups["reader–model"] = self._pairs((Role.READER,), (Role.MODEL,))
        if len(self.study.models) > 1:
            for model in self.study.models:
                groups[f"human–model: {model}"] = [pair for pair in groups["human–model"] if pair.b == model]
        return [Average(name, len(pairs), average(pairs)) for name, pairs in groups.items() if pairs]

    @cached_property
    def fleiss_kappas(self) -> list[GroupKappa]:
        groups = {"readers": self.named(Role.READER)}
        if self.study.references:
            groups["all humans"] = self.named(*_HUMAN)
        kappas = {name: self.agreement.fleiss_kappa(observers) for name, observers in groups.items()}
        return [GroupKappa(name, cases, kappa) for name, (kappa, cases) in kappas.items() if cases]

    @cached_property
    def seconds(self) -> dict[str, dict[str, float]]:
        """Sum each reader's time on screen for each case, over all visits that ended in an answer."""
        totals: dict[str, dict[str, float]] = {reader.name: defaultdict(float) for reader in self._readers}
        for reader in self._readers:
            for answer in reader.answers:
                if answer.model_seen == self.model_seen:
                    totals[reader.name][answer.case] += answer.seconds
        return totals

    def named(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def most_disputed(self, count: int) -> list[tuple[StudyCase, dict[str, Label]]]:
        """Return the cases on which observers disagree most, with their labels.

        They are ranked by the share of human pairs that disagree, then by the number of human labels, and then by the
        share of all pairs that disagree, models included.
        """
        humans, everyone = (self.agreement.ratings.votes(names) for names in (self.named(*_HUMAN), self.roles))
        ranking = np.lexsort((-_disagreement(everyone), -humans.sum(1), -_disagreement(humans)))
        disputed = ranking[_disagreement(everyone)[ranking] > 0][:count]
        return [(self.study.cases[index], self.labels[index]) for index in disputed]

    def _labels_of(self, case: StudyCase) -> dict[str, Label]:
        readers = {n: label for n, each in self.answers.items() if case.id in each and (label := each[case.id].label)}
        return {**readers, **case.references, **{name: verdict.label for name, verdict in case.verdicts.items()}}

    def _pairs(self, first: Sequence[Role], second: Sequence[Role]) -> list[Pair]:
        return [pair for pair in self.agreement.pairs if self.roles[pair.a] in first and self.roles[pair.b] in second]


class Analysis:
    """All figures of a study. `phases[0]` is the main result: the unaided answers, if the study has any."""

    def __init__(self, study: Study, readers: Sequence[Reader]) -> None:
        self.study = study
        self.readers = [reader for reader in readers if reader.answers]
        self._idle = [reader.name for reader in readers if not reader.answers]  # often a mistyped name
        self.phases = [Phase(study, self.readers, model_seen) for model_seen in _MODEL_SEEN[study.mode]]

    def done_count(self, reader: str) -> int:
        return len(self.phases[-1].answers[reader])

    @property
    def unfinished(self) -> list[str]:
        return [reader.name for reader in self.readers if self.done_count(reader.name) < len(self.study.cases)]

    def cautions(self) -> Iterator[str]:
        """Yield what anyone who quotes the figures has to know."""
        total = len(self.study.cases)
        if self.unfinished:
            counts = "; ".join(f"{name} {self.done_count(name)} of {total}" for name in self.unfinished)
            yield f"Not finished: {counts}. Each pair is compared on the cases that both have answered."
        if self._idle:
            yield f"Began but answered nothing, and left out: {', '.join(self._idle)}."
        for model in self.study.models:
            trained_on = Counter(case.trained_on[model] for case in self.study.cases)
            if trained_on[True]:
                yield f"“{model}” trained on the patients of {trained_on[True]} of {total} cases, which may flatter it."
            if trained_on[None]:
                yield f"For {trained_on[None]} cases the list names no patient, so “{model}” may have trained on them."
        if self.study.mode is Mode.ASSISTED:
            yield "Readers saw the model throughout, which tends to raise their agreement."

    @cached_property
    def changes(self) -> dict[str, Changes]:
        """Count each reader's changes of mind. It is empty unless the study is sequential."""
        if self.study.mode is not Mode.SEQUENTIAL:
            return {}
        before, after = self.phases
        return {name: _changes(self.study, before.answers[name], after.answers[name]) for name in before.answers}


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


def _disagreement(votes: np.ndarray) -> np.ndarray:
    """Compute, for each case, the share of its pairs of votes that differ."""
    total = votes.sum(1)
    return (total**2 - (votes**2).sum(1)) / np.maximum(total * (total - 1), 1)
