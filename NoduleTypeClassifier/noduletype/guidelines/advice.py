"""What a guideline is, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..nodule_type import NoduleType
from .facts import INPUTS, Facts
from .follow_up import FollowUp, Urgency


@dataclass(frozen=True)
class Advice:
    """One guideline's answer for a nodule. `Advice.of` makes it from a follow-up, and writes the text."""

    text: str  # what to do; or, if not `given`, why there is no advice
    rule: str = ""  # the rule that applied, and the size that it saw
    urgency: Urgency = Urgency.NONE  # of the most demanding follow-up that is still possible
    category: str | None = None  # Lung-RADS only, such as "4A"
    given: bool = True
    missing: tuple[str, ...] = ()  # names of unknown inputs that could change it
    notes: tuple[str, ...] = ()
    follow_ups: tuple[FollowUp, ...] = ()  # one, or each that unknown inputs leave possible
    caveats: tuple[str, ...] = ()  # sentences without which the text must not be shown
    # `assess` fills in the rest.
    guideline: str = ""  # name and year
    applies: bool = True
    assumes: str = ""  # the guideline's scope, as far as nobody has vouched for it: "screening CT"
    provisional: bool = False
    assumed_type: NoduleType | None = None  # a more demanding type that stands in until the reader confirms one
    if_confirmed: Advice | None = None  # what confirming the type would give, if that is different care
    alternatives: tuple[tuple[str, Advice], ...] = ()  # other advice within reach, each with what would lead to it

    @classmethod
    def of(cls, follow_up: FollowUp, rule: str, category: str | None = None) -> Advice:
        return cls(follow_up.sentence, rule, follow_up.urgency, category, follow_ups=(follow_up,))

    @classmethod
    def depending_on(cls, by_condition: dict[str, FollowUp], rule: str) -> Advice:
        """Make advice that gives each possible follow-up after its condition: "If single: ..."."""
        follow_ups = tuple(replace(follow_up, condition=condition) for condition, follow_up in by_condition.items())
        text = " ".join(follow_up.sentence for follow_up in follow_ups)
        return cls(text, rule, max(follow_up.urgency for follow_up in follow_ups), follow_ups=follow_ups)

    @property
    def last_ct_months(self) -> float:
        """When the follow-up ends: the time of the last planned CT, in months from today's."""
        return max((months for follow_up in self.follow_ups for months in follow_up.deadlines_months), default=0)

    @property
    def last_month(self) -> int:
        """The month of the last planned CT, counted as its schedule counts."""
        return max((follow_up.schedule[-1].to_month for follow_up in self.follow_ups if follow_up.schedule), default=0)

    @property
    def demand(self) -> tuple[Urgency, list[float]]:
        """A key that sorts advice by its urgency, and then by how soon and how many its CTs are."""
        most_urgent = [follow_up for follow_up in self.follow_ups if follow_up.urgency == self.urgency]
        soonness = ([-months for months in follow_up.deadlines_months] for follow_up in most_urgent)
        return self.urgency, max(soonness, default=[])

    def is_same_care(self, other: Advice) -> bool:
        """Whether both do the same for the patient, whatever their categories and wording."""
        if self.follow_ups and other.follow_ups:
            return {each.management for each in self.follow_ups} == {each.management for each in other.follow_ups}
        return self.urgency == other.urgency

    def includes(self, other: Advice) -> bool:
        """Whether this already names all that the other does for the patient, if only as one of its possibilities."""
        if self.follow_ups and other.follow_ups:
            return {each.management for each in self.follow_ups} >= {each.management for each in other.follow_ups}
        return self.is_same_care(other)

    @property
    def summary_lines(self) -> tuple[str, ...]:
        """The summary with a line for each possible follow-up and each caveat."""
        if self.given and len(self.follow_ups) > 1:
            lines = [follow_up.sentence for follow_up in self.follow_ups]
        elif self.category:
            lines = [f"Category {self.category}. {self.text}"]
        else:
            lines = [self.text]
        return (*lines, *self.caveats)

    @property
    def summary(self) -> str:
        """The text with its category and caveats, such as "Category 3. Low-dose CT in 6 months."."""
        return " ".join(self.summary_lines)

    @property
    def reservations(self) -> str:
        """What follows the guideline's name in `heading`. It is empty for advice without reservation."""
        text = ""
        if self.assumed_type:
            text = f" (provisional, as if {self.assumed_type})"
        elif self.provisional:
            text = " (provisional)"
        return f"{text}, if {self.assumes}" if self.assumes else text

    @property
    def heading(self) -> str:
        """The guideline with its reservations, such as "Lung-RADS v2022 (provisional), if screening CT"."""
        return self.guideline + self.reservations

    @property
    def line(self) -> str:
        return f"{self.heading}: {self.summary}"

    @property
    def would_change(self) -> tuple[str, ...]:
        """Sentences on other plausible types and on measuring error."""
        sentences = (f"{case} gives: {self._without_own_caveats(other)}" for case, other in self.alternatives)
        return tuple(sentence[0].upper() + sentence[1:] for sentence in sentences)

    @property
    def on_confirming(self) -> tuple[str, ...]:
        """The sentence on what confirming the type would change, if anything."""
        if self.if_confirmed is None:
            return ()
        return (f"Once the type is confirmed: {self._without_own_caveats(self.if_confirmed)}",)

    def _without_own_caveats(self, other: Advice) -> str:
        """Return the other advice's summary without the caveats that this one has already stated."""
        return replace(other, caveats=tuple(each for each in other.caveats if each not in self.caveats)).summary

    @property
    def doubts(self) -> tuple[str, ...]:
        """What the advice would be with the type confirmed, with another type, or with a slightly different size."""
        return (*self.on_confirming, *self.would_change)

    @property
    def grounds(self) -> tuple[str, ...]:
        """Sentences on the rule and on what is not known, and the notes."""
        rule = [f"Rule: {self.rule}."] if self.rule else []
        missing = [f"Not known: {labels(self.missing)}."] if self.missing else []
        return (*rule, *missing, *self.notes)

    @property
    def details(self) -> tuple[str, ...]:
        """Every sentence that belongs under `line`, the most important first."""
        return (*self.doubts, *self.grounds)

    def with_notes(self, *notes: str) -> Advice:
        return replace(self, notes=(*self.notes, *notes))

    def with_caveat(self, caveat: str) -> Advice:
        return replace(self, caveats=(*self.caveats, caveat))

    def with_missing(self, *names: str) -> Advice:
        return replace(self, missing=tuple(dict.fromkeys((*self.missing, *names))))

    def to_json(self) -> dict[str, Any]:
        text = " ".join((self.text, *self.caveats))
        return {
            "guideline": self.guideline,
            "applies": self.applies,
            "category": self.category,
            "advice": text if self.given else None,
            "reason": None if self.given else text,
            "follow_ups": [follow_up.to_json() for follow_up in self.follow_ups],
            "rule": self.rule or None,
            "assumes": self.assumes or None,
            "missing": list(self.missing),
            "provisional": self.provisional,
            "if_confirmed": self.if_confirmed.to_json() if self.if_confirmed else None,
            "would_change": list(self.would_change),
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Limit:
    """One condition of a guideline's scope, on one of the patient's inputs."""

    name: str
    holds: Callable[[Any], bool]
    condition: str  # completes "if ...", while the input is unknown; empty if it goes without saying
    refusal: str  # completes "Not applicable: ..."


@dataclass(frozen=True)
class Guideline:
    key: str  # in JSON, table columns and settings
    title: str  # name and year
    source: str
    scope: tuple[Limit, ...]
    advise: Callable[[Facts], Advice]  # gets a type and a size, and takes both at face value
    counts_from_baseline: bool = False  # its intervals run from the first CT, not from the last
    when_resolved: Advice | None = None  # for a nodule that is gone, and so has neither type nor size
    when_proven_benign: Advice | None = None  # for one that has not grown since a work-up showed it to be benign
    # Applies what is known of the examination as a whole to `when_resolved`, as `advise` does to its own answer.
    for_study: Callable[[Advice, Facts], Advice] = lambda advice, facts: advice


def most_demanding(*candidates: Advice | None) -> Advice:
    """Return the advice that asks for most. Of equals it is the first. None is passed over."""
    return max((advice for advice in candidates if advice), key=lambda advice: advice.demand)


def labels(names: Iterable[str]) -> str:
    """Write input names as words in a sentence."""
    return ", ".join(label[0].lower() + label[1:] for label in (INPUTS[name].label for name in names))
